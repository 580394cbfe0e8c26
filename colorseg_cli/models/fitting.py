"""Fit one model to many images, wherever they are."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple, Protocol, TypeVar

from ..errors import InputError
from ..features.sample import Sample
from ..labelers.prototypes.learning import learn_prototypes, recall
from ..labelers.samples import MAX_CLASSES, class_samples, class_values_in, quota, sample_image
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap, class_name
from ..settings import Settings
from .calibration import Calibration
from .model import Model, ModelClass
from .naming import class_names

Value = TypeVar("Value")
Visit = Callable[[Raster, list[LabelMap]], Value]  # gets an image as labelers see it, and its truths


class Corpus(Protocol):
    """The images to fit to: arrays in memory, or files that may be read on other machines."""

    @property
    def has_truth(self) -> Sequence[bool]:
        """For each image."""

    def map(self, function: Visit[Value], indices: Sequence[int]) -> Iterator[tuple[int, Value]]:
        """Yield each image's index and value. An image that fails is rejected."""

    def reject(self, index: int, why: str) -> None:
        """Leave an image out, or raise `InputError` if that is not allowed."""


class Fitted(NamedTuple):
    model: Model
    truth: list[tuple[str, float]]  # each class's value in the truth files, and its recall on them


def fit_model(corpus: Corpus, settings: Settings, names: Sequence[str] = ()) -> Fitted:
    """Fit a model to the most common kind of image. See `class_names` for `names`."""
    count, with_truth = len(corpus.has_truth), sum(corpus.has_truth)
    sample = functools.partial(sample_image, size=quota(count), class_size=quota(with_truth))
    if not (sampled := dict(corpus.map(sample, range(count)))):
        raise InputError("no image could be read, so there is no model")
    ((kind, _),) = Counter(image.kind for image in sampled.values()).most_common(1)
    for index in [index for index, image in sampled.items() if image.kind != kind]:
        corpus.reject(index, f"it has {sampled.pop(index).kind}, but the model is for {kind}")

    samples = list(sampled.values())
    values = class_values_in(samples)
    if with_truth and not values:
        raise InputError("no pixel has a true class, so there is no model")
    if len(values) > MAX_CLASSES:
        raise InputError(f"the truth files have {len(values)} values, past the limit of {MAX_CLASSES} classes")
    labeler = learn_prototypes(samples, settings)
    named = class_names(values or labeler.labels.tolist(), names)
    classes = [ModelClass(name, value=value) for name, value in zip_longest(named, map(class_name, values))]
    model = Model(settings, samples[0].depth, labeler, tuple(classes))
    if values:
        calibration = Calibration(model, values, labeler.class_shares)
        tried = calibration.images([index for index, image in sampled.items() if image.classes])
        model = calibration.choose([trial for _, trial in corpus.map(calibration.trial, tried)])
    recalls = [
        (class_name(value), recall(labeler, label, Sample.pooled(class_samples(samples, value))))
        for label, value in enumerate(values, 1)
    ]
    return Fitted(model, recalls)
