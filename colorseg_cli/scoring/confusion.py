"""The confusion matrix, and the scores that compare classes through it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Counts
from .overlap import Overlap


class ClassScores(NamedTuple):
    """Scores of one true class, from 0 to 1. Higher is better."""

    value: int
    pixels: int
    precision: float | None  # undefined if the class is never predicted
    recall: float
    iou: float


class Confusion(NamedTuple):
    """A sparse confusion matrix, sorted by true class. A pair of classes may occur more than once."""

    true: Counts
    predicted: Counts
    pixels: Counts

    @staticmethod
    def of(overlap: Overlap, predictions: Counts) -> "Confusion":
        rows, columns = overlap.table.nonzero()
        return Confusion(overlap.classes[rows], predictions[columns], overlap.table[rows, columns])

    @staticmethod
    def pooled(parts: Sequence["Confusion"]) -> "Confusion":
        """Add matrices up. Each pair of classes then occurs once, in ascending order."""
        true, predicted, pixels = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.lexsort((predicted, true))
        true, predicted = true[order], predicted[order]
        firsts = np.flatnonzero(np.append(True, (true[1:] != true[:-1]) | (predicted[1:] != predicted[:-1])))
        return Confusion(true[firsts], predicted[firsts], np.add.reduceat(pixels[order], firsts))

    def scores(self) -> dict[str, float | None]:
        """Return Cohen's kappa, the accuracy, and the mean IoU over the true classes. Higher is better."""
        _, hits, actual, predicted = self._margins()
        total = actual.sum()
        accuracy, chance = float(hits.sum() / total), float(actual @ predicted / total**2)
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

    def _margins(self) -> tuple[Array, Array, Array, Array]:
        """Return the true classes, and for each the pixels that are right, that have it, and that are said to."""
        classes = self.true[np.append(True, self.true[1:] != self.true[:-1])]
        rows, columns = classes.searchsorted(self.true), classes.searchsorted(self.predicted)
        known = classes.take(columns, mode="clip") == self.predicted
        hits = np.bincount(rows, self.pixels * (self.true == self.predicted))
        return (
            classes,
            hits,
            np.bincount(rows, self.pixels),
            np.bincount(columns[known], self.pixels[known], len(classes)),
        )
