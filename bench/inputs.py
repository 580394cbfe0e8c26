"""Make a folder of benchmark inputs: inputs.py WORK KIND-SIZE

The variables BSDS, LEAVES and NUCLEI may name the folders of those data sets. Without them, the samples stand in.
"""

import itertools
import json
import os
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import rasterio
from scipy.io import savemat
from skimage.segmentation import felzenszwalb

SAMPLES = Path(__file__).parent.parent / "sample_images"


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
    for index, path in zip(range(300), itertools.cycle(sorted((SAMPLES / "photos").iterdir()))):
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


def split_bands(folder):
    """Replace a scene by a file for each of its bands."""
    with rasterio.open(folder / "scene.tif") as scene:
        for band in scene.indexes:
            profile = {**scene.profile, "count": 1, "predictor": 2, "zlevel": 1, "num_threads": "all_cpus"}
            with rasterio.open(folder / f"scene_B{band}.tif", "w", **profile) as target:
                target.write(scene.read(band), 1)
    (folder / "scene.tif").unlink()


def split_tiles(folder, side=2000, overlap=200):
    """Replace a scene by tiles that overlap."""
    with rasterio.open(folder / "scene.tif") as scene:
        for top, left in itertools.product(range(0, scene.height, side), range(0, scene.width, side)):
            window = (top, min(top + side + overlap, scene.height)), (left, min(left + side + overlap, scene.width))
            pixels = scene.read(window=window)
            place = {"height": pixels.shape[1], "width": pixels.shape[2], "transform": scene.window_transform(window)}
            profile = {**scene.profile, **place, "predictor": 2, "zlevel": 1}
            with rasterio.open(folder / f"{top}-{left}.tif", "w", **profile) as target:
                target.write(pixels)
    (folder / "scene.tif").unlink()


def from_photos(kind, photo, target):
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


def from_data_set(folder, count, variable, pattern, stand_in, size):
    """Copy a data set's files, over and over if need be, or else enlarge a sample."""
    files = sorted(Path(os.environ[variable]).glob(pattern)) if os.environ.get(variable) else []
    for index in range(count):
        if files:
            shutil.copyfile(file := files[index % len(files)], folder / f"{index}{file.suffix}")
        else:
            image = cv2.resize(cv2.imread(str(SAMPLES / stand_in), -1), size, interpolation=cv2.INTER_NEAREST)
            cv2.imwrite(str(folder / f"{index}.{'jpg' if image.ndim == 3 else 'png'}"), np.roll(image, 3 * index, 1))


def polygons(folder, count):
    """Write labelme files with eight outlines of three classes each, and label maps that nearly match them."""
    random, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 40, endpoint=False)
    for name in ("truth", "labels"):
        (folder / name).mkdir()
    for index in range(count):
        labels, shapes = np.zeros((375, 500), np.uint8), []
        for shape in range(8):
            reach = random.uniform(20, 70) * random.uniform(0.8, 1.2, (len(angles), 1))
            points = random.uniform(80, (420, 295)) + reach * np.column_stack([np.cos(angles), np.sin(angles)])
            shapes.append({"label": "abc"[shape % 3], "points": points.tolist(), "shape_type": "polygon"})
            cv2.fillPoly(labels, [points.astype("i") + 2], 1 + shape % 3)
        document = {"shapes": shapes, "imagePath": f"{index}.jpg", "imageHeight": 375, "imageWidth": 500}
        (folder / "truth" / f"{index}.json").write_text(json.dumps(document))
        cv2.imwrite(str(folder / "labels" / f"{index}.png"), labels)


def zigzag(folder, vertices, side=2000):
    """Write a label map, and one polygon whose every edge crosses it from top to bottom."""
    x = np.linspace(0, side, vertices)
    ring = np.column_stack([x, np.where(np.arange(vertices) % 2, side - 9, 9)]).round(4).tolist()
    geometry = {"type": "Polygon", "coordinates": [[*ring, [side, 0], [0, 0], ring[0]]]}
    for name in ("truth", "labels"):
        (folder / name).mkdir()
    feature = {"type": "Feature", "properties": {"class": "a"}, "geometry": geometry}
    (folder / "truth" / "a.geojson").write_text(json.dumps(feature))
    cv2.imwrite(str(folder / "labels" / "a.png"), np.tri(side, dtype=np.uint8))


def cells(folder, side):
    """Write two maps of side² square cells each, half a cell apart."""
    labels = np.arange(side * side, dtype=np.uint16).reshape(side, side).repeat(10, 0).repeat(10, 1)
    cv2.imwrite(str(folder / "labels.png"), labels)
    cv2.imwrite(str(folder / "truth.png"), np.roll(labels, 5, 1))


def strip(folder, length):
    """Write an image of one row, in which a tenth of the pixels are transparent."""
    pixels = np.random.default_rng(0).integers(0, 256, (1, length, 4), np.uint8)
    pixels[..., 3] = 255 * (pixels[..., 3] > 25)
    cv2.imwrite(str(folder / "strip.png"), pixels)


