"""What every algorithm returns."""

from typing import NamedTuple

import numpy as np

from ..arrays import Counts, Doubles, Floats
from . import kernels
from .kernels import Loss

HARD: Loss = (kernels.SQUARED, False, 1.0)


class Prototypes(NamedTuple):
    """Cluster centers, with what it takes to compute memberships from them."""

    centers: Floats  # (clusters, dimensions)
    radii: Doubles  # (clusters,): the estimator's cut-off around each center
    loss: Loss
    levels: tuple[Floats, ...] = ()  # if given, the centers are all combinations of one level from each axis

    def take(self, order: Counts) -> "Prototypes":
        return Prototypes(self.centers[order], self.radii[order], self.loss)

    def memberships(self, planes: Floats) -> Floats:
        """Return the memberships (clusters, count) of points (dimensions, count). Each column sums to 1."""
        clusters, count = len(self.centers), planes.shape[1]
        work = np.empty((2 * clusters + 2, count), np.float32)
        kernels.weigh(planes, np.ones(count, np.float32), self.centers, self.radii, self.loss, work)
        return work[:clusters]
