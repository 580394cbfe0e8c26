"""Minimize one objective over one histogram: starts, descent, and the choice between them."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..arrays import Doubles, Floats
from ..features.histogram import Histogram
from ..settings import Settings
from . import kernels
from .kernels import Loss, Stop
from .prototypes import Prototypes

VECTOR = 64  # bins are padded to a multiple of this, so that no loop has a scalar tail
TRIAL: Stop = (1e-2, 0.0, 20)  # starts are compared after a short descent, and only the best goes on


class Fit(NamedTuple):
    objective: float
    centers: Floats


class Solver:
    """Runs the kernels for one histogram, loss and radius."""

    def __init__(self, histogram: Histogram, loss: Loss, radius: float, settings: Settings) -> None:
        self.histogram, self.loss, self.radius, self.settings = histogram, loss, radius, settings
        padded = np.zeros((len(histogram.points) + 1, -(-histogram.size // VECTOR) * VECTOR), np.float32)
        padded[:-1, : histogram.size], padded[-1, : histogram.size] = histogram
        self._padded = padded[:-1], padded[-1]

    def best_start(self, clusters: int) -> Fit:
        """Try several seeded starts. With fewer colors than `clusters`, each color is a cluster."""
        if self.histogram.size <= clusters:
            return Fit(0.0, self.histogram.points.T.copy())
        trials = (self.descend(self._start(clusters, start), TRIAL) for start in range(self.settings.starts))
        return min(trials, key=lambda fit: fit.objective)

    def descend(self, centers: Floats, stop: Stop | None = None, radii: Doubles | None = None) -> Fit:
        """Improve a copy of `centers`, by default until the settings' tolerance is met."""
        centers = centers.copy()
        stop = stop or (self.settings.tolerance, 0.0, self.settings.max_iterations)
        radii = self._radii(centers) if radii is None else radii
        trail = np.zeros((2, *centers.shape), np.float32)
        work = self._work(len(centers))
        return Fit(kernels.descend(self._padded, centers, radii, self.loss, stop, work, trail), centers)

    def finish(self, centers: Floats) -> Prototypes:
        return Prototypes(self.descend(centers).centers, self._radii(centers), self.loss)

    def _start(self, clusters: int, start: int) -> Floats:
        if self.settings.init == "random":
            shares = self.histogram.weights / self.histogram.weights.sum(dtype=np.float64)
            random = np.random.default_rng((self.settings.seed, start))
            return self.histogram.points.T[random.choice(len(shares), clusters, replace=False, p=shares)]
        centers = np.empty((clusters, len(self.histogram.points)), np.float32)
        dice = _dice(self.settings.seed, start, clusters)
        kernels.seed(self._padded, centers, self.radius, self.loss, dice, self._work(1))
        return centers

    def _radii(self, centers: Floats) -> Doubles:
        return np.array([self.radius] * len(centers))

    def _work(self, clusters: int) -> Floats:
        return np.empty((2 * clusters + 2, len(self._padded[1])), np.float32)


@functools.lru_cache(maxsize=256)
def _dice(seed: int, start: int, clusters: int) -> Doubles:
    return np.random.default_rng((seed, start)).random((clusters, 2 + int(math.log(clusters))))
