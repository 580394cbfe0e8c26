"""Objects laid out one below another, so that a kernel finds any row of one without meeting the others."""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Counts, Doubles
from .runs import Runs


class Rows(NamedTuple):
    """Runs by row, as kernels take them."""

    lefts: Counts
    rights: Counts  # exclusive
    firsts: Counts  # each row's first run, and then the number of runs


class Stack(NamedTuple):
    """There is an empty row above and below each object. Columns are those of the image."""

    rows: Rows
    tops: Counts  # each object's first row, and then the number of rows
    metric: Doubles  # (3, objects): the products u·u, u·v and v·v of the steps to the next column and the next row

    @staticmethod
    def of(runs: Runs, metric: Doubles) -> "Stack":
        """Take one object's runs after another's."""
        y, lefts = np.divmod(runs.starts, runs.stride)
        is_first = np.diff(runs.values, prepend=-1) != 0
        rows = np.cumsum(np.where(is_first, 2, np.diff(y, prepend=0))) - 1
        firsts = np.cumsum(np.bincount(rows + 1, minlength=rows[-1] + 3))
        return Stack(Rows(lefts, lefts + runs.lengths, firsts), np.append(rows[is_first], rows[-1] + 2), metric)

    @property
    def size(self) -> int:
        return len(self.tops) - 1

    @property
    def firsts(self) -> Counts:
        """Each object's first run, and then the number of runs."""
        return self.rows.firsts[self.tops]

    def simplified(self, excess: Doubles, flaws: Doubles) -> "Stack":
        """Reduce the objects that are too large by the factor `excess`, and fill holes of up to `flaws` pixels."""
        steps = np.ceil(excess).astype(np.int64)
        return (self._reduced(steps) if steps.max() > 1 else self)._filled(flaws / steps**2)

    def _runs(self) -> Runs:
        lefts, rights, firsts = self.rows
        stride = int(rights.max()) + 1
        origins = (stride * np.arange(len(firsts) - 1)).repeat(np.diff(firsts))
        return Runs(origins + lefts, origins + rights, np.arange(self.size).repeat(np.diff(self.firsts)), stride)

    def _reduced(self, steps: Counts) -> "Stack":
        """A larger pixel belongs to an object if any part of it did, so thin lines stay whole."""
        (lefts, rights, firsts), stride = self.rows, int(self.rows.rights.max()) + 1
        rows, counts = np.arange(len(firsts) - 1), np.diff(firsts)
        owners = (self.tops[:-1].searchsorted(rows, "right") - 1).clip(0)
        tops, step = self.tops[owners], steps[owners]
        starts, stops = lefts // step.repeat(counts), (rights - 1) // step.repeat(counts) + 1
        for ends in starts, stops:
            ends += ((tops + (rows - tops) // step) * stride).repeat(counts)
            ends.sort()
        apart = np.concatenate([[True], starts[1:] > stops[:-1], [True]])
        starts, stops = starts[apart[:-1]], stops[apart[1:]]
        return Stack.of(Runs(starts, stops, owners[starts // stride], stride), self.metric * steps**2)

    def _filled(self, most: Doubles) -> "Stack":
        if not (np.diff(self.rows.firsts) > 1).any():
            return self
        runs = self._runs()
        # Only rows with several runs can pass through a hole, so those and their neighbors are enough to find them.
        several = np.convolve(np.diff(self.rows.firsts) > 1, np.ones(3, bool), "same")
        holes, numbers = runs.take(several.repeat(np.diff(self.rows.firsts))).holes()
        holes = holes.take(np.bincount(numbers, holes.lengths)[numbers] <= most[holes.values])
        return Stack.of(Runs.joined([runs, holes]).in_order().merged(), self.metric) if holes.size else self
