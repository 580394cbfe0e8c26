"""The boundary displacement error."""

import numpy as np

from ..reading.truth.labelmap import LabelMap
from ..spatial.distance import distance_to
from ..support.arrays import Bools, Counts, Floats, Indices
from ..support.jit import helper, kernel

TRIAL_PIXELS = 16
SPARSE = 16  # a boundary is searched only if less than one in so many pixels is on it
PROBE_COST = 6  # searching one row takes about as long as this many pixels of a distance transform


class Boundary:
    """Boundary pixels, and the way from any pixel to the nearest of them."""

    def __init__(self, on: Bools) -> None:
        self.on, self.count = on, int(np.count_nonzero(on))
        self.pixels = np.flatnonzero(on) if SPARSE * self.count < on.size else None
        self._mapped: Floats | None = None

    def mean_distance(self, other: "Boundary") -> float:
        """Search around each of the other's pixels if they are few and near. Otherwise map all distances, once."""
        if self._mapped is None and self.pixels is not None and other.pixels is not None:
            height, width = self.on.shape
            targets = self.pixels, self.pixels.searchsorted(np.arange(height + 1) * width), width
            trial = other.pixels[:: -(-other.count // TRIAL_PIXELS)].copy()
            if PROBE_COST * other.count * (1 + 2 * _sum_distances(trial, *targets) / len(trial)) < self.on.size:
                return _sum_distances(other.pixels, *targets) / other.count
        if self._mapped is None:
            self._mapped = distance_to(self.on)
        return _sum_where(self._mapped.reshape(-1), other.on.reshape(-1)) / other.count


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
    return Boundary(on)


def displacement(first: Boundary | None, second: Boundary | None) -> float | None:
    """Average the two directed mean distances between boundaries, in pixels. Lower is better."""
    if first is None or second is None:
        return None
    return (first.mean_distance(second) + second.mean_distance(first)) / 2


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
def _sum_distances(pixels: Counts, targets: Counts, row_starts: Counts, width: int) -> float:
    """Go up and down from each pixel, and bisect each row's targets, until no nearer one can come."""
    total, height = 0.0, len(row_starts) - 1
    for pixel in pixels:
        y, least, away = pixel // width, 1 << 62, 0
        while away * away < least and away < height:
            for row in range(y - away, y + away + 1, max(2 * away, 1)):
                if 0 <= row < height:
                    level, first, end = pixel + (row - y) * width, row_starts[row], row_starts[row + 1]
                    low, high = first, end
                    while low < high:
                        middle = (low + high) >> 1
                        low, high = (middle + 1, high) if targets[middle] < level else (low, middle)
                    for beside in range(max(low - 1, first), min(low + 1, end)):
                        least = min(least, away * away + (targets[beside] - level) ** 2)
            away += 1
        total += np.sqrt(np.float32(least))
    return total


@kernel
def _sum_where(values: Floats, where: Bools) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i] * np.float32(where[i])
    return total
