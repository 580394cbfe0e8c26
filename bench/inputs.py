"""Make a folder of benchmark inputs: inputs.py WORK NAME [BSDS]

The photos are BSDS500's if it is given, and otherwise crops of the samples with stand-in ground truth.
"""

import itertools
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import rasterio
from scipy.io import savemat
from skimage.segmentation import felzenszwalb

SAMPLES = Path(__file__).parent.parent / "sample_images" / "photos"


def seed_photos(work, bsds):
    """Fill `photos` and `truth` with 300 images and their ground truth."""
    for name in ("photos", "truth"):
        (work / name).mkdir(parents=True, exist_ok=True)
    if bsds:
        data = next(Path(bsds).rglob("groundTruth")).parent
        for truth in sorted(
            path for split in ("train", "val") for path in (data / "groundTruth" / split).glob("*.mat")
        ):
            shutil.copyfile(truth, work / "truth" / truth.name)
            shutil.copyfile(
                data / "images" / truth.parent.name / f"{truth.stem}.jpg", work / "photos" / f"{truth.stem}.jpg"
            )
        return
    random = np.random.default_rng(0)
    for index, path in zip(range(300), itertools.cycle(sorted(SAMPLES.iterdir()))):
        top, left = random.integers(0, 100, 2)
        photo = cv2.resize(cv2.imread(str(path))[top:, left:], (481, 321))
        cv2.imwrite(str(work / "photos" / f"{index}.jpg"), photo)
        maps = (felzenszwalb(photo[::3, ::3], scale, 1, 200) + 1 for scale in range(200, 700, 100))
        cells = [{"Segmentation": labels.repeat(3, 0).repeat(3, 1)[:321, :481].astype("u2")} for labels in maps]
        savemat(work / "truth" / f"{index}.mat", {"groundTruth": np.array([cells])}, do_compression=True)


def enlarged(path, size):
    """A photo at another size, with the sensor noise that enlarging takes away."""
    image = cv2.resize(cv2.imread(str(path)), size, interpolation=cv2.INTER_CUBIC)
    return cv2.add(image, np.random.default_rng(0).integers(0, 8, image.shape, np.uint8))


def write_raster(path, photos, side, bands):
    """A mosaic of photos as a tiled GeoTIFF: RGB in 8 bits, or more bands in 16."""
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 0, 0, -10, 0)}
    dtype = "uint8" if bands == 3 else "uint16"
    layout = {
        "tiled": True,
        "compress": "deflate",
        "zlevel": 1,
        "predictor": 2,
        "bigtiff": "if_safer",
        "num_threads": "all_cpus",
    }
    with rasterio.open(path, "w", "GTiff", side, side, bands, dtype=dtype, **place, **layout) as target:
        for top in range(0, side, 1024):
            rgb = np.hstack([enlarged(next(photos), (2000, 1024)) for _ in range(side // 2000)])[: side - top]
            block = rgb if bands == 3 else (rgb @ np.random.default_rng(0).uniform(0, 85, (3, bands)).astype("f"))
            target.write(np.moveaxis(block, 2, 0).astype(dtype), window=((top, top + len(block)), (0, side)))


def main(work, name, bsds=None):
    work = Path(work)
    if not (work / "photos").exists():
        seed_photos(work, bsds)
    kind, _, number = name.partition("-")
    photos, folder = itertools.cycle(sorted((work / "photos").iterdir())), work / f"{name}.partial"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if kind in ("rgb", "bands"):
        write_raster(folder / "scene.tif", photos, int(number), 3 if kind == "rgb" else 6)
    for index, photo in zip(range(0 if kind in ("rgb", "bands") else int(number)), photos, strict=False):
        target = folder / (photo.stem if index < 300 else f"{photo.stem}_{index}")
        if kind == "jpeg":
            shutil.copyfile(photo, f"{target}.jpg")
        elif kind == "png":
            cv2.imwrite(f"{target}.png", cv2.imread(str(photo)))
        elif kind == "tiff":
            cv2.imwrite(f"{target}.tif", cv2.imread(str(photo)) * np.uint16(257))
        elif kind == "labels":
            cv2.imwrite(f"{target}.png", cv2.imread(str(photo))[..., 1] // 64 + 1)
        else:
            size = {"large": (4000, 3000), "huge": (12650, 9487)}[kind]
            cv2.imwrite(f"{target}.jpg", enlarged(photo, size), [cv2.IMWRITE_JPEG_QUALITY, 90])
    folder.rename(work / name)


if __name__ == "__main__":
    main(*sys.argv[1:])
