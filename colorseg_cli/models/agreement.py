"""Score a model against truth, in the light that the images have and in others."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..reading.block import Block
from ..reading.raster import Raster, block_rows
from ..reading.truth.labelmap import LabelMap
from ..spatial.majority import smoothed
from ..spatial.store import LabelStore
from ..support.arrays import Counts, Doubles, spans
from .corpus import true_labels
from .holdout import Part
from .model import Model

LEEWAY = 0.005  # of an image's labeled pixels
OTHER_LIGHTS = ((1.15, 1.0, 0.85), (0.6, 0.7, 0.8))  # gains of the first, middle and last band: warm, and dim and cool


def confusions(model: Model, part: Part, values: Sequence[int], light: Sequence[float] = ()) -> dict[int, Counts]:
    """Return each image's confusion matrix (true class, label)."""
    return dict(part.map(functools.partial(_confusion, model, values, light)))


def class_iou(matrix: Counts) -> Doubles:
    """Return each class's IoU; NaN if it is not in the truth."""
    hits, true = matrix.diagonal(), matrix.sum(axis=1)
    return np.where(true > 0, hits / np.maximum(true + matrix.sum(axis=0) - hits, 1), np.nan)


def image_agreement(matrix: Counts) -> float:
    """Return the mean IoU on one image, lenient enough that a speck of a class which is absent does not decide it."""
    hits, leeway = matrix.diagonal(), max(LEEWAY * matrix.sum(), 1)
    return float(np.mean((hits + leeway) / (matrix.sum(axis=0) + matrix.sum(axis=1) - hits + leeway)))


def _count_pairs(store: LabelStore, truth: LabelMap, values: Sequence[int]) -> Counts:
    """Return the confusion matrix of the pixels that have both a true class and a label."""
    size = len(values) + 1
    counts = np.zeros(size * size, np.int64)
    for rows in spans(store.shape[0], block_rows(store.shape[1])):
        pairs = np.uint16(size) * true_labels(truth, values, rows) + store[rows]
        counts += np.bincount(pairs.reshape(-1), minlength=size * size)
    return counts.reshape(size, size)[1:, 1:]


def _confusion(
    model: Model, values: Sequence[int], light: Sequence[float], raster: Raster, truths: list[LabelMap]
) -> Counts:
    store = model.labeler.label(_relit(raster, light) if light else raster).store
    if isinstance(radius := model.settings.smoothing, int) and radius:
        store = smoothed(store, radius, [each.vote for each in model.classes])
    return _count_pairs(store, truths[0], values)


def _relit(raster: Raster, light: Sequence[float]) -> Raster:
    gains = np.tile(np.array(light if raster.bands == 3 else light[1:2], np.float32), raster.width)

    def read(rows: slice) -> Block:
        pixels, valid = raster.read(rows)
        relit = pixels.reshape(len(pixels), -1) * gains
        if pixels.dtype.kind == "u":
            relit = np.minimum(relit + 0.5, np.iinfo(pixels.dtype).max)
        return Block(relit.astype(pixels.dtype).reshape(pixels.shape), valid)

    return replace(raster, read=read)
