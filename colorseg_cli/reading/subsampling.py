"""Reduce an image by keeping every `step`th pixel along both axes."""

import numpy as np

from .block import Block
from .raster import Raster


def step_to_fit(shape: tuple[int, ...], side: int) -> int:
    """Return the least step that leaves an image at most `side` pixels high and wide."""
    return -(-max(shape[:2]) // side)


def subsampled(raster: Raster, step: int) -> Block:
    if not raster.streamed:
        return subsampled_block(raster.whole(), step)
    return Block.stacked(list(raster.map(lambda rows, block: subsampled_block(block, step, rows.start))))


def subsampled_block(block: Block, step: int, top: int = 0) -> Block:
    """`top` is the row of the image that the block starts at."""
    if step == 1:
        return block
    pixels, valid = block.rows(slice(-top % step, None, step))
    columns = np.arange(0, pixels.shape[1], step)  # `take` copies whole pixels several times as fast as a slice does
    return Block(pixels.take(columns, axis=1), None if valid is None else valid.take(columns, axis=1))
