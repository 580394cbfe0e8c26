"""Ground truth in the two formats of the Berkeley data sets."""

import itertools
import math
import struct
from collections.abc import Iterator

import numpy as np
from isal import igzip_lib

from ...errors import InputError
from ...support.arrays import Array
from ..raster import check_size

# Ground truth in MATLAB's level 5 format, as BSDS500 ships it.
#
# `scipy.io.loadmat` reads these files too, but holds the GIL, and merely installing SciPy slows every start of Numba by
# a quarter. The tests check this reader against it.

HEADER_SIZE = 128
MATRIX, COMPRESSED = 14, 15  # element types
CELL, STRUCT, NUMERIC, CLASSES = 1, 2, range(6, 16), range(1, 19)  # array classes
NUMBER_TYPES = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8", 13: "<u8"}
MAX_BYTES = 1 << 30


def read_segmentations(data: bytes) -> list[Array]:
    """Return the file's label maps: its `Segmentation` fields, or else those of its only variable that can be one."""
    if data[124:HEADER_SIZE] != b"\x00\x01IM":
        raise InputError("not a little-endian MATLAB 5 file; save it with -v7")
    found: dict[str, list[Array]] = {}
    for name, array in _matrices(memoryview(data)[HEADER_SIZE:]):
        found.setdefault(name, []).append(array)
    if "Segmentation" in found:
        if len(found.get("Boundaries", ())) > len(found["Segmentation"]):
            raise InputError("the MATLAB file is damaged: one of its truths has no segmentation")
        return found["Segmentation"]
    maps = {name: arrays for name, arrays in found.items() if all(min(array.shape) > 1 for array in arrays)}
    if not maps:
        raise InputError("the MATLAB file holds no label map")
    largest = max(arrays[0].size for arrays in maps.values())  # beside it may be lists of centroids or colors
    name, *others = (name for name, arrays in maps.items() if arrays[0].size == largest)
    if others:
        raise InputError(f"its label map could be any of {', '.join([name, *others])}; call the right one Segmentation")
    return maps[name]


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


def _matrices(data: memoryview) -> Iterator[tuple[str, Array]]:
    for kind, content in _elements(data):
        if kind == COMPRESSED:
            inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB)
            inflated = inflater.decompress(content, MAX_BYTES)
            if not inflater.eof:
                raise InputError(f"a variable in the MATLAB file is damaged, or past the limit of {MAX_BYTES >> 30} GB")
            yield from _matrices(memoryview(inflated))
        elif kind == MATRIX:
            yield from _unpack(content, "")
        else:
            raise InputError("the MATLAB file is damaged")


def _unpack(matrix: memoryview, field: str) -> Iterator[tuple[str, Array]]:
    """Yield the two-dimensional numeric arrays in a matrix element, each with the name of its field or variable."""
    if not matrix:
        return
    (_, flags), *elements = _elements(matrix)
    if flags[0] not in CLASSES:
        raise InputError("the MATLAB file is damaged")
    if flags[0] not in (CELL, STRUCT, *NUMERIC):
        return
    (_, dimensions), (_, own_name), *members = elements
    shape, name = np.frombuffer(dimensions, "<i4").tolist(), field or bytes(own_name).decode("latin-1")
    if flags[0] == CELL:
        yield from _members(members, [name], math.prod(shape))
    elif flags[0] == STRUCT:
        (_, name_length), (_, packed_names), *values = members
        names = np.frombuffer(packed_names, f"S{name_length[0] or 1}")
        yield from _members(values, [each.decode("latin-1") for each in names], math.prod(shape))
    else:
        kind, content = members[0]
        array = np.frombuffer(content, NUMBER_TYPES[kind]).reshape(shape, order="F")
        if (array := array.squeeze() if array.ndim > 2 else array).ndim == 2:
            yield name, array


def _members(elements: list[tuple[int, memoryview]], names: list[str], count: int) -> Iterator[tuple[str, Array]]:
    if len(elements) != count * len(names) or any(kind != MATRIX for kind, _ in elements):
        raise InputError("the MATLAB file is damaged: a cell array or a structure lacks some of its members")
    for (_, content), name in zip(elements, itertools.cycle(names)):
        yield from _unpack(content, name)


# BSDS300's text format: a header, the word `data`, then lines of segment, row, first and last column.


def read_seg(text: str, max_megapixels: float) -> Array:
    words = text.split()
    width, height = (int(words[words.index(key) + 1]) for key in ("width", "height"))
    check_size(width, height, max_megapixels)
    runs = np.array(words[len(words) - words[::-1].index("data") :], np.int64).reshape(-1, 4)
    segments, rows, first, last = runs[np.lexsort((runs[:, 2], runs[:, 1]))].T
    lengths = last - first + 1
    in_rows = ((first >= 0) & (lengths > 0) & (last < width)).all()
    in_turn = np.array_equal(rows * width + first, lengths.cumsum() - lengths)
    if not (in_rows and in_turn and lengths.sum() == width * height):
        raise InputError("its runs do not cover each pixel once, so the file is damaged")
    return np.repeat(segments, lengths).reshape(height, width)
