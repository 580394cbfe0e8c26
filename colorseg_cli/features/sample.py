"""An even sample of an image's pixels that does not depend on how the image is cut into blocks."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..reading.block import Block
from ..reading.raster import Raster
from ..support.arrays import Array, Counts, Floats

DIRECTIONS = np.array([(0, 1), (1, 1), (1, 0), (1, -1)])  # from a pixel to its neighbor, down and across


class Sample(NamedTuple):
    """Pixels as stored, with the number of pixels that each stands for."""

    pixels: Array  # (count, bands)
    weights: Floats  # (count,)
    mapped: bool = False  # whether they come from a georeferenced image
    neighbors: Array | None = None  # (count, bands): for each, a pixel next to it

    @staticmethod
    def pooled(parts: Sequence["Sample"]) -> "Sample":
        pixels, weights, mapped, neighbors = zip(*parts, strict=True)
        beside = None if any(part is None for part in neighbors) else np.vstack(neighbors)
        return Sample(np.vstack(pixels), np.hstack(weights), any(mapped), beside)


def sample_size(raster: Raster, clusters: int) -> int:
    """Choose how many pixels to cluster: 4,096 of a small photo, more for large images and for many clusters."""
    return min(max(4096, raster.height * raster.width // 256, 256 * clusters), 1 << 18)


def draw_sample(raster: Raster, size: int, *, paired: bool = False) -> Sample:
    """Draw about `size` pixels that hold data, or all of them if there are fewer. `paired` adds their neighbors."""
    area = raster.height * raster.width
    stride = max(1, area // size)
    pixels, *neighbors = _one_in(stride, raster, paired)
    if len(pixels) < size // 4 and stride > 1:  # most of the image holds no data
        with_data = sum(raster.map(lambda _, block: _count_with_data(block)))
        stride = max(1, with_data // size)
        pixels, *neighbors = _one_in(stride, raster, paired)
    return Sample(pixels, np.full(len(pixels), stride, np.float32), raster.georeference is not None, *neighbors)


def pixels_with_data(block: Block) -> Array:
    """List a block's pixels that hold data."""
    pixels = block.pixels.reshape(-1, block.pixels.shape[2])
    return pixels if block.valid is None else pixels.take(np.flatnonzero(block.valid), axis=0)


def _count_with_data(block: Block) -> int:
    return math.prod(block.pixels.shape[:2]) if block.valid is None else int(np.count_nonzero(block.valid))


def _one_in(stride: int, raster: Raster, paired: bool) -> Array:
    """Return (1, count, bands) or, with their neighbors, (2, count, bands).

    A neighbor below a block's last row is filled in from the next block, since a halo would have every block copied.
    """

    def pick(rows: slice, block: Block) -> tuple[Array, Counts, Block]:
        at = _positions(rows.start, rows.stop, raster.shape, stride, paired)
        if block.valid is not None:
            at = at[:, block.valid.take(at[0])]
        pixels = block.pixels.reshape(-1, raster.bands)
        if not paired:
            return pixels.take(at, axis=0), at[0, :0], block.rows(slice(0))
        usable = at < len(pixels) if block.valid is None else (at < len(pixels)) & block.valid.take(at, mode="clip")
        first_row = Block(block.pixels[0].copy(), None if block.valid is None else block.valid[0].copy())
        return pixels.take(np.where(usable, at, at[0]), axis=0), at[-1] - len(pixels), first_row

    parts: list[Array] = []
    below = np.empty(0, np.int64)  # for each neighbor, its column in the next block; negative if it lay in its own
    for picked, next_below, row in raster.map(pick):
        if len(below):
            owed = np.flatnonzero(below >= 0)
            owed = owed if row.valid is None else owed[row.valid[below[owed]]]
            parts[-1][-1, owed] = row.pixels[below[owed]]
        parts.append(picked)
        below = next_below
    return np.concatenate(parts, axis=1)


@functools.lru_cache(maxsize=64)
def _positions(top: int, bottom: int, shape: tuple[int, int], stride: int, paired: bool) -> Counts:
    """Pick one position in each run of `stride` pixels, scrambled so that no stripe pattern can hide.

    Returns those in the rows from `top` to `bottom`, counted from the first. If `paired`, a second row has a neighbor
    for each, which may lie just below. The directions vary, so that a thin line has neighbors however it runs.
    """
    height, width = shape
    start, stop = top * width, bottom * width
    runs = np.arange(start // stride, -(-stop // stride))
    scrambled = runs * 0x5851F42D4C957F2D
    scrambled = (scrambled ^ (scrambled >> 32)) * 0x5851F42D4C957F2D
    positions = runs * stride + (scrambled >> 32) % stride
    inside = (positions >= start) & (positions < stop)
    positions = positions[None, inside]
    if paired:
        down, across = DIRECTIONS[(scrambled[inside] >> 30) & 3].T
        y, x = np.divmod(positions, width)
        y, x = (y + down).clip(0, height - 1), (x + across).clip(0, width - 1)
        positions = np.vstack([positions, y * width + x])
    return np.asarray(positions - start)
