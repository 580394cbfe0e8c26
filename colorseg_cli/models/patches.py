"""Split one image's truth into what a model may learn from and what it is scored on.

Neighboring pixels are nearly copies of each other, so a polygon or a stroke goes to one side whole, together with any
of its class that it almost touches. A full mask has no such pieces. It is cut into blocks, with gaps between them.
"""

from typing import NamedTuple

import numpy as np

from ..reading.truth.labelmap import LabelMap
from ..spatial.patches import LabelRuns
from ..support.arrays import Array, Bools, Counts

FULL = 0.8  # a truth that covers this share of its image is a full mask; strokes and polygons cover less
ONE_IN = 3  # of each class's patches
CELLS = 512  # patches are found on a grid of at most this many cells along a side
BLOCKS = np.array([2, 0, 3, 1])  # which of a full mask's four blocks is held out in each of its four rows of blocks
GAP = 1 / 16  # of a block's side


class Sides(NamedTuple):
    kept: Bools
    held: Bools


def split_patches(truth: LabelMap) -> Sides:
    """Every class keeps some of its pixels. One that has a single patch is not held out at all."""
    return _by_blocks(truth) if np.count_nonzero(truth.ids) >= FULL * truth.ids.size else _by_patches(truth)


def _by_blocks(truth: LabelMap) -> Sides:
    shape = truth.ids.shape
    rows, columns = ((np.arange(length) + 0.5) * len(BLOCKS) / length for length in shape)
    held, near = np.zeros(shape, bool), np.zeros(shape, bool)
    for row, column in enumerate(BLOCKS):
        down, across = np.abs(rows - row - 0.5), np.abs(columns - column - 0.5)
        held[np.ix_(down < 0.5, across < 0.5)] = True
        near[np.ix_(down < 0.5 + GAP, across < 0.5 + GAP)] = True
    has_kept = np.bincount(truth.ids[~near], minlength=len(truth.values) + 1) > 0
    scorable = has_kept[truth.ids]
    return Sides(~near | ~scorable, held & scorable)


def _by_patches(truth: LabelMap) -> Sides:
    cell, random = -(-max(truth.ids.shape) // CELLS), np.random.default_rng(0)
    rows, columns = np.nonzero(truth.ids)
    ids, held = truth.ids[rows, columns], np.zeros(truth.ids.shape, bool)
    for index in np.unique(ids):
        ys, xs = rows[ids == index], columns[ids == index]
        patches = _patches_of(ys // cell, xs // cell)
        chosen = random.permutation(np.unique(patches))[1::ONE_IN]
        held[ys, xs] = np.isin(patches, chosen)
    return Sides(~held, held)


def _patches_of(rows: Counts, columns: Counts) -> Array:
    """Number the patches of these cells. Each is widened by one cell, which bridges diagonals and small gaps."""
    marked = np.zeros((rows.max() + 2, columns.max() + 2), np.uint16)
    for down, across in np.ndindex(2, 2):
        marked[rows + down, columns + across] = 1
    runs = LabelRuns(marked, slice(0, len(marked)))
    patches, _ = runs.absorb(keeps=lambda _, sizes: sizes >= 0)
    return patches.repeat(runs.lengths).reshape(marked.shape)[rows, columns]
