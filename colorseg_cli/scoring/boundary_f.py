"""The boundary F-measure: thin the boundaries, match their pixels, and count."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..reading.truth.labelmap import LabelMap
from ..support.arrays import Bools, Bytes, Counts, Indices
from ..support.jit import helper, kernel

# A label map's boundary, one pixel wide, exactly as BSDS500 derives its `Boundaries` from its segmentations.

AROUND = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))  # (y, x), counterclockwise from east
PASSES = 2  # one peels from the north-east, and the other from the south-west


def thin_boundary(ids: Indices) -> Counts:
    """Return the boundary's pixels as ascending flat indices. The edge of id 0, which is no data, is no boundary."""
    height, width = ids.shape
    stride = width + 2
    on = np.zeros((height + 2, stride), bool)
    _mark(ids, on)
    pixels = np.flatnonzero(on)
    steps = np.array([y * stride + x for y, x in AROUND])
    _thin(on.reshape(-1), steps, _removable(), np.zeros(on.size, np.uint8), pixels.copy(), np.empty_like(pixels))
    y, x = np.divmod(pixels[on.take(pixels)], stride)
    return (y - 1) * width + x - 1


@functools.cache
def _removable() -> Bools:
    """Return (pass, neighbors as bits): whether a pixel goes. This is algorithm A1 of doi:10.1145/62065.62074."""
    around = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    sides, corners = around[::2], around[1::2]
    next_sides = np.roll(sides, -1, axis=0)
    keeps_connections = (~sides & (corners | next_sides)).sum(axis=0) == 1
    thickness = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    sheltered = [sides[side] & (corners[side] | next_sides[side] | ~corners[side - 1]) for side in (0, 2)]
    return keeps_connections & (thickness >= 2) & (thickness <= 3) & ~np.array(sheltered)


@kernel
def _mark(ids: Indices, on: Bools) -> None:
    """Mark the pixels at whose lower right corner two labels meet. `on` has a border of one pixel."""
    height, width = ids.shape
    for y in range(height):
        row, below, marks = ids[y], ids[min(y + 1, height - 1)], on[y + 1, 1:]
        for x in range(width - 1):
            a, b, c, d = row[x], row[x + 1], below[x], below[x + 1]
            across = ((a != b) & (a != 0) & (b != 0)) | ((c != d) & (c != 0) & (d != 0))
            down = ((a != c) & (a != 0) & (c != 0)) | ((b != d) & (b != 0) & (d != 0))
            marks[x] = across | down
        a, c = row[width - 1], below[width - 1]
        marks[width - 1] = (a != c) & (a != 0) & (c != 0)


@kernel
def _thin(on: Bools, steps: Counts, removable: Bools, due: Bytes, queue: Counts, removed: Counts) -> None:
    """Peel pixels off until none can go. `queue` starts with all that are on.

    `due` counts the passes that have yet to see a pixel's present neighbors. Only pixels with some are in the queue,
    so a thick area costs no more for each pixel than a thin line.
    """
    waiting, turn = len(queue), 0
    for pixel in queue:
        due[pixel] = PASSES
    while waiting:
        kept = gone = 0
        for pixel in queue[:waiting]:
            neighbors = 0
            for bit in range(8):
                neighbors |= on[np.uint64(pixel + steps[bit])] << bit
            due[pixel] -= 1
            if removable[turn, neighbors]:
                removed[gone] = pixel
                gone += 1
            elif due[pixel]:
                queue[kept] = pixel
                kept += 1
        for pixel in removed[:gone]:
            on[pixel] = False
        for pixel in removed[:gone]:
            for step in steps:
                neighbor = np.uint64(pixel + step)
                if on[neighbor]:
                    if not due[neighbor]:
                        queue[kept] = neighbor
                        kept += 1
                    due[neighbor] = PASSES
        waiting, turn = kept, (turn + 1) % PASSES