def dates(folder, side):
    """Write two maps of five kinds of land cover, with ragged edges, specks and clouds, and a parcel for each 200²."""
    random = np.random.default_rng(0)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 400000, 0, -10, 5000000), "nodata": 0}
    layout = {"dtype": "uint8", "tiled": True, "compress": "deflate", "zlevel": 1}
    with (
        rasterio.open(folder / "before.tif", "w", "GTiff", side, side, 1, **place, **layout) as before,
        rasterio.open(folder / "after.tif", "w", "GTiff", side, side, 1, **place, **layout) as after,
    ):
        for top in range(0, side, 1024):
            size = side, min(1024, side - top)
            land, rough, *later = (
                cv2.resize(random.random((1 + size[1] // step, side // step), "f"), size) for step in (100, 4, 50, 300)
            )
            old, new = ((1 + 4.5 * land + 0.5 * more).astype("uint8") for more in (rough, (rough + later[0]) / 2))
            before.write(old, 1, window=((top, top + size[1]), (0, side)))
            after.write(new * (later[1] < 0.85), 1, window=((top, top + size[1]), (0, side)))
    corners = np.array([(0, 0), (190, 10), (180, 190), (10, 170), (0, 0)]) * (10, -10) + (400000, 5000000)
    rings = (corners + np.array([x, -y]) for x, y in itertools.product(range(0, 10 * side, 2000), repeat=2))
    write_rings(folder / "parcels.geojson", rings)


def parcels(folder, count):
    """Write polygons that overlap, for each size of `dates`. Together they are about as large as the map."""
    random, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 12, endpoint=False)
    for side in (6000, 20000):
        reach = random.uniform(0.4, 0.8, (count, len(angles), 1)) * side / count**0.5
        corners = random.uniform(0, side, (count, 1, 2)) + reach * np.column_stack([np.cos(angles), np.sin(angles)])
        rings = np.hstack([corners, corners[:, :1]]) * (10, -10) + (400000, 5000000)
        write_rings(folder / f"{side}.geojson", rings.round(2))


def write_rings(path, rings):
    features = [
        {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring.tolist()]}}
        for ring in rings
    ]
    crs = {"type": "name", "properties": {"name": "EPSG:32633"}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))


def dense(folder, side):
    """Write two unrelated maps of squares of five pixels, so that a quarter of all pixels are on a boundary."""
    random = np.random.default_rng(0)
    for name in "ab":
        squares = random.integers(1, 5, (side // 5, side // 5), "u1")
        cv2.imwrite(str(folder / f"{name}.png"), squares.repeat(5, 0).repeat(5, 1))


def trial(folder, count):
    """Write tiny label maps, and a sheet that puts them into four treatments on five days."""
    (folder / "maps").mkdir()
    for index, labels in enumerate(np.random.default_rng(0).integers(1, 4, (count, 16, 16), "u1")):
        cv2.imwrite(str(folder / "maps" / f"{index}.png"), labels)
    lines = (f"{index}.png,{'abcd'[index % 4]},{index % 5}\n" for index in range(count))
    (folder / "photos.csv").write_text("image,treatment,day\n" + "".join(lines))


DATA_SETS = {
    "leaves": ("LEAVES", "fit/images/*", "scenes/leaf1.png", (2048, 1024)),
    "leafmasks": ("LEAVES", "fit/truth/*", "truth/leaf1.png", (2048, 1024)),
    "newleaves": ("LEAVES", "check/images/*", "scenes/leaf2.png", (2048, 1024)),
    "largeleaves": ("", "", "scenes/leaf1.png", (4000, 3000)),
    "largemasks": ("", "", "truth/leaf1.png", (4000, 3000)),
    "nuclei": ("NUCLEI", "*/truth/*", "measuring/nuclei_mask.png", (1000, 1000)),
    "tissue": ("NUCLEI", "*/images/*", "measuring/nuclei.png", (1000, 1000)),
}
DRAWN = {make.__name__: make for make in (dates, dense, trial, parcels, polygons, zigzag, cells, strip)}


def main(work, name):
    work = Path(work)
    if not (work / "photos").exists():
        seed_photos(work, os.environ.get("BSDS"))
    kind, size = name.split("-")[0], int(name.split("-")[1])
    photos, folder = itertools.cycle(sorted((work / "photos").iterdir())), work / f"{name}.partial"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if kind in DATA_SETS:
        from_data_set(folder, size, *DATA_SETS[kind])
    elif kind in DRAWN:
        DRAWN[kind](folder, size)
    elif kind in ("rgb", "bands", "stack", "tiles"):
        write_raster(folder / "scene.tif", photos, size, 3 if kind in ("rgb", "tiles") else 6)
        if kind == "stack":
            split_bands(folder)
        elif kind == "tiles":
            split_tiles(folder)
    else:
        for index, photo in zip(range(size), photos, strict=False):
            from_photos(kind, photo, folder / (photo.stem if index < 300 else f"{photo.stem}_{index}"))
    folder.rename(work / name)


if __name__ == "__main__":
    main(*sys.argv[1:])
