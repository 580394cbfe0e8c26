"""A photo saved as PNG decodes faster if ISA-L inflates it, and libpng only undoes the filters."""

import struct

from isal import isal_zlib

SIGNATURE_BYTES = 8
SIZES = range(1 << 15, 1 << 25)  # of the files for which this pays
MOST_RATIO = 8  # data that shrank more, as masks and drawings do, inflates quickly anyway
STORED_BLOCK = 0xFFFF


def inflated(data: bytes) -> bytes:
    """Return the same PNG file without its compression, or as it is if that would not help or it is damaged."""
    if len(data) not in SIZES:
        return data
    view, at, pieces, first, end = memoryview(data), SIGNATURE_BYTES, [], 0, 0
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind == b"IDAT":
            pieces.append(view[at + 8 : at + 8 + length])
            first, end = first or at, at + 12 + length
        at += 12 + length
    stream, inflater = b"".join(pieces), isal_zlib.decompressobj()
    width, height = struct.unpack_from(">II", data, SIGNATURE_BYTES + 8)
    if width * height > MOST_RATIO * len(stream) // 3:
        return data
    try:
        rows = memoryview(inflater.decompress(stream, 3 * MOST_RATIO * len(stream)))
    except isal_zlib.error:  # type: ignore[misc]
        return data
    if not inflater.eof or inflater.unused_data:
        return data
    body: list[bytes | memoryview] = [b"IDAT", stream[:2]]
    for start in range(0, len(rows), STORED_BLOCK):
        block = rows[start : start + STORED_BLOCK]
        body += struct.pack("<BHH", start + STORED_BLOCK >= len(rows), len(block), len(block) ^ 0xFFFF), block
    body.append(stream[-4:])  # the checksum of the rows
    checksum = 0
    for part in body:
        checksum = isal_zlib.crc32(part, checksum)
    size = struct.pack(">I", sum(map(len, body)) - 4)
    return b"".join([view[:first], size, *body, struct.pack(">I", checksum), view[end:]])
