"""The classes that a label map names: in itself, as a model's maps do, or in a table that another tool wrote."""

import codecs
import json
import os
import re
import struct
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from ..errors import InputError, blaming_the_file, naming
from ..support.signature import is_signed
from .formats import CLASS_TAG, gdal_driver
from .sidecars import VALUE_TABLE, files_beside

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

CLASSES_KEY = "Classes"  # of a PNG's text
CLASSES_TAG = 65000  # the first of TIFF's tags for private use
TEXT_TYPE, NAME_USAGE, VALUE_USAGE = "2", "2", "5"  # of a column in GDAL's attribute tables
RANGE_USAGES = ("3", "4")  # a table with these names ranges of values, not classes
NAME_HEADINGS = ("class.?names?$", "names?$", "class$", "label$", "category$", ".*(class|name|label|cover)", "")
NO_NAME = re.compile(r"[-+.,\d\s]*|#[0-9a-fA-F]{6,8}")  # numbers and colors


class StoredClass(NamedTuple):
    name: str
    value: str | None  # in the truth that the model was fitted to
    color: str | None  # of that value, if the truth had a palette


class _Column(NamedTuple):
    heading: str
    is_text: bool
    cells: list[str]


def class_names(path: str, sidecars: Collection[str] | None = None) -> dict[int, str]:
    """Return the names of a raster's values, without reading its pixels. `sidecars` are its own, if they are known."""
    if own := stored_classes(path):
        return {label: each.name for label, each in own.items()}
    beside = files_beside(path) if sidecars is None else tuple(sidecars)
    names = _from_gdal(path, beside)
    if not names and (table := next((name for name in beside if name.lower().endswith(VALUE_TABLE)), None)):
        with naming(f"its table {os.path.basename(table)}"), blaming_the_file():
            names = _named_values(_dbase_columns(table))
    return {value: name.strip() for value, name in sorted(names.items()) if name.strip()}


def classes_text(classes: Iterable[StoredClass], least_sizes: Iterable[int]) -> str:
    """List the classes of the labels from 1 up, in ASCII."""
    sizes = ({"min_size": size} if size else {} for size in least_sizes)
    return json.dumps([each._asdict() | size for each, size in zip(classes, sizes, strict=True)], separators=(",", ":"))


def stored_classes(path: str) -> dict[int, StoredClass]:
    """Return a model's classes by label. A file that has none, or cannot be read, gives none."""
    return {label: each for label, (each, _) in enumerate(_stored(path), 1)}


def stored_least_sizes(path: str) -> dict[int, int]:
    """Return, by label, the fewest pixels of an object that counts, where the model has learned that."""
    return {label: size for label, (_, size) in enumerate(_stored(path), 1) if size}


def _stored(path: str) -> list[tuple[StoredClass, int]]:
    with suppress(InputError), blaming_the_file(), open(path, "rb") as file:
        if is_signed(path) and (text := _in_png(file) if file.read(8).startswith(b"\x89PNG") else _in_tiff(path)):
            entries = json.loads(text)
            sizes = [int(each.pop("min_size", 0)) for each in entries]
            return [(StoredClass(**each), size) for each, size in zip(entries, sizes, strict=True)]
    return []


def _in_png(file: BinaryIO) -> bytes:
    while True:
        length, kind = struct.unpack(">I4s", file.read(8))
        if kind == b"IDAT":
            return b""
        key, _, text = file.read(length + 4)[:length].partition(b"\0")
        if (kind, key) == (b"tEXt", CLASSES_KEY.encode()):
            return text


def _in_tiff(path: str) -> str:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        return str(tiff.pages.first.tags.valueof(CLASSES_TAG, ""))


def _from_gdal(path: str, sidecars: Sequence[str]) -> dict[int, str]:
    """GDAL knows `.aux.xml` files, ENVI's headers, VRTs and ERDAS's tables. Reading the pixels reports a bad file."""
    band = None
    with suppress(InputError), blaming_the_file(), open(path, "rb") as file:
        if driver := gdal_driver(file, sidecars):
            from .gdal import first_band

            band = first_band(path, driver)
    if band is None:
        return {}
    tags = ((item.get("key", "").partition(CLASS_TAG), item.text or "") for item in band.iterfind("Metadata/MDI"))
    categories = enumerate(band.iterfind("CategoryNames/Category"))
    return (
        {int(label): name for (before, _, label), name in tags if not before and label.isdecimal()}
        or {value: category.text for value, category in categories if category.text}
        or next((_named_values(_table_columns(table)) for table in band.iterfind("GDALRasterAttributeTable")), {})
    )


def _table_columns(table: "Element") -> list[_Column]:
    """List an attribute table's columns. Without one of values, its rows count them from `Row0Min`."""
    rows = [[cell.text or "" for cell in row] for row in table.iterfind("Row")]
    columns = []
    for index, field in enumerate(table.iterfind("FieldDefn")):
        heading = {NAME_USAGE: "class_name", VALUE_USAGE: "value"}.get(field.findtext("Usage", ""))
        is_text = field.findtext("Type") == TEXT_TYPE
        columns.append(_Column(heading or field.findtext("Name", ""), is_text, [row[index] for row in rows]))
        if field.findtext("Usage") in RANGE_USAGES:
            return []
    first, step = float(table.get("Row0Min", 0)), float(table.get("BinSize", 1))
    return [*columns, _Column("value", False, [str(first + step * row) for row in range(len(rows))])]


def _dbase_columns(path: str) -> list[_Column]:
    """Read the table that ArcGIS keeps beside a raster. A `.cpg` file names its encoding."""
    data, encoding = Path(path).read_bytes(), "latin-1"
    with suppress(OSError, LookupError, ValueError):
        page = Path(path).with_suffix(".cpg" if path.endswith("f") else ".CPG").read_text(encoding="utf-8-sig")
        encoding = codecs.lookup(page.strip().removeprefix("ANSI ")).name
    count, start, length = struct.unpack_from("<IHH", data, 4)
    if not length or start + count * length > len(data):
        raise InputError("the file is cut short, or is no dBASE table")
    rows = [at for at in range(start, start + count * length, length) if data[at] != ord("*")]  # that deletes a row
    columns, offset = [], 1
    for field in range(32, start - 32, 32):
        if data[field] == ord("\r"):
            break
        heading, kind, width = struct.unpack_from("<11sc4xB", data, field)
        cells = [data[at + offset : at + offset + width].decode(encoding, "replace").strip("\0 ") for at in rows]
        columns.append(_Column(heading.partition(b"\0")[0].decode(encoding, "replace"), kind == b"C", cells))
        offset += width
    return columns


def _named_values(columns: Sequence[_Column]) -> dict[int, str]:
    """Take the names from the column of text whose heading says most plainly that it holds them."""
    values = next((column.cells for column in columns if column.heading.lower() == "value"), [])
    texts = [column for column in columns if column.is_text and not all(map(NO_NAME.fullmatch, column.cells))]
    ranked = (column.cells for heading in NAME_HEADINGS for column in texts if re.match(heading, column.heading, re.I))
    named = zip(values, next(ranked, []), strict=False)
    return {int(float(value)): name for value, name in named if re.fullmatch(r"-?\d+(\.0*)?", value)}
