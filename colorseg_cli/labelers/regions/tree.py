"""The order in which superpixels merge."""

from typing import NamedTuple

import numpy as np

from ...arrays import Doubles, Floats, Indices


class Tree(NamedTuple):
    merges: Indices  # (steps, 2): the node that stays and the node that joins it
    levels: Floats  # (steps,): the coarseness that each asks for; −∞ between parts of one flat area
    areas: Doubles  # of the superpixels, and first of the pixels without data

    @property
    def leaves(self) -> int:
        return len(self.areas) - 1

    @property
    def most_regions(self) -> int:
        """How many there are once each flat area is whole."""
        return self.leaves - self.steps_up_to(-np.inf)

    def steps_up_to(self, coarseness: float) -> int:
        """Count the merges before the first that asks for more."""
        return int(np.maximum.accumulate(self.levels).searchsorted(np.float32(coarseness), side="right"))

    def steps_leaving(self, count: int) -> int:
        """Count the merges that leave so many regions, or as near to that as can be."""
        return min(self.leaves - min(count, self.most_regions), len(self.merges))

    def cut(self, steps: int) -> tuple[Indices, int]:
        """Return each superpixel's region, from 1, after so many merges; and the number of regions."""
        parents = np.arange(self.leaves + 1, dtype=np.int32)
        parents[self.merges[:steps, 1]] = self.merges[:steps, 0]
        for _ in range(steps.bit_length()):
            parents = parents[parents]
        numbers = (parents == np.arange(len(parents))).cumsum(dtype=np.int32) - 1
        return numbers[parents], self.leaves - steps
