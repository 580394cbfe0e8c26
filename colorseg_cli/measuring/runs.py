"""Sets of pixels as runs along the rows, so that work and memory follow the boundaries and not the area.

Only objects need Numba: for the areas in a folder of masks, loading it would take longer than the measuring.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Array, Bools, Counts, Doubles, ranges, spans
from .question import ANY_LABEL

CHUNK = 1 << 16  # runs that are worked on together, which bounds the temporary arrays
DENSE_CELLS = 1 << 16  # up to this many possible pairs of keys are counted in a table, without sorting


class Runs(NamedTuple):
    """Runs in reading order, each with a value.

    The pixel (x, y), and its top left corner, are at the position y · stride + x. The stride is the width plus one,
    so the end of a row never touches the start of the next.
    """

    starts: Counts
    stops: Counts  # exclusive
    values: Counts
    stride: int

    @staticmethod
    def of(values: Array, valid: Bools | None = None, top: int = 0) -> "Runs":
        """Encode the `valid` pixels of rows of integers, the first of which is the row `top`."""
        width, changes = values.shape[1], np.ones(values.shape, bool)
        np.not_equal(values[:, 1:], values[:, :-1], out=changes[:, 1:])
        if valid is not None:
            changes[:, 1:] |= valid[:, 1:] != valid[:, :-1]
        at = np.flatnonzero(changes)
        starts = at + at // width + top * (width + 1)
        runs = Runs(starts, starts + np.diff(at, append=values.size), values.take(at).astype(np.int64), width + 1)
        return runs if valid is None else runs.take(valid.take(at))

    @staticmethod
    def joined(parts: "Sequence[Runs]") -> "Runs":
        if len(parts) == 1:
            return parts[0]
        starts, stops, values, strides = zip(*parts, strict=True)
        return Runs(np.concatenate(starts), np.concatenate(stops), np.concatenate(values), strides[0])

    @property
    def size(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Counts:
        return self.stops - self.starts

    def take(self, which: Array | slice) -> "Runs":
        if isinstance(which, np.ndarray) and which.dtype == bool:
            which = np.flatnonzero(which)  # a ragged mask is slow to apply
        return Runs(self.starts[which], self.stops[which], self.values[which], self.stride)

    def with_values(self, values: Counts) -> "Runs":
        return self._replace(values=values)

    def without(self, value: int) -> "Runs":
        return self.take(self.values != value)

    def in_rows(self, rows: slice) -> "Runs":
        return self.take(slice(*self.starts.searchsorted([rows.start * self.stride, rows.stop * self.stride])))

    def in_order(self) -> "Runs":
        return self.take(np.argsort(self.starts, kind="stable"))

    def at_edge(self, height: int) -> Bools:
        """Which runs reach the edge of an image of this height."""
        y, x = np.divmod(self.starts, self.stride)
        return (y == 0) | (y == height - 1) | (x == 0) | (x + self.lengths == self.stride - 1)

    def chunks(self) -> "Iterator[Runs]":
        return map(self.take, spans(self.size, CHUNK))

    def merged(self) -> "Runs":
        """Join the runs of one value that abut."""
        apart = np.ones(self.size + 1, bool)
        apart[1:-1] = (self.starts[1:] != self.stops[:-1]) | (self.values[1:] != self.values[:-1])
        if apart.all():
            return self
        return Runs(self.starts[apart[:-1]], self.stops[apart[1:]], self.values[apart[:-1]], self.stride)

    def cut_by(self, other: "Runs") -> "tuple[Runs, Counts]":
        """Return the pieces of these runs that lie in the others, and the others' value for each."""
        first = other.stops.searchsorted(self.starts, "right")
        counts = other.starts.searchsorted(self.stops, "left") - first
        own, theirs = np.arange(self.size).repeat(counts), ranges(first, counts)
        starts = np.maximum(self.starts[own], other.starts[theirs])
        stops = np.minimum(self.stops[own], other.stops[theirs])
        return Runs(starts, stops, self.values[own], self.stride), other.values[theirs]

    def components(self, *, diagonal: bool = True) -> Counts:
        """Number the connected areas of one value from 0, in the reading order of their first pixels.

        Returns each run's number. Runs of one value must not abut.
        """
        from .components import number_components

        numbers = np.empty(self.size, np.int64)
        number_components(*self, int(diagonal), numbers)
        return numbers

    def filled(self) -> "Runs":
        """Fill the holes that have one value all around them."""
        if not self.size:
            return self
        holes, numbers = self.holes()
        lefts, rights = self.stops.searchsorted(holes.starts), self.starts.searchsorted(holes.stops)
        mixed = np.bincount(numbers, (self.values[lefts] != holes.values) | (self.values[rights] != holes.values))
        return Runs.joined([self, holes.take(mixed[numbers] == 0)]).in_order().merged()

    def holes(self) -> "tuple[Runs, Counts]":
        """Find what the runs enclose, with the value around it. Also returns a number for the hole that each is in."""
        stride, top, bottom = self.stride, self.starts[0] // self.stride, self.starts[-1] // self.stride
        rows = np.arange(top, bottom + 1) * stride
        starts, stops = np.sort(np.append(self.stops, rows)), np.sort(np.append(self.starts, rows + stride - 1))
        gaps = Runs(starts, stops, np.zeros_like(starts), stride).take(starts < stops)
        numbers = gaps.components(diagonal=False)
        y, x = np.divmod(gaps.starts, stride)
        at_edge = (y == top) | (y == bottom) | (x == 0) | (x + gaps.lengths == stride - 1)
        closed = (np.bincount(numbers, at_edge) == 0)[numbers]
        holes, numbers = gaps.take(closed), numbers[closed]
        _, firsts, own = np.unique(numbers, return_index=True, return_inverse=True)
        to_the_left = self.stops.searchsorted(holes.starts[firsts])  # of a hole's first pixel
        return holes.with_values(self.values[to_the_left][own]), numbers


