"""Learn from full masks how much to smooth, and how much more a rare class's vote should count.

A plain majority wears away small classes, and a lesion's faint rim has the color of a healthy leaf. How much of that
to correct depends on the images and on how their masks were drawn, so the candidates are simply tried.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from ..labelers.prototypes.learning import mean_iou
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap
from ..spatial.majority import smoothed
from ..support.arrays import Counts, Doubles
from .corpus import true_labels
from .model import Model
from .patches import FULL

Item = TypeVar("Item")

RADII = (1, 3, 6)
POWERS = (0, 0.25)  # a class that is n times rarer than the average has a vote of n to this power
MAX_IMAGES = 64
LEAST_GAIN = 0.0005  # in mean IoU, for preferring a stronger candidate


class Candidate(NamedTuple):
    radius: int
    votes: tuple[float, ...]


class Calibration:
    def __init__(self, model: Model, values: Sequence[int], shares: Doubles) -> None:
        """`values` are the truth values of the model's classes, and `shares` their shares of the pixels."""
        self._model, self._values = model, values
        shares = shares.clip(1e-4)
        votes = [tuple(((shares.mean() / shares).clip(1) ** power).round(2).tolist()) for power in POWERS]
        given = model.settings.smoothing
        radii = (0, *RADII) if given == "auto" else (given,)
        self._candidates = [Candidate(radius, vote) for radius in radii for vote in (votes if radius else votes[:1])]

    def images(self, with_truth: Sequence[Item]) -> Sequence[Item]:
        """Choose the images to try the candidates on."""
        return with_truth[:: -(-len(with_truth) // MAX_IMAGES)] if len(self._candidates) > 1 else ()

    def trial(self, raster: Raster, truths: Sequence[LabelMap]) -> Counts:
        """Return the confusion matrix of each candidate on one image, against its first truth."""
        size, truth = len(self._values) + 1, truths[0]
        matrices = np.zeros((len(self._candidates), size, size), np.int64)
        store = self._model.labeler.label(raster).store
        if np.count_nonzero(truth.ids) >= FULL * np.count_nonzero(store[:]):  # strokes say nothing about edges
            cells = np.uint16(size) * true_labels(truth, self._values)[:, ::2]  # half the columns tell as much
            for matrix, (radius, votes) in zip(matrices, self._candidates, strict=True):
                labels = (smoothed(store, radius, votes) if radius else store)[:]
                matrix += np.bincount((cells + labels[:, ::2]).ravel(), minlength=size * size).reshape(size, size)
        return matrices[:, 1:, 1:]

    def choose(self, trials: Sequence[Counts]) -> Model:
        """Return the model with the mildest candidate that is about as good as the best."""
        best = 0
        if trials:
            scores = mean_iou(np.sum(trials, axis=0))
            best = int(np.argmax(scores >= scores.max() - LEAST_GAIN))
        radius, votes = self._candidates[best]
        classes = tuple(each._replace(vote=vote) for each, vote in zip(self._model.classes, votes, strict=True))
        return replace(self._model, settings=self._model.settings.updated({"smoothing": radius}), classes=classes)
