"""The table of learners; scoring any of them on held-out truth; and choosing among them and their working sizes."""

import functools
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..features.prepared import Cache
from ..labelers.base import SharedLabeler
from ..labelers.features.learner import fit_features
from ..labelers.network.learner import fit_network
from ..labelers.prototypes.learning import learn_prototypes
from ..labelers.samples import fair_order
from ..labelers.training import Example, TrainingImage, TrainingSet, factors_for
from ..scoring.overlap import Confusion
from ..support.arrays import Counts, Doubles
from ..support.parallel import thread_map, workspace
from .calibration import Smoothing, confusion_of, smoothings_to_try
from .folds import Fold, Folds, split

GOOD_ENOUGH = 0.99  # a score that leaves other learners nothing to gain
LEAST_TRUTH = 1000  # labeled pixels for trying more than one learner
MUCH_TRUTH = 200_000  # pixels of strokes or polygons, at the working size, for trying a network
# Gains in mean IoU that chance does not explain. Strokes and polygons are weak evidence.
IMAGE_MARGIN, BLOCK_MARGIN, SPARSE_MARGIN = 0.01, 0.03, 0.1
BRIEF_LOSS = 0.06  # about what a brief training scores below a full one
PRETRAINED_GAIN = 0.03  # allowed for doing better on new kinds of images, which a few held ones cannot show
HOPELESS = 0.15  # a learner that begins so far behind is tried no further
SIZING = 15  # images that suffice to choose a working size
SMOOTHING_MARGIN = 0.0005
OTHER_LIGHTS = ((1.15, 1.0, 0.85), (0.6, 0.7, 0.8))  # gains of the first, middle and last band: warm, and dim and cool
OTHER_LIGHT_WEIGHT = 0.25

log = logging.getLogger(__name__)


class Learner(NamedTuple):
    """`fit` and `trial` report their steps to the workspace's `watch`, which cancels them by raising."""

    fit: Callable[[TrainingSet], SharedLabeler]
    trial: Callable[[TrainingSet], SharedLabeler]  # stands in for it where the result is only scored
    by_color: bool  # whether it labels each pixel alone: at full size, with smoothing, and at the mercy of the light
    images: int  # it is scored on further folds until so many images were held out


def _fit_prototypes(training: TrainingSet) -> SharedLabeler:
    return learn_prototypes([image.sample for image in training.images], training.settings)


LEARNERS = {
    "prototypes": Learner(_fit_prototypes, _fit_prototypes, by_color=True, images=16),
    "features": Learner(fit_features, fit_features, by_color=False, images=16),
    "network": Learner(fit_network, functools.partial(fit_network, brief=True), by_color=False, images=5),
}


class Held(NamedTuple):
    """How a labeler did on one image, or on its patches, that it had not seen."""

    confusions: Counts  # (smoothings, true class, label)
    doubt: float | None


class Trial(NamedTuple):
    """A learner's results on held-out truth, fold by fold."""

    learner: str
    factor: int
    smoothings: Sequence[Smoothing]
    labelers: Sequence[SharedLabeler] = ()
    held: Sequence[Held] = ()

    def at(self, factor: int) -> "Trial":
        """Start again at this working size."""
        return Trial(self.learner, factor, self.smoothings)

    @property
    def best(self) -> int:
        """The mildest of the smoothings that is about as good as any."""
        scores = np.nan_to_num([mean_iou(each) for each in np.sum([held.confusions for held in self.held], axis=0)])
        return int(np.argmax(scores >= scores.max() - SMOOTHING_MARGIN))

    @property
    def confusions(self) -> Counts:
        """For each held image."""
        return np.array([held.confusions for held in self.held])[:, self.best]

    def score(self, images: int | None = None) -> float:
        """The mean IoU on the first so many images; NaN if nothing could be held out."""
        return mean_iou(self.confusions[:images].sum(axis=0))


class Choice(NamedTuple):
    trial: Trial  # of the winner
    tried: dict[str, float]  # each learner's score
    by_image: bool