# Match two sets of pixels one to one: as many pairs as there can be within a distance, and near ones first.
#
# The possible pairs are never listed, since a large image has thousands for each pixel. The targets are numbered in
# reading order, so those within reach of a pixel are one run of numbers for each row.

GREEDY_REACH = 8  # pixels; pairs that are further apart are left to the search, whose cost does not grow with the area
UNMATCHED = -1


class Targets:
    """Pixels that any number of other sets can be matched with. Pixels are flat indices, here in ascending order."""

    def __init__(self, pixels: Counts, shape: tuple[int, int], reach: float) -> None:
        self._count, self._shape = len(pixels), shape
        gaps = np.diff(pixels, prepend=-1, append=math.prod(shape))
        self._before = np.arange(len(gaps), dtype=np.int32).repeat(gaps)  # how many targets precede each pixel

        rows = np.array(sorted(range(-int(reach), int(reach) + 1), key=abs))
        rows = rows[np.abs(rows) < shape[0]]
        self._disk = np.column_stack([rows, np.sqrt(reach**2 - rows**2).astype(np.int64)])  # y, and the half width
        offsets = np.mgrid[-GREEDY_REACH : GREEDY_REACH + 1, -GREEDY_REACH : GREEDY_REACH + 1].reshape(2, -1).T
        distances = np.hypot(*offsets.T)
        self._offsets = offsets[distances.argsort(kind="stable")[: np.sum(distances <= min(reach, GREEDY_REACH))]]

    def match(self, sources: Counts) -> Indices:
        """Return each target's partner as an index into `sources`, or -1."""
        places = np.column_stack(np.divmod(sources, self._shape[1]))
        partners = np.full(self._count, UNMATCHED, np.int32)
        single = np.arange(len(sources), dtype=np.int32)
        left = _pair_nearest(places, self._offsets, self._before, self._shape, partners, single)

        numbers = np.arange(self._count + 1, dtype=np.int32)
        free = numbers + np.append(partners != UNMATCHED, False)
        path = np.empty((min(len(sources), self._count) + 1, 3), np.int32)
        disk, before = self._disk, 0
        while left != before:
            before = left
            left = _augment(
                places, disk, self._before, self._shape, (free, numbers.copy()), path, partners, single[:left]
            )
            disk = disk * [-1, 1]  # searching the other way round finds the paths that this way had blocked
        return partners


@kernel
def _pair_nearest(
    places: Counts, offsets: Counts, before: Indices, shape: tuple[int, int], partners: Indices, single: Indices
) -> int:
    """Try each offset in turn on all `single` sources. Move those that stay so to the front, and count them."""
    height, width = shape
    left = len(single)
    for offset in offsets:
        waiting, left = left, 0
        for source in single[:waiting]:
            y, x = places[source, 0] + offset[0], places[source, 1] + offset[1]
            if 0 <= y < height and 0 <= x < width:
                target = before[y * width + x]
                if before[y * width + x + 1] > target and partners[target] == UNMATCHED:
                    partners[target] = source
                    continue
            single[left] = source
            left += 1
    return left


@helper
def _find(
    place: Counts, disk: Counts, first_row: int, before: Indices, shape: tuple[int, int], skips: Indices
) -> tuple[int, int]:
    """Return a target within reach that is not struck out, or -1; and its row of the disk.

    A target is struck out by pointing its entry of `skips` at the next one.
    """
    height, width = shape
    for row in range(first_row, len(disk)):
        y, x, half = place[0] + disk[row, 0], place[1], disk[row, 1]
        if 0 <= y < height:
            target, stop = before[y * width + max(x - half, 0)], before[y * width + min(x + half + 1, width)]
            while target < stop and skips[target] != target:
                skips[target] = skips[skips[target]]
                target = skips[target]
            if target < stop:
                return target, row
    return UNMATCHED, len(disk)


