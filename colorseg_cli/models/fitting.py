"""Pool many images' evidence, and cluster it once."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bytes, Doubles, Floats
from ..clustering.algorithms import cluster
from ..clustering.nearest import nearest
from ..clustering.prototypes import Prototypes
from ..errors import InputError, UsageError
from ..features.histogram import Colors, Histogram
from ..features.sample import Sample
from ..features.space import LUMA, Space, fit_space
from ..labeling.classifier import Classifier
from ..reading.labelmap import class_name
from ..settings import Settings
from .evidence import MAX_CLASSES, Evidence, class_values_in
from .model import Model
from .supervision import sharpen, vote

BINS = 8192
SUPERVISED_CLUSTERS = 64  # what `clusters: auto` means when there is truth to merge them by


def fit_model(evidence: Sequence[Evidence], settings: Settings, names: Sequence[str] = ()) -> Model:
    """Fit a model to images of one kind. `names` are for the classes, in the order of their truth values."""
    depth = evidence[0].depth
    values = class_values_in(evidence)
    if len(values) > MAX_CLASSES:
        raise InputError(f"the truth files have {len(values)} values, past the limit of {MAX_CLASSES} classes")
    truth = [Sample.pooled([image.classes[value] for image in evidence if value in image.classes]) for value in values]
    sample = Sample.pooled([image.sample for image in evidence])
    if not len(sample.weights):
        raise InputError("no pixel of any image holds data")
    space = fit_space(sample, depth, settings)

    if truth:
        classifier = _supervised(space, [_histogram(space, part) for part in truth], settings)
        colors, shares = _appearance(space, classifier.prototypes.centers, Sample.pooled(truth))
        order = np.lexsort((colors @ LUMA, classifier.labels))
        labels, default_names = classifier.labels[order], [class_name(value) for value in values]
    else:
        classifier = Classifier.of(space, cluster(Colors(_histogram(space, sample), BINS), settings))
        colors, shares = _appearance(space, classifier.prototypes.centers, sample)
        order = np.lexsort((colors @ LUMA, shares == 0))[: np.count_nonzero(shares)]
        labels = classifier.labels[: len(order)]
        default_names = [str(label) for label in labels]
    if names and (len(names) != len(default_names) or len(set(names)) < len(names)):
        raise UsageError(f"give one different name for each of the classes {', '.join(default_names)}")
    classifier = Classifier(space, classifier.prototypes.take(order), labels)
    return Model(settings, depth, classifier, tuple(names or default_names), colors[order], shares[order])


def _histogram(space: Space, sample: Sample) -> Histogram:
    return Histogram(space.features(sample.pixels), sample.weights)


def _supervised(space: Space, classes: list[Histogram], settings: Settings) -> Classifier:
    """Cluster with all classes weighing the same, so that each gets prototypes; then settle their borders."""
    if settings.clusters == "auto" and settings.algorithm != "rough-kmeans":
        settings = settings.updated({"clusters": max(SUPERVISED_CLUSTERS, 4 * len(classes))})
    classes = [histogram.binned(BINS) for histogram in classes]
    largest = max(histogram.weights.sum() for histogram in classes)
    balanced = [Histogram(points, weights * (largest / weights.sum())) for points, weights in classes]
    prototypes = cluster(Colors(Histogram.pooled(balanced), BINS), settings)
    centers, owners = vote(prototypes.centers, classes)
    centers = sharpen(centers, owners, classes)
    radii = np.full(len(centers), np.median(prototypes.radii))
    return Classifier(space, Prototypes(centers, radii, prototypes.rule), (owners + 1).astype(np.uint16))


def _appearance(space: Space, centers: Floats, sample: Sample) -> tuple[Bytes, Doubles]:
    """Return each center's mean sRGB and its share of the pixels."""
    labels = nearest(space.features(sample.pixels), centers)[0]
    weights, *sums = (
        np.bincount(labels, sample.weights * channel, len(centers) + 1)[1:]
        for channel in (1, *space.srgb(sample.pixels).T)
    )
    return (np.transpose(sums) / np.maximum(weights, 1)[:, None]).round().astype(np.uint8), weights / weights.sum()
