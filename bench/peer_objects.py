"""What `colorseg measure --objects` does, with scikit-image on all cores: peer_objects.py MASKS OUTPUT LABEL"""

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


def measure(path, value):
    mask = np.asarray(Image.open(path)) == value
    table = regionprops_table(label(mask, connectivity=2), properties=PROPERTIES)
    table["circularity"] = 4 * np.pi * table["area"] / table["perimeter_crofton"] ** 2
    top, left, bottom, right = (table[f"bbox-{side}"] for side in range(4))
    table["touches_edge"] = (top == 0) | (left == 0) | (bottom == mask.shape[0]) | (right == mask.shape[1])
    return {"image": [path.name] * len(top), **{name: column.tolist() for name, column in table.items()}}


def main(folder, output, value):
    jobs = [(path, int(value)) for path in sorted(Path(folder).iterdir())]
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
