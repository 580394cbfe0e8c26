"""A first look at a TIFF file, before any library reads it."""

import os
import struct
from typing import BinaryIO, NamedTuple

from ..errors import InputError

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
CUT_SHORT = "the file is cut short"


class Outline(NamedTuple):
    pages: int
    tags: frozenset[int]  # of the first page


def outline_of(file: BinaryIO) -> Outline:
    """Follow the list of pages. Libraries pass over one that ends early, and may never leave one that loops."""

    def read(layout: str, at: int) -> tuple[int, ...]:
        if at + (length := struct.calcsize(order + layout)) > size:
            raise InputError(CUT_SHORT)
        return struct.unpack(order + layout, os.pread(file.fileno(), length, at))

    size, signature = os.fstat(file.fileno()).st_size, os.pread(file.fileno(), 4, 0)
    order = "<" if signature.startswith(b"II") else ">"
    pointer, counter, entry_size = ("Q", "Q", 20) if b"+" in signature else ("I", "H", 12)
    seen: set[int] = set()
    tags: tuple[int, ...] = ()
    (page,) = read(pointer, struct.calcsize(pointer))
    while page:
        if page in seen:
            raise InputError("the file is damaged: its list of pages loops")
        seen.add(page)
        (count,), entries = read(counter, page), page + struct.calcsize(counter)
        (page,) = read(pointer, entries + count * entry_size)
        tags = tags or read(f"H{entry_size - 2}x" * min(count, 4096), entries)
    if not seen:
        raise InputError("the TIFF file is cut short or holds no picture")
    return Outline(len(seen), frozenset(tags))
