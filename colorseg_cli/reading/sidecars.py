"""The other files that reading an image opens. A rerun asks this of every input, so it imports nothing heavy."""

import os
from collections.abc import Collection, Iterable

from .products import metadata_of

MASK, METADATA, HEADER, VRT = ".msk", ".aux.xml", ".hdr", ".vrt"
VALUE_TABLE, VALUE_TABLE_ENCODING = ".vat.dbf", ".vat.cpg"
RAW_EXTENSIONS = frozenset(["", ".dat", ".img", ".bsq", ".bil", ".bip", ".raw", ".bin", ".flt", ".envi"])
VECTOR_PARTS = {".shp": (".shx", ".dbf", ".prj", ".cpg"), ".gpkg": (".gpkg-wal",)}
RAW_PARTS = (HEADER, ".prj", ".clr", ".ige")
# What a GIS adds to an `.aux.xml` file unasked: the starts of tags, of metadata keys and of their domains.
UNASKED = ("Histograms", "STATISTICS_", "IMAGE_STRUCTURE", "PyramidResamplingType", "SourceBandIndex")
PLACING_PARTS = (".wld", ".aux", ".tab", ".rpb", "_rpc.txt")
ENDINGS = (MASK, METADATA, "w", *RAW_PARTS, *PLACING_PARTS, *(part for row in VECTOR_PARTS.values() for part in row))


def sidecars_of(path: str, siblings: Collection[str] | None = None) -> tuple[str, ...]:
    """List the files that bear on how `path` is read, its product's metadata and a VRT's sources among them.

    `siblings`, from `possible_sidecars`, spares asking the file system about each name.
    """
    found = files_beside(path, siblings) + metadata_of(path)
    if path[-len(VRT) :].lower() == VRT:
        from .vrt import files_named_by

        found += tuple(file for source in files_named_by(path) for file in (source, *files_beside(source)))
    return tuple(file for file in found if not is_metadata(file) or substance_of(file))


def files_beside(path: str, siblings: Collection[str] | None = None) -> tuple[str, ...]:
    """List the sidecars that GDAL looks for: masks, metadata, tables of classes, world files and headers."""
    if siblings is not None and not siblings:
        return ()
    stem, extension = os.path.splitext(path)
    kind = extension.lower()
    after_stem = VECTOR_PARTS.get(kind) or (*PLACING_PARTS, *(RAW_PARTS if kind in RAW_EXTENSIONS else ()))
    world_files = (f".{kind[1]}{kind[-1]}w", f"{kind}w") if len(kind) > 2 else ()
    after_name = MASK, METADATA, ".aux", HEADER, VALUE_TABLE, VALUE_TABLE_ENCODING
    names = (
        *(path + ending for ending in _in_both_cases(after_name)),
        *(stem + ending for ending in _in_both_cases([*after_stem, *world_files])),
    )
    if siblings is None:
        return tuple(name for name in dict.fromkeys(names) if os.access(name, os.F_OK))
    return tuple(name for name in dict.fromkeys(names) if name.rpartition("/")[2] in siblings)


def is_metadata(path: str) -> bool:
    return path[-len(METADATA) :].lower() == METADATA


def substance_of(metadata: str) -> bytes:
    """Return what an `.aux.xml` file says, without its layout and the statistics that looking at a raster leaves."""
    from xml.etree.ElementTree import Element, ParseError, fromstring

    def said(element: Element) -> list[object]:
        if any(element.get(name, element.tag).startswith(UNASKED) for name in ("key", "domain")):
            return []
        parts = sorted(filter(None, map(said, element)), key=lambda part: str(part[0]))
        text, names = (element.text or "").strip(), [each for each in element.items() if "AsString" not in each[0]]
        is_empty = not (parts or text) and element.tag in ("PAMDataset", "PAMRasterBand", "Metadata")
        return [] if is_empty else [element.tag, sorted(names), text, parts]

    try:
        with open(metadata, "rb") as file:
            data = file.read()
        return repr(parts).encode() if (parts := said(fromstring(data))) else b""
    except (OSError, ParseError, ValueError, LookupError, RecursionError):
        return b"unreadable"


def possible_sidecars(folder: str) -> frozenset[str]:
    """List the names in a folder that could be sidecars. A folder of photos has none."""
    try:
        return frozenset(name for name in os.listdir(folder or "/") if name.lower().endswith(ENDINGS))
    except OSError:
        return frozenset()


def views_of(path: str) -> list[str]:
    """Name what a GIS keeps beside a raster, and shows in its place: overviews, statistics and a table of classes."""
    return [path + ending for ending in (".ovr", ".ovr" + METADATA, METADATA, VALUE_TABLE, VALUE_TABLE_ENCODING)]


def is_raw_scene(name: str, siblings: Collection[str]) -> bool:
    """Whether a file holds bare samples that a header beside it describes, as in ENVI's format."""
    stem, extension = os.path.splitext(name)
    headers = (base + ending for base in (stem, name) for ending in _in_both_cases([HEADER]))
    return extension.lower() in RAW_EXTENSIONS and any(header in siblings for header in headers)


def _in_both_cases(endings: Iterable[str]) -> list[str]:
    return [spelled for ending in endings for spelled in (ending, ending.upper())]
