"""Where each label lies."""

import numpy as np

from ..arrays import Array, Counts, Doubles
from ..labeling.store import LabelStore
from .patches import LabelRuns


def measure(store: LabelStore, numbers: Array, pixels: Counts) -> tuple[Doubles, Counts]:
    """Return the centroids (x, y) and the inclusive boxes (left, top, right, bottom) of the labels `numbers[store]`."""
    runs = LabelRuns(store, slice(0, store.shape[0]))
    labels, size = numbers[runs.labels], len(pixels) + 1
    y, left = np.divmod(runs.edges[:-1], runs.width)
    right = left + runs.lengths - 1
    sums = np.column_stack([np.bincount(labels, runs.lengths * values, size) for values in ((left + right) / 2, y)])
    boxes = np.tile([runs.width, store.shape[0], -1, -1], (size, 1))
    for column, (extreme, values) in enumerate(
        ((np.minimum, left), (np.minimum, y), (np.maximum, right), (np.maximum, y))
    ):
        extreme.at(boxes[:, column], labels, values)
    return sums[1:] / np.maximum(pixels, 1)[:, None], boxes[1:]
