"""Clusters that have a shape and a size as well as a center: Gaussians, or Student's t with its heavier tails.

Points are planes of shape (dimensions, count). A cluster's *whitener* is the lower triangular matrix W with
W·covariance·Wᵀ = I, so that the squared Mahalanobis distance is ‖W·(x − center)‖².
"""

import functools
from dataclasses import dataclass, replace

import numpy as np

from ..features.histogram import Histogram, PointCloud
from ..settings import Settings
from ..support.arrays import Counts, Doubles, Floats, Labels, aligned_floats
from ..support.jit import helper, kernel
from .baselines import kmeans
from .prototypes import HARD, Prototypes

f32 = np.float32

MAX_AXES = 16  # more bands are reduced to this many principal axes
MAX_POINTS = 32768
RIDGE = 0.4  # added to each variance, in squared levels; keeps a uniform area from becoming a spike
ROUNDS = 16  # further rounds fit the density better and the classes no better


Mixture = tuple[Floats, Doubles, Doubles]  # centers, covariances, weights

NEGLIGIBLE = f32(40)  # a cluster that costs this much more than the best has a membership below 1e-8
LEAST_WEIGHT = 1e-12  # of a cluster that has lost all its points

CHUNK = 512  # points whose planes stay in the first-level cache


def mixture(cloud: PointCloud, settings: Settings) -> Prototypes:
    """Start from K-means, and let expectation-maximization give each cluster its own shape and weight."""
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
    refine((points, counts), (centers, covariances, weights), RIDGE, rounds, np.empty((axes, axes)), work)
    if basis is not None:
        centers = (middle + (centers - basis @ middle) @ basis).astype(np.float32)
    return Prototypes(centers, start.radii, HARD, shapes=Shapes(basis, covariances, weights / weights.sum()))


@dataclass(frozen=True)
class Shapes:
    """Each cluster's covariance and weight. With many bands, they are measured along a few axes only."""

    basis: Floats | None  # (axes, dimensions); None if the axes are those of the feature space
    covariances: Doubles  # (clusters, axes, axes)
    weights: Doubles  # (clusters,): how common each is, in any unit
    freedom: float | None = None  # the degrees of freedom of Student's t; None for Gaussians

    @property
    def axes(self) -> int:
        return int(self.covariances.shape[1])

    def take(self, order: Counts) -> "Shapes":
        return replace(self, covariances=self.covariances[order], weights=self.weights[order])

    def likeliest(self, planes: Floats, centers: Floats, labels: Labels) -> tuple[Labels, Floats]:
        """Return the label of each point's most likely cluster, and its squared Mahalanobis distance from that."""
        found, distances = np.empty(planes.shape[1], np.uint16), np.empty(planes.shape[1], np.float32)
        clusters = self._placed(centers), self._whitened[0], self._prices, labels
        cheapest(along(self.basis, planes), clusters, found, distances, aligned_floats(3, CHUNK))
        return found, distances

    def posteriors(self, planes: Floats, centers: Floats) -> Floats:
        """Return the probability (clusters, count) that each point comes from each cluster."""
        planes, costs = along(self.basis, planes), np.empty((len(centers), planes.shape[1]), np.float32)
        for center, whitener, row in zip(self._placed(centers), self._whitened[0], costs, strict=True):
            measure(planes, 0, center, whitener, row, np.empty_like(row))
        costs = self._prices[:, :1] + self._prices[:, 1:] * costs
        if self.freedom:
            costs = np.float32(self.freedom + self.axes) * np.log(costs)
        odds: Floats = np.exp((costs.min(axis=0) - costs) / 2)
        odds /= odds.sum(axis=0)
        return odds

    def _placed(self, centers: Floats) -> Floats:
        return centers if self.basis is None else centers @ self.basis.T

    @functools.cached_property
    def _whitened(self) -> tuple[Doubles, Doubles]:
        """Each cluster's whitener, and the logarithm of its covariance's determinant."""
        whiteners = np.empty_like(self.covariances)
        return whiteners, np.array(list(map(whiten, self.covariances, whiteners)))

    @functools.cached_property
    def _prices(self) -> Floats:
        """A base and a slope for each cluster, such that the least base + slope · distance² is the most likely.

        For a Gaussian that sum is −2·ln(density). For Student's t it is density^(−2/(freedom + axes)).
        """
        bases = self._whitened[1] - 2 * np.log(self.weights)
        bases -= bases.min()
        if self.freedom is None:
            return np.array([bases, np.ones_like(bases)], np.float32).T.copy()
        bases = np.exp(bases / (self.freedom + self.axes))
        return np.array([bases, bases / self.freedom], np.float32).T.copy()


