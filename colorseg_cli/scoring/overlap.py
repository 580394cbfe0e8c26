"""Count pixels by true class and label: the contingency table, the confusion matrix, and the scores of each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..reading.truth.labelmap import LabelMap
from ..support.arrays import Array, Bools, Counts, spans
from ..support.jit import kernel

DENSE_CELLS = 1 << 20  # a larger table is never made
SORTED_PIXELS = 1 << 22  # at a time
MAX_LABELS = 1 << 22

UNMATCHED = np.iinfo(np.int64).min  # what a label predicts that stands for no class
UNLABELED = UNMATCHED + 1  # what is predicted where a result has no label


class Overlap(NamedTuple):
    """Pixels by true class and label, as the cells of that table that are not empty, row by row."""

    rows: Counts  # indices into `classes`
    columns: Counts  # indices into `labels`
    cells: Counts
    classes: Counts  # the truth's values that occur, ascending
    labels: Counts  # the result's
    unlabeled: Counts  # for each class, the pixels that have no label

    @staticmethod
    def of(true: Counts, labels: Counts, pixels: Counts, labeled: Bools) -> "Overlap":
        """Index pairs of values that occur once each, ordered by their true class."""
        firsts = np.append(True, true[1:] != true[:-1])
        rows, classes = firsts.cumsum() - 1, true[firsts]
        values = np.unique(labels[labeled])
        unlabeled = np.zeros(len(classes), np.int64)
        unlabeled[rows[~labeled]] = pixels[~labeled]
        return Overlap(rows[labeled], values.searchsorted(labels[labeled]), pixels[labeled], classes, values, unlabeled)


def overlap(result: LabelMap, truth: LabelMap) -> Overlap:
    """Count the pixels that have a true class."""
    shape = len(truth.values) + 1, len(result.values) + 1
    if max(shape) > MAX_LABELS:
        raise InputError(f"{shape[1] - 1} labels against {shape[0] - 1} classes are too many; is one map a photo?")
    count = _count_densely if shape[0] * shape[1] <= DENSE_CELLS else _count_sparsely
    keys, pixels = count(truth.ids.reshape(-1), result.ids.reshape(-1), shape)
    first = keys.searchsorted(shape[1])  # row 0 has the pixels without a class
    true, labels = np.divmod(keys[first:], shape[1])
    if not labels.any():
        raise InputError("no pixel has both a label and a true class")
    return Overlap.of(truth.values[true - 1], result.values[labels - 1], pixels[first:], labels > 0)


def _count_densely(rows: Array, columns: Array, shape: tuple[int, int]) -> tuple[Counts, Counts]:
    """Return the flat index of each cell that has pixels, ascending, and how many it has."""
    table = np.zeros(shape, np.int64)
    count_pairs(rows, columns, table)
    keys = np.flatnonzero(table)
    return keys, table.take(keys)


def _count_sparsely(rows: Array, columns: Array, shape: tuple[int, int]) -> tuple[Counts, Counts]:
    """Do the same by sorting runs of equal pixels."""
    parts = []
    for span in spans(len(rows), SORTED_PIXELS):
        row, column = rows[span], columns[span]
        starts = np.flatnonzero(np.append(True, (row[1:] != row[:-1]) | (column[1:] != column[:-1])))
        keys = row[starts].astype(np.int64) * shape[1] + column[starts]
        parts.append(_summed(keys, np.diff(starts, append=len(row))))
    return _summed(*map(np.concatenate, zip(*parts, strict=True)))


def _summed(keys: Counts, pixels: Counts) -> tuple[Counts, Counts]:
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, pixels).astype(np.int64)


@kernel
def count_pairs(rows: Array, columns: Array, table: Counts) -> None:
    """Add each pixel to its cell. Four parts go at once, since neighbors would each wait for the same counter."""
    part = len(rows) // 4
    for i in range(part):
        for at in (i, i + part, i + 2 * part, i + 3 * part):
            table[np.uint32(rows[np.uint64(at)]), np.uint32(columns[np.uint64(at)])] += 1
    for i in range(4 * part, len(rows)):
        table[rows[i], columns[i]] += 1


def overlap_scores(counts: Overlap) -> dict[str, float | None]:
    """Score the labels' partition against the classes'.

    - `pri`: the Rand index, the share of pixel pairs on which both agree. Higher is better.
    - `voi`: the variation of information, in bits. Lower is better.
    - `gce`: the global consistency error, the smaller of its two directions. Lower is better.
    - `covering`: each true region's best IoU with a segment, weighted by its area. Higher is better.

    The first three are of the labeled pixels alone. For covering, unlabeled pixels add to every union.
    """
    rows, columns, cells = counts.rows, counts.columns, counts.cells.astype(float)
    areas, sizes = np.bincount(rows, cells, len(counts.classes)), np.bincount(columns, cells)
    total, unlabeled, area, size = float(cells.sum()), float(counts.unlabeled.sum()), areas[rows], sizes[columns]
    disagreements = float(areas @ areas + sizes @ sizes - 2 * (cells @ cells))
    best_iou = np.zeros(len(areas))
    np.maximum.at(best_iou, rows, cells / (area + size - cells + unlabeled))
    return {
        "pri": 1 - disagreements / (total * (total - 1)) if total > 1 else None,
        "voi": float(cells @ np.log2(area * size / cells**2)) / total,
        "gce": 1 - float(max(cells @ (cells / area), cells @ (cells / size))) / total,
        "covering": float((areas + counts.unlabeled) @ best_iou) / (total + unlabeled),
    }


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
