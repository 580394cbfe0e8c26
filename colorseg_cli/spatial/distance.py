"""The exact Euclidean distance transform.

First each pixel gets its distance to the nearest target in its own column. Then each pixel of a row takes the column
that is nearest by those distances. That column never moves left as the pixel moves right, so it is searched for only
at the start of each block of pixels, and a block tries just the columns between its own and the next block's.
"""

import numpy as np

from ..support.arrays import Bools, Counts, Floats
from ..support.jit import helper, kernel

NOWHERE = 1 << 24  # a vertical distance beyond any image
BLOCK = 64  # pixels
AT_ONCE = 4  # columns that a block tries in one pass, to store less often


def distance_to(targets: Bools, beyond: Floats | None = None) -> Floats:
    """Return each pixel's distance to the nearest true pixel of (height, width), or at least 2²⁴ if there is none.

    For a strip of a larger image, `beyond` (2, width) says how far above and below it each column's next target is.
    """
    width = targets.shape[1]
    distances = np.empty(targets.shape, np.float32)
    beyond = np.full((2, width), NOWHERE, np.float32) if beyond is None else beyond
    _along_columns(np.ascontiguousarray(targets), beyond, distances)
    squares = np.full(width + AT_ONCE - 1, np.inf, np.float32)
    _along_rows(distances, squares, np.empty(-(-width // BLOCK) + 1, np.int64), np.empty(BLOCK, np.float32))
    return distances


@helper
def _less(a: np.float32, b: np.float32) -> np.float32:
    """`min` is slower, since it has to look out for NaN."""
    return a if a < b else b


@kernel
def _along_columns(targets: Bools, beyond: Floats, distances: Floats) -> None:
    """Find the nearest target above each pixel, and then see if one below is nearer."""
    height, width = targets.shape
    zero, one = np.float32(0), np.float32(1)
    for x in range(width):
        distances[0, x] = 0 if targets[0, x] else beyond[0, x]
    for y in range(1, height):
        row, above, is_target = distances[y], distances[y - 1], targets[y]
        for x in range(width):
            farther = above[x] + one
            row[x] = zero if is_target[x] else farther
    for x in range(width):
        distances[height - 1, x] = _less(distances[height - 1, x], beyond[1, x])
    for y in range(height - 2, -1, -1):
        row, below = distances[y], distances[y + 1]
        for x in range(width):
            row[x] = _less(row[x], below[x] + one)


@kernel
def _along_rows(distances: Floats, squares: Floats, columns: Counts, least: Floats) -> None:
    """Turn vertical distances into Euclidean ones. `squares` holds a row's squared ones, and then infinities."""
    for y in range(len(distances)):
        row = distances[y]
        for x in range(len(row)):
            squares[x] = row[x] * row[x]
        _bound_blocks(squares, len(row), columns)
        for block in range(len(columns) - 1):
            _try_columns(squares, block * BLOCK, columns[block], columns[block + 1], least)
            part = row[block * BLOCK : (block + 1) * BLOCK]
            for x in range(len(part)):
                part[x] = np.sqrt(least[x])


@helper
def _bound_blocks(squares: Floats, width: int, columns: Counts) -> None:
    """Find the nearest column for each block's first pixel, by bisection: two known blocks bound the one between."""
    blocks = len(columns) - 1
    columns[0], columns[blocks] = 0, width - 1
    step = 1
    while 2 * step < blocks:
        step *= 2
    while step:
        for block in range(step, blocks, 2 * step):
            first, last = columns[block - step], columns[min(block + step, blocks)]
            columns[block] = _nearest_column(squares, block * BLOCK, first, last)
        step //= 2


@helper
def _nearest_column(squares: Floats, x: int, first: int, last: int) -> int:
    least, nearest = np.float32(np.inf), 0
    for column in range(first, last + 1):
        across = np.float32(column - x)
        square = squares[np.uint64(column)] + across * across
        if square < least:
            least, nearest = square, column
    return nearest


@helper
def _try_columns(squares: Floats, start: int, first: int, last: int, least: Floats) -> None:
    """Find the least squared distance through the columns `first` to `last`, for the block that begins at `start`."""
    one, two, three = np.float32(1), np.float32(2), np.float32(3)
    for x in range(BLOCK):
        least[x] = np.inf
    for column in range(first, last + 1, AT_ONCE):
        offset, vertical = np.float32(start - column), squares[column:]
        a, b, c, d = vertical[0], vertical[1], vertical[2], vertical[3]
        for x in range(BLOCK):
            across = offset + np.float32(np.int32(x))
            first_two = _less(a + across**2, b + (across - one) ** 2)
            last_two = _less(c + (across - two) ** 2, d + (across - three) ** 2)
            least[x] = _less(least[x], _less(first_two, last_two))
