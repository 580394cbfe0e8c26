"""Fit one model to many images, and find out how good it is."""

import functools
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..clustering.rough import notes_on_count
from ..errors import UsageError
from ..labelers.base import SharedLabeler, lenient_iou
from ..labelers.prototypes.learning import learn_prototypes
from ..labelers.training import TrainingImage, TrainingSet, true_labels
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap
from ..settings import Settings
from ..spatial.patches import object_sizes
from ..support.arrays import Counts, Doubles
from ..support.parallel import thread_map, workspace
from .calibration import Smoothing, confusion_of, least_size
from .classes import class_names
from .corpus import Contents, Corpus, read_corpus
from .familiarity import Familiarity
from .model import Model, ModelClass

Sizes = tuple[list[Counts], ...]  # of the objects of each class in one image: those found, and the true ones

log = logging.getLogger(__name__)


class FitScores(NamedTuple):
    """How well a model does on its truth."""

    is_sparse: bool  # whether that is strokes or polygons, on which a score says only that they are told apart
    held_images: int  # how many images were held out in turn; 0 if patches were
    iou: list[float | None]  # of each class on what was held out; None if none of it could be
    spread: tuple[float, float]  # the lowest and the highest mean IoU of one held image, or of its patches
    tried: dict[str, float]  # each learner's mean IoU on what was held out
    recall: Doubles  # of each class on all the truth, which the model has seen
    agreement: dict[str, float]  # for each image, about the mean IoU of the model on its truth; the least first


class Fitted(NamedTuple):
    model: Model
    scores: FitScores | None  # None without truth
    notes: dict[int, tuple[str, ...]]  # for each image that was used, what the user should hear of how it was read


def fit_model(corpus: Corpus, settings: Settings, names: Sequence[str] = ()) -> Fitted:
    """Fit a model to the most common kind of image. See `class_names` for `names`."""
    if (settings.pretrained or settings.learner in ("features", "network")) and not any(corpus.has_truth):
        needy = "pretrained" if settings.pretrained else f"the learner {settings.learner}"
        raise UsageError(f"{needy} learns from truth; give some, or leave that out")
    if settings.pretrained:
        from ..labelers.pretrained.weights import find_weights

        find_weights(download=True)
    contents = read_corpus(corpus, settings)
    if contents.classes:
        return _with_truth(corpus, contents, settings, names)
    images = list(contents.images.values())
    labeler = learn_prototypes([image.sample for image in images], settings)
    for note in notes_on_count(labeler.classes, settings):
        log.warning(note)
    classes = map(ModelClass, class_names({label: str(label) for label in labeler.labels.tolist()}, names))
    return Fitted(model_of(labeler, list(classes), images, settings), None, contents.notes)


def model_of(
    labeler: SharedLabeler, classes: Sequence[ModelClass], images: Sequence[TrainingImage], settings: Settings
) -> Model:
    """Make a model of a labeler that was fitted to these images."""
    familiarity = Familiarity.calibrated([image.spots for image in images], labeler.space)
    noise = tuple(np.median([image.noise for image in images], axis=0).tolist())
    return Model(settings, images[0].sample.depth, labeler, tuple(classes), familiarity, noise=noise)


def _with_truth(corpus: Corpus, contents: Contents, settings: Settings, names: Sequence[str]) -> Fitted:
    from .choice import LEARNERS, choose, class_iou, mean_iou

    named = class_names(contents.classes, names, contents.written)
    training = TrainingSet.of(contents.images.values(), settings)
    trial, tried, by_image = choose(training)
    log.info("fitting the %s to all the truth", trial.learner)
    labeler, smoothing = (
        LEARNERS[trial.learner].fit(replace(training, factor=trial.factor)),
        trial.smoothings[trial.best],
    )

    confusions, sizes = _on_own_truth(labeler, smoothing, corpus, contents)
    classes = [
        ModelClass(name, smoothing.votes[value], contents.written[value], contents.palette.get(value), size)
        for name, value, size in zip(named, contents.classes, sizes, strict=True)
    ]
    model = model_of(labeler, classes, training.images, replace(settings, smoothing=smoothing.radius))
    doubts = [held.doubt for held in trial.held if held.doubt is not None]
    masks = [image.pixels_of(training.values) for image in training.images if image.is_full]
    written = [contents.written[value] for value in training.values]
    model = replace(model, familiarity=model.familiarity.with_doubts(doubts).with_shares(written, masks))

    each = [mean_iou(confusion) for confusion in trial.confusions if confusion.any()] or [np.nan]
    pooled = np.sum(list(confusions.values()), axis=0)
    agreement = sorted(
        (lenient_iou(matrix), corpus.names[index]) for index, matrix in confusions.items() if matrix.any()
    )
    scores = FitScores(
        is_sparse=training.is_sparse,
        held_images=len(trial.held) if by_image else 0,
        iou=class_iou(trial.confusions.sum(axis=0)),
        spread=(min(each), max(each)),
        tried=tried,
        recall=pooled.diagonal() / np.maximum(pooled.sum(axis=1), 1),
        agreement={name: share for share, name in agreement},
    )
    return Fitted(model, scores, contents.notes)


def _on_own_truth(
    labeler: SharedLabeler, smoothing: Smoothing, corpus: Corpus, contents: Contents
) -> tuple[dict[int, Counts], list[int]]:
    """Return the confusion matrix of each image with truth, and each class's least size, which full masks show."""
    values = list(contents.classes)

    def compare(image: TrainingImage) -> tuple[Counts, list[Sizes]]:
        confusions, sizes = [], []
        for example in image.examples:
            labels, truth = smoothing.applied(example.labeled_by(labeler).store, values), example.truth
            confusions.append(confusion_of(labels, truth, values))
            if image.is_full:
                true = true_labels(truth, values)
                pair = labels[:] * (true > 0), (true * (labels[:] > 0)).astype(np.uint16)
                sizes.append(tuple(object_sizes(each, len(values)) for each in pair))
        return np.sum(confusions, axis=0), sizes

    marked = {index: image for index, image in contents.images.items() if image.sample.classes}
    kept = [index for index, image in marked.items() if image.examples]
    threads, _, watch = workspace()
    results = list(watch(thread_map(compare, [marked[index] for index in kept], threads), len(kept)))
    confusions = {index: confusion for index, (confusion, _) in zip(kept, results, strict=True)}
    if others := [index for index in marked if index not in confusions]:
        confusions.update(corpus.map(functools.partial(_confusion, labeler, smoothing, values), others))
    pairs = [pair for _, sizes in results for pair in sizes]
    least = [
        least_size(*(np.concatenate([pair[side][label] for pair in pairs]) for side in (0, 1))) if pairs else 0
        for label in range(len(values))
    ]
    return confusions, least


def _confusion(
    labeler: SharedLabeler, smoothing: Smoothing, values: Sequence[int], raster: Raster, truths: list[LabelMap]
) -> Counts:
    return confusion_of(smoothing.applied(labeler.label(raster).store, values), truths[0], values)
