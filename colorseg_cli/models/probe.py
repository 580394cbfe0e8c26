"""Pick a few thousand spots of an image while it is read for another purpose, which spares a pass over it."""

import itertools
import math
from dataclasses import replace

import numpy as np

from ..arrays import Array, Counts
from ..reading.block import Block
from ..reading.raster import Raster

Spots = Array  # (count, 3, bands): a pixel as stored, and two neighbors to its right

SPOTS = 4096
REACH = np.array([0, 2, 4])  # how far to the right


class Probe:
    """Read all of `raster`, in any blocks and on any threads, and then ask for `spots`."""

    def __init__(self, raster: Raster, size: int = SPOTS) -> None:
        self._source, self._size = raster, size
        self._stride = _stride(raster.height * raster.width // size, raster.width)
        self._found: dict[tuple[int, int], tuple[Counts, Spots]] = {}
        self.raster = replace(raster, read=self._read)

    def spots(self) -> Spots:
        """Return about `size` spots that hold data. If most of the image has none, it is read again more closely."""
        spots = self._gathered()
        while len(spots) < self._size // 8 and self._stride > 1:
            self._stride = _stride(self._stride * max(len(spots), 8) // self._size, self._source.width)
            self._found.clear()
            for _ in self.raster.map(lambda *_: None):
                pass
            spots = self._gathered()
        return spots

    def _read(self, rows: slice) -> Block:
        block = self._source.read(rows)
        (height, width, bands), first = block.pixels.shape, rows.start * self._source.width
        at = np.arange(-first % self._stride, height * width, self._stride)
        at = at if block.valid is None else at[block.valid.take(at)]
        around = np.minimum(at[:, None] + REACH, (at - at % width + width - 1)[:, None])
        if block.valid is not None:
            around = np.where(block.valid.take(around), around, at[:, None])
        self._found[rows.start, rows.stop] = first + at, block.pixels.reshape(-1, bands).take(around, axis=0)
        return block

    def _gathered(self) -> Spots:
        """Blocks may overlap, so each position is counted once."""
        positions, spots = (np.concatenate(parts) for parts in zip(*self._found.values(), strict=True))
        return spots[np.unique(positions, return_index=True)[1]]


def _stride(least: int, width: int) -> int:
    """A stride with no factor in common with the width visits every column alike."""
    return next(stride for stride in itertools.count(max(least, 1)) if math.gcd(stride, width) == 1)
