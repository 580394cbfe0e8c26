"""The boundary displacement error."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Indices
from ..jit import helper, kernel
from ..reading.truth.labelmap import LabelMap
from ..spatial.distance import distance_to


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
    return Boundary(on, distance_to(on))


def displacement(first: Boundary | None, second: Boundary | None) -> float | None:
    """Average the two directed mean distances between boundaries, in pixels. Lower is better."""
    if first is None or second is None:
        return None
    there = _mean_where(first.distance.reshape(-1), second.on.reshape(-1))
    back = _mean_where(second.distance.reshape(-1), first.on.reshape(-1))
    return (there + back) / 2


@helper
def _differ(a: int, b: int) -> bool:
    """Whether two ids are different labels. 0 is none."""
    return (a != b) & (a != 0) & (b != 0)


@kernel
def _mark(ids: Indices, on: Bools) -> None:
    height, width = ids.shape
    for y in range(height):
        row, above, below, marks = ids[y], ids[max(y - 1, 0)], ids[min(y + 1, height - 1)], on[y]
        left, right, inner = row[:-2], row[2:], marks[1:-1]
        for x in range(len(inner)):
            inner[x] = _differ(left[x], right[x])
        marks[0] = _differ(row[0], row[min(1, width - 1)])
        marks[width - 1] = _differ(row[max(width - 2, 0)], row[width - 1])
        for x in range(width):
            marks[x] = (marks[x] | _differ(above[x], below[x])) & (row[x] != 0)


@kernel
def _mean_where(values: Floats, where: Bools) -> float:
    total, count = 0.0, 0
    for i in range(len(values)):
        total += values[i] * np.float32(where[i])
        count += where[i]
    return total / count
