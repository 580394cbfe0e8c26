"""A model's label maps carry its classes, so that they keep their meaning away from the tables."""

import json
import struct
from collections.abc import Iterable
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from ..errors import InputError, blaming_the_file
from ..support.signature import is_signed

CLASSES_KEY = "Classes"  # of a PNG's text
CLASSES_TAG = 65000  # the first of TIFF's tags for private use


class StoredClass(NamedTuple):
    name: str
    value: str | None  # in the truth that the model was fitted to
    color: str | None  # of that value, if the truth had a palette


def classes_text(classes: Iterable[StoredClass]) -> str:
    """List the classes of the labels from 1 up, in ASCII."""
    return json.dumps([each._asdict() for each in classes], separators=(",", ":"))


def stored_classes(path: str) -> dict[int, StoredClass]:
    """Return the classes by label. A file that has none, or cannot be read, gives none."""
    with suppress(InputError), blaming_the_file(), open(path, "rb") as file:
        if is_signed(path) and (text := _in_png(file) if file.read(8).startswith(b"\x89PNG") else _in_tiff(path)):
            return {label: StoredClass(**each) for label, each in enumerate(json.loads(text), 1)}
    return {}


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
