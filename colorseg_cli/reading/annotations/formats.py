"""Tell annotation files apart, and read them into layers."""

import functools
import json
import os
import threading
from pathlib import Path
from typing import Any, Self

from ...errors import InputError, blaming_the_file
from .documents import MISFITS, compacted, is_geojson, parse_coco, parse_geojson, parse_labelme
from .layer import Layer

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
        document = json.loads(Path(path).read_bytes(), object_hook=compacted)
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
