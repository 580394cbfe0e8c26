"""Sums over the runs that share two keys, such as a zone and a label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Counts, Doubles

DENSE_CELLS = 1 << 16  # up to this many possible pairs are counted in a table, without sorting


class PairSums(NamedTuple):
    """One entry for each pair of keys that occurs, in ascending order."""

    first: Counts
    second: Counts
    sums: Doubles  # (terms, entries); whole numbers stay exact

    @staticmethod
    def of(first: Counts, second: Counts, terms: Sequence[Counts | Doubles]) -> "PairSums":
        if not len(first):
            return PairSums(first, second, np.zeros((len(terms), 0)))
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
