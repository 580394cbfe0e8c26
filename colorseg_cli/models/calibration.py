"""Learn from full masks how to tidy a model's labels: how much to smooth, and which objects are too small to count.

A plain majority wears away small classes, and a lesion's faint rim has the color of a healthy leaf. How much of that
to correct depends on the images and on how their masks were drawn, so the candidates are simply tried.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..labelers.training import TrainingSet, true_labels
from ..reading.raster import block_rows
from ..reading.truth.labelmap import LabelMap
from ..spatial.majority import smoothed
from ..spatial.store import LabelStore
from ..support.arrays import Counts, spans

RADII = (1, 3, 6)
POWERS = (0, 0.25)  # a class that is n times rarer than the average has a vote of n to this power


class Smoothing(NamedTuple):
    radius: int
    votes: Mapping[int, float]  # by truth value

    def applied(self, store: LabelStore, values: Sequence[int]) -> LabelStore:
        """`values` are those that the labels stand for."""
        return smoothed(store, self.radius, [self.votes[value] for value in values]) if self.radius else store


def smoothings_to_try(training: TrainingSet, *, by_color: bool) -> list[Smoothing]:
    """List them from the mildest. Strokes say nothing about edges, and a labeler that sees neighbors needs none."""
    given, values = training.settings.smoothing, training.values
    pixels = np.sum([image.pixels_of(values) for image in training.images], axis=0)
    rarities = (pixels.mean() / pixels.clip(1e-4 * pixels.sum())).clip(1)
    votes = [dict(zip(values, (rarities**power).round(2).tolist(), strict=True)) for power in POWERS]
    if training.is_sparse or not by_color:
        return [Smoothing(0 if given == "auto" else given, votes[0])]
    radii = (0, *RADII) if given == "auto" else (given,)
    return [Smoothing(radius, vote) for radius in radii for vote in (votes if radius else votes[:1])]


def confusion_of(store: LabelStore, truth: LabelMap, values: Sequence[int]) -> Counts:
    """Return the confusion matrix (true class, label) of the pixels that have both."""
    size = len(values) + 1
    counts = np.zeros(size * size, np.int64)
    for rows in spans(store.shape[0], block_rows(store.shape[1])):
        pairs = (np.uint16(size) * true_labels(truth, values, rows) + store[rows]).reshape(-1)
        starts = np.append(0, np.flatnonzero(pairs[1:] != pairs[:-1]) + 1)  # runs are far fewer than pixels
        counts += np.bincount(pairs[starts], np.diff(starts, append=len(pairs)), size * size).astype(np.int64)
    return counts.reshape(size, size)[1:, 1:]


def least_size(found: Counts, true: Counts) -> int:
    """Return the least size that leaves no more of the `found` objects than there are `true` ones, given their sizes.

    It stays below the usual true object, since a limit above that would only trade one error for another.
    """
    if len(found) <= len(true) or not len(true):
        return 0
    return min(int(np.sort(found)[-len(true) - 1]) + 1, int(np.median(true)))
