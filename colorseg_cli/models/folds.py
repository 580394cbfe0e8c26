"""Split truth into folds, to score a model on what it has not seen: by image if possible, and otherwise by patch.

Neighboring pixels are nearly copies of each other, so a polygon or a stroke goes to one side whole, together with any
of its class that it almost touches. A full mask has no such pieces. It is cut into blocks, with gaps between them.
"""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..labelers.samples import fair_order
from ..labelers.training import Example, TrainingImage, TrainingSet
from ..spatial.patches import LabelRuns
from ..support.arrays import Array, Bools, Bytes, Counts
from ..support.parallel import once

IMAGE_FOLDS, PATCH_FOLDS = 5, 3
MAX_HELD = 16  # images in a fold; more would cost time and tell little more
CELLS = 512  # patches are found on a grid of at most this many cells along a side
BLOCKS = np.array([2, 0, 3, 1])  # which of a full mask's four blocks the first fold holds out in each row of blocks
GAP = 1 / 16  # of a block's side


class Fold(NamedTuple):
    kept: TrainingSet
    held: list[TrainingImage]


class Folds(NamedTuple):
    each: list[Callable[[], Fold]]  # a fold is made when it is first needed
    by_image: bool


class Sides(NamedTuple):
    kept: Bools
    held: Bools


def split(training: TrainingSet) -> Folds:
    """Split by image, unless half of the classes occur in only one."""
    images = [image for image in training.images if image.examples and image.sample.classes]
    holders = Counter(value for image in images for value in image.sample.classes)
    if 2 * sum(count < 2 for count in holders.values()) >= len(holders):
        return Folds([once(functools.partial(_by_patch, training, images, fold)) for fold in range(PATCH_FOLDS)], False)
    order = [images[index] for index in fair_order([image.sample.classes for image in images])]
    parts = [order[fold::IMAGE_FOLDS][:MAX_HELD] for fold in range(min(IMAGE_FOLDS, len(order)))]
    return Folds([once(functools.partial(_by_image, training, held)) for held in parts], True)


def _by_image(training: TrainingSet, held: list[TrainingImage]) -> Fold:
    return Fold(replace(training, images=tuple(image for image in training.images if image not in held)), held)


def _by_patch(training: TrainingSet, images: Sequence[TrainingImage], fold: int) -> Fold:
    kept, held = [], []
    for image in images:
        examples = image.examples
        sides = (
            [by_blocks(np.asarray(each.ids), fold) for each in examples]
            if image.is_full
            else by_patches(examples, fold)
        )
        kept.append(image.only([side.kept for side in sides]))
        held.append(replace(image, examples=tuple(map(Example.only, examples, [side.held for side in sides]))))
    return Fold(replace(training, images=tuple(kept)), held)


def by_blocks(ids: Bytes, fold: int) -> Sides:
    """Hold out four of sixteen blocks, but no class that occurs only there."""
    rows, columns = ((np.arange(length) + 0.5) * len(BLOCKS) / length for length in ids.shape)
    held, near = np.zeros(ids.shape, bool), np.zeros(ids.shape, bool)
    for row, column in enumerate((BLOCKS + fold) % len(BLOCKS)):
        down, across = np.abs(rows - row - 0.5), np.abs(columns - column - 0.5)
        held[np.ix_(down < 0.5, across < 0.5)] = True
        near[np.ix_(down < 0.5 + GAP, across < 0.5 + GAP)] = True
    scorable = (np.bincount(ids[~near], minlength=256) > 0)[ids]
    return Sides(~near | ~scorable, held & scorable)


def by_patches(examples: Sequence[Example], fold: int) -> list[Sides]:
    """Deal out each class's patches in one image's examples. A class with a single patch is not held out."""
    truths, random = [np.asarray(example.ids) for example in examples], np.random.default_rng(0)
    held = [np.zeros(ids.shape, bool) for ids in truths]
    for label in range(1, len(examples[0].values) + 1):
        places = [np.nonzero(ids == label) for ids in truths]
        patches = [
            _patches_of(*(axis // -(-max(ids.shape) // CELLS) for axis in place)) * len(truths) + number
            for number, (ids, place) in enumerate(zip(truths, places, strict=True))
        ]
        found = random.permutation(np.unique(np.concatenate(patches)))
        for side, place, own in zip(held, places, patches, strict=True):
            side[place] = np.isin(own, found[fold::PATCH_FOLDS]) & (len(found) > 1)
    return [Sides(~side, side) for side in held]


def _patches_of(rows: Counts, columns: Counts) -> Array:
    """Number the patches of these cells. Each is widened by one cell, which bridges diagonals and small gaps."""
    marked = np.zeros((rows.max(initial=0) + 2, columns.max(initial=0) + 2), np.uint16)
    for down, across in np.ndindex(2, 2):
        marked[rows + down, columns + across] = 1
    runs = LabelRuns(marked, slice(0, len(marked)))
    patches, _ = runs.absorb(keeps=lambda _, sizes: sizes >= 0)
    return patches.astype(np.int64).repeat(runs.lengths).reshape(marked.shape)[rows, columns]
