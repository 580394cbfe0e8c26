"""Score one label map."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...errors import InputError, naming
from ...measuring.object_scores import ObjectCounts, ObjectScorer
from ...reading.block import Block
from ...reading.class_tables import stored_least_sizes
from ...reading.image import read_image
from ...reading.options import ReadOptions
from ...reading.raster import Raster
from ...reading.truth.files import whole_map
from ...reading.truth.labelmap import LabelMap
from ...reading.truth.soft import hardened
from ...scoring.scorer import Scorer, Scores
from .request import Item

WHITE = 255


class Scored(NamedTuple):
    scores: Scores
    notes: list[str]  # on how its files were read


@dataclass(frozen=True)
class ScoreTask:
    match: str
    unlabeled: str
    boundaries: bool
    reading: ReadOptions
    covers_all: bool  # see `Work`

    def __call__(self, item: Item) -> Scored:
        labels, truths = _read(item, self.reading)
        scores, notes = Scores({}, [], []), [note for each in (labels, *truths) for note in each.notes]
        if truths:
            within = labels.ids > 0 if not labels.complete and self._excuses_unlabeled else None
            scores = Scorer(truths, self.match, within=within, boundaries=self.boundaries).score(labels)
        scores.metrics["turi"] = self._turi(labels, item.image.get()[0], notes) if item.image.get() else item.turi
        return Scored(scores, notes)

    @property
    def _excuses_unlabeled(self) -> bool:
        """By default only where no result could have a label, because the image's file has no data there."""
        return self.covers_all if self.unlabeled == "auto" else self.unlabeled == "ignore"

    def _turi(self, labels: LabelMap, path: str, notes: list[str]) -> float | None:
        with naming(f"image {path}"):
            image = read_image(path, self.reading.max_megapixels)
            notes += (f"its image {note}" for note in image.notes)
            return _turi_of(labels, image)


@dataclass(frozen=True)
class ObjectTask:
    """Runs after all `ScoreTask`s, since only all images together may show which classes a model's labels are."""

    scorer: ObjectScorer
    reading: ReadOptions

    def __call__(self, item: Item) -> list[ObjectCounts]:
        return self.scorer.count(*_read(item, self.reading), item.least_sizes or stored_least_sizes(item.source.path))


def _read(item: Item, reading: ReadOptions) -> tuple[LabelMap, list[LabelMap]]:
    if item.problem:
        raise InputError(item.problem)
    raster = item.labels.open(reading.max_megapixels)
    labels, grid = whole_map(raster, reading.max_megapixels)._replace(notes=raster.notes), raster.grid
    del raster  # which may hold all its pixels
    if labels.values[-1] == WHITE and not grid.georeference:  # a prediction may have been resized smoothly
        labels = hardened(labels)
    return labels, item.source.truths(grid, reading)


def _turi_of(labels: LabelMap, image: Raster) -> float | None:
    """Score the pixels that both have data for. Undefined with fewer than 2 labels, or more than 16 bits hold."""
    from ...features.display import display_of
    from ...spatial.sums import ColorSums, sum_colors

    if labels.ids.shape != image.shape:
        height, width = labels.ids.shape
        raise InputError(f"it is {image.width}x{image.height} but the label map is {width}x{height}")
    count = len(labels.values)
    if count > np.iinfo(np.uint16).max:
        return None
    display = display_of(image)

    def sums(rows: slice, block: Block) -> ColorSums:
        ids = labels.ids[rows].astype(np.uint16) * (True if block.valid is None else block.valid)
        return sum_colors(ids.reshape(-1), display.srgb(block.pixels), count)

    return functools.reduce(ColorSums.plus, image.map(sums)).turi
