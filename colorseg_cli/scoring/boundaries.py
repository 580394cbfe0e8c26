"""The boundary displacement error."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Counts, Floats, Indices
from ..jit import kernel
from ..reading.labelmap import LabelMap

NOWHERE = 1 << 24  # a vertical distance beyond any image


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
    _distance_transform(on, distance, np.empty((2, ids.shape[1] + 1), np.int64))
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


@kernel
def _distance_transform(on: Bools, distance: Floats, hull: Counts) -> None:
    """The exact transform of Maurer et al. (2003): down the columns, then the lower envelope along each row."""
    height, width = on.shape
    one, zero = np.float32(1), np.float32(0)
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
            row[x] = row[x] if row[x] < previous[x] + one else previous[x] + one

    # Column c is nearest to x where lift − 2·c·x is least, with lift = c² + (vertical distance)².
    columns, lifts, u = hull[0], hull[1], np.uint64
    for y in range(height):
        row, size = distance[y], 0
        for x in range(width):
            if row[x] < NOWHERE:
                lift = np.int64(row[x]) ** 2 + x * x
                while size > 1:
                    last, before = u(size - 1), u(size - 2)
                    if (lifts[last] - lifts[before]) * (x - columns[last]) < (lift - lifts[last]) * (
                        columns[last] - columns[before]
                    ):
                        break
                    size -= 1
                columns[u(size)], lifts[u(size)] = x, lift
                size += 1
        columns[size], lifts[size] = 0, 1 << 62
        at = 0
        for x in range(width):
            least = lifts[u(at)] - 2 * x * columns[u(at)]
            while lifts[u(at + 1)] - 2 * x * columns[u(at + 1)] <= least:
                at += 1
                least = lifts[u(at)] - 2 * x * columns[u(at)]
            row[x] = least + x * x
        for x in range(width):
            row[x] = np.sqrt(row[x])


@kernel
def _mean_where(values: Floats, where: Bools) -> float:
    total, count = 0.0, 0
    for i in range(len(values)):
        total += values[i] * np.float32(where[i])
        count += where[i]
    return total / count
