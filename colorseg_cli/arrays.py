"""Array type aliases, room for kernels to work in, and what NumPy lacks."""

import ctypes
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
