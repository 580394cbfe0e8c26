"""The contingency table of two label maps, and the scores that compare partitions through it."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..reading.truth.labelmap import LabelMap
from ..support.arrays import Array, Bools, Counts, spans
from ..support.jit import kernel

DENSE_CELLS = 1 << 20  # a larger table is never made
SORTED_PIXELS = 1 << 22  # at a time
MAX_LABELS = 1 << 22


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


def partition_scores(table: Counts) -> dict[str, float | None]:
    """Return the `overlap_scores` of a whole table of pixels by class and label."""
    rows, columns = table.nonzero()
    return overlap_scores(Overlap.of(rows, columns, table[rows, columns], np.ones(len(rows), bool)))
