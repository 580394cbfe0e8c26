"""The contingency table of two label maps, and the scores that compare partitions through it."""

from typing import NamedTuple

import numpy as np

from ..arrays import Counts, Indices
from ..errors import InputError
from ..jit import kernel
from ..reading.truth.labelmap import LabelMap

MAX_CELLS = 1 << 27


class Overlap(NamedTuple):
    """Pixels by true class (rows) and label (columns), for the pixels that both maps hold data for."""

    table: Counts  # has no empty row or column
    classes: Counts  # the truth's value for each row
    labels: Counts  # the result's value for each column


def overlap(result: LabelMap, truth: LabelMap) -> Overlap:
    shape = len(truth.values) + 1, len(result.values) + 1
    if shape[0] * shape[1] > MAX_CELLS:
        raise InputError(f"{shape[1] - 1} labels against {shape[0] - 1} classes are too many; is one map a photo?")
    table = np.zeros(shape, np.int64)
    _count(truth.ids.reshape(-1), result.ids.reshape(-1), table)
    table = table[1:, 1:]
    rows, columns = table.any(axis=1), table.any(axis=0)
    if not rows.any():
        raise InputError("no pixel has both a label and a true class")
    return Overlap(np.ascontiguousarray(table[rows][:, columns]), truth.values[rows], result.values[columns])


@kernel
def _count(rows: Indices, columns: Indices, table: Counts) -> None:
    """Walk four parts of the image at once, since neighbors would each wait for the same counter."""
    part = len(rows) // 4
    for i in range(part):
        for at in (i, i + part, i + 2 * part, i + 3 * part):
            table[np.uint32(rows[np.uint64(at)]), np.uint32(columns[np.uint64(at)])] += 1
    for i in range(4 * part, len(rows)):
        table[rows[i], columns[i]] += 1


def partition_scores(table: Counts) -> dict[str, float | None]:
    """Score the columns' partition against the rows'.

    - `pri`: the Rand index, the share of pixel pairs on which both agree. Higher is better.
    - `voi`: the variation of information, in bits. Lower is better.
    - `gce`: the global consistency error, the smaller of its two directions. Lower is better.
    - `covering`: each true region's best IoU with a segment, weighted by its area. Higher is better.
    """
    rows, columns = table.nonzero()
    cells, areas, sizes = table[rows, columns].astype(float), table.sum(1, dtype=float), table.sum(0, dtype=float)
    total, area, size = float(cells.sum()), areas[rows], sizes[columns]
    disagreements = float(areas @ areas + sizes @ sizes - 2 * (cells @ cells))
    best_iou = np.maximum.reduceat(cells / (area + size - cells), rows.searchsorted(np.arange(len(areas))))
    return {
        "pri": 1 - disagreements / (total * (total - 1)) if total > 1 else None,
        "voi": float(cells @ np.log2(area * size / cells**2)) / total,
        "gce": 1 - float(max(cells @ (cells / area), cells @ (cells / size))) / total,
        "covering": float(areas @ best_iou) / total,
    }
