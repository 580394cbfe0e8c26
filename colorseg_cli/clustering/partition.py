"""The hard partition of a histogram by a set of centers, and Turi's validity index of a partition."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..features.histogram import Histogram
from ..support.arrays import Array, Doubles, Floats
from .nearest import nearest

FEW = 10  # up to this many means, plain Python beats NumPy
MANY = 128  # past this many, sorting beats comparing all pairs


class Partition(NamedTuple):
    """The clusters that have any bins."""

    weights: Doubles  # (clusters,)
    means: Doubles  # (clusters, dimensions)
    scatter: float  # weighted sum of squared distances to the means


def partition(histogram: Histogram, centers: Floats) -> Partition:
    labels, distances = nearest(histogram.points, centers)
    sums = np.array(
        [np.bincount(labels, row * histogram.weights, len(centers) + 1)[1:] for row in (1, *histogram.points)]
    )
    used = sums[0] > 0
    weights, means = sums[0, used], (sums[1:, used] / sums[0, used]).T
    scatter = distances.astype(np.float64) @ histogram.weights - weights @ ((means - centers[used]) ** 2).sum(axis=1)
    return Partition(weights, means, max(float(scatter), 0.0))


def squared_gaps(means: Array) -> Doubles:
    """Return the squared distance between each pair of means, with infinity on the diagonal."""
    gaps: Doubles = sum((axis[:, None] - axis) ** 2 for axis in means.T)  # type: ignore[assignment]
    gaps.flat[:: len(means) + 1] = np.inf
    return gaps


def least_squared_gap(means: Array) -> float:
    """Return the least of `squared_gaps`, without their memory: compare ever more distant neighbors along one axis."""
    if len(means) <= FEW:
        return min((math.dist(a, b) ** 2 for a, b in itertools.combinations(means.tolist(), 2)), default=math.inf)
    if len(means) <= MANY:
        return float(squared_gaps(means).min())
    means, least = means[means[:, 0].argsort()], math.inf
    for step in range(1, len(means)):
        squares = (means[step:] - means[:-step]) ** 2
        if squares[:, 0].min() >= least:
            break
        least = min(least, float(squares.sum(axis=1).min()))
    return least


def turi_index(clusters: int, intra: float, inter: float) -> float:
    """Return V = (25·N(K; 2, 1) + 1)·intra/inter; lower is better.

    `intra` is the mean squared distance to a cluster's mean and `inter` the least squared distance between means.
    Equation 11 of Halder and Dasgupta lacks the minus sign in its exponent.
    """
    return (25 * math.exp(-((clusters - 2) ** 2) / 2) / math.sqrt(2 * math.pi) + 1) * intra / inter
