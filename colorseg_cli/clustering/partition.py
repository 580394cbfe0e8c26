"""Hard partitions of a histogram: Turi's index, which divides scatter by the least gap, and moves that lower it."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..features.histogram import Histogram
from ..support.arrays import Array, Doubles, Floats, Labels
from ..support.jit import helper, kernel
from .nearest import nearest

FEW = 10  # up to this many means, plain Python beats NumPy
MANY = 128  # past this many, sorting beats comparing all pairs

ROUNDS = 8
PUSH = 0.2  # how far the closest two centers move apart in a round, as a share of their gap
FALLOFF = 8  # other pairs move less, by this power of their squared gaps
LEAST_GAIN = 0.99  # centers leave their means only for an index that is lower by this factor
MAX_ADDED = 4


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


class RatedCenters(NamedTuple):
    turi: float
    centers: Floats


def pushed_apart(histogram: Histogram, centers: Floats) -> RatedCenters:
    """Move close centers away from each other for some rounds, and return the round with the least index."""
    best = RatedCenters(math.inf, centers)
    for _ in range(ROUNDS + 1):
        turi, _, pushed, _ = _round(histogram, centers)
        if turi < LEAST_GAIN * best.turi:
            best = RatedCenters(turi, centers)
        centers = pushed
    return best


def filled(histogram: Histogram, centers: Floats) -> Floats:
    """Add centers for colors that lie farther out than the closest two lie apart: less scatter, and the same gap."""
    turi, gap, _, distances = _round(histogram, centers)
    for _ in range(MAX_ADDED):
        need = histogram.weights * distances * (distances > gap)
        if not need.any():
            break
        more = np.concatenate([centers, histogram.points[None, :, need.argmax()]])
        trial, gap, _, distances = _round(histogram, more)
        if trial >= turi:
            break
        turi, centers = trial, more
    return centers


def _round(histogram: Histogram, centers: Floats) -> tuple[float, float, Floats, Floats]:
    """Return the index, the least squared gap, the centers after a push, and the points' squared distances."""
    labels, distances = nearest(histogram.points, centers)
    pushed, sums = centers.copy(), np.zeros((len(centers), centers.shape[1] + 1))
    intra, inter = _push((histogram.points, histogram.weights), labels, distances, pushed, sums)
    return turi_index(len(centers), intra, inter) if 0 < inter < math.inf else math.inf, inter, pushed, distances


@kernel
def _push(
    histogram: tuple[Floats, Floats], labels: Labels, distances: Floats, centers: Floats, means: Doubles
) -> tuple[float, float]:
    """Push `centers` in place. Returns the mean squared distance to the clusters' means, and their least squared gap.

    `means` comes as zeros, with a last column for the weights. The gap is 0 if a cluster is empty.
    """
    points, weights = histogram
    clusters, dimensions = centers.shape
    scatter = total = 0.0
    for q in range(len(weights)):
        row = np.uint64(labels[q] - 1)
        for axis in range(dimensions):
            means[row, axis] += weights[q] * points[axis, q]
        means[row, dimensions] += weights[q]
        scatter, total = scatter + weights[q] * distances[q], total + weights[q]
    inter = np.inf
    for a in range(clusters):
        weight = means[a, dimensions]
        if weight == 0:
            return 0.0, 0.0
        for axis in range(dimensions):
            means[a, axis] /= weight
            scatter -= weight * (means[a, axis] - centers[a, axis]) ** 2
        for b in range(a):
            inter = min(inter, _gap(means, a, b, dimensions))
    for a in range(clusters):
        for b in range(a):
            force = PUSH * (inter / _gap(means, a, b, dimensions)) ** FALLOFF
            for axis in range(dimensions):
                centers[a, axis] += force * (means[a, axis] - means[b, axis])
                centers[b, axis] -= force * (means[a, axis] - means[b, axis])
    return max(scatter, 0.0) / total, inter


@helper
def _gap(means: Doubles, a: int, b: int, dimensions: int) -> float:
    total = 0.0
    for axis in range(dimensions):
        total += (means[a, axis] - means[b, axis]) ** 2
    return total


@kernel
def merge_closest(weights: Doubles, means: Doubles, gaps: Doubles) -> tuple[float, float]:
    """Merge the closest two clusters in place, leaving one with no weight. `gaps` are the `squared_gaps` of `means`.

    Returns their squared gap, and the scatter that the merge adds.
    """
    a, b, gap = 0, 0, np.inf
    for row in range(len(weights)):
        for column in range(row + 1, len(weights) if weights[row] else 0):
            if weights[column] and gaps[row, column] < gap:
                a, b, gap = row, column, gaps[row, column]
    share = weights[b] / (weights[a] + weights[b])
    scatter = weights[a] * share * gap
    weights[a], weights[b] = weights[a] + weights[b], 0
    for axis in range(means.shape[1]):
        means[a, axis] += share * (means[b, axis] - means[a, axis])
    for other in range(len(weights)):
        gaps[a, other] = gaps[other, a] = _gap(means, a, other, means.shape[1])
    return gap, scatter
