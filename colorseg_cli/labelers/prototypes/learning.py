"""Find one set of prototypes for many images, with their truth or without."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from ...clustering.algorithms import cluster
from ...clustering.baselines import kmeans
from ...clustering.colorrcp import radius_of
from ...clustering.mixture import MAX_AXES, Shapes
from ...clustering.nearest import nearest
from ...clustering.prototypes import HARD, Prototypes
from ...errors import InputError
from ...features.display import LUMA, Display, fit_display
from ...features.histogram import Histogram, PointCloud
from ...features.levels import value_range
from ...features.sample import Sample
from ...features.space import Space, fit_space
from ...settings import Settings
from ...support.arrays import Array, Bools, Bytes, Counts, Doubles, Floats, Labels
from ..samples import ImageSample, class_samples, class_values_in
from .labeler import SharedPrototypes

ROUNDS = 120
FIRST_STEP = 1.0  # in 8-bit levels; it falls to 0 over the rounds
SHARPNESS = 3.0  # of the smooth step that stands in for counting errors
MOMENTUM, MEMORY = 0.8, 0.9  # of the gradient's running mean and mean square

PARTS = (1, 2, 4, 8)  # how many shapes each class may get
LEAST_GAIN = 0.1  # in mean IoU on the training pixels, for preferring more parts
LEAST_POINTS = 30  # that each part of a class needs
PART_BINS = 1024
POOLING = 0.4  # each covariance moves this far toward the mean of all, since a few polygons show only part of a class
RIDGE, RELATIVE_RIDGE = 0.0003, 0.001  # added to each variance: in squared levels, and as a share of the mean one
FREEDOM = 4.0  # heavy tails keep a broad class from taking every pixel that is a little unusual

BINS = 8192
SUPERVISED_CLUSTERS = 128  # what `clusters: auto` means when there is truth to merge them by
DIP = 0.05  # how far below 0 positive data may go, as a share of their highest value


def vote(centers: Floats, classes: Sequence[Histogram]) -> tuple[Floats, Counts]:
    """Return the centers that attract any pixels, and the class with most weight at each.

    A class that wins nowhere gets a center of its own, at its heaviest bin.
    """
    votes = np.array([weight_at(centers, histogram) for histogram in classes])
    used = votes.any(axis=0)
    owners = votes.argmax(axis=0)[used]
    losers = np.setdiff1d(np.arange(len(classes)), owners)
    extra = [classes[loser].points[:, classes[loser].weights.argmax()] for loser in losers]
    return np.vstack([centers[used], *extra]), np.append(owners, losers)


def weight_at(centers: Floats, histogram: Histogram) -> Doubles:
    """Sum the weight that is nearest to each center."""
    labels = nearest(histogram.points, centers)[0]
    return np.bincount(labels, histogram.weights, len(centers) + 1)[1:].astype(np.float64)


def sharpen(centers: Floats, owners: Counts, classes: Sequence[Histogram]) -> Floats:
    """Generalized learning vector quantization (Sato and Yamada 1995).

    Clustering puts prototypes where colors are dense, but the errors lie where classes meet. This descends on a
    smooth count of errors, Σ n·sigmoid((own − other)/(own + other)), where `own` and `other` are a bin's squared
    distances to the nearest prototype of its own and of any other class. That count would give up a very rare class
    for a wider margin, so the round with the best mean IoU is returned.
    """
    if len(classes) < 2:
        return centers
    centers = centers.copy()
    mean, square = np.zeros(centers.shape), np.zeros((len(centers), 1))
    best_score, best = -1.0, centers
    for done in range(ROUNDS):
        confusion = np.array([np.bincount(owners, weight_at(centers, histogram)) for histogram in classes])
        if (score := float(mean_iou(confusion))) > best_score:
            best_score, best = score, centers.copy()
        descent = sum(_descent(centers, owners == index, histogram) for index, histogram in enumerate(classes))
        mean += (1 - MOMENTUM) * (descent - mean)
        square += (1 - MEMORY) * (np.square(descent).mean(axis=1, keepdims=True) - square)
        centers += FIRST_STEP * (1 - done / ROUNDS) * mean / np.sqrt(square + 1e-30)
    return best


def mean_iou(confusion: Array) -> Array:
    """Average the classes' IoU for one square confusion matrix, or for each in a stack."""
    hits = confusion.diagonal(axis1=-2, axis2=-1)
    return (hits / np.maximum(confusion.sum(axis=-1) + confusion.sum(axis=-2) - hits, 1)).mean(axis=-1)


