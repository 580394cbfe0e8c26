"""The boundary F-measure of the Berkeley benchmark: Martin, Fowlkes and Malik, doi:10.1109/TPAMI.2004.1273918.

Boundaries are thinned to one pixel, exactly as BSDS500 derives its `Boundaries` from its segmentations, and the
result's pixels are matched one to one with each truth's.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..reading.truth.labelmap import LabelMap
from ..support.arrays import Array, Bools, Bytes, Counts
from ..support.jit import kernel
from .pixel_matching import Targets

TOLERANCE = 0.0075  # how far apart matched pixels may be, as a share of the image's diagonal
AROUND = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))  # (y, x), counterclockwise from east
PASSES = 2  # of thinning: one peels from the north-east, and the other from the south-west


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


def thin_boundary(ids: Array) -> Counts:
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
def _mark(ids: Array, on: Bools) -> None:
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
