"""Tell annotation files apart, and parse labelme, COCO and GeoJSON into layers."""

import functools
import json
import math
import os
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import parse_qs, unquote, urlsplit

from ...errors import InputError, blaming_the_file
from .layer import AREA, LINE, POINTS, Feature, Figure, Layer, RunLengths, Stroke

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
    ".gz": "a packed file, such as QuPath's .geojson.gz, which gunzip unpacks",
}
MAX_JSON_BYTES = 2 << 30
MAX_SHARED = 16  # files that are kept parsed

_parsing = threading.Lock()

Json = dict[str, Any]
Parsed = TypeVar("Parsed")

LABELME_AREAS = ("polygon", "rectangle", "oriented_rectangle", "rotation", "circle", "mask")
LABELME_SHAPES = (*LABELME_AREAS, "line", "linestrip", "point", "points")
KINDS = {"Point": POINTS, "LineString": LINE, "Polygon": AREA}
GEOMETRIES = ("GeometryCollection", *KINDS, *(f"Multi{kind}" for kind in KINDS))
TYPES = ("FeatureCollection", "Feature", *GEOMETRIES)
QUPATH_KEYS = frozenset({"objectType", "object_type", "isLocked", "childObjects"})
LONGITUDE_LATITUDE = "EPSG:4326"
MISFITS = (TypeError, ValueError, IndexError, AttributeError, OverflowError)  # what an entry of another form leads to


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


def read_layers(path: str, layer: str = "", *, shared: bool = False) -> list[Layer]:
    """Parse a file, or one `layer` of a GeoPackage. Only COCO gives several. One that is `shared` is parsed once."""
    with blaming_the_file():
        if not shared:
            return _parse(path, layer)
        parts = Path(path), Path(path).with_suffix(".dbf"), Path(path).with_suffix(".prj"), Path(f"{path}-wal")
        version = tuple((part.stat().st_size, part.stat().st_ctime_ns) for part in parts if part.exists())
        with _parsing:
            return _remembered(path, layer, version)


@functools.lru_cache(maxsize=MAX_SHARED)
def _remembered(path: str, layer: str, _version: object) -> list[Layer]:
    return _parse(path, layer)


def _parse(path: str, layer: str) -> list[Layer]:
    if path.lower().endswith(VECTOR_EXTENSIONS):
        from .vector import read_vector

        return [read_vector(path, layer)]
    if os.path.getsize(path) > MAX_JSON_BYTES:
        raise InputError(f"it is past the limit of {MAX_JSON_BYTES >> 30} GB for JSON; split it")
    try:
        document = json.loads(Path(path).read_bytes(), object_hook=_compacted)
    except json.JSONDecodeError as error:
        if error.doc.startswith("\x1e") or (error.msg == "Extra data" and error.doc[error.pos] == "{"):
            raise UnreadFormat.of("JSON lines") from None
        raise InputError(f"its JSON is damaged or incomplete at line {error.lineno}, column {error.colno}") from None
    except UnicodeDecodeError:
        raise InputError("its text is not UTF-8; save it again as that") from None
    keys = document.keys() if isinstance(document, dict) else set()
    try:
        if "images" in keys and keys & {"annotations", "categories"}:
            return parse_coco(document)
        if "shapes" in keys:
            return [parse_labelme(document)]
        if is_geojson(document):
            return [parse_geojson(document)]
    except KeyError as error:
        raise InputError(f"the entry {error} is missing") from None
    except MISFITS:
        raise InputError("it is valid JSON, but not in the form that labelme, COCO or GeoJSON has") from None
    raise UnreadFormat.of(_maker(document))


def _maker(document: Any) -> str:
    """Name the tool that wrote a JSON document, by its keys or those of its first member."""
    members = list(document.values()) if isinstance(document, dict) else document if isinstance(document, list) else []
    keys = {key for item in (document, *members[:1]) if isinstance(item, dict) for key in item}
    signs = {
        "the VGG Image Annotator's JSON": {"_via_img_metadata", "regions"},
        "Label Studio's own JSON": {"completions", "drafts", "annotator", "file_upload", "predictions"},
        "Cityscapes' JSON": {"imgHeight"},
        "Supervisely's JSON": {"objects"},
        "a list of COCO results": {"image_id"},
        "Esri's JSON": {"geometryType"},
        "TopoJSON": {"arcs"},
    }
    return next((maker for maker, own in signs.items() if own & keys), "JSON of an unknown layout")


def parse_labelme(document: Json) -> Layer:
    return Layer(
        _each(document["shapes"], _labelme_feature, "shape", "labelme"),
        class_field="label",
        exhaustive=True,
        stacked=True,
        in_pixels=True,
        shape=_size(document.get("imageHeight"), document.get("imageWidth")),
        image=(document.get("imagePath") or "").replace("\\", "/"),
    )


