"""Match two sets of pixels one to one: as many pairs as there can be within a distance, and near ones first.

The possible pairs are never listed, since a large image has thousands for each pixel. The targets are numbered in
reading order, so those within reach of a pixel are one run of numbers for each row.
"""

import math

import numpy as np

from ..arrays import Counts, Indices
from ..jit import helper, kernel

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
