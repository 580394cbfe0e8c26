"""Weighted points in any number of dimensions, which can be pooled and binned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Counts, Doubles, Floats, Indices
from ..support.jit import kernel

FINEST_CELL = 1 / 64  # features closer than this, in 8-bit levels, count as one color
CELLS_ACROSS = 64  # how many cells span the data at first, if it has too many colors to keep them all
COARSEST_FIRST_CELL = 3.0  # keeps a few far outliers from widening the cells
GROWTH = 1.4


class Histogram(NamedTuple):
    """Colors with the number of pixels that each stands for."""

    points: Floats  # (dimensions, bins)
    weights: Floats  # (bins,)

    @property
    def size(self) -> int:
        return len(self.weights)

    @staticmethod
    def pooled(parts: Sequence["Histogram"]) -> "Histogram":
        """Join the histograms of several images or blocks."""
        return Histogram(np.hstack([part.points for part in parts]), np.hstack([part.weights for part in parts]))

    def moments(self) -> tuple[Doubles, Doubles]:
        """Return the weighted mean and covariance."""
        shares = self.weights / self.weights.sum(dtype=np.float64)
        mean = self.points @ shares
        offsets = (self.points - mean[:, None]) * np.sqrt(shares)
        return mean, offsets @ offsets.T

    def binned(self, max_bins: int) -> "Histogram":
        """Replace the points in each occupied cell of a cubic grid by their mean.

        Up to `max_bins` colors are kept as they are. For more, the cells are fitted to the points' range
        and grow until `max_bins` hold them all. Cells are hashed, so the cost is linear in the dimensions.
        """
        table = np.empty(4 << max_bins.bit_length(), np.int32)
        keys = np.empty(self.size + max_bins, np.int64)
        sums = np.empty((max_bins, len(self.points) + 1))
        size = _bin(self.points, self.weights, table, keys, sums)
        means = sums[:size, 1:] / sums[:size, :1]
        return Histogram(means.T.astype(np.float32, order="C"), sums[:size, 0].astype(np.float32))


def bins_for(sample_size: int) -> int:
    """More bins than this no longer move the prototypes."""
    return min(sample_size // 8, 8192)


class PointCloud:
    """The features of sampled pixels, with their histogram, which is made once and only if it is needed."""

    def __init__(self, sampled: Histogram, max_bins: int, neighbors: Floats | None = None) -> None:
        self.sampled = sampled
        self.max_bins = max_bins
        self.neighbors = neighbors  # for each point, the features of a pixel next to it
        self._binned: Histogram | None = None

    def thinned(self, most: int) -> "PointCloud":
        """Keep at most so many points, evenly spread."""
        if self.sampled.size <= most:
            return self
        kept = np.arange(most) * self.sampled.size // most
        points, weights = self.sampled
        neighbors = None if self.neighbors is None else self.neighbors.take(kept, axis=1)
        return PointCloud(Histogram(points.take(kept, axis=1), weights[kept]), self.max_bins, neighbors)

    @property
    def binned(self) -> Histogram:
        if self._binned is None:
            self._binned = self.sampled.binned(self.max_bins)
        return self._binned


@kernel
def _bin(points: Floats, weights: Floats, table: Indices, keys: Counts, sums: Doubles) -> int:
    """Fill a row of `sums` (weight, weighted coordinates) for each occupied cell, and return their number.

    `table` is an open-addressing hash table. `keys` holds each point's cell, and after those each bin's.
    """
    dimensions, count = points.shape
    extent = 0.0
    for axis in range(dimensions):
        for i in range(0, count, 1 + count // 512):
            extent = max(extent, abs(points[axis, i] - points[axis, 0]))
    cell = FINEST_CELL
    while True:
        inverse = np.float32(1 / cell)
        for i in range(count):
            keys[i] = 0
        for axis in range(dimensions):
            for i in range(count):
                index = np.int32(np.rint(points[axis, i] * inverse))
                keys[i] = (keys[i] + index) * 0x5851F42D4C957F2D  # any large odd number mixes the axes
        for slot in range(len(table)):
            table[slot] = -1
        size = 0
        for i in range(count):
            slot = (keys[i] >> 36) & (len(table) - 1)
            while table[slot] >= 0 and keys[count + table[slot]] != keys[i]:
                slot = (slot + 1) & (len(table) - 1)
            if table[slot] < 0:
                if size == len(sums):
                    break
                table[slot] = size
                keys[count + size] = keys[i]
                size += 1
            keys[i] = table[slot]
        else:
            break
        cell = max(cell * GROWTH, min(extent / CELLS_ACROSS, COARSEST_FIRST_CELL))

    for row in range(size):
        for column in range(dimensions + 1):
            sums[row, column] = 0
    for i in range(count):
        own, weight = np.uint64(keys[i]), np.float64(weights[i])
        sums[own, 0] += weight
        for axis in range(dimensions):
            sums[own, axis + 1] += weight * points[axis, i]
    return size
