"""A first look at a file, before any library reads it: whether a TIFF is whole, and which files are GDAL's.

GDAL is never left to guess a driver, since some of them go online. Imports nothing heavy.
"""

import os
import struct
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

from ..errors import InputError
from .sidecars import HEADER

CUT_SHORT = "the file is cut short"
MAX_TAGS = 4096
# Tie points, a transformation, geo keys, a sensor model, and GDAL's own metadata and nodata.
GDAL_TAGS = frozenset([33922, 34264, 34735, 50844, 42112, 42113])
# With the description, the palette, the color profile, and a georeference's scale, numbers and text.
VITAL_TAGS = GDAL_TAGS | {270, 320, 34675, 33550, 34736, 34737}
VALUE_BYTES = {3: 2, 12: 8}  # by type; the vital tags' other types have 1

HEAD_BYTES = 1024
SIGNATURES = {
    "GTiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "JPEG": (b"\xff\xd8\xff",),
    "PNG": (b"\x89PNG\r\n\x1a\n\0",),
    "JP2OpenJPEG": (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"),
    "HFA": (b"EHFA_HEADER_TAG\0",),
    "GIF": (b"GIF87a", b"GIF89a"),
    "WEBP": (b"RIFF",),
    "BMP": (b"BM",),
}
SEQUENTIAL = ("PNG", "JPEG", "GIF", "WEBP")  # these can only be decoded from the top
SCENE_DRIVERS = ("VRT", "HFA", "ENVI", "EHdr")  # of formats that only GDAL reads
CLASS_TAG = "CLASS_"  # with a label after it, the key of that label's name in a band's metadata
GEOJP2 = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")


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


def driver_of(head: bytes, sidecars: Sequence[str]) -> str | None:
    """Name the driver for a file that starts with `head`."""
    signed = next((driver for driver, starts in SIGNATURES.items() if head.startswith(starts)), None)
    headers = [name for name in sidecars if name.lower().endswith(HEADER) and os.path.isfile(name)]
    if headers and signed in (None, "BMP", "JPEG"):  # bare samples may start like these by chance
        with open(headers[0], "rb") as header:
            return "ENVI" if b"ENVI" in header.read(16) else "EHdr"
    return signed or ("VRT" if b"<VRTDataset" in head.partition(b"\0")[0] else None)


def gdal_driver(file: BinaryIO, sidecars: Sequence[str]) -> str | None:
    """Name the driver for a file of which GDAL may know more than the readers of pictures do."""
    driver = driver_of(os.pread(file.fileno(), HEAD_BYTES, 0), sidecars)
    placed = read_header(file).is_for_gdal if driver == "GTiff" else driver == "JP2OpenJPEG" and _is_placed_jp2(file)
    return driver if placed or sidecars or driver in SCENE_DRIVERS else None


def _is_placed_jp2(file: BinaryIO) -> bool:
    """Whether a JPEG 2000 file has a GeoJP2 or GML box."""
    at = 0
    while len(box := os.pread(file.fileno(), 32, at)) == 32:
        length, kind, long_length = struct.unpack_from(">I4sQ", box)
        if kind == b"asoc" or (kind == b"uuid" and GEOJP2 in box):
            return True
        length = long_length if length == 1 else length
        if not 8 <= length < 1 << 48:
            break
        at += length
    return False
