"""Parse the annotation files of labelme, COCO and GeoJSON into layers."""

import functools
import json
import math
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from ...errors import InputError, blaming_the_file
from .layer import AREA, LINE, POINTS, Feature, Figure, Layer, RunLengths, Stroke

# labelme's JSON files, one for each image.

LABELME_SHAPES = (
    "polygon",
    "rectangle",
    "oriented_rectangle",
    "circle",
    "line",
    "linestrip",
    "point",
    "points",
    "mask",
)


def parse_labelme(document: dict[str, Any]) -> Layer:
    height, width = document.get("imageHeight"), document.get("imageWidth")
    return Layer(
        [_labelme_feature(shape) for shape in document["shapes"]],
        class_field="label",
        exhaustive=True,
        in_pixels=True,
        shape=(int(height), int(width)) if height and width else None,
        image=(document.get("imagePath") or "").replace("\\", "/"),
    )


def _labelme_feature(shape: dict[str, Any]) -> Feature:
    kind = shape.get("shape_type") or "polygon"
    if kind not in LABELME_SHAPES:
        raise InputError(f"it has a shape of the type {kind!r}; the known ones are {', '.join(LABELME_SHAPES)}")
    stroke = Stroke(kind, [(float(x), float(y)) for x, y in shape["points"]], shape.get("mask"))
    properties = {"label": shape["label"], "group_id": shape.get("group_id"), "description": shape.get("description")}
    return Feature(properties, [stroke] if stroke.points else [])


# COCO's JSON files, which hold the annotations of many images.


def parse_coco(document: dict[str, Any]) -> list[Layer]:
    """Return a layer for each image. One without annotations is all background."""
    names = {str(category["id"]): category["name"] for category in document["categories"]}
    images = {str(image["id"]): image for image in document["images"]}
    if len(images) < len(document["images"]):
        raise InputError("several of its images have the same id, as happens when COCO files are joined")
    features = defaultdict(list)
    for annotation in document["annotations"]:
        if "segments_info" in annotation:
            raise InputError("COCO's panoptic format is not read; export instances, or class masks")
        image, category = str(annotation["image_id"]), str(annotation["category_id"])
        if category not in names:
            raise InputError(f"an annotation has the category {category}, which the file does not list")
        if image in images:  # people make a subset by cutting the list of images
            properties = {**(annotation.get("attributes") or {}), "category": names[category], "category_id": category}
            features[image].append(
                Feature({**properties, "id": annotation.get("id")}, _shapes(annotation, images[image]))
            )
    return [
        Layer(
            features[key],
            class_field="category",
            exhaustive=True,
            in_pixels=True,
            shape=_shape(image),
            image=image["file_name"].replace("\\", "/"),
            listed=True,
        )
        for key, image in images.items()
    ]


def _shape(image: dict[str, Any]) -> tuple[int, int] | None:
    return (int(image["height"]), int(image["width"])) if image.get("height") and image.get("width") else None


def _shapes(annotation: dict[str, Any], image: dict[str, Any]) -> list[Figure | RunLengths]:
    outline = annotation.get("segmentation")
    if outline and isinstance(outline, dict):
        size = tuple(map(int, outline["size"]))
        if size != (_shape(image) or size):
            raise InputError(f"a mask of {image['file_name']} has another size than the image")
        image["height"], image["width"] = size
        return [RunLengths(outline["counts"])]
    if outline:
        rings = outline if isinstance(outline[0], list) else [outline]
        return [Figure(AREA, [list(zip(ring[::2], ring[1::2], strict=True))]) for ring in rings]
    if annotation.get("keypoints"):
        raise InputError("COCO's keypoints are not read; export polygons or masks")
    return [_box(*annotation["bbox"], degrees=(annotation.get("attributes") or {}).get("rotation", 0))]


