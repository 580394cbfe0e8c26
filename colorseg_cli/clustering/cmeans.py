"""ColorRcP and its baselines, which differ only in their loss."""

import numpy as np

from ..features.histogram import Histogram, PointCloud
from ..settings import Settings
from ..support.arrays import Doubles, Floats
from . import kernels
from .count import choose_classes
from .kernels import Loss
from .nearest import nearest
from .prototypes import HARD, Prototypes
from .solver import Solver

# Each estimator's code, and its default radius in 8-bit levels (tuned on BSDS500's training images).
ESTIMATORS = {
    "simple-cut": (kernels.SIMPLE_CUT, 24.0),
    "hampel": (kernels.HAMPEL, 32.0),
    "geman-mcclure": (kernels.GEMAN_MCCLURE, 24.0),
    "asad": (kernels.ASAD, 30.0),
    "insha": (kernels.INSHA, 28.0),
}
RCP_ROUNDS = 3  # how often rcp estimates its scales
RCP_MEDIANS = 4.0  # an rcp cluster's cut-off, in median distances
RCP_LEAST_SCALE = 1.0


def radius_of(settings: Settings) -> float:
    return ESTIMATORS[settings.estimator][1] if settings.radius == "auto" else settings.radius


def colorrcp(cloud: PointCloud, settings: Settings) -> Prototypes:
    """Robust fuzzy clustering with one redescending loss ρ(d²/r²) for all clusters."""
    solver = Solver(cloud.binned, _robust_loss(settings), radius_of(settings), settings)
    if settings.clusters == "auto":
        return solver.prototypes(choose_classes(solver, cloud))
    return solver.finish(solver.best_start(settings.clusters).centers)


def fcm(cloud: PointCloud, settings: Settings) -> Prototypes:
    """Fuzzy c-means: ρ(d²) = d²."""
    return _solve(cloud, (kernels.SQUARED, False, settings.fuzzifier), settings)


def kmeans(cloud: PointCloud, settings: Settings) -> Prototypes:
    """K-means: ρ(d²) = d² with hard memberships."""
    return _solve(cloud, HARD, settings)


def rcp(cloud: PointCloud, settings: Settings) -> Prototypes:
    """Classical robust c-prototypes (equations 8 to 10): the loss is ρ(d/s), with a scale s for each cluster."""
    loss = _robust_loss(settings, classical=True)
    solver = Solver(cloud.binned, loss, radius_of(settings), settings)
    centers = _start(solver, cloud)
    for _ in range(RCP_ROUNDS):
        scales = _scales(cloud.binned, centers)
        centers = solver.descend(centers, radii=scales).centers
    return Prototypes(centers, scales, loss)


def _robust_loss(settings: Settings, *, classical: bool = False) -> Loss:
    return ESTIMATORS[settings.estimator][0], classical, settings.fuzzifier


def _solve(cloud: PointCloud, loss: Loss, settings: Settings) -> Prototypes:
    solver = Solver(cloud.binned, loss, radius_of(settings), settings)
    return solver.finish(_start(solver, cloud))


def _start(solver: Solver, cloud: PointCloud) -> Floats:
    """With `auto`, the baselines start from what ColorRcP finds, so that they can be compared with it."""
    settings = solver.settings
    if settings.clusters != "auto":
        return solver.best_start(settings.clusters).centers
    centers = choose_classes(Solver(solver.histogram, _robust_loss(settings), solver.radius, settings), cloud)
    return solver.best_start(len(centers)).centers if settings.init == "random" else centers


def _scales(histogram: Histogram, centers: Floats) -> Doubles:
    labels, distances = nearest(histogram.points, centers)
    order = np.lexsort((distances, labels))
    weights = np.bincount(labels, histogram.weights, len(centers) + 1)[1:]
    middles = np.searchsorted(histogram.weights[order].cumsum(dtype=np.float64), weights.cumsum() - weights / 2)
    medians = np.sqrt(distances[order].take(middles, mode="clip"), dtype=np.float64)
    return np.maximum(RCP_MEDIANS * medians, RCP_LEAST_SCALE)