def choose(training: TrainingSet) -> Choice:
    """Try the learners in turn. Each replaces the best so far if, less its handicap, it wins on the same images."""
    folds = split(training)
    (first, _), *others = (handicaps := _handicaps(training, by_image=folds.by_image)).items()
    best = _cross_validate(first, training, folds)
    trials = [best]
    for name, handicap in others:
        if not best.score() - handicaps[best.learner] + max(handicap, 0) < GOOD_ENOUGH:
            continue
        factor = next((each.factor for each in trials if not LEARNERS[each.learner].by_color), 0)
        trials.append(trial := _cross_validate(name, training, folds, best, factor))
        images = min(len(trial.held), len(best.held))
        new, old = (_in_any_light(each, images, training, folds) - handicaps[each.learner] for each in (trial, best))
        best = trial if new > old else best
    return Choice(best, {each.learner: each.score() for each in trials}, folds.by_image)


def quick_learner(training: TrainingSet) -> str:
    """Name the learner to use where there is no time to compare any. Masks among the strokes do not change it."""
    settings = training.settings
    if settings.learner == "prototypes" or settings.clusters != "auto":
        return "prototypes"
    return (
        "features" if training.frame.photographic or settings.pretrained or settings.learner != "auto" else "prototypes"
    )


def _handicaps(training: TrainingSet, *, by_image: bool) -> dict[str, float]:
    """Say which learners to try, and what to take off their scores. The first is used if nothing can be scored."""
    settings, margin = training.settings, _margin(training, by_image=by_image)
    if settings.learner != "auto" or settings.clusters != "auto":
        return {"prototypes" if settings.learner == "auto" else settings.learner: 0}
    if not training.is_sparse:
        features = margin - PRETRAINED_GAIN * settings.pretrained
        handicaps = {"prototypes": 0, "features": features, "network": margin - BRIEF_LOSS}
        return handicaps if training.labeled >= LEAST_TRUTH else {"prototypes": 0}
    # A few polygons in a scene are easily learned by their surroundings, and strokes hide what colors alone get wrong.
    pictures = training.frame.photographic or settings.pretrained
    handicaps = {"features": 0, "prototypes": margin} if pictures else {"prototypes": 0, "features": margin}
    if training.labeled >= MUCH_TRUTH * training.factor**2:
        handicaps["network"] = handicaps["features"] + BLOCK_MARGIN
    return handicaps if training.labeled >= LEAST_TRUTH else {next(iter(handicaps)): 0}


def _margin(training: TrainingSet, *, by_image: bool) -> float:
    return SPARSE_MARGIN if training.is_sparse else IMAGE_MARGIN if by_image else BLOCK_MARGIN


