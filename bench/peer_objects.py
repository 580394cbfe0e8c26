"""What `colorseg measure --objects` does, with scikit-image on all cores: peer_objects.py MASKS OUTPUT LABEL [IMAGES]

With IMAGES it does what `--shape --intensity` adds, but for the skeleton's spurs and the least Feret diameter.
"""

import csv
import multiprocessing
import os
import sys
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from PIL import Image
from skimage.measure import label, regionprops_table

PROPERTIES = ("label", "area", "perimeter_crofton", "axis_major_length", "axis_minor_length", "centroid", "bbox")
MORE = ("feret_diameter_max", "solidity", "intensity_mean", "intensity_min", "intensity_max")


def skeletons(objects):
    from scipy.ndimage import convolve
    from skimage.morphology import skeletonize

    lines = skeletonize(objects > 0)
    tips = lines & (convolve(lines.astype("u1"), np.ones((3, 3), "u1"), mode="constant") == 2)
    return (np.bincount(objects[each], minlength=objects.max() + 1)[1:] for each in (lines, tips))


def measure(path, value, images):
    objects = label(np.asarray(Image.open(path)) == value, connectivity=2)
    if images:
        image = np.asarray(Image.open(next(Path(images).glob(f"{path.stem}.*"))))
        table = regionprops_table(objects, image, PROPERTIES + MORE)
        table["skeleton_length"], table["tips"] = skeletons(objects)
    else:
        table = regionprops_table(objects, properties=PROPERTIES)
    table["circularity"] = 4 * np.pi * table["area"] / table["perimeter_crofton"] ** 2
    top, left, bottom, right = (table[f"bbox-{side}"] for side in range(4))
    table["touches_edge"] = (top == 0) | (left == 0) | (bottom == objects.shape[0]) | (right == objects.shape[1])
    return {"image": [path.name] * len(top), **{name: column.tolist() for name, column in table.items()}}


def main(folder, output, value, images=None):
    jobs = [(path, int(value), images) for path in sorted(Path(folder).iterdir())]
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        tables = pool.starmap(measure, jobs, chunksize=1)
    Path(output).mkdir()
    with open(Path(output, "objects.csv"), "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(tables[0])
        for table in tables:
            writer.writerows(zip(*table.values(), strict=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
