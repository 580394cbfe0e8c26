"""GeoJSON: QuPath's in pixels, and a GIS's in map coordinates."""

import re
from collections.abc import Iterator
from typing import Any

from ...errors import InputError
from .layer import AREA, LINE, POINTS, Feature, Figure, Layer

KINDS = {"Point": POINTS, "LineString": LINE, "Polygon": AREA}
GEOMETRIES = ("GeometryCollection", *KINDS, *(f"Multi{kind}" for kind in KINDS))
TYPES = ("FeatureCollection", "Feature", *GEOMETRIES)
QUPATH_KEYS = frozenset({"objectType", "object_type", "isLocked"})
LONGITUDE_LATITUDE = "EPSG:4326"


def is_geojson(document: Any) -> bool:
    """QuPath can also write a bare list of features."""
    items = document if isinstance(document, list) else [document]
    return all(isinstance(item, dict) and item.get("type") in TYPES for item in items)


def parse_geojson(document: Any) -> Layer:
    collection = document if isinstance(document, dict) else {"features": document}
    features = [_feature(item) for item in collection.get("features", [document])]
    crs = _crs(collection.get("crs"))
    from_qupath = not crs and any(QUPATH_KEYS & feature.properties.keys() for feature in features)
    classified = any(feature.properties.get("classification") for feature in features)
    return Layer(features, "classification" if from_qupath and classified else None, in_pixels=from_qupath, crs=crs)


def _feature(item: dict[str, Any]) -> Feature:
    if item["type"] != "Feature":
        return Feature({}, list(_figures(item)))
    properties = dict(item.get("properties") or {})
    if isinstance(classification := properties.get("classification"), dict):
        properties["classification"] = classification.get("name") or ": ".join(classification["names"])
    return Feature(properties, list(_figures(item["geometry"])))


def _figures(geometry: dict[str, Any] | None) -> Iterator[Figure]:
    if geometry is None:
        return
    if geometry["type"] not in GEOMETRIES:
        raise InputError(f"{geometry['type']!r} is no type of GeoJSON")
    if geometry["type"] == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _figures(member)
        return
    kind, coordinates = KINDS[geometry["type"].removeprefix("Multi")], geometry["coordinates"]
    for part in filter(None, coordinates if geometry["type"].startswith("Multi") else [coordinates]):
        yield Figure(kind, part if kind == AREA else [part] if kind == LINE else [[part]])


def _crs(member: dict[str, Any] | None) -> str | None:
    """Take only an authority's code from the file, since GDAL would follow a link."""
    if not member:
        return None
    properties = member["properties"]
    name = str(properties.get("name") or f"{member['type']}:{properties.get('code')}").upper()
    if name.endswith("CRS84"):
        return LONGITUDE_LATITUDE
    if found := re.search(r"\b(EPSG|ESRI)[:/](?:[\d.]*[:/])?(\d+)$", name):
        return f"{found[1]}:{found[2]}"
    raise InputError("its crs is no EPSG or ESRI code; export it again with one, or in longitude and latitude")
