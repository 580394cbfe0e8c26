"""A first look at a TIFF file, before any library reads it."""

import os
import struct
from typing import BinaryIO, NamedTuple

from ..errors import InputError

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
CUT_SHORT = "the file is cut short"
MAX_TAGS = 4096
# Tie points, a transformation, geo keys, a sensor model, and GDAL's own metadata and nodata.
GDAL_TAGS = frozenset([33922, 34264, 34735, 50844, 42112, 42113])
# With the description, the palette, the color profile, and a georeference's scale, numbers and text.
VITAL_TAGS = GDAL_TAGS | {270, 320, 34675, 33550, 34736, 34737}
VALUE_BYTES = {3: 2, 12: 8}  # by type; the vital tags' other types have 1


class TiffHeader(NamedTuple):
    pages: int
    is_for_gdal: bool


def read_header(file: BinaryIO) -> TiffHeader:
    """Check that the list of pages is whole.

    Libraries pass over pages and tags that lie beyond the end of the file, and may never leave a list that loops.
    """

    def read(layout: str, at: int) -> tuple[int, ...]:
        if at + (length := struct.calcsize(order + layout)) > size:
            raise InputError(CUT_SHORT)
        return struct.unpack(order + layout, os.pread(file.fileno(), length, at))

    size, signature = os.fstat(file.fileno()).st_size, os.pread(file.fileno(), 4, 0)
    order = "<" if signature.startswith(b"II") else ">"
    pointer, counter, word = ("Q", "Q", 8) if b"+" in signature else ("I", "H", 4)
    seen: set[int] = set()
    tags: tuple[int, ...] = ()  # of the first page: the code, type, count and place of each
    (page,) = read(pointer, word)
    while page:
        if page in seen:
            raise InputError("the file is damaged: its list of pages loops")
        seen.add(page)
        (count,), entries = read(counter, page), page + struct.calcsize(counter)
        (page,) = read(pointer, entries + count * (4 + 2 * word))
        tags = tags or read(f"2H2{pointer}" * min(count, MAX_TAGS), entries)
    if not seen:
        raise InputError("the TIFF file is cut short or holds no picture")
    for code, kind, count, at in zip(tags[::4], tags[1::4], tags[2::4], tags[3::4], strict=True):
        if code in VITAL_TAGS and (length := count * VALUE_BYTES.get(kind, 1)) > word and at + length > size:
            raise InputError(CUT_SHORT)
    return TiffHeader(len(seen), not GDAL_TAGS.isdisjoint(tags[::4]))
