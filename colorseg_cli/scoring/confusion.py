"""The confusion matrix, and the scores that compare classes through it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Array, Counts
from .overlap import Overlap

UNMATCHED = np.iinfo(np.int64).min  # what a label predicts that stands for no class
UNLABELED = UNMATCHED + 1  # what is predicted where a result has no label


class ClassScores(NamedTuple):
    """Scores of one true class, from 0 to 1. Higher is better."""

    value: int
    pixels: int
    precision: float | None  # undefined if the class is never predicted
    recall: float
    iou: float


class Confusion(NamedTuple):
    """A sparse confusion matrix, sorted by true class. A pair of classes may occur more than once.

    All scores follow from it. A pixel that is `UNLABELED` or `UNMATCHED` is a miss, and a false alarm for no class.
    """

    true: Counts
    predicted: Counts
    pixels: Counts

    @staticmethod
    def of(overlap: Overlap, predictions: Counts) -> "Confusion":
        labeled = Confusion(overlap.classes[overlap.rows], predictions[overlap.columns], overlap.cells)
        if not (short := overlap.unlabeled > 0).any():
            return labeled
        missing = Confusion(overlap.classes[short], np.full(short.sum(), UNLABELED), overlap.unlabeled[short])
        return Confusion.pooled([labeled, missing])

    @staticmethod
    def of_table(pixels: Array) -> "Confusion":
        """Take counts in the shape (true classes, predicted classes). A class's value is its index."""
        true, predicted = pixels.nonzero()
        return Confusion(true, predicted, pixels[true, predicted])

    @staticmethod
    def pooled(parts: Sequence["Confusion"]) -> "Confusion":
        """Add matrices up. Each pair of classes then occurs once, in ascending order."""
        true, predicted, pixels = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.lexsort((predicted, true))
        true, predicted = true[order], predicted[order]
        firsts = np.flatnonzero(np.append(True, (true[1:] != true[:-1]) | (predicted[1:] != predicted[:-1])))
        return Confusion(true[firsts], predicted[firsts], np.add.reduceat(pixels[order], firsts))

    def translated(self, meanings: Mapping[int, int]) -> "Confusion":
        """Replace the predictions, which are still labels, by the classes that they mean."""
        labels = self.predicted.tolist()
        classes = [label if label == UNLABELED else meanings.get(label, UNMATCHED) for label in labels]
        return self._replace(predicted=np.array(classes))

    def scores(self) -> dict[str, float | None]:
        """Return Cohen's kappa, the accuracy, and the mean IoU over the true classes. Higher is better."""
        _, hits, actual, predicted = self._margins()
        accuracy, chance = float(hits.sum() / actual.sum()), float(actual @ predicted / actual.sum() ** 2)
        return {
            "kappa": (accuracy - chance) / (1 - chance) if len(actual) > 1 else None,
            "accuracy": accuracy,
            "miou": float((hits / (actual + predicted - hits)).sum() / len(actual)),
        }

    def per_class(self) -> list[ClassScores]:
        return [
            ClassScores(value, int(actual), hits / said if said else None, hits / actual, hits / (actual + said - hits))
            for value, hits, actual, said in zip(*(column.tolist() for column in self._margins()), strict=True)
        ]

    def areas(self) -> tuple[dict[int, int], dict[int, int]]:
        """Return each class's pixels in the truth and in the prediction."""
        true: dict[int, int] = {}
        predicted: dict[int, int] = {}
        for actual, said, pixels in zip(*(column.tolist() for column in self), strict=True):
            true[actual], predicted[said] = true.get(actual, 0) + pixels, predicted.get(said, 0) + pixels
        return true, predicted

    def _margins(self) -> tuple[Array, Array, Array, Array]:
        """Return the true classes, and the pixels that are right, that have each, and that are said to."""
        classes = self.true[np.append(True, self.true[1:] != self.true[:-1])]
        rows, columns = classes.searchsorted(self.true), classes.searchsorted(self.predicted)
        known = classes.take(columns, mode="clip") == self.predicted
        return (
            classes,
            np.bincount(rows, self.pixels * (self.true == self.predicted)),
            np.bincount(rows, self.pixels),
            np.bincount(columns[known], self.pixels[known], len(classes)),
        )
