"""A Gaussian mixture with full covariances, for clusters that differ in size and shape."""

import numpy as np

from ..features.histogram import Histogram, PointCloud
from ..settings import Settings
from ..support.arrays import aligned_floats
from .cmeans import kmeans
from .prototypes import HARD, Prototypes

MAX_AXES = 16  # more bands are reduced to this many principal axes
MAX_POINTS = 32768
RIDGE = 0.4  # added to each variance, in squared levels; keeps a uniform area from becoming a spike
ROUNDS = 16  # further rounds fit the density better and the classes no better


def mixture(cloud: PointCloud, settings: Settings) -> Prototypes:
    """Start from K-means, and let expectation-maximization give each cluster its own shape and weight."""
    from . import gaussians
    from .gaussians import Shapes, along

    points, counts = cloud.sampled
    basis, neighbors = None, cloud.neighbors
    if len(points) > MAX_AXES:
        middle, spread = cloud.sampled.moments()
        basis = np.ascontiguousarray(np.linalg.eigh(spread)[1].T[: -MAX_AXES - 1 : -1], np.float32)
        points, neighbors = along(basis, points), None if neighbors is None else along(basis, neighbors)
    axes = len(points)
    start = kmeans(PointCloud(Histogram(points, counts), cloud.max_bins * max(1, axes - 2), neighbors), settings)
    if len(counts) > MAX_POINTS:
        points, counts = Histogram(points, counts).binned(MAX_POINTS)

    centers, clusters = start.centers, len(start.centers)
    # With tiny, equal covariances, the first round gives each point to its nearest center.
    covariances, weights = np.tile(1e-6 * np.eye(axes), (clusters, 1, 1)), np.ones(clusters)
    rounds, work = min(ROUNDS, settings.max_iterations), aligned_floats(clusters + 2, len(counts))
    gaussians.refine((points, counts), (centers, covariances, weights), RIDGE, rounds, np.empty((axes, axes)), work)
    if basis is not None:
        centers = (middle + (centers - basis @ middle) @ basis).astype(np.float32)
    return Prototypes(centers, start.radii, HARD, shapes=Shapes(basis, covariances, weights / weights.sum()))
