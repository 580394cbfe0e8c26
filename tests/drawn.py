"""Annotation files as labelme, CVAT, QuPath and GIS programs write them."""

import json
import struct
from pathlib import Path

import numpy as np

SHAPE = 64, 96


def write_json(path, document):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(document), encoding="utf-8")
    return path


def ring(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def boxes(*parts, blank=0):
    """Paint (value, left, top, right, bottom) in turn. The right and bottom edges are outside."""
    array = np.full(SHAPE, blank, np.uint8)
    for value, left, top, right, bottom in parts:
        array[top:bottom, left:right] = value
    return array


def labelme(path, *shapes, image="a.png"):
    """Each shape is (label, type, points), and may have a mask as well."""
    listed = [dict(zip(("label", "shape_type", "points", "mask"), shape, strict=False)) for shape in shapes]
    return write_json(path, {"shapes": listed, "imagePath": image, "imageHeight": SHAPE[0], "imageWidth": SHAPE[1]})


def coco(path, images, **more):
    """`images` maps file names to lists of (category, segmentation)."""
    names = list(dict.fromkeys(name for shapes in images.values() for name, _ in shapes))
    document = {
        "images": [
            {"id": n, "file_name": name, "height": SHAPE[0], "width": SHAPE[1]} for n, name in enumerate(images)
        ],
        "categories": [{"id": 7 + number, "name": name} for number, name in enumerate(names)],
        "annotations": [
            {"image_id": number, "category_id": 7 + names.index(name), "segmentation": outline, **more}
            for number, shapes in enumerate(images.values())
            for name, outline in shapes
        ],
    }
    return write_json(path, document)


def flat(*box):
    return [np.ravel(ring(*box)[:4]).tolist()]


def geojson(path, *features, crs=None):
    """Each feature is (properties, type, coordinates)."""
    listed = [
        {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}
        for properties, kind, coordinates in features
    ]
    named = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    return write_json(path, {"type": "FeatureCollection", **named, "features": listed})


def vector(path, rings, crs="EPSG:32633", layer=None, **fields):
    """Write a shapefile or a GeoPackage with a polygon for each ring."""
    import pyogrio

    shapes = [struct.pack("<BIII", 1, 3, 1, len(each)) + np.asarray(each, "<f8").tobytes() for each in rings]
    columns = [np.array(values, object if isinstance(values[0], str) else None) for values in fields.values()]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pyogrio.raw.write(
        path, np.array(shapes, object), columns, list(fields), layer=layer, geometry_type="Polygon", crs=crs
    )
    return path
