"""Fit one model to many images, and find out how good it is."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ..errors import UsageError
from ..labelers.prototypes.learning import learn_prototypes
from ..reading.truth.labelmap import palette_of
from ..settings import Settings
from ..support.arrays import Doubles
from .agreement import confusions, image_agreement
from .calibration import Calibration
from .choice import choose_learner
from .classes import class_names
from .corpus import Corpus
from .familiarity import Familiarity
from .holdout import Part, split_truth
from .model import Model, ModelClass
from .survey import CorpusSurvey, survey_corpus


class FitScores(NamedTuple):
    """How well a model does on its truth."""

    held_images: int  # how many images were held out; 0 if patches were
    iou: Doubles  # of each class on what was held out; NaN if none of it could be
    tried: dict[str, float]  # each learner's mean IoU there
    recall: Doubles  # of each class on all the truth, which the model has seen
    agreement: dict[str, float]  # for each image, about the mean IoU of the model on its truth; the least first


class Fitted(NamedTuple):
    model: Model
    scores: FitScores | None  # None without truth
    notes: dict[int, tuple[str, ...]]  # for each image that was used, what the user should hear of how it was read


def fit_model(corpus: Corpus, settings: Settings, names: Sequence[str] = ()) -> Fitted:
    """Fit a model to the most common kind of image. See `class_names` for `names`."""
    if settings.learner == "network" and not any(corpus.has_truth):
        raise UsageError("a network learns from truth; give some, or set learner to auto")
    survey = survey_corpus(corpus, settings)
    notes = {index: image.notes for index, image in survey.images.items()}
    model = _prototypes(corpus, survey, settings, names)
    if not survey.classes:
        return Fitted(model, None, notes)

    split = split_truth(corpus, survey)
    model, iou, tried = choose_learner(model, settings, survey, split)
    matrices = confusions(model, Part(corpus, list(survey.with_truth)), survey.values)
    shares = sorted((image_agreement(matrix), corpus.names[index]) for index, matrix in matrices.items())
    pooled = sum(matrices.values(), np.zeros((len(iou),) * 2))
    recall = pooled.diagonal() / np.maximum(pooled.sum(axis=1), 1)
    held_images = len(split.held.indices) if split.by_image else 0
    return Fitted(model, FitScores(held_images, iou, tried, recall, {name: share for share, name in shares}), notes)


def _prototypes(corpus: Corpus, survey: CorpusSurvey, settings: Settings, names: Sequence[str]) -> Model:
    labeler = learn_prototypes(survey.samples, settings)
    written = survey.classes or {label: str(label) for label in labeler.labels.tolist()}
    palette = palette_of(legend for image in survey.images.values() for legend in image.legends)
    named = zip_longest(class_names(written, names), survey.classes.values(), map(palette.get, survey.classes))
    classes = tuple(ModelClass(name, value=value, color=color) for name, value, color in named)
    familiarity = Familiarity.calibrated([image.spots for image in survey.images.values()], labeler.space)
    model = Model(settings, survey.samples[0].depth, labeler, classes, familiarity)
    if not survey.classes or settings.learner == "network":
        return model
    calibration = Calibration(model, survey.values, labeler.class_shares)
    tried = calibration.images(list(survey.with_truth))
    return calibration.choose([trial for _, trial in corpus.map(calibration.trial, tried)])
