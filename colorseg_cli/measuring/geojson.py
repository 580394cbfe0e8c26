"""Objects as GeoJSON: in pixels for QuPath or, if the label map is georeferenced, in its CRS for a GIS."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from ..signature import MARK
from ..slices import spans
from .objects import Objects
from .outlines import trace
from .tables import Table

if TYPE_CHECKING:
    from ..reading.georeference import Georeference

Json = dict[str, Any]

MEASURES = ("pixels", "area", "perimeter", "length", "width", "circularity")
ROWS_AT_ONCE = 4096
LONGITUDE_LATITUDE = 4326  # the EPSG code of what GeoJSON means by default


def collection_text(found: Sequence[Objects], table: Table, place: "Georeference | None") -> Iterator[str]:
    """Write a collection with one feature on each line, without holding them all."""
    encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=np.ndarray.tolist).encode
    yield encode(_collection(place)).removesuffix("]}")
    for index, feature in enumerate(_features(found, table, place)):
        yield (",\n" if index else "\n") + encode(feature)
    yield "\n]}\n"


def _features(found: Sequence[Objects], table: Table, place: "Georeference | None") -> Iterator[Json]:
    place = place if place and place.mapped else None
    reverse = place is not None and place.transform.determinant < 0
    shapes = chain.from_iterable(trace(each, place.to_map if place else None, reverse=reverse) for each in found)
    for polygons, properties in zip(shapes, _rows(table), strict=True):
        properties["mean_color"] = properties.pop("color")  # QuPath fails on a `color` that is text
        if place is None:
            properties["objectType"] = "detection"
            properties["classification"] = {"name": properties["class"]}
            properties["measurements"] = {name: properties[name] for name in MEASURES}
        kind, coordinates = ("Polygon", polygons[0]) if len(polygons) == 1 else ("MultiPolygon", polygons)
        yield {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}


def _collection(place: "Georeference | None") -> Json:
    """Coordinates stay in the map's CRS, which is named as QGIS does it: in another, the pixels' edges would bend."""
    document: Json = {"type": "FeatureCollection", "generator": MARK.decode()}
    if place and place.mapped and place.crs:
        code = place.crs.to_epsg(confidence_threshold=90)
        if code != LONGITUDE_LATITUDE:
            name = f"urn:ogc:def:crs:EPSG::{code}" if code else place.crs.to_wkt()
            document["crs"] = {"type": "name", "properties": {"name": name}}
    return {**document, "features": []}


def _rows(table: Table) -> Iterator[Json]:
    for span in spans(len(table["object"]), ROWS_AT_ONCE):
        for row in zip(*(column[span].tolist() for column in table.values()), strict=True):
            yield dict(zip(table, row, strict=True))
