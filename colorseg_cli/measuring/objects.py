"""Objects: 8-connected areas of some classes."""

from typing import NamedTuple

import numpy as np

from ..arrays import Counts
from .runs import Runs


class Objects(NamedTuple):
    """Objects are numbered from 0, in the reading order of their first pixels."""

    runs: Runs  # whose values are the objects' numbers
    kinds: Counts  # for each object, the value of the runs that it was found in

    @staticmethod
    def of(runs: Runs, *, split: bool = False, min_size: int = 1) -> "Objects":
        """Find the connected areas of one value, part them at their necks if asked to, and drop the small ones."""
        found = _connected(runs.merged())
        if split and found.size:
            from .splitting import split_at_necks

            parts, wholes = split_at_necks(found.runs, found.boxes())
            pieces = _connected(parts)
            found = Objects(pieces.runs, found.kinds[wholes[pieces.kinds]])
        if min_size <= 1:
            return found
        kept = np.bincount(found.runs.values, found.runs.lengths) >= min_size
        runs = found.runs.take(kept[found.runs.values])
        return Objects(runs.with_values((np.cumsum(kept) - 1)[runs.values]), found.kinds[kept])

    @property
    def size(self) -> int:
        return len(self.kinds)

    def boxes(self) -> Counts:
        """Each object's left, top, right and bottom, inclusive, in the shape (4, objects)."""
        left, top, right, bottom = boxes = np.zeros((4, self.size), np.int64)
        boxes[:2] = np.iinfo(np.int64).max
        for runs in self.runs.chunks():
            y, x = np.divmod(runs.starts, runs.stride)
            np.minimum.at(left, runs.values, x)
            np.minimum.at(top, runs.values, y)
            np.maximum.at(right, runs.values, x + runs.lengths - 1)
            np.maximum.at(bottom, runs.values, y)
        return boxes


def _connected(runs: Runs) -> Objects:
    numbers = runs.components()
    kinds = np.zeros(numbers.max(initial=-1) + 1, np.int64)
    kinds[numbers] = runs.values
    return Objects(runs.with_values(numbers), kinds)
