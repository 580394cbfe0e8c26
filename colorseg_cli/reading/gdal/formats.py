"""Which files are GDAL's to read, and by which of its drivers. It is never left to guess: some drivers go online."""

import os
import struct
from collections.abc import Sequence
from typing import BinaryIO

from ..sidecars import HEADER
from ..tiff_header import SIGNATURES as TIFF_SIGNATURES
from ..tiff_header import read_header
from ..vrt import is_vrt

HEAD_BYTES = 1024
SIGNATURES = {
    "GTiff": TIFF_SIGNATURES,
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


def driver_of(head: bytes, sidecars: Sequence[str]) -> str | None:
    """Name the driver for a file that starts with `head`."""
    signed = next((driver for driver, starts in SIGNATURES.items() if head.startswith(starts)), None)
    headers = [name for name in sidecars if name.lower().endswith(HEADER) and os.path.isfile(name)]
    if headers and signed in (None, "BMP", "JPEG"):  # bare samples may start like these by chance
        with open(headers[0], "rb") as header:
            return "ENVI" if b"ENVI" in header.read(16) else "EHdr"
    return signed or ("VRT" if is_vrt(head) else None)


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
