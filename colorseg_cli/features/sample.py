"""An even sample of an image's pixels that does not depend on how the image is cut into blocks."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Counts, Floats
from ..reading.raster import Block, Raster


class Sample(NamedTuple):
    """Pixels as stored, with the number of pixels that each stands for."""

    pixels: Array  # (count, bands)
    weights: Floats  # (count,)
    mapped: bool = False  # whether they come from a georeferenced image

    @staticmethod
    def pooled(parts: Sequence["Sample"]) -> "Sample":
        pixels, weights, mapped = zip(*parts, strict=True)
        return Sample(np.vstack(pixels), np.hstack(weights), any(mapped))


def sample_size(raster: Raster, clusters: int) -> int:
    """Choose how many pixels to cluster: 4,096 of a small photo, more for large images and for many clusters."""
    return min(max(4096, raster.height * raster.width // 256, 1024 * (clusters // 2)), 1 << 18)


def draw_sample(raster: Raster, size: int) -> Sample:
    """Draw about `size` pixels that hold data, or all of them if there are fewer."""
    area = raster.height * raster.width
    stride = max(1, area // size)
    pixels = _one_in(stride, raster)
    if len(pixels) < size // 4 and stride > 1:  # most of the image holds no data
        with_data = sum(raster.map(lambda _, block: _count_with_data(block)))
        stride = max(1, with_data // size)
        pixels = _one_in(stride, raster)
    return Sample(pixels, np.full(len(pixels), stride, np.float32), raster.georeference is not None)


def pixels_with_data(block: Block, at: Counts | None = None) -> Array:
    """List a block's pixels that hold data, or only those among the flat positions `at`."""
    pixels = block.pixels.reshape(-1, block.pixels.shape[2])
    if block.valid is not None:
        at = np.flatnonzero(block.valid) if at is None else at[block.valid.take(at)]
    return pixels if at is None else pixels.take(at, axis=0)


def _count_with_data(block: Block) -> int:
    return math.prod(block.pixels.shape[:2]) if block.valid is None else int(np.count_nonzero(block.valid))


def _one_in(stride: int, raster: Raster) -> Array:
    def pick(rows: slice, block: Block) -> Array:
        return pixels_with_data(block, _positions(rows.start * raster.width, rows.stop * raster.width, stride))

    return np.concatenate(list(raster.map(pick)))


@functools.lru_cache(maxsize=64)
def _positions(start: int, stop: int, stride: int) -> Counts:
    """Pick one position in each run of `stride` pixels, scrambled so that no stripe pattern can hide.

    Returns those from `start` to `stop`, counted from `start`.
    """
    runs = np.arange(start // stride, -(-stop // stride))
    scrambled = runs * 0x5851F42D4C957F2D
    scrambled = (scrambled ^ (scrambled >> 32)) * 0x5851F42D4C957F2D
    positions = runs * stride + (scrambled >> 32) % stride - start
    return positions[(positions >= 0) & (positions < stop - start)]