def along(basis: Floats | None, planes: Floats) -> Floats:
    """Return the coordinates (axes, count) of points (dimensions, count)."""
    if basis is None:
        return planes
    result = np.empty((len(basis), planes.shape[1]), np.float32)
    transform(planes, basis, result)
    return result


@kernel
def transform(planes: Floats, basis: Floats, result: Floats) -> None:
    """Compute `basis @ planes`. Unlike BLAS, this rounds a point alike wherever it lies in a block."""
    for row in range(len(basis)):
        total = result[row]
        for i in range(len(total)):
            total[i] = 0
        for axis in range(len(planes)):
            plane, factor = planes[axis], basis[row, axis]
            for i in range(len(total)):
                total[i] += factor * plane[i]


@kernel
def whiten(covariance: Doubles, whitener: Doubles) -> float:
    """Fill in the whitener by Gram-Schmidt, and return the logarithm of the covariance's determinant."""
    size, log_determinant = len(covariance), 0.0
    for row in range(size):
        for column in range(size):
            whitener[row, column] = column == row
        variance = covariance[row, row]  # what the earlier axes leave unexplained
        for earlier in range(row):
            overlap = 0.0
            for column in range(earlier + 1):
                overlap += whitener[earlier, column] * covariance[row, column]
            variance -= overlap * overlap
            for column in range(earlier + 1):
                whitener[row, column] -= overlap * whitener[earlier, column]
        for column in range(row + 1):
            whitener[row, column] /= np.sqrt(variance)
        log_determinant += np.log(variance)
    return log_determinant


@kernel
def measure(planes: Floats, start: int, center: Floats, whitener: Doubles, distances: Floats, partial: Floats) -> None:
    """Fill `distances` with the squared Mahalanobis distances of the points from `start` on.

    The first three axes are whitened in registers, and each further one in `partial`.
    """
    last = len(planes) - 1
    y, z = min(1, last), min(2, last)
    xs, ys, zs = planes[0][start:], planes[y][start:], planes[z][start:]
    x_center, y_center, z_center = center[0], center[y], center[z]
    xx = f32(whitener[0, 0])
    yx, yy = f32(whitener[y, 0] * (last > 0)), f32(whitener[y, y] * (last > 0))
    zx, zy, zz = f32(whitener[z, 0] * (last > 1)), f32(whitener[z, y] * (last > 1)), f32(whitener[z, z] * (last > 1))
    for i in range(len(distances)):
        dx, dy, dz = xs[i] - x_center, ys[i] - y_center, zs[i] - z_center
        first, second, third = xx * dx, yx * dx + yy * dy, zx * dx + zy * dy + zz * dz
        distances[i] = first * first + second * second + third * third
    for row in range(3, last + 1):
        a, b, c = f32(whitener[row, 0]), f32(whitener[row, 1]), f32(whitener[row, 2])
        for i in range(len(distances)):
            partial[i] = a * (xs[i] - x_center) + b * (ys[i] - y_center) + c * (zs[i] - z_center)
        for axis in range(3, row + 1):
            plane, factor, middle = planes[axis][start:], f32(whitener[row, axis]), center[axis]
            for i in range(len(distances)):
                partial[i] += factor * (plane[i] - middle)
        for i in range(len(distances)):
            distances[i] += partial[i] * partial[i]


