"""The boundary displacement error."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Counts, Floats, Indices
from ..jit import helper, kernel
from ..reading.truth.labelmap import LabelMap

NOWHERE = 1 << 24  # a vertical distance beyond any image
BLOCK = 64


class Boundary(NamedTuple):
    on: Bools  # (height, width)
    distance: Floats  # (height, width): Euclidean distance to the nearest pixel that is on the boundary


def boundary_of(labels: LabelMap) -> Boundary | None:
    """Find the pixels whose left and right, or upper and lower, neighbors differ.

    At the image's edge a pixel stands in for its missing neighbor. A map with one label has the image's frame as
    its boundary. The edge of an area without data is no boundary, so a map with such areas may have none.
    """
    ids = labels.ids
    on = np.zeros(ids.shape, bool)
    _mark(ids, on)
    if not on.any():
        if not labels.complete:
            return None
        on[[0, -1]] = on[:, [0, -1]] = True
    distance = np.empty(ids.shape, np.float32)
    _distance_transform(
        on, distance, np.full(ids.shape[1] + 3 + BLOCK, np.inf, np.float32), np.empty(ids.shape[1] + 1, np.int64)
    )
    return Boundary(on, distance)


def displacement(first: Boundary | None, second: Boundary | None) -> float | None:
    """Average the two directed mean distances between boundaries, in pixels. Lower is better."""
    if first is None or second is None:
        return None
    return sum(_mean_where(a.distance.reshape(-1), b.on.reshape(-1)) for a, b in ((first, second), (second, first))) / 2


@kernel
def _mark(ids: Indices, on: Bools) -> None:
    height, width = ids.shape
    for y in range(height):
        row, above, below, marks = ids[y], ids[max(y - 1, 0)], ids[min(y + 1, height - 1)], on[y]
        left, right, inner = row[:-2], row[2:], marks[1:-1]
        for x in range(len(inner)):
            inner[x] = (left[x] != right[x]) & (left[x] != 0) & (right[x] != 0)
        for x, neighbor in ((0, min(1, width - 1)), (width - 1, max(width - 2, 0))):
            marks[x] = row[x] != row[neighbor] and row[neighbor] != 0
        for x in range(width):
            marks[x] = (marks[x] | ((above[x] != below[x]) & (above[x] != 0) & (below[x] != 0))) & (row[x] != 0)


@helper
def _less(a: np.float32, b: np.float32) -> np.float32:
    """`min` is slower, since it has to look out for NaN."""
    return a if a < b else b


@kernel
def _distance_transform(on: Bools, distance: Floats, squares: Floats, nearest: Counts) -> None:
    """Find the distances down each column, then for each pixel of a row the column that is nearest by those.

    That column never moves left as the pixel moves right. So it is found by bisection for the first pixel of each
    block, and a whole block then tries just the columns between two of those, in vectors.
    """
    height, width = on.shape
    zero, one, two = np.float32(0), np.float32(1), np.float32(2)
    for x in range(width):
        distance[0, x] = 0 if on[0, x] else NOWHERE
    for y in range(1, height):
        row, previous, marks = distance[y], distance[y - 1], on[y]
        for x in range(width):
            farther = previous[x] + one
            row[x] = zero if marks[x] else farther
    for y in range(height - 2, -1, -1):
        row, previous = distance[y], distance[y + 1]
        for x in range(width):
            row[x] = _less(row[x], previous[x] + one)

    for y in range(height):
        row = distance[y]
        for x in range(width):
            squares[x] = row[x] * row[x]
        blocks = -(-width // BLOCK)
        nearest[0], nearest[blocks], step = 0, width - 1, 1
        while 2 * step < blocks:
            step *= 2
        while step:
            for block in range(step, blocks, 2 * step):
                least, best = np.float32(np.inf), 0
                for column in range(nearest[block - step], nearest[min(block + step, blocks)] + 1):
                    offset = np.float32(column - block * BLOCK)
                    square = squares[np.uint64(column)] + offset * offset
                    if square < least:
                        least, best = square, column
                nearest[block] = best
            step //= 2
        for block in range(blocks):
            part = squares[width + 3 :]
            for i in range(BLOCK):
                part[i] = np.inf
            for column in range(nearest[block], nearest[block + 1] + 1, 4):  # four at once, to store less often
                offset, vertical = np.float32(block * BLOCK - column), squares[column:]
                a, b, c, d = vertical[0], vertical[1], vertical[2], vertical[3]
                for i in range(BLOCK):
                    t = offset + np.float32(np.int32(i))
                    pairs = _less(a + t * t, b + (t - one) ** 2), _less(c + (t - two) ** 2, d + (t - one - two) ** 2)
                    part[i] = _less(part[i], _less(*pairs))
            target = row[block * BLOCK : (block + 1) * BLOCK]
            for i in range(len(target)):
                target[i] = np.sqrt(part[i])


@kernel
def _mean_where(values: Floats, where: Bools) -> float:
    total, count = 0.0, 0
    for i in range(len(values)):
        total += values[i] * np.float32(where[i])
        count += where[i]
    return total / count
