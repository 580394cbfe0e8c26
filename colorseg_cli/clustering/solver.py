"""Minimize one objective over one histogram: starts, descent, and the choice between them."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..features.histogram import Histogram
from ..settings import Settings
from ..support.arrays import Doubles, Floats, aligned_floats
from . import objective
from .objective import Loss, Stop, Work
from .prototypes import Prototypes

VECTOR = 64  # bins are padded to a multiple of this, so that no loop has a scalar tail
SETTLED = 0.02  # in levels; prototypes this close to their targets stay
TRIAL = Stop(1e-2, 0.0, 20)  # starts are compared after a short descent, and only the best goes on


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
