"""Tell our files from a user's, and a changed file from the one that was seen.

Every picture, page and outline file that colorseg writes says so in its header.
"""

import os
import zlib
from collections.abc import Iterable

MARK = b"written by colorseg"
UNSEALED = b", crc 00000000"  # `seal` fills in the digits
SOFTWARE = (MARK + UNSEALED).decode()
HEADER_BYTES = 1024


def stamp(paths: Iterable[str]) -> list[int]:
    """Return each file's size and two dates, or -1. Equal stamps spare comparing the content."""
    numbers: list[int] = []
    for path in paths:
        try:
            status = os.stat(path)
            numbers += status.st_size, status.st_mtime_ns, status.st_ctime_ns
        except OSError:
            numbers += -1, -1, -1
    return numbers


def is_signed(path: str) -> bool:
    with open(path, "rb", buffering=0) as file:
        return MARK in file.read(HEADER_BYTES)


def seal(path: str) -> None:
    """Write a picture's own checksum into its signature, for one that no journal keeps track of."""
    with open(path, "r+b") as file:
        data = bytearray(file.read())
        start = data.index(MARK, 0, HEADER_BYTES)
        end = start + len(SOFTWARE)
        data[end - 8 : end] = _digits(data, end)
        if data.startswith(b"\x89PNG"):  # the chunk that holds the text has a checksum too
            data[end : end + 4] = zlib.crc32(data[data.rindex(b"tEXt", 0, start) : end]).to_bytes(4)
        file.seek(0)
        file.write(data[: end + 4])


def is_altered(path: str) -> bool:
    """Whether there is a sealed picture at `path` that has been changed since."""
    try:
        with open(path, "rb") as file:
            data = file.read()
    except FileNotFoundError:
        return False
    start = data.find(MARK + UNSEALED[:-8], 0, HEADER_BYTES)
    end = start + len(SOFTWARE)
    return start >= 0 and data[end - 8 : end] not in (UNSEALED[-8:], _digits(data, end))


def _digits(data: bytes | bytearray, end: int) -> bytes:
    """Sum up all but the digits that end at `end`, and the four bytes after them."""
    view = memoryview(data)
    return b"%08x" % zlib.crc32(view[end + 4 :], zlib.crc32(view[: end - 8]))