def _labelme_feature(shape: Json) -> Feature:
    kind = shape.get("shape_type") or "polygon"
    if kind not in LABELME_SHAPES:
        raise InputError(f"it has a shape of the type {kind!r}; the known ones are {', '.join(LABELME_SHAPES)}")
    stroke = Stroke(kind, [(float(x), float(y)) for x, y in shape["points"]], shape.get("mask"))
    properties = {"label": shape["label"], "group_id": shape.get("group_id"), "description": shape.get("description")}
    return Feature(properties, [stroke] if stroke.points else [])


def parse_coco(document: Json) -> list[Layer]:
    """Return a layer for each image."""
    names = {str(category["id"]): category["name"] for category in document.get("categories") or ()}
    images = {str(image["id"]): image for image in document["images"]}
    if len(images) < len(document["images"]):
        raise InputError("several of its images have the same id, as happens when COCO files are joined")
    features = defaultdict(list)

    def add(annotation: Json) -> None:
        if "segments_info" in annotation:
            raise InputError("COCO's panoptic format is not read; export instances, or class masks")
        image, category = str(annotation["image_id"]), str(annotation["category_id"])
        if category not in names:
            raise InputError(f"an annotation has the category {category}, which the file does not list")
        if image in images:  # people make a subset by cutting the list of images
            properties = {**(annotation.get("attributes") or {}), "category": names[category], "category_id": category}
            shapes = _coco_shapes(annotation, images[image])
            features[image].append(Feature({**properties, "id": annotation.get("id")}, shapes))

    _each(document.get("annotations") or (), add, "annotation", "COCO")
    from_label_studio = "Label Studio" in str(document.get("info"))
    layers = [
        Layer(
            features[key],
            class_field="category",
            exhaustive=True,
            in_pixels=True,
            shape=_size(image.get("height"), image.get("width")),
            image=_file_name(image["file_name"]),
            listed=True,
        )
        for key, image in images.items()
    ]
    return [replace(each, turned=functools.partial(_turned, each)) for each in layers] if from_label_studio else layers


def _file_name(text: str) -> str:
    """Label Studio lists an image that it could not copy by its address, such as `/data/local-files/?d=a%20b.png`."""
    if re.match(r"\w\w+://|/data/(upload|local-files)/|/storage-data/", text):
        address = urlsplit(text)
        query = parse_qs(address.query)
        text = (query.get("d") or query.get("filepath") or [unquote(address.path)])[0].lstrip("/")
    return text.replace("\\", "/")


def _coco_shapes(annotation: Json, image: Json) -> list[Figure | RunLengths]:
    outline = annotation.get("segmentation") or []
    if isinstance(outline, dict):
        size = _size(*outline["size"])
        if size != (_size(image.get("height"), image.get("width")) or size):
            raise InputError(f"a mask of {image['file_name']} has another size than the image")
        image["height"], image["width"] = outline["size"]
        counts = outline["counts"]
        return [RunLengths(counts if isinstance(counts, str) else list(map(int, counts)))]
    flat = outline if outline and isinstance(outline[0], list) else [outline]
    rings = [list(zip(map(float, ring[::2]), map(float, ring[1::2]), strict=True)) for ring in flat]
    if any(len(ring) > 2 for ring in rings):
        return [Figure(AREA, [ring]) for ring in rings]
    if any(annotation.get("keypoints") or ()):
        raise InputError("COCO's keypoints are not read; export polygons or masks")
    turn = float((annotation.get("attributes") or {}).get("rotation") or 0)
    return [_box(*map(float, annotation["bbox"]), degrees=turn)]


class _Box(Figure):
    """A figure that was made from a `bbox`."""


