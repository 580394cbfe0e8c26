"""Compare labels with true classes: which stands for which, and how well they agree."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Array, Counts
from ..support.jit import kernel
from .overlap import Overlap

# Rules that say which true class each label stands for.

UNMATCHED = np.iinfo(np.int64).min
FAR = 1 << 62


def match(overlap: Overlap, rule: str) -> Counts:
    """Return the class value that each label predicts, or `UNMATCHED`."""
    if rule == "none":
        return overlap.labels
    if rule == "majority":
        order = np.lexsort((-overlap.cells, overlap.columns))
        return overlap.classes[overlap.rows[order[overlap.columns[order].searchsorted(np.arange(len(overlap.labels)))]]]
    owners = assign(overlap.rows, overlap.columns, overlap.cells, (len(overlap.classes), len(overlap.labels)))
    return np.where(owners >= 0, overlap.classes[owners], UNMATCHED)


def assign(rows: Counts, columns: Counts, gains: Counts, shape: tuple[int, int]) -> Counts:
    """Pair rows with columns for the greatest total gain, given a table's positive cells row by row.

    Returns each column's row, or -1. Those that are left over are paired in order, at no gain.
    """
    height, width = shape
    state = np.zeros((7, width + height), np.int64)
    _hungarian(rows.searchsorted(np.arange(height + 1)), columns, gains, state)
    owners, idle_rows = state[0, :width], np.flatnonzero(state[0, width:] >= 0)
    idle_columns = np.flatnonzero(owners < 0)[: len(idle_rows)]
    owners[idle_columns] = idle_rows[: len(idle_columns)]
    return owners


@kernel
def _hungarian(starts: Counts, columns: Counts, gains: Counts, state: Counts) -> None:
    """Add rows one by one along shortest augmenting paths. A search touches only the cells that it passes.

    After the real columns, each row has one of its own with no gain, which stands for staying alone.
    """
    owner, price, distance, parent, seen, held, row_price = (
        state[0], state[1], state[2], state[3], state[4], state[5], state[6]
    )  # fmt: skip
    height = len(starts) - 1
    width = len(owner) - height
    for column in range(len(owner)):
        owner[column], distance[column] = -1, FAR
    for new_row in range(height):
        row, reach, settled, found = new_row, 0, 0, 0  # `seen` lists the settled columns, then the others found
        while row >= 0:
            for cell in range(starts[row], starts[row + 1] + 1):
                alone = cell == starts[row + 1]
                column = width + row if alone else columns[cell]
                through = reach - (0 if alone else gains[cell]) - row_price[row] - price[column]
                if distance[column] == FAR:
                    seen[found] = column
                    found += 1
                if through < distance[column]:
                    distance[column], parent[column] = through, row
            closest = settled
            for place in range(settled + 1, found):  # of equally near columns, a free one ends the search
                gap = distance[seen[place]] - distance[seen[closest]]
                if gap < 0 or (gap == 0 and owner[seen[place]] < 0 <= owner[seen[closest]]):
                    closest = place
            column = seen[closest]
            seen[closest], seen[settled] = seen[settled], column
            row, reach, settled = owner[column], distance[column], settled + 1

        row_price[new_row] = reach
        for place in range(settled - 1):
            price[seen[place]] -= reach - distance[seen[place]]
            row_price[owner[seen[place]]] += reach - distance[seen[place]]
        for place in range(found):
            distance[seen[place]] = FAR
        column = seen[settled - 1]
        while row != new_row:
            row = owner[column] = parent[column]
            held[row], column = column, held[row]


# The confusion matrix, and the scores that compare classes through it.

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

    An unlabeled pixel counts as the wrong class that does a score the most harm, so that leaving one out never pays.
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
        _, hits, actual, predicted, unlabeled = self._margins()
        total, left_out = actual.sum(), unlabeled.sum()
        accuracy, chance = float(hits.sum() / total), float((actual @ predicted + left_out * actual.max()) / total**2)
        return {
            "kappa": (accuracy - chance) / (1 - chance) if len(actual) > 1 else None,
            "accuracy": accuracy,
            "miou": float((hits / (actual + predicted + left_out - unlabeled - hits)).sum() / len(actual)),
        }

    def per_class(self) -> list[ClassScores]:
        classes, hits, actual, predicted, unlabeled = self._margins()
        columns = classes, hits, actual, predicted + unlabeled.sum() - unlabeled
        return [
            ClassScores(value, int(actual), hits / said if said else None, hits / actual, hits / (actual + said - hits))
            for value, hits, actual, said in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def areas(self) -> tuple[dict[int, int], dict[int, int]]:
        """Return each class's pixels in the truth and in the prediction."""
        true: dict[int, int] = {}
        predicted: dict[int, int] = {}
        for actual, said, pixels in zip(*(column.tolist() for column in self), strict=True):
            true[actual], predicted[said] = true.get(actual, 0) + pixels, predicted.get(said, 0) + pixels
        return true, predicted

    def _margins(self) -> tuple[Array, Array, Array, Array, Array]:
        """Return the true classes, and the pixels that are right, that have each, are said to, and lack its label."""
        classes = self.true[np.append(True, self.true[1:] != self.true[:-1])]
        rows, columns = classes.searchsorted(self.true), classes.searchsorted(self.predicted)
        known = classes.take(columns, mode="clip") == self.predicted
        return (
            classes,
            np.bincount(rows, self.pixels * (self.true == self.predicted)),
            np.bincount(rows, self.pixels),
            np.bincount(columns[known], self.pixels[known], len(classes)),
            np.bincount(rows, self.pixels * (self.predicted == UNLABELED)),
        )
