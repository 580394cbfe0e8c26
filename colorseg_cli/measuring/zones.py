"""Zones: the parts of an image that are reported apart."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..reading.raster import block_rows
from ..support.arrays import Array, Counts, spans
from .objects import Objects
from .question import Cells
from .runs import PairSums, Runs

OUTSIDE = -1  # in place of a zone's index


class Zones(NamedTuple):
    runs: Runs | None  # whose values are indices into `names`; None if the whole image is the one zone
    names: Array  # of objects

    @staticmethod
    def whole() -> "Zones":
        return Zones(None, np.array([None]))

    @staticmethod
    def none(width: int) -> "Zones":
        nothing = np.zeros(0, np.int64)
        return Zones(Runs(nothing, nothing, nothing, width + 1), _numbered(0))

    @staticmethod
    def of_cells(cells: Cells, shape: tuple[int, int]) -> "Zones":
        """Each pixel belongs to the cell that its center is in."""
        height, width = shape
        if cells.rows > height or cells.columns > width:
            raise InputError(f"{width}x{height} pixels are too few for {cells.rows} rows and {cells.columns} columns")
        y = np.arange(height)[:, None]
        edges = y * (width + 1) + (2 * width * np.arange(cells.columns + 1) + cells.columns - 1) // (2 * cells.columns)
        numbers = (2 * y + 1) * cells.rows // (2 * height) * cells.columns + np.arange(cells.columns)
        runs = Runs(edges[:, :-1].ravel(), edges[:, 1:].ravel(), numbers.ravel(), width + 1)
        return Zones(runs, _numbered(cells.rows * cells.columns))

    @staticmethod
    def of_map(ids: Callable[[slice], Array], names: Sequence[str | int], shape: tuple[int, int]) -> "Zones":
        """Take rows in which 0 is no zone and 1 is the first name. Zones that do not occur are left out."""
        blocks = spans(shape[0], block_rows(shape[1]))
        runs = Runs.joined([Runs.of(ids(rows), top=rows.start).without(0) for rows in blocks])
        used = np.bincount(runs.values - 1, minlength=len(names)) > 0
        return Zones(runs.with_values((np.cumsum(used) - 1)[runs.values - 1]), np.array(names, object)[used])

    @staticmethod
    def of_objects(objects: Objects, guests: Runs) -> "Zones":
        """Make each object a zone, together with those of the `guests` that lie in its holes."""
        runs = objects.runs
        if guests.size and objects.size:
            pieces, hosts = guests.cut_by(runs.holes()[0])
            runs = Runs.joined([runs, pieces.with_values(hosts)]).in_order()
        return Zones(runs, _numbered(objects.size))

    def cut(self, runs: Runs) -> tuple[Runs, Counts]:
        """Return the pieces of runs that lie in a zone, and the index of that."""
        return (runs, np.zeros_like(runs.values)) if self.runs is None else runs.cut_by(self.runs)

    def with_gaps(self, measured: Counts) -> Array:
        """Name the zones that hold more pixels than the `measured` ones, which have data."""
        if self.runs is None:
            return self.names[:0]
        return self.names[np.bincount(self.runs.values, self.runs.lengths, len(self.names)) > measured]

    def at_edge(self, shape: tuple[int, int]) -> Array:
        """Name the zones that reach the edge of the image."""
        if self.runs is None:
            return self.names
        (height, width), runs = shape, self.runs
        y, x = np.divmod(runs.starts, width + 1)
        reaching = (y == 0) | (y == height - 1) | (x == 0) | (x + runs.lengths == width)
        return self.names[np.unique(runs.values[reaching])]

    def holding(self, objects: Objects, pixels: Counts) -> Counts:
        """Find the zone that holds most of each object, or `OUTSIDE` if more of it lies in none."""
        if self.runs is None:
            return np.zeros(objects.size, np.int64)
        found = np.full(objects.size, OUTSIDE)
        if objects.size:
            cuts = map(self.cut, objects.runs.chunks())
            numbers, zones, (shared,) = PairSums.pooled(
                [PairSums.of(cut.values, at, [cut.lengths]) for cut, at in cuts]
            )
            order = np.lexsort((-shared, numbers))
            best = order[np.diff(numbers, prepend=-1) > 0]
            best = best[shared[best] >= (pixels - np.bincount(numbers, shared, objects.size))[numbers[best]]]
            found[numbers[best]] = zones[best]
        return found


def _numbered(count: int) -> Array:
    return np.arange(1, count + 1).astype(object)