def _cross_validate(
    name: str, training: TrainingSet, folds: Folds, rival: Trial | None = None, factor: int = 0
) -> Trial:
    """The first learner that has a working size chooses it for all."""
    log.info("trying the %s", name)
    learner = LEARNERS[name]
    trial = Trial(name, factor or training.factor, smoothings_to_try(training, by_color=learner.by_color))
    trial = _extended(trial, training, folds, 2)
    if rival and trial.score() < rival.score(len(trial.held)) - HOPELESS:
        return trial
    if not (learner.by_color or factor):
        are_many = sum(bool(image.examples) for image in training.images) > SIZING
        trial = _sized_on_few(trial, training) if are_many else _best_size(trial, training, folds)
    return _extended(trial, training, folds, learner.images if folds.by_image else learner.images // 2)


def _best_size(start: Trial, training: TrainingSet, folds: Folds) -> Trial:
    """Begin with the usual working size, and go on to finer or to coarser ones while that clearly pays.

    Strokes and polygons stay clear of edges, so they cannot show what a coarser one would lose.
    """
    best, margin = start, _margin(training, by_image=folds.by_image)
    factors = factors_for(training.frame.shape)
    finer, coarser = [each for each in factors[::-1] if each < start.factor], factors[factors.index(start.factor) + 1 :]
    for side in [finer] if training.is_sparse else [finer, coarser]:
        for factor in side if best.factor == start.factor else ():
            if not best.score() + margin < 1:
                break
            trial = _extended(start.at(factor), training, folds, 2)
            if not (_without_each(trial) > _without_each(best) + margin).all():
                break
            best = trial
    return best


def _sized_on_few(start: Trial, training: TrainingSet) -> Trial:
    """Each size needs the features of all images anew, so it is chosen on some of them."""
    order = fair_order([image.sample.classes if image.examples else () for image in training.images])
    few = replace(training, images=tuple(training.images[index] for index in order[:SIZING]))
    folds = split(few)
    factor = _best_size(_extended(start.at(start.factor), few, folds, 2), few, folds).factor
    return start if factor == start.factor else start.at(factor)


def _without_each(trial: Trial) -> Doubles:
    """Score all held images but one, for each in turn, so that no single one can decide."""
    return np.array([mean_iou(each) for each in trial.confusions.sum(axis=0) - trial.confusions])


def _extended(trial: Trial, training: TrainingSet, folds: Folds, images: int) -> Trial:
    """Fit and score further folds, until there are results for so many images."""
    for make in folds.each[len(trial.labelers) :]:
        if len(trial.held) >= images:
            break
        fold = make()
        labeler = LEARNERS[trial.learner].trial(replace(fold.kept, factor=trial.factor))
        held = _scored(labeler, fold, trial.smoothings, training.values)
        trial = trial._replace(labelers=[*trial.labelers, labeler], held=[*trial.held, *held])
    return trial


def _in_any_light(trial: Trial, images: int, training: TrainingSet, folds: Folds) -> float:
    """Return the score. That of colors alone in full masks of pictures is partly taken in other light."""
    score = trial.score(images)
    if training.is_sparse or not (LEARNERS[trial.learner].by_color and training.frame.photographic):
        return score
    fold, smoothing = folds.each[0](), [trial.smoothings[trial.best]]
    fold = fold._replace(held=fold.held[: LEARNERS["network"].images])
    relit = [
        held for light in OTHER_LIGHTS for held in _scored(trial.labelers[0], fold, smoothing, training.values, light)
    ]
    loss = trial.score(len(fold.held)) - mean_iou(np.sum([held.confusions[0] for held in relit], axis=0))
    return score - OTHER_LIGHT_WEIGHT * max(0, loss)


def _scored(
    labeler: SharedLabeler, fold: Fold, smoothings: Sequence[Smoothing], values: list[int], light: Sequence[float] = ()
) -> list[Held]:
    """Score on the held images, as far as they show classes that the labeler knows."""
    known = fold.kept.values
    places = np.searchsorted(values, known)

    def score(image: TrainingImage) -> Held:
        confusions, doubts = np.zeros((len(smoothings), len(values), len(values)), np.int64), []
        for example in image.examples:
            labeling, truth = (_relit(example, light) if light else example).labeled_by(labeler), example.truth
            for confusion, smoothing in zip(confusions, smoothings, strict=True):
                confusion[np.ix_(places, places)] += confusion_of(
                    smoothing.applied(labeling.store, known), truth, known
                )
            doubts.append(labeler.doubt(labeling, image.spots))
        return Held(confusions, max((doubt for doubt in doubts if doubt is not None), default=None))

    threads, _, watch = workspace()
    return list(watch(thread_map(score, fold.held, threads), len(fold.held)))


def _relit(example: Example, light: Sequence[float]) -> Example:
    pixels = np.asarray(example.pixels)
    gains = np.tile(np.array(light if pixels.shape[2] == 3 else light[1:2], np.float32), pixels.shape[1])
    relit = pixels.reshape(len(pixels), -1) * gains
    if pixels.dtype.kind == "u":
        relit = np.minimum(relit + 0.5, np.iinfo(pixels.dtype).max)
    return replace(example, pixels=relit.astype(pixels.dtype).reshape(pixels.shape), of_pixels=Cache())


def mean_iou(confusion: Counts) -> float:
    """Average over the classes that are in the truth; NaN if there is none."""
    return (Confusion.of_table(confusion).scores()["miou"] or 0.0) if confusion.any() else math.nan


def class_iou(confusion: Counts) -> list[float | None]:
    """None for a class that is not in the truth."""
    found = {each.value: each.iou for each in Confusion.of_table(confusion).per_class()} if confusion.any() else {}
    return [found.get(index) for index in range(len(confusion))]
