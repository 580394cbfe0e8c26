"""Score one label map."""

import functools
import os
from dataclasses import dataclass
from typing import NamedTuple

from ...config import load_config
from ...errors import InputError, naming
from ...reading.image import read_image
from ...reading.options import ReadOptions
from ...reading.truth.files import open_labels, whole_map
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
    config: str | None  # see `Work`

    def __call__(self, item: Item) -> Scored:
        if item.problem:
            raise InputError(item.problem)
        raster = open_labels(item.source.path, self.reading.max_megapixels)
        labels = whole_map(raster, self.reading.max_megapixels)
        if labels.values[-1] == WHITE and not raster.georeference:  # a prediction may have been resized smoothly
            labels = hardened(labels)
        truths = item.source.truths(raster.grid, self.reading)
        scores, notes = Scores({}, [], []), [*raster.notes, *(note for truth in truths for note in truth.notes)]
        if truths:
            within = labels.ids > 0 if not labels.complete and self._excuses_unlabeled else None
            scores = Scorer(truths, self.match, within=within, boundaries=self.boundaries).score(labels)
        scores.metrics["turi"] = self._turi(labels, item.image.get()[0], notes) if item.image.get() else item.turi
        return Scored(scores, notes)

    @functools.cached_property
    def _excuses_unlabeled(self) -> bool:
        """By default only where no result could have a label, because the image's file has no data there."""
        if self.unlabeled != "auto" or not self.config or not os.path.isfile(self.config):
            return self.unlabeled == "ignore"
        config = load_config(self.config)
        return not config.masks.paths and config.values.get("nodata", "auto") == "auto"

    def _turi(self, labels: LabelMap, path: str, notes: list[str]) -> float | None:
        from ...scoring.validity import turi_of_map

        with naming(f"image {path}"):
            image = read_image(path, self.reading.max_megapixels)
            notes += (f"its image {note}" for note in image.notes)
            return turi_of_map(labels, image)
