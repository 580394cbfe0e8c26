"""Shapefiles and GeoPackages, through pyogrio."""

import io
import os
import struct
from collections.abc import Iterator

import numpy as np

from ...errors import InputError
from ...support.arrays import Doubles
from .layer import AREA, LINE, POINTS, Feature, Figure, Layer

# GDAL chooses a driver by a file's content, and some drivers would follow links to other files or hosts.
SHAPEFILE, GEOPACKAGE = b"\0\0\x27\x0a", b"SQLite format 3\0"
POINT, LINE_STRING, POLYGON, COLLECTIONS = 1, 2, 3, range(4, 8)  # geometry types in well-known binary


def read_vector(path: str) -> Layer:
    try:
        import pyogrio
    except ImportError:
        raise InputError(
            "shapefiles and GeoPackages need an extra: in colorseg's folder, run pip install '.[vector]'"
        ) from None
    _check_whole(path)
    layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
    if len(layers) != 1:
        raise InputError(
            f"it has {len(layers)} layers of shapes ({', '.join(layers)}); export one to a file of its own"
        )
    about, _, geometries, columns = pyogrio.raw.read(path, layer=layers[0], force_2d=True, datetime_as_string=True)
    fields = {name: column.tolist() for name, column in zip(about["fields"], columns, strict=True)}
    features = [
        Feature({name: column[index] for name, column in fields.items()}, list(_figures(io.BytesIO(geometry))))
        for index, geometry in enumerate(geometries)
        if geometry is not None
    ]
    return Layer(features, crs=about["crs"])


def _check_whole(path: str) -> None:
    """GDAL would read the lost shapes of a cut-off shapefile as empty ones."""
    with open(path, "rb") as file:
        header = file.read(28)
    if header.startswith(GEOPACKAGE):
        return
    if not header.startswith(SHAPEFILE):
        raise InputError("it is neither a shapefile nor a GeoPackage")
    if 2 * int.from_bytes(header[24:], "big") > os.path.getsize(path):
        raise InputError("the file is cut short")
    stem = os.path.splitext(path)[0]
    for part in (".shx", ".dbf"):
        if not os.path.exists(stem + part) and not os.path.exists(stem + part.upper()):
            raise InputError(f"a shapefile is several files, and {os.path.basename(stem)}{part} is missing")


def _figures(stream: io.BytesIO) -> Iterator[Figure]:
    """Read one geometry in well-known binary."""
    order = "<" if stream.read(1) == b"\1" else ">"

    def number() -> int:
        return struct.unpack(f"{order}I", stream.read(4))[0]

    def points(count: int) -> Doubles:
        return np.frombuffer(stream.read(16 * count), f"{order}f8").reshape(count, 2)

    kind = number()
    if kind == POINT:
        if not np.isnan(point := points(1)).all():  # NaN stands for an empty point
            yield Figure(POINTS, [point])
    elif kind == LINE_STRING:
        yield Figure(LINE, [points(number())])
    elif kind == POLYGON:
        yield Figure(AREA, [points(number()) for _ in range(number())])
    elif kind in COLLECTIONS:
        for _ in range(number()):
            yield from _figures(stream)
    else:
        raise InputError("it has shapes other than polygons, lines and points")
