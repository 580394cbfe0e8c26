"""Choose between prototypes and a network, and the network's working size, by their scores on held-out truth."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..settings import Settings
from ..support.arrays import Counts, Doubles
from .agreement import OTHER_LIGHTS, class_iou, confusions
from .holdout import Part, Split
from .learners import NetworkLearner, Pupil, is_photographic, prototypes_on
from .model import Model
from .survey import CorpusSurvey

TRIAL_STEPS, KEPT_STEPS, FINAL_STEPS = 300, 1000, 4500  # for each working size, for the best, and on all the truth
LEAST_TRUTH = 1000  # labeled pixels for trying a network unasked
LEAST_POLYGON_TRUTH = 20_000  # the same in a scene, where a network would learn a few polygons by their surroundings
GOOD_ENOUGH = 0.99  # a mean IoU that leaves a network nothing to gain
# Gains in mean IoU that chance does not explain. A few polygons or strokes are weak evidence.
IMAGE_MARGIN, BLOCK_MARGIN, SPARSE_MARGIN = 0.01, 0.03, 0.1
OTHER_LIGHT_WEIGHT = 0.25

log = logging.getLogger(__name__)


class Choice(NamedTuple):
    model: Model
    iou: Doubles  # of each class on the held-out truth, before the model saw that too; NaN where there is none
    tried: dict[str, float]  # each learner's mean IoU there


def choose_learner(prototypes: Model, given: Settings, survey: CorpusSurvey, split: Split) -> Choice:
    """Return `prototypes`, which were fitted to all the truth with the settings `given`, or a network instead."""
    trial = _Trial(survey, split)
    rival = None if given.learner == "network" else prototypes_on(split.kept, prototypes, survey)
    iou = trial.iou(rival) if rival else np.full(len(survey.classes), np.nan)
    plain = Choice(prototypes, iou, {"prototypes": _mean(iou)} if rival else {})
    if given.learner != "network" and not _may_gain(prototypes, survey, iou):
        return plain

    smoothing = 0 if given.smoothing == "auto" else given.smoothing
    classes = tuple(each._replace(vote=1.0) for each in prototypes.classes)
    learner = NetworkLearner(replace(prototypes, settings=replace(given, smoothing=smoothing), classes=classes), survey)
    pupil = trial.best_size(learner)
    network = learner.teach(pupil, split.kept, KEPT_STEPS)
    iou = trial.iou(network)
    tried = {**plain.tried, "network": _mean(iou)}
    if rival:
        gain = tried["network"] - tried["prototypes"]
        if learner.photographic:
            gain += OTHER_LIGHT_WEIGHT * (trial.in_other_light(network) - trial.in_other_light(rival) - gain)
        if gain < trial.margin:
            return plain._replace(tried=tried)
    log.info("training the network on all the truth")
    return Choice(learner.teach(pupil, Part(split.kept.corpus, list(survey.with_truth)), FINAL_STEPS), iou, tried)


def _may_gain(prototypes: Model, survey: CorpusSurvey, iou: Doubles) -> bool:
    """Whether a network is allowed, could do better than prototypes with these scores, and could be shown to."""
    least = LEAST_POLYGON_TRUTH if survey.is_sparse and not is_photographic(prototypes) else LEAST_TRUTH
    return (
        prototypes.settings.learner == "auto"
        and prototypes.settings.clusters == "auto"
        and survey.labeled >= least
        and int(np.isfinite(iou).sum()) >= max(len(iou) / 2, 2)
        and _mean(iou) < GOOD_ENOUGH
    )


class _Trial:
    def __init__(self, survey: CorpusSurvey, split: Split) -> None:
        self._values, self._split = survey.values, split
        self.margin = IMAGE_MARGIN if split.by_image else SPARSE_MARGIN if survey.is_sparse else BLOCK_MARGIN
        self._is_sparse = survey.is_sparse

    def iou(self, model: Model, light: Sequence[float] = ()) -> Doubles:
        return class_iou(self._matrices(model, light).sum(axis=0))

    def in_other_light(self, model: Model) -> float:
        return _mean(np.hstack([self.iou(model, light) for light in OTHER_LIGHTS]))

    def best_size(self, learner: NetworkLearner) -> Pupil:
        """Begin with the likeliest factor, and go on to finer or to coarser ones while that clearly pays.

        Strokes and polygons stay clear of edges, so they cannot show what a coarser one would lose.
        """
        factors, first = learner.factors, learner.likeliest_factor
        best, best_scores = self._attempt(learner, first)
        finer, coarser = [each for each in factors[::-1] if each < first], [each for each in factors if each > first]
        sides, margin = ([finer], SPARSE_MARGIN) if self._is_sparse else ([finer, coarser], self.margin)
        for side in sides:
            for factor in side if best.factor == first else ():
                pupil, scores = self._attempt(learner, factor)
                if not (scores > best_scores + margin).all():
                    break
                best, best_scores = pupil, scores
        return best

    def _attempt(self, learner: NetworkLearner, factor: int) -> tuple[Pupil, Doubles]:
        """Train briefly. The scores are on all held images, and on all but each, so that no single one can decide."""
        pupil = learner.pupil(factor)
        matrices = self._matrices(learner.teach(pupil, self._split.kept, TRIAL_STEPS))
        total = matrices.sum(axis=0)
        scores = [_mean(class_iou(matrix)) for matrix in (total, *(total - matrices if len(matrices) > 2 else ()))]
        log.info("a network on images reduced by %d begins with a mean IoU of %.3f", factor, scores[0])
        return pupil, np.array(scores)

    def _matrices(self, model: Model, light: Sequence[float] = ()) -> Counts:
        """Return a confusion matrix for each held image; an empty one if it could not be read."""
        found = confusions(model, self._split.held, self._values, light)
        empty = np.zeros((len(self._values),) * 2, np.int64)
        return np.array([found.get(index, empty) for index in self._split.held.indices])


def _mean(iou: Doubles) -> float:
    return float(np.nanmean(iou)) if np.isfinite(iou).any() else np.nan
