"""What every algorithm returns."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..support.arrays import Counts, Doubles, Floats, Labels
from .nearest import nearest, nearest_combination
from .objective import SQUARED, Loss, Work, weigh

if TYPE_CHECKING:
    from .mixture import Shapes

HARD = Loss(SQUARED, classical=False, fuzzifier=1.0)
GAUSSIAN_MARGIN = 3.0  # about one point in 10,000 lies this much farther from a Gaussian than √axes


class Prototypes(NamedTuple):
    """Cluster centers, with what it takes to compute labels and memberships from them."""

    centers: Floats  # (clusters, dimensions)
    radii: Doubles  # (clusters,): the estimator's cut-off around each center
    loss: Loss
    levels: tuple[Floats, ...] = ()  # if given, the centers are all combinations of one level from each axis
    shapes: "Shapes | None" = None  # if given, distances are Mahalanobis's, and the most likely cluster wins

    @property
    def cutoff(self) -> float:
        """The distance from its prototype beyond which a point is unexplained."""
        return self.shapes.axes**0.5 + GAUSSIAN_MARGIN if self.shapes else float(self.radii.max())

    def take(self, order: Counts) -> "Prototypes":
        shapes = self.shapes and self.shapes.take(order)
        return self._replace(centers=self.centers[order], radii=self.radii[order], levels=(), shapes=shapes)

    def assign(self, planes: Floats, labels: Labels | None = None) -> tuple[Labels, Floats]:
        """Return the label of each point's prototype, and their squared distance. By default labels count from 1."""
        if labels is None:
            labels = np.arange(1, len(self.centers) + 1, dtype=np.uint16)
        if self.shapes:
            return self.shapes.likeliest(planes, self.centers, labels)
        return nearest_combination(planes, self.levels) if self.levels else nearest(planes, self.centers, labels)

    def memberships(self, planes: Floats) -> Floats:
        """Return the memberships (clusters, count) of points (dimensions, count). Each column sums to 1."""
        if self.shapes:
            return self.shapes.posteriors(planes, self.centers)
        work = Work.empty(len(self.centers), planes.shape[1])
        weigh(planes, np.ones(planes.shape[1], np.float32), self.centers, self.radii, self.loss, work)
        shares: Floats = work.shares / work.shares.sum(axis=0)
        return shares