@kernel
def cheapest(
    planes: Floats,
    clusters: tuple[Floats, Doubles, Floats, Labels],
    found: Labels,
    distances: Floats,
    work: Floats,
) -> None:
    """Give each point the label of the cluster with the least base + slope · distance, and its distance to that.

    `clusters` holds their centers, whiteners, prices (base, slope) and labels. `work` has three rows, whose length is
    the number of points to handle at a time.
    """
    centers, whiteners, prices, labels = clusters
    chunk = work.shape[1]
    for start in range(0, len(found), chunk):
        best, best_distance = found[start : start + chunk], distances[start : start + chunk]
        trial, least = work[0][: len(best)], work[1]
        for j in range(len(centers)):
            measure(planes, start, centers[j], whiteners[j], trial, work[2])
            base, slope, label = prices[j, 0], prices[j, 1], labels[j]
            for i in range(len(best)):
                distance, old_cost, old_label, old_distance = trial[i], least[i], best[i], best_distance[i]
                cost = base + slope * distance
                cheaper = (cost < old_cost) | (j == 0)
                least[i] = cost if cheaper else old_cost
                best[i] = label if cheaper else old_label
                best_distance[i] = distance if cheaper else old_distance


@kernel
def refine(
    histogram: tuple[Floats, Floats], mixture: Mixture, ridge: float, rounds: int, whitener: Doubles, work: Floats
) -> None:
    """Improve `mixture` in place by expectation-maximization, adding `ridge` to each variance.

    `whitener` is room for one, and `work` has clusters + 2 rows.
    """
    points = histogram[0]
    centers, covariances, weights = mixture
    shares, spare = work[: len(centers)], work[len(centers) :]
    for _ in range(rounds):
        _expect(histogram, mixture, whitener, shares, spare)
        for j in range(len(centers)):
            weights[j] = _maximize(points, shares[j], centers[j], covariances[j], spare[0])
            for axis in range(len(points)):
                covariances[j, axis, axis] += ridge


@helper
def _expect(
    histogram: tuple[Floats, Floats], mixture: Mixture, whitener: Doubles, shares: Floats, spare: Floats
) -> None:
    """Share each point's count among the rows of `shares`, by how likely it is to come from each cluster."""
    points, counts = histogram
    centers, covariances, weights = mixture
    least, total = spare[0], spare[1]
    for i in range(len(counts)):
        least[i] = np.inf
    for j in range(len(centers)):
        cost, base = shares[j], f32(whiten(covariances[j], whitener) - 2 * np.log(weights[j]))
        measure(points, 0, centers[j], whitener, cost, total)
        for i in range(len(counts)):
            cost[i] += base
            least[i] = cost[i] if cost[i] < least[i] else least[i]
    for i in range(len(counts)):
        total[i] = 0
    for j in range(len(centers)):
        share = shares[j]
        for i in range(len(counts)):
            share[i] = _odds(share[i] - least[i])
            total[i] += share[i]
    for j in range(len(centers)):
        share = shares[j]
        for i in range(len(counts)):
            share[i] *= counts[i] / total[i]


@helper
def _odds(excess: np.float32) -> np.float32:
    """Return exp(−excess/2) as the 64th power of a short series, since the library's `exp` does not vectorize."""
    t = (excess if excess < NEGLIGIBLE else NEGLIGIBLE) * f32(1 / 128)
    power = f32(1) - t * (f32(1) - t * (f32(1 / 2) - t * f32(1 / 6)))
    for _ in range(6):
        power *= power
    return power if excess < NEGLIGIBLE else f32(0)


@helper
def _maximize(points: Floats, shares: Floats, center: Floats, covariance: Doubles, pulls: Floats) -> float:
    """Set one cluster's center and covariance from its share of each point, and return its weight."""
    mass = f32(0)
    for i in range(len(shares)):
        mass += shares[i]
    weight = max(float(mass), LEAST_WEIGHT)
    for row in range(len(points)):
        plane, middle, moment = points[row], center[row], f32(0)
        for i in range(len(shares)):
            moment += shares[i] * (plane[i] - middle)
        middle = center[row] = f32(middle + moment / weight)
        for i in range(len(shares)):
            pulls[i] = shares[i] * (plane[i] - middle)
        for column in range(row + 1):
            plane, middle, moment = points[column], center[column], f32(0)
            for i in range(len(shares)):
                moment += pulls[i] * (plane[i] - middle)
            covariance[row, column] = covariance[column, row] = moment / weight
        covariance[row, row] *= 1 + 1e-5  # outweighs the sums' rounding, so that it stays positive definite
    return weight
