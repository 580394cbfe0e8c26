"""The methods that ColorRcP is compared with, which differ from it only in their loss."""

import numpy as np

from ..features.histogram import Histogram, PointCloud
from ..settings import Settings
from ..support.arrays import Doubles, Floats
from .colorrcp import choose_classes, radius_of, robust_loss
from .nearest import nearest
from .objective import SQUARED, Loss
from .prototypes import HARD, Prototypes, Solver

RCP_ROUNDS = 3  # how often rcp estimates its scales
RCP_MEDIANS = 4.0  # an rcp cluster's cut-off, in median distances
RCP_LEAST_SCALE = 1.0


def fcm(cloud: PointCloud, settings: Settings) -> Prototypes:
    """Fuzzy c-means (equations 1 to 3): ρ(d²) = d²."""
    return _solve(cloud, Loss(SQUARED, classical=False, fuzzifier=settings.fuzzifier), settings)


def kmeans(cloud: PointCloud, settings: Settings) -> Prototypes:
    """K-means: ρ(d²) = d² with hard memberships."""
    return _solve(cloud, HARD, settings)


def rcp(cloud: PointCloud, settings: Settings) -> Prototypes:
    """Classical robust c-prototypes (equations 8 to 10): the loss is ρ(d/s), with a scale s for each cluster."""
    loss = robust_loss(settings, classical=True)
    solver = Solver(cloud.binned, loss, radius_of(settings), settings)
    centers = _start(solver, cloud)
    for _ in range(RCP_ROUNDS):
        scales = _scales(cloud.binned, centers)
        centers = solver.descend(centers, radii=scales).centers
    return Prototypes(centers, scales, loss)


def _solve(cloud: PointCloud, loss: Loss, settings: Settings) -> Prototypes:
    solver = Solver(cloud.binned, loss, radius_of(settings), settings)
    return solver.finish(_start(solver, cloud))


def _start(solver: Solver, cloud: PointCloud) -> Floats:
    """With `auto`, the baselines start from what ColorRcP finds, so that they can be compared with it."""
    settings = solver.settings
    if settings.clusters != "auto":
        return solver.best_start(settings.clusters).centers
    centers = choose_classes(Solver(solver.histogram, robust_loss(settings), solver.radius, settings), cloud)
    return solver.best_start(len(centers)).centers if settings.init == "random" else centers


def _scales(histogram: Histogram, centers: Floats) -> Doubles:
    """Return each cluster's cut-off: a multiple of the median distance of the pixels that are nearest to it."""
    labels, distances = nearest(histogram.points, centers)
    order = np.lexsort((distances, labels))
    weights = np.bincount(labels, histogram.weights, len(centers) + 1)[1:]
    middles = np.searchsorted(histogram.weights[order].cumsum(dtype=np.float64), weights.cumsum() - weights / 2)
    medians = np.sqrt(distances[order].take(middles, mode="clip"), dtype=np.float64)
    return np.maximum(RCP_MEDIANS * medians, RCP_LEAST_SCALE)