def is_among(values: Counts, labels: Collection[int]) -> Bools:
    """Like `np.isin`, which is slower for so few labels."""
    found = np.full(len(values), ANY_LABEL in labels)
    for label in labels:
        found |= values == label
    return found


class Cover(NamedTuple):
    """What zones cover of some rows. The runs' values are the zones, in whose order they are, and they may overlap."""

    runs: Runs
    shares: Doubles  # how much of each of a run's pixels is covered
    centers: Doubles  # 1 if their centers are, and otherwise 0

    @staticmethod
    def of(runs: Runs) -> "Cover":
        """Cover whole pixels."""
        return Cover(runs.take(np.argsort(runs.values, kind="stable")), np.ones(runs.size), np.ones(runs.size))


class PairSums(NamedTuple):
    """Sums over what shares two keys, such as a zone and a label. `of` and `pooled` put the pairs in order."""

    first: Counts
    second: Counts
    sums: Doubles  # (terms, entries); whole numbers stay exact

    @staticmethod
    def empty(terms: int) -> "PairSums":
        return PairSums(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((terms, 0)))

    @staticmethod
    def of(first: Counts, second: Counts, terms: Sequence[Array]) -> "PairSums":
        if not len(first):
            return PairSums.empty(len(terms))
        low, across = int(second.min()), int(second.max()) - int(second.min()) + 1
        if first.min() >= 0 and (int(first.max()) + 1) * across <= max(DENSE_CELLS, len(first)):
            cells = first * across + (second - low)
            used = np.flatnonzero(np.bincount(cells))
            return PairSums(used // across, used % across + low, np.array([np.bincount(cells, t)[used] for t in terms]))
        order = np.lexsort((second, first))
        first, second = first[order], second[order]
        heads = np.flatnonzero(np.append(True, (first[1:] != first[:-1]) | (second[1:] != second[:-1])))
        return PairSums(first[heads], second[heads], np.array([np.add.reduceat(t[order], heads) for t in terms], float))

    @staticmethod
    def pooled(parts: "Sequence[PairSums]") -> "PairSums":
        first, second, sums = (np.concatenate(column, axis=-1) for column in zip(*parts, strict=True))
        return PairSums.of(first, second, list(sums))

    @staticmethod
    def gathered(parts: "list[PairSums]", more: "Iterable[PairSums]") -> "list[PairSums]":
        """Add parts to a list, and pool it when they outgrow its first, so that memory follows the distinct pairs."""
        parts = [*parts, *more]
        pooled, *added = (len(part.first) for part in parts)
        return [PairSums.pooled(parts)] if sum(added) + len(added) ** 2 > max(pooled, CHUNK) else parts