def _descent(centers: Floats, is_own: Bools, histogram: Histogram) -> Doubles:
    (friend, own), (rival, other) = (
        nearest(histogram.points, centers[side], np.flatnonzero(side).astype(np.uint16)) for side in (is_own, ~is_own)
    )
    total = own + other + 1e-3
    error = 1 / (1 + np.exp(SHARPNESS * (other - own) / total))
    slope = histogram.weights * error * (1 - error) / total**2
    descent = np.zeros(centers.shape)
    for index, pull in ((friend, slope * other), (rival, -slope * own)):
        for axis, plane in enumerate(histogram.points):
            descent[:, axis] += np.bincount(index, pull * (plane - centers[index, axis]), len(centers))
    return descent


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
    owners = nearest(whole.points, kmeans(PointCloud(whole, PART_BINS), settings.updated({"clusters": parts})).centers)[
        0
    ]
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


def learn_prototypes(samples: Sequence[ImageSample], settings: Settings) -> SharedPrototypes:
    """Give each true class prototypes or, without truth, each prototype a class."""
    sample = Sample.pooled([image.sample for image in samples])
    if not len(sample.weights):
        raise InputError("no pixel of any image holds data")
    truth = [class_samples(samples, value) for value in class_values_in(samples)]
    shaped = bool(truth) and settings.algorithm == "mixture"
    if shaped and settings.scaling == "auto" and _is_positive(sample):
        settings = settings.updated({"scaling": "log"})
    space, display = fit_space(sample, samples[0].depth, settings), fit_display(sample, samples[0].depth, settings)

    if truth:
        classes = [_histogram(space, _evened(parts)) for parts in truth]
        prototypes, labels = fit_shapes(classes, settings) if shaped else _supervised(classes, settings)
        colors, shares = _appearance(space, display, prototypes, Sample.pooled([*chain(*truth)]))
        order = np.lexsort((colors @ LUMA, labels))
        labels = labels[order]
    else:
        prototypes = cluster(space.cloud(sample, BINS), settings)
        colors, shares = _appearance(space, display, prototypes, sample)
        order = np.lexsort((colors @ LUMA, shares == 0))[: np.count_nonzero(shares)]
        labels = np.arange(1, len(order) + 1, dtype=np.uint16)
    return SharedPrototypes(
        space, display, prototypes.take(order), labels, int(labels.max()), colors[order], shares[order]
    )


def _evened(parts: list[Sample]) -> Sample:
    """Pool one class's samples, weighing each image by the root of its pixels, so that a few do not rule the rest."""
    sizes = np.array([part.weights.sum() for part in parts])
    factors = sizes.sum() / np.sqrt(sizes).sum() / np.sqrt(sizes)
    return Sample.pooled(
        [part._replace(weights=part.weights * factor) for part, factor in zip(parts, factors, strict=True)]
    )


def _is_positive(sample: Sample) -> bool:
    """Whether logarithms make sense. Reflectance dips below 0 in dark water; an index or decibels lie there."""
    low, high = value_range(sample.pixels)
    return low >= -DIP * high


def _histogram(space: Space, sample: Sample) -> Histogram:
    return Histogram(space.features(sample.pixels), sample.weights)


def _supervised(classes: list[Histogram], settings: Settings) -> tuple[Prototypes, Labels]:
    """Cluster with all classes weighing the same, so that each gets prototypes; then settle their borders."""
    if settings.clusters == "auto" and settings.algorithm != "rough-kmeans":
        settings = settings.updated({"clusters": max(SUPERVISED_CLUSTERS, 4 * len(classes))})
    settings = settings.updated({"radius": radius_of(settings)})  # shrinking it gains nothing before `sharpen`
    classes = [histogram.binned(BINS) for histogram in classes]
    largest = max(histogram.weights.sum() for histogram in classes)
    balanced = [Histogram(points, weights * (largest / weights.sum())) for points, weights in classes]
    prototypes = cluster(PointCloud(Histogram.pooled(balanced), BINS), settings)
    centers, owners = vote(prototypes.centers, classes)
    centers = sharpen(centers, owners, classes)
    radii = np.full(len(centers), np.median(prototypes.radii))
    return Prototypes(centers, radii, prototypes.loss), (owners + 1).astype(np.uint16)


def _appearance(space: Space, display: Display, prototypes: Prototypes, sample: Sample) -> tuple[Bytes, Doubles]:
    """Return each center's mean sRGB and its share of the pixels."""
    labels = prototypes.assign(space.features(sample.pixels))[0]
    weights, *sums = (
        np.bincount(labels, sample.weights * channel, len(prototypes.centers) + 1)[1:]
        for channel in (1, *display.srgb(sample.pixels).T)
    )
    return (np.transpose(sums) / np.maximum(weights, 1)[:, None]).round().astype(np.uint8), weights / weights.sum()
