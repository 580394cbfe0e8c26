"""Set truth aside, to score a model on what it has not seen: whole images if possible, and otherwise patches."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..labelers.network.training import fair_order
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap
from .corpus import Corpus, Value, Visit
from .patches import split_patches
from .survey import CorpusSurvey

ONE_IN = 5
MAX_HELD = 32  # images; more would cost time and tell little more

Side = Literal["kept", "held"]


class Part(NamedTuple):
    """Some images of a corpus with all their truth, or with the patches on one `side`."""

    corpus: Corpus
    indices: Sequence[int]
    side: Side | None = None

    def map(self, function: Visit[Value]) -> Iterator[tuple[int, Value]]:
        return self.corpus.map(
            functools.partial(_on_side, function, self.side) if self.side else function, self.indices
        )


class Split(NamedTuple):
    kept: Part
    held: Part

    @property
    def by_image(self) -> bool:
        return self.held.side is None


def split_truth(corpus: Corpus, survey: CorpusSurvey) -> Split:
    """Hold out a fifth of the images, but never the last one that shows a class."""
    classes = {index: list(image.sample.classes) for index, image in survey.with_truth.items()}
    indices, wanted = list(classes), min(max(round(len(classes) / ONE_IN), 1), MAX_HELD)
    left = Counter(value for values in classes.values() for value in values)
    held: list[int] = []
    unscored = set(left)
    for index in (indices[place] for place in fair_order(list(classes.values()))):
        is_needed = len(held) < wanted or unscored.intersection(classes[index])
        if is_needed and all(left[value] > 1 for value in classes[index]):
            held.append(index)
            left.subtract(classes[index])
            unscored.difference_update(classes[index])
    if 2 * len(unscored) >= len(left):
        return Split(Part(corpus, indices, "kept"), Part(corpus, indices, "held"))
    return Split(Part(corpus, [index for index in indices if index not in held]), Part(corpus, sorted(held)))


def _on_side(function: Visit[Value], side: Side, raster: Raster, truths: list[LabelMap]) -> Value:
    return function(raster, [truth.only(getattr(split_patches(truth), side)) for truth in truths[:1]])