@kernel
def _augment(
    places: Counts,
    disk: Counts,
    before: Indices,
    shape: tuple[int, int],
    skips: tuple[Indices, Indices],
    path: Indices,
    partners: Indices,
    single: Indices,
) -> int:
    """One round of Pothen and Fan's search, doi:10.1145/98267.98287. It treats `single` as `_pair_nearest` does.

    From each single source it looks, depth first, for a chain of sources that can each take the next one's target,
    where the last has a free target in reach. No target is visited twice in a round. A step of `path` holds a source,
    the target that it would take, and the row of the disk that it has come to.
    """
    free, unvisited = skips
    left = 0
    for root in single:
        depth, arrived = 0, True
        path[0, 0], path[0, 2] = root, 0
        while depth >= 0:
            step = path[depth]
            place = places[step[0]]
            if arrived:
                step[1] = _find(place, disk, 0, before, shape, free)[0]
                if step[1] != UNMATCHED:
                    free[step[1]] = unvisited[step[1]] = step[1] + 1
                    break
            step[1], step[2] = _find(place, disk, step[2], before, shape, unvisited)
            arrived = step[1] != UNMATCHED
            if arrived:
                unvisited[step[1]] = step[1] + 1
                depth += 1
                path[depth, 0], path[depth, 2] = partners[step[1]], 0
            else:
                depth -= 1
        for step in path[: depth + 1]:
            partners[step[1]] = step[0]
        if depth < 0:
            single[left] = root
            left += 1
    return left


# The boundary F-measure of the Berkeley benchmark: Martin, Fowlkes and Malik, doi:10.1109/TPAMI.2004.1273918.
#
# Boundaries are thinned to one pixel, and the result's pixels are matched one to one with each truth's.

TOLERANCE = 0.0075  # how far apart matched pixels may be, as a share of the image's diagonal


class BoundaryCounts(NamedTuple):
    """Boundary pixels of one image, or of many."""

    recalled: int  # of the truths' pixels, those that have a match
    true: int  # summed over all truths
    correct: int  # of the result's pixels, those that have a match in any truth
    drawn: int

    @classmethod
    def pooled(cls, parts: Iterable[Sequence[int]]) -> "BoundaryCounts":
        return cls(*map(sum, zip((0, 0, 0, 0), *parts, strict=True)))

    def scores(self) -> dict[str, float | None]:
        """Higher is better. A share of no pixels is undefined, and so is F if neither side has a boundary."""
        recall = self.recalled / self.true if self.true else None
        precision = self.correct / self.drawn if self.drawn else None
        if recall and precision:
            f: float | None = 2 * recall * precision / (recall + precision)
        else:
            f = 0.0 if self.true or self.drawn else None
        return {"boundary_recall": recall, "boundary_precision": precision, "boundary_f": f}


class TrueBoundaries:
    """Prepares an image's ground truths once, for any number of results.

    The edge of an area without data is no boundary. What a result draws where no truth has a class counts neither for
    nor against it, and a true boundary where the result has no data counts as missed.
    """

    def __init__(self, truths: Sequence[LabelMap]) -> None:
        self._truths = truths
        self._pixels: list[Counts] = [thin_boundary(truth.ids) for truth in truths]
        complete = any(truth.complete for truth in truths)
        self._labeled = None if complete else np.logical_or.reduce([truth.ids > 0 for truth in truths])

    def count(self, result: LabelMap) -> BoundaryCounts:
        height, width = result.ids.shape
        for truth in self._truths:
            truth.check_shape((height, width), "label map")
        drawn = thin_boundary(result.only(self._labeled).ids)
        targets = Targets(drawn, (height, width), TOLERANCE * math.hypot(height, width))
        matched = np.array([targets.match(pixels) >= 0 for pixels in self._pixels])
        return BoundaryCounts(
            int(matched.sum()), sum(map(len, self._pixels)), int(matched.any(axis=0).sum()), len(drawn)
        )