def _box(left: float, top: float, width: float, height: float, *, degrees: float) -> Figure:
    """A rectangle has no outline in the file. CVAT may turn it clockwise around its center."""
    center = complex(left + width / 2, top + height / 2)
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    corners = [center + complex(x * width, y * height) / 2 * turn for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    return Figure(AREA, [[(corner.real, corner.imag) for corner in corners]])


# GeoJSON: QuPath's in pixels, and a GIS's in map coordinates.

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
    features = [_geojson_feature(item) for item in collection.get("features", [document])]
    crs = _crs(collection.get("crs"))
    from_qupath = not crs and any(QUPATH_KEYS & feature.properties.keys() for feature in features)
    classified = any(feature.properties.get("classification") for feature in features)
    return Layer(features, "classification" if from_qupath and classified else None, in_pixels=from_qupath, crs=crs)


def _geojson_feature(item: dict[str, Any]) -> Feature:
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


# Tell annotation files apart, and parse them.

VECTOR_EXTENSIONS = (".shp", ".gpkg")
ANNOTATION_EXTENSIONS = (".json", ".geojson", *VECTOR_EXTENSIONS)
UNREAD_FORMATS = {
    ".xml": "XML, as Pascal VOC, CVAT, ImageScope and ASAP write it",
    ".txt": "text, such as YOLO's",
    ".csv": "a table",
    ".roi": "ImageJ's ROI format",
    ".zip": "a ZIP archive, such as a set of ImageJ's ROIs or a packed shapefile",
    ".qpdata": "QuPath's own format",
    ".ndpa": "NDP.view's format",
    ".kml": "KML",
    ".kmz": "KML",
    ".gml": "GML",
    ".fgb": "FlatGeobuf",
    ".parquet": "Parquet",
    ".topojson": "TopoJSON",
    ".ndjson": "JSON lines, such as Labelbox's",
    ".svg": "SVG",
}
MAX_JSON_BYTES = 2 << 30
MAX_SHARED = 16  # files that are kept parsed

_parsing = threading.Lock()


class UnreadFormat(InputError):
    """The file is sound, but none of the annotation formats that colorseg reads."""

    @classmethod
    def of(cls, kind: str) -> Self:
        return cls(
            f"it is in an annotation format that colorseg does not read ({kind}); "
            "export it as labelme, COCO, GeoJSON, a shapefile, a GeoPackage or PNG masks"
        )


def is_annotation(path: str) -> bool:
    return path.lower().endswith(ANNOTATION_EXTENSIONS)


def unread_format(path: str) -> UnreadFormat | None:
    kind = UNREAD_FORMATS.get(os.path.splitext(path)[1].lower())
    return UnreadFormat.of(kind) if kind else None


def read_layers(path: str, *, shared: bool = False) -> list[Layer]:
    """Parse a file. Only COCO has several layers. A file that is `shared` by many images is parsed once."""
    with blaming_the_file():
        if not shared:
            return _parse(path)
        parts = Path(path), Path(path).with_suffix(".dbf"), Path(path).with_suffix(".prj"), Path(f"{path}-wal")
        version = tuple((part.stat().st_size, part.stat().st_ctime_ns) for part in parts if part.exists())
        with _parsing:
            return _remembered(path, version)


@functools.lru_cache(maxsize=MAX_SHARED)
def _remembered(path: str, _version: object) -> list[Layer]:
    return _parse(path)


def _parse(path: str) -> list[Layer]:
    if path.lower().endswith(VECTOR_EXTENSIONS):
        from .vector import read_vector

        return [read_vector(path)]
    if os.path.getsize(path) > MAX_JSON_BYTES:
        raise InputError(f"it is past the limit of {MAX_JSON_BYTES >> 30} GB for JSON; split it")
    try:
        document = json.loads(Path(path).read_bytes())
    except json.JSONDecodeError as error:
        raise InputError(f"its JSON is damaged or incomplete at line {error.lineno}, column {error.colno}") from None
    except UnicodeDecodeError:
        raise InputError("its text is not UTF-8; save it again as that") from None
    keys = document.keys() if isinstance(document, dict) else set()
    try:
        if keys >= {"images", "annotations", "categories"}:
            return parse_coco(document)
        if "shapes" in keys:
            return [parse_labelme(document)]
        if is_geojson(document):
            return [parse_geojson(document)]
    except KeyError as error:
        raise InputError(f"the entry {error} is missing") from None
    raise UnreadFormat.of(_maker(document))


def _maker(document: Any) -> str:
    """Name the tool that wrote a JSON document, by its keys or those of its first member."""
    members = list(document.values()) if isinstance(document, dict) else document if isinstance(document, list) else []
    keys = {key for item in (document, *members[:1]) if isinstance(item, dict) for key in item}
    signs = {
        "the VGG Image Annotator's JSON": {"_via_img_metadata", "regions"},
        "Label Studio's JSON": {"completions", "drafts", "annotator"},
        "Cityscapes' JSON": {"imgHeight"},
        "Supervisely's JSON": {"objects"},
        "a list of COCO results": {"image_id"},
        "Esri's JSON": {"geometryType"},
        "TopoJSON": {"arcs"},
    }
    return next((maker for maker, own in signs.items() if own & keys), "JSON of an unknown layout")
