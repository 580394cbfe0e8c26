"""Clusters that have a shape and a size as well as a center: Gaussians, or Student's t with its heavier tails."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Counts, Doubles, Floats, Labels, aligned_floats
from . import gaussians

CHUNK = 512  # points whose planes stay in the first-level cache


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
        gaussians.cheapest(along(self.basis, planes), clusters, found, distances, aligned_floats(3, CHUNK))
        return found, distances

    def posteriors(self, planes: Floats, centers: Floats) -> Floats:
        """Return the probability (clusters, count) that each point comes from each cluster."""
        planes, costs = along(self.basis, planes), np.empty((len(centers), planes.shape[1]), np.float32)
        for center, whitener, row in zip(self._placed(centers), self._whitened[0], costs, strict=True):
            gaussians.measure(planes, 0, center, whitener, row, np.empty_like(row))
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
        return whiteners, np.array(list(map(gaussians.whiten, self.covariances, whiteners)))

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
    gaussians.transform(planes, basis, result)
    return result
