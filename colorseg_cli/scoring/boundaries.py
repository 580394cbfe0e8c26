"""The boundary displacement error."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..reading.truth.labelmap import LabelMap
from ..spatial.distance import NOWHERE, distance_to
from ..support.arrays import Array, Bools, Bytes, Counts, Floats, inner, spans, widened
from ..support.jit import helper, kernel

STRIP_PIXELS = 1 << 22  # that distances are mapped for at a time
TRIAL_PIXELS = 16
SPARSE = 16  # a boundary is searched only if less than one in so many pixels is on it
PROBE_COST = 6  # searching one row takes about as long as this many pixels of a distance transform


class Boundary:
    """Boundary pixels, and the way from any pixel to the nearest of them. They are held as strips of bits."""

    def __init__(self, strips: Iterable[Bools], shape: tuple[int, ...]) -> None:
        self._height, self._width = shape
        self._strips: list[Bytes] = []
        self._mapped: list[Floats] = []
        self.count, start, listed = 0, 0, []
        for on in strips:
            self._strips.append(np.packbits(on, axis=1))
            self.count += int(np.count_nonzero(on))
            if sparse := SPARSE * self.count < self._height * self._width:
                listed.append(start + np.flatnonzero(on))
            start += on.size
        self._pixels = np.concatenate(listed) if sparse else None

    def mean_distance(self, other: "Boundary") -> float:
        """Search around each of the other's pixels if they are few and near. Otherwise map all distances."""
        if not self._mapped and self._pixels is not None and other._pixels is not None:
            targets = self._pixels, self._pixels.searchsorted(np.arange(self._height + 1) * self._width), self._width
            trial = other._pixels[:: -(-other.count // TRIAL_PIXELS)].copy()
            probes = other.count * (1 + 2 * _sum_distances(trial, *targets) / len(trial))
            if PROBE_COST * probes < self._height * self._width:
                return _sum_distances(other._pixels, *targets) / other.count
        if not self._mapped and len(self._strips) == 1:  # a sweep asks again for each setting
            self._mapped = list(self._distances())
        pairs = zip(self._mapped or self._distances(), map(other._unpacked, other._strips), strict=True)
        return sum(_sum_where(distances.reshape(-1), on.reshape(-1)) for distances, on in pairs) / other.count

    def _distances(self) -> Iterator[Floats]:
        beyond = np.full((len(self._strips), 2, self._width), NOWHERE, np.float32)
        for index in range(1, len(beyond)):
            _pass_rows(self._unpacked(self._strips[index - 1]), beyond[index - 1, 0], beyond[index, 0])
            _pass_rows(self._unpacked(self._strips[-index][::-1]), beyond[-index, 1], beyond[-index - 1, 1])
        return map(distance_to, map(self._unpacked, self._strips), beyond)

    def _unpacked(self, strip: Bytes) -> Bools:
        return np.unpackbits(strip, axis=1, count=self._width).view(bool)


def boundary_of(labels: LabelMap, within: LabelMap | None = None) -> Boundary | None:
    """Find the pixels whose left and right, or upper and lower, neighbors differ, where `within` has data too.

    At the image's edge a pixel stands in for its missing neighbor. A map with one label has the image's frame as
    its boundary. The edge of an area without data is no boundary, so a map with such areas may have none.
    """
    height, width = shape = labels.ids.shape
    strips, keep = spans(height, max(1, STRIP_PIXELS // width)), None if not within or within.complete else within.ids

    def marked(rows: slice) -> Bools:
        around = widened(rows, 1, height)
        ids = labels.ids[around] if keep is None else labels.ids[around] * (keep[around] > 0)
        on = np.zeros(ids.shape, bool)
        _mark(ids, on)
        return on[inner(rows, 1)]

    def frame(rows: slice) -> Bools:
        return np.logical_or.outer(np.isin(range(height)[rows], (0, height - 1)), np.isin(range(width), (0, width - 1)))

    if (boundary := Boundary(map(marked, strips), shape)).count:
        return boundary
    return Boundary(map(frame, strips), shape) if labels.complete and keep is None else None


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
def _mark(ids: Array, on: Bools) -> None:
    height, width = ids.shape
    for y in range(height):
        row, above, below, marks = ids[y], ids[max(y - 1, 0)], ids[min(y + 1, height - 1)], on[y]
        left, right, middle = row[:-2], row[2:], marks[1:-1]
        for x in range(len(middle)):
            middle[x] = _differ(left[x], right[x])
        marks[0] = _differ(row[0], row[min(1, width - 1)])
        marks[width - 1] = _differ(row[max(width - 2, 0)], row[width - 1])
        for x in range(width):
            marks[x] = (marks[x] | _differ(above[x], below[x])) & (row[x] != 0)


@kernel
def _pass_rows(on: Bools, before: Floats, after: Floats) -> None:
    """Carry the distance to the last pixel that is on in each column, from the first row to the one past the end."""
    for x in range(len(after)):
        after[x] = before[x]
    for y in range(len(on)):
        for x in range(len(after)):
            after[x] = np.float32(1) + after[x] * np.float32(not on[y, x])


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
