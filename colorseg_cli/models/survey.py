"""The first pass of a fit: a bounded sample of every image, and the classes in their truths."""

import functools
from collections import Counter
from typing import NamedTuple

from ..errors import InputError
from ..labelers.samples import MAX_CLASSES, ImageSample, class_values_in, quota, sample_image
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap, Legend, classes_of, legend_of
from ..settings import Settings
from .corpus import Corpus
from .familiarity import SPOTS, Probe, Spots
from .patches import FULL


class Surveyed(NamedTuple):
    """What is known of one image."""

    sample: ImageSample
    spots: Spots
    legends: list[Legend]
    shape: tuple[int, int]
    notes: tuple[str, ...]


class CorpusSurvey(NamedTuple):
    images: dict[int, Surveyed]  # by their index in the corpus
    classes: dict[int, str]  # each true class's value and how it is written, in order

    @property
    def values(self) -> list[int]:
        return list(self.classes)

    @property
    def samples(self) -> list[ImageSample]:
        return [image.sample for image in self.images.values()]

    @property
    def with_truth(self) -> dict[int, Surveyed]:
        return {index: image for index, image in self.images.items() if image.sample.classes}

    @property
    def labeled(self) -> float:
        """About how many pixels have a true class."""
        return sum(float(part.weights.sum()) for image in self.samples for part in image.classes.values())

    @property
    def is_sparse(self) -> bool:
        """Whether the truth is strokes or polygons, and not full masks."""
        return self.labeled < FULL * sum(float(each.sample.sample.weights.sum()) for each in self.with_truth.values())


def survey_corpus(corpus: Corpus, settings: Settings) -> CorpusSurvey:
    """Look at every image, and keep those of the most common kind."""
    count, with_truth = len(corpus.has_truth), sum(corpus.has_truth)
    paired = settings.clusters == "auto" and not with_truth
    visit = functools.partial(_survey_image, size=quota(count), class_size=quota(with_truth), paired=paired)
    if not (images := dict(corpus.map(visit, range(count)))):
        raise InputError("no image could be read, so there is no model")
    ((kind, _),) = Counter(image.sample.kind for image in images.values()).most_common(1)
    for index in [index for index, image in images.items() if image.sample.kind != kind]:
        corpus.reject(index, f"it has {images.pop(index).sample.kind}, but the model is for {kind}")

    written = classes_of((corpus.names[index], legend) for index, image in images.items() for legend in image.legends)
    values = class_values_in([image.sample for image in images.values()])
    if with_truth and not values:
        raise InputError("no pixel has a true class, so there is no model")
    if len(values) > MAX_CLASSES:
        raise InputError(f"the truth files have {len(values)} values, past the limit of {MAX_CLASSES} classes")
    return CorpusSurvey(images, {value: written[value] for value in values})


def _survey_image(raster: Raster, truths: list[LabelMap], size: int, class_size: int, *, paired: bool) -> Surveyed:
    probe = Probe(raster, min(size, SPOTS))
    sample = sample_image(probe.raster, truths, size, class_size, paired=paired)
    notes = *raster.notes, *(note for truth in truths for note in truth.notes)
    return Surveyed(sample, probe.spots(), [legend_of(truth) for truth in truths], raster.shape, notes)
