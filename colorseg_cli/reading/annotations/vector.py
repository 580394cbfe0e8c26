"""Shapefiles and GeoPackages, through pyogrio."""

import io
import os
import re
import struct
import warnings
from collections.abc import Iterator

import numpy as np

from ...errors import InputError
from ...support.arrays import Doubles
from .layer import AREA, LINE, POINTS, Feature, Figure, Layer

# GDAL chooses a driver by a file's content, and some drivers would follow links to other files or hosts.
SHAPEFILE, GEOPACKAGE = b"\0\0\x27\x0a", b"SQLite format 3\0"
POINT, LINE_STRING, POLYGON, COLLECTIONS = 1, 2, 3, range(4, 8)  # geometry types in well-known binary
UNDEFINED = re.compile(
    r'\w+\["Undefined (Cartesian |geographic )?SRS', re.IGNORECASE
)  # a GeoPackage's ways to have no CRS


def read_vector(path: str, chosen: str = "") -> Layer:
    try:
        import pyogrio
    except ImportError:
        raise InputError(
            "shapefiles and GeoPackages need an extra: in colorseg's folder, run pip install '.[vector]'"
        ) from None
    _check_whole(path)
    layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
    if not layers:
        raise InputError("it has no layer of shapes; export a raster in it as a GeoTIFF")
    if chosen not in layers and (chosen or len(layers) > 1):
        problem = f"it has no layer {chosen}" if chosen else f"it has {len(layers)} layers"
        raise InputError(f"{problem}; choose one of {', '.join(layers)}, as in {os.path.basename(path)}:{layers[0]}")
    name = chosen or layers[0]
    with warnings.catch_warnings(action="ignore"):  # of measures, which are dropped with the heights
        about, ids, geometries, columns = pyogrio.raw.read(
            path, layer=name, force_2d=True, datetime_as_string=True, return_fids=True
        )
        id_field = pyogrio.read_info(path, layer=name)["fid_column"] or "fid"
    fields = {name: column.tolist() for name, column in zip(about["fields"], columns, strict=True)}
    features = [
        Feature(
            {name: column[index] for name, column in fields.items()},
            list(_figures(io.BytesIO(geometry))) if geometry else [],
            number,
        )
        for index, (number, geometry) in enumerate(zip(ids.tolist(), geometries, strict=True))
    ]
    return Layer(features, crs=None if UNDEFINED.match(about["crs"] or "") else about["crs"], id_field=id_field)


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
