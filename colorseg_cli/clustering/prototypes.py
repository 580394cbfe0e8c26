"""Prototypes, which every algorithm returns, and the solver that finds them: starts, descent, and the best of them."""

import functools
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..features.histogram import Histogram
from ..settings import Settings
from ..support.arrays import Counts, Doubles, Floats, Labels, aligned_floats
from . import objective
from .nearest import nearest, nearest_combination
from .objective import SQUARED, Loss, Stop, Work, weigh

if TYPE_CHECKING:
    from .mixture import Shapes

HARD = Loss(SQUARED, classical=False, fuzzifier=1.0)
GAUSSIAN_MARGIN = 3.0  # about one point in 10,000 lies this much farther from a Gaussian than √axes

VECTOR = 64  # bins are padded to a multiple of this, so that no loop has a scalar tail
SETTLED = 0.02  # in levels; prototypes this close to their targets stay
TRIAL = Stop(1e-2, 0.0, 20)  # starts are compared after a short descent, and only the best goes on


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


class Fit(NamedTuple):
    objective: float
    centers: Floats


class Solver:
    """Runs the kernels for one histogram, loss and radius."""

    def __init__(self, histogram: Histogram, loss: Loss, radius: float, settings: Settings) -> None:
        self.histogram, self.loss, self.radius, self.settings = histogram, loss, radius, settings
        padded = aligned_floats(len(histogram.points) + 1, -(-histogram.size // VECTOR) * VECTOR)
        padded[:, histogram.size :] = 0
        padded[:-1, : histogram.size], padded[-1, : histogram.size] = histogram
        self._padded = padded[:-1], padded[-1]
        self._seeding_room = aligned_floats(5, padded.shape[1])
        self._rooms: dict[int, tuple[Doubles, Work]] = {}

    def best_start(self, clusters: int, starts: int = 0) -> Fit:
        """Try several seeded starts. With fewer colors than `clusters`, each color is a cluster."""
        if self.histogram.size <= clusters:
            return Fit(0.0, self.histogram.points.T.copy())
        starts = starts or self.settings.starts
        trials = (self.descend(self._start(clusters, start), TRIAL) for start in range(starts))
        return min(trials, key=lambda fit: fit.objective)

    def descend(self, centers: Floats, stop: Stop | None = None, radii: Doubles | None = None) -> Fit:
        """Improve a copy of `centers`, by default until the settings' tolerance is met."""
        centers = centers.copy()
        stop = stop or Stop(self.settings.tolerance, SETTLED, self.settings.max_iterations)
        equal_radii, work = self._room(len(centers))
        radii, trail = equal_radii if radii is None else radii, np.zeros((2, *centers.shape), np.float32)
        return Fit(objective.descend(self._padded, centers, radii, self.loss, stop, work, trail), centers)

    def finish(self, centers: Floats) -> Prototypes:
        return self.prototypes(self.descend(centers).centers)

    def prototypes(self, centers: Floats) -> Prototypes:
        return Prototypes(centers, np.array([self.radius] * len(centers)), self.loss)

    def _start(self, clusters: int, start: int) -> Floats:
        if self.settings.init == "random":
            shares = self.histogram.weights / self.histogram.weights.sum(dtype=np.float64)
            random = np.random.default_rng((self.settings.seed, start))
            return self.histogram.points.T[random.choice(len(shares), clusters, replace=False, p=shares)]
        centers = np.empty((clusters, len(self.histogram.points)), np.float32)
        dice = _dice(self.settings.seed, start, clusters)
        objective.seed(self._padded, centers, self.radius, self.loss, dice, self._seeding_room)
        return centers

    def _room(self, clusters: int) -> tuple[Doubles, Work]:
        """Return the radii of so many clusters, and the kernels' room for them."""
        if clusters not in self._rooms:
            self._rooms[clusters] = np.array([self.radius] * clusters), Work.empty(clusters, len(self._padded[1]))
        return self._rooms[clusters]


@functools.lru_cache(maxsize=256)
def _dice(seed: int, start: int, clusters: int) -> Doubles:
    return np.random.default_rng((seed, start)).random((clusters, 2 + int(math.log(clusters))))
