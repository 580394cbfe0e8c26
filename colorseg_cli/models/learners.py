"""Fit either kind of labeler to a part of the truth."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..features.sample import Sample
from ..labelers.network.encoding import Encoder
from ..labelers.network.labeler import NetworkLabeler
from ..labelers.network.training import (
    CALIBRATED,
    CAMERA,
    CROP,
    WINDOW,
    Batches,
    Example,
    Trainer,
    cut_examples,
    fair_order,
    favoring_rare,
    pool_pixels,
    rebalanced,
)
from ..labelers.prototypes.learning import learn_prototypes
from ..labelers.samples import class_values_in, quota, sample_image
from ..labelers.tiled import MAX_FACTOR
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap
from .corpus import true_labels
from .holdout import Part
from .model import Model
from .survey import CorpusSurvey

FULL_EFFORT = 1_000_000  # labeled pixels; with fewer, the steps fall with their root
SMALL_EFFORT = 0.25  # up to which crops are half as wide, for twice as many steps
LEAST_STEPS = 100
USUAL_SIDE = 400  # of a picture at the working size that is tried first
LEAST_SIDE = 48  # of an image at any reduced size
RELATIVE_FROM = 4  # images with truth; fewer cannot show how an image's mean color varies with what is in it


def prototypes_on(part: Part, model: Model, survey: CorpusSurvey) -> Model | None:
    """Fit a model's prototypes again, to a part of its truth. None if a class has no data there."""
    if part.side:
        size = quota(len(part.indices))
        samples = [sample for _, sample in part.map(functools.partial(sample_image, size=size, class_size=size))]
    else:
        samples = [survey.images[index].sample for index in part.indices]
    if class_values_in(samples) != survey.values:
        return None
    return replace(model, labeler=learn_prototypes(samples, model.settings))


def is_photographic(model: Model) -> bool:
    """Whether the model is for pictures from a camera, and not for scenes of calibrated bands."""
    return model.settings.space != "bands" and len(model.labeler.space.levels.gain) in (1, 3)


class Pupil(NamedTuple):
    """A network in training."""

    factor: int
    trainer: Trainer


class NetworkLearner:
    """Trains networks for the classes of a model."""

    def __init__(self, model: Model, survey: CorpusSurvey) -> None:
        self._model, self._survey = model, survey
        images, space = survey.with_truth.values(), model.labeler.space
        self.photographic = is_photographic(model)
        sample = Sample.pooled([image.sample.sample for image in images])
        self._encoder = Encoder.fitted(
            sample, space.levels, relative=self.photographic and len(images) >= RELATIVE_FROM
        )
        self._effort = min(survey.labeled / FULL_EFFORT, 1) ** 0.5
        self._crop = CROP if self._effort > SMALL_EFFORT else CROP // 2
        self._shape = np.median([image.shape for image in images], axis=0)

    @property
    def factors(self) -> list[int]:
        """The working sizes that are worth trying."""
        powers = (1 << power for power in range(MAX_FACTOR.bit_length()))
        return [factor for factor in powers if factor == 1 or self._shape.min() / factor >= LEAST_SIDE]

    @property
    def likeliest_factor(self) -> int:
        """A picture is framed around its subject, so its size says how large that is. A scene's size does not."""
        ideal = min(self._shape.prod() ** 0.5 / USUAL_SIDE, MAX_FACTOR / 2) if self.photographic else 1
        return min(self.factors, key=lambda factor: abs(np.log(factor / ideal)))

    def pupil(self, factor: int) -> Pupil:
        return Pupil(factor, Trainer(self._encoder.channels, len(self._model.classes), self._model.settings.seed))

    def teach(self, pupil: Pupil, part: Part, steps: int) -> Model:
        """Train for `steps`, or fewer if there is little truth, and return the model with the network as it then is."""
        examples = self._examples(part, pupil.factor)
        batches = Batches(examples, self._encoder, CAMERA if self.photographic else CALIBRATED, self._crop)
        pupil.trainer.train(batches, max(round(steps * self._effort * CROP / self._crop), LEAST_STEPS))
        layers, count = pupil.trainer.layers, len(self._model.classes)
        is_sparse = self._survey.is_sparse
        layers = rebalanced(layers, self._encoder, examples) if is_sparse else favoring_rare(layers, examples)
        labels = np.arange(1, count + 1, dtype=np.uint16)
        space, display = self._model.labeler.space, self._model.labeler.display
        network = NetworkLabeler(space, display, self._encoder, pupil.factor, layers, labels, count)
        return replace(self._model, labeler=network)

    def _examples(self, part: Part, factor: int) -> list[Example]:
        """Share the pool among the images, or among as many as can each have a window."""
        images, pool = [self._survey.images[index] for index in part.indices], pool_pixels(self._encoder)
        order = fair_order([image.sample.classes for image in images])
        needs = np.cumsum([min(np.prod(images[place].shape) / factor**2, WINDOW**2) for place in order])
        indices = sorted(part.indices[place] for place in order[: needs.searchsorted(pool, "right")])
        share = max(pool // len(indices), WINDOW**2)
        cut = functools.partial(_cut, self._survey.values, self._encoder, factor, share)
        return [example for _, examples in part._replace(indices=indices).map(cut) for example in examples]


def _cut(
    values: Sequence[int], encoder: Encoder, factor: int, share: int, raster: Raster, truths: list[LabelMap]
) -> list[Example]:
    return cut_examples(raster, true_labels(truths[0], values), encoder, factor, share)
