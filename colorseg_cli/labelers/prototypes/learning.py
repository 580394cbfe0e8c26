"""Pool many images' samples, and find one set of prototypes for them."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from ...arrays import Bytes, Doubles, Labels
from ...clustering.algorithms import cluster
from ...clustering.prototypes import Prototypes
from ...errors import InputError
from ...features.histogram import Histogram, PointCloud
from ...features.levels import value_range
from ...features.sample import Sample
from ...features.space import LUMA, Space, fit_space
from ...settings import Settings
from ..samples import ImageSample, class_samples, class_values_in
from .discriminant import fit_shapes
from .shared import SharedPrototypes
from .supervision import sharpen, vote

BINS = 8192
SUPERVISED_CLUSTERS = 128  # what `clusters: auto` means when there is truth to merge them by
DIP = 0.05  # how far below 0 positive data may go, as a share of their highest value


def learn_prototypes(samples: Sequence[ImageSample], settings: Settings) -> SharedPrototypes:
    """Give each true class prototypes or, without truth, each prototype a class."""
    sample = Sample.pooled([image.sample for image in samples])
    if not len(sample.weights):
        raise InputError("no pixel of any image holds data")
    truth = [class_samples(samples, value) for value in class_values_in(samples)]
    shaped = bool(truth) and settings.algorithm == "mixture"
    if shaped and settings.scaling == "auto" and _is_positive(sample):
        settings = settings.updated({"scaling": "log"})
    space = fit_space(sample, samples[0].depth, settings)

    if truth:
        classes = [_histogram(space, _evened(parts)) for parts in truth]
        prototypes, labels = fit_shapes(classes, settings) if shaped else _supervised(classes, settings)
        colors, shares = _appearance(space, prototypes, Sample.pooled([*chain(*truth)]))
        order = np.lexsort((colors @ LUMA, labels))
        labels = labels[order]
    else:
        prototypes = cluster(space.cloud(sample, BINS), settings)
        colors, shares = _appearance(space, prototypes, sample)
        order = np.lexsort((colors @ LUMA, shares == 0))[: np.count_nonzero(shares)]
        labels = np.arange(1, len(order) + 1, dtype=np.uint16)
    return SharedPrototypes(space, prototypes.take(order), labels, int(labels.max()), colors[order], shares[order])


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
    classes = [histogram.binned(BINS) for histogram in classes]
    largest = max(histogram.weights.sum() for histogram in classes)
    balanced = [Histogram(points, weights * (largest / weights.sum())) for points, weights in classes]
    prototypes = cluster(PointCloud(Histogram.pooled(balanced), BINS), settings)
    centers, owners = vote(prototypes.centers, classes)
    centers = sharpen(centers, owners, classes)
    radii = np.full(len(centers), np.median(prototypes.radii))
    return Prototypes(centers, radii, prototypes.loss), (owners + 1).astype(np.uint16)


def _appearance(space: Space, prototypes: Prototypes, sample: Sample) -> tuple[Bytes, Doubles]:
    """Return each center's mean sRGB and its share of the pixels."""
    labels = prototypes.assign(space.features(sample.pixels))[0]
    weights, *sums = (
        np.bincount(labels, sample.weights * channel, len(prototypes.centers) + 1)[1:]
        for channel in (1, *space.srgb(sample.pixels).T)
    )
    return (np.transpose(sums) / np.maximum(weights, 1)[:, None]).round().astype(np.uint8), weights / weights.sum()