def _box(left: float, top: float, width: float, height: float, *, degrees: float) -> Figure:
    """A rectangle has no outline in the file. CVAT may turn it clockwise around its center."""
    center = complex(left + width / 2, top + height / 2)
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    corners = [center + complex(x * width, y * height) / 2 * turn for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    return _Box(AREA, [[(corner.real, corner.imag) for corner in corners]])


def _turned(layer: Layer) -> Layer:
    """Label Studio shows an image upright. It writes boxes in those pixels, but polygons scaled to the stored size."""
    height, width = layer.shape or (1, 1)

    def upright(shape: Any) -> Any:
        if type(shape) is not Figure:
            return shape
        return Figure(AREA, [[(x * height / width, y * width / height) for x, y in ring] for ring in shape.paths])

    features = [feature._replace(shapes=list(map(upright, feature.shapes))) for feature in layer.features]
    return replace(layer, features=features, shape=(width, height))


def is_geojson(document: Any) -> bool:
    """QuPath can also write a bare list of features, or a hierarchy under its root."""
    items = document if isinstance(document, list) else [document]
    return all(isinstance(item, dict) and _root_of(item).get("type") in TYPES for item in items)


def parse_geojson(document: Any) -> Layer:
    """QuPath's is in pixels, and a GIS's in map coordinates. Of a stack, only the first plane is read."""
    collection = _root_of(document) if isinstance(document, dict) else {"features": document}
    items = collection["features"] if collection.get("type", TYPES[0]) == TYPES[0] else [collection]
    found = [each for family in _each(items, _with_children, "feature", "GeoJSON") for each in family]
    features = [feature for feature in found if feature]
    if found and not any(feature.shapes for feature in features) and len(features) < len(found):
        raise InputError("its shapes are on later slices or time points, and only an image's first is read")
    crs = _crs(collection.get("crs"))
    from_qupath = not crs and any(QUPATH_KEYS & feature.properties.keys() for feature in features)
    classified = any(feature.properties.get("classification") for feature in features)
    return Layer(
        features,
        "classification" if from_qupath and classified else None,
        in_pixels=from_qupath,
        crs=crs,
        from_qupath=from_qupath,
        notes=("has shapes on several slices or time points; used those on the first",) * (len(features) < len(found)),
    )


def _compacted(item: Json) -> Json:
    """Turn a GeoJSON polygon's rings into arrays as soon as they are parsed, since lists take eight times the room."""
    if item.get("type") in ("Polygon", "MultiPolygon"):
        import numpy as np

        with suppress(KeyError, TypeError, ValueError, OverflowError):  # what is wrong with it is told later
            for rings in [item["coordinates"]] if item["type"] == "Polygon" else item["coordinates"]:
                arrays = [np.array(ring, float) for ring in rings]
                if all(array.shape[1:] == (2,) for array in arrays):
                    rings[:] = arrays
    return item


def _root_of(document: Json) -> Json:
    return document["root"] if isinstance(document.get("root"), dict) else document


def _with_children(item: Json) -> list[Feature | None]:
    """List a feature, and then the objects that QuPath nests in it. None stands for one on another plane."""
    if item["type"] == "FeatureCollection":
        return [each for member in item["features"] for each in _with_children(member)]
    if item["type"] != "Feature":
        return [Feature({}, list(_figures(item)))]
    properties, geometry = dict(item.get("properties") or {}), item.get("geometry")
    classification = properties.get("classification")
    if isinstance(classification, dict):
        properties["classification"] = classification.get("name") or ": ".join(classification.get("names", ()))
    nested = properties.get("childObjects") or (QUPATH_KEYS & properties.keys() and properties.get("children"))
    children = [each for child in nested or () for each in _with_children(child)]
    if properties.get("objectType") == "root":
        return children
    plane = (geometry or {}).get("plane") or {}
    feature = Feature(properties, list(_figures(geometry)), item.get("id"))
    return [None if plane.get("z") or plane.get("t") else feature, *children]


def _figures(geometry: Json | None) -> Iterator[Figure]:
    if not geometry:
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


def _crs(member: Json | None) -> str | None:
    """Take only an authority's code or a definition in WKT from the file, since GDAL would follow a link."""
    if not member:
        return None
    properties = {"name": member} if isinstance(member, str) else member["properties"]
    name = str(properties.get("name") or f"{member['type']}:{properties.get('code')}")
    if re.match(r"[A-Z_]+\[", name):
        return name
    if name.upper().endswith(("CRS84", "CRS84H")):
        return LONGITUDE_LATITUDE
    if found := re.search(r"\b(EPSG|ESRI)[:/](?:[\d.]*[:/])?(\d+)$", name.upper()):
        return f"{found[1]}:{found[2]}"
    raise InputError("its crs is no EPSG or ESRI code; export it again with one, or in longitude and latitude")


def _size(height: Any, width: Any) -> tuple[int, int] | None:
    size = int(float(height or 0)), int(float(width or 0))
    return size if min(size) > 0 else None


def _each(items: Iterable[Any], parse: Callable[[Any], Parsed], noun: str, standard: str) -> list[Parsed]:
    """Parse the entries of a list, and say which one is at fault."""
    parsed = []
    for number, item in enumerate(items, 1):
        try:
            parsed.append(parse(item))
        except KeyError as error:
            raise InputError(f"in {noun} {number}, the entry {error} is missing") from None
        except MISFITS:
            raise InputError(f"{noun} {number} does not have the form that {standard} gives it") from None
    return parsed
