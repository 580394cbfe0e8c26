"""Arrays: their types, room for them in memory and on disk, and slices of them."""

import ctypes
import os
import tempfile
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Labels = NDArray[np.uint16]
Indices = NDArray[np.int32]
Counts = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

LINE = 16  # float32 values in a cache line


def aligned_floats(rows: int, columns: int) -> Floats:
    """Return an empty array that starts on a cache line. NumPy's do not, which slows wide vectors by a quarter."""
    room = np.empty(rows * columns + LINE, np.float32)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(room.data)) // 4 % LINE
    return room[start : start + rows * columns].reshape(rows, columns)


def ranges(starts: Counts, lengths: Counts) -> Counts:
    """Join `arange(start, start + length)` for all of them."""
    return np.arange(lengths.sum()) + (starts - (np.cumsum(lengths) - lengths)).repeat(lengths)


def spans(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into slices of `step`."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def widened(rows: slice, halo: int, height: int) -> slice:
    """Add `halo` rows at both ends, within an image of this height."""
    return slice(max(rows.start - halo, 0), min(rows.stop + halo, height))


def inner(rows: slice, halo: int) -> slice:
    """Find `rows` in the block that holds them with their halo."""
    return shifted(rows, -max(rows.start - halo, 0))


def shifted(rows: slice, offset: int) -> slice:
    return slice(rows.start + offset, rows.stop + offset)


class ScratchFile:
    """Room for arrays that do not fit in memory. It has no name, so it goes with its last reference or the process.

    Threads may share it.
    """

    def __init__(self, folder: str | None) -> None:
        self._descriptor, path = tempfile.mkstemp(dir=folder)
        os.unlink(path)
        weakref.finalize(self, os.close, self._descriptor)

    def write(self, values: Array, at: int) -> None:
        rest = _bytes_of(np.ascontiguousarray(values))
        while rest:
            count = os.pwrite(self._descriptor, rest, at)
            rest, at = rest[count:], at + count

    def fill(self, values: Array, at: int) -> Array:
        """Read into a contiguous array, as far as the file reaches, and return it."""
        rest = _bytes_of(values)
        while rest and (count := os.preadv(self._descriptor, [rest], at)):
            rest, at = rest[count:], at + count
        return values


def _bytes_of(values: Array) -> memoryview:
    return values.reshape(-1).view(np.uint8).data
