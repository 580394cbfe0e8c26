"""Describe each true class by its own shape: regularized discriminant analysis (Friedman 1989)."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...arrays import Doubles, Floats, Labels
from ...clustering.cmeans import kmeans
from ...clustering.mixture import MAX_AXES
from ...clustering.nearest import nearest
from ...clustering.prototypes import HARD, Prototypes
from ...clustering.shapes import Shapes
from ...features.histogram import Histogram, PointCloud
from ...settings import Settings
from .supervision import mean_iou

PARTS = (1, 2, 4, 8)  # how many shapes each class may get
LEAST_GAIN = 0.1  # in mean IoU on the training pixels, for preferring more parts
LEAST_POINTS = 30  # that each part of a class needs
BINS = 1024
POOLING = 0.4  # each covariance moves this far toward the mean of all, since a few polygons show only part of a class
RIDGE, RELATIVE_RIDGE = 0.003, 0.01  # added to each variance: in squared levels, and as a share of the mean one
FREEDOM = 4.0  # heavy tails keep a broad class from taking every pixel that is a little unusual


def fit_shapes(classes: Sequence[Histogram], settings: Settings) -> tuple[Prototypes, Labels]:
    """Return the shapes and their labels. With `clusters: auto`, classes are split only if that helps a lot."""
    if settings.clusters != "auto":
        return _fit(classes, max(1, settings.clusters // len(classes)), settings)
    fits = [_fit(classes, parts, settings) for parts in PARTS]
    scores = np.array([_score(*fit, classes) for fit in fits])
    return fits[int(np.argmax(scores >= scores.max() - LEAST_GAIN))]


def _fit(classes: Sequence[Histogram], parts: int, settings: Settings) -> tuple[Prototypes, Labels]:
    groups = [(label, part) for label, whole in enumerate(classes, 1) for part in _split(whole, parts, settings)]
    centers, covariances = map(np.array, zip(*(part.moments() for _, part in groups), strict=True))
    weights = np.array([part.weights.sum(dtype=np.float64) for _, part in groups])
    weights /= weights.sum()
    common = np.tensordot(weights, covariances, 1)
    ridge = np.diag(RIDGE + RELATIVE_RIDGE * common.diagonal())
    covariances = (1 - POOLING) * covariances + POOLING * common + ridge
    basis = None
    if len(common) > MAX_AXES:
        basis = _discriminant_axes(centers, common + ridge)
        covariances = basis @ covariances @ basis.T
    shapes = Shapes(basis, covariances, weights, FREEDOM)
    prototypes = Prototypes(centers.astype(np.float32), np.ones(len(centers)), HARD, shapes=shapes)
    return prototypes, np.array([label for label, _ in groups], np.uint16)


def _split(whole: Histogram, parts: int, settings: Settings) -> Iterator[Histogram]:
    parts = min(parts, whole.size // LEAST_POINTS)
    if parts < 2:
        yield whole
        return
    owners = nearest(whole.points, kmeans(PointCloud(whole, BINS), settings.updated({"clusters": parts})).centers)[0]
    for owner in np.unique(owners):
        yield Histogram(whole.points[:, owners == owner], whole.weights[owners == owner])


def _discriminant_axes(centers: Doubles, covariance: Doubles) -> Floats:
    """Return the axes along which the centers differ most, compared with the spread around them."""
    whitener = np.linalg.inv(np.linalg.cholesky(covariance))
    directions = np.linalg.svd((centers - centers.mean(axis=0)) @ whitener.T, full_matrices=False)[2]
    return np.ascontiguousarray(directions[: min(max(len(centers) - 1, 1), MAX_AXES)] @ whitener, np.float32)


def _score(prototypes: Prototypes, labels: Labels, classes: Sequence[Histogram]) -> float:
    confusion = [
        np.bincount(prototypes.assign(points, labels)[0], weights, len(classes) + 1)[1:] for points, weights in classes
    ]
    return float(mean_iou(np.array(confusion)))
