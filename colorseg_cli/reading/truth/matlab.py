"""Ground truth in MATLAB's level 5 format, as BSDS500 ships it.

`scipy.io.loadmat` reads these files too, but holds the GIL, and merely installing SciPy slows every start of Numba
by a quarter. The tests check this reader against it.
"""

import struct
from collections.abc import Iterator

import numpy as np
from isal import igzip_lib

from ...arrays import Array
from ...errors import InputError

HEADER_SIZE = 128
MATRIX, COMPRESSED = 14, 15  # element types
CELL, STRUCT, NUMERIC = 1, 2, range(6, 16)  # array classes
NUMBER_TYPES = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8", 13: "<u8"}
MAX_BYTES = 1 << 30


def read_segmentations(data: bytes) -> list[Array]:
    """Return every `Segmentation` field in the file or, if it has none, every numeric matrix."""
    if data[124:HEADER_SIZE] != b"\x00\x01IM":
        raise InputError("not a little-endian MATLAB 5 file; save it with -v7")
    found = [matrix for matrix in _matrices(memoryview(data)[HEADER_SIZE:]) if matrix[1].size > 1]
    arrays = [array for name, array in found if name == b"Segmentation"] or [array for _, array in found]
    if not arrays:
        raise InputError("the MATLAB file holds no label map")
    return arrays


def _elements(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Yield the type and content of each data element."""
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from("<II", data, at)
        if kind >> 16:  # up to four bytes of content share the tag's eight
            yield kind & 0xFFFF, data[at + 4 : at + 4 + (kind >> 16)]
            size = 0
        elif at + 8 + size > len(data):
            raise InputError("the MATLAB file is cut short")
        else:
            yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == COMPRESSED else -size % 8)


def _matrices(data: memoryview) -> Iterator[tuple[bytes, Array]]:
    for kind, content in _elements(data):
        if kind == COMPRESSED:
            inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB)
            yield from _matrices(memoryview(inflater.decompress(content, MAX_BYTES)))
        elif kind == MATRIX:
            yield from _unpack(content, b"")


def _unpack(matrix: memoryview, field: bytes) -> Iterator[tuple[bytes, Array]]:
    """Yield the two-dimensional numeric arrays in a matrix element, each with the name of the field it is in."""
    if not matrix:
        return
    (_, flags), (_, dimensions), _, *members = _elements(matrix)
    shape = np.frombuffer(dimensions, "<i4")
    if flags[0] == CELL:
        for _, content in members:
            yield from _unpack(content, field)
    elif flags[0] == STRUCT:
        (_, name_length), (_, packed_names), *values = members
        names = np.frombuffer(packed_names, f"S{name_length[0]}")
        for index, (_, content) in enumerate(values):
            yield from _unpack(content, names[index % len(names)])
    elif flags[0] in NUMERIC and len(shape) == 2:
        kind, content = members[0]
        yield field, np.frombuffer(content, NUMBER_TYPES[kind]).reshape(shape, order="F")
