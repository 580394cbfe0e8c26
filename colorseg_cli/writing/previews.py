"""Pictures of a segmentation."""

import numpy as np

from ..arrays import Array, Bytes
from ..reading.raster import Block, block_rows, spans
from ..segmentation import Segmentation

STREAMED_SIDE = 2048  # a streamed image's preview is reduced to fit this
LINE_COLOR = (255, 255, 0)
LINE_SIDE = 1500  # lines grow by a pixel for each this many pixels of the picture's longer side


def palette(result: Segmentation) -> Bytes:
    """Each label's mean color, with black for label 0."""
    return np.concatenate([np.zeros((1, 3), np.uint8), result.colors])


def preview_step(result: Segmentation) -> int:
    return step_to_fit(result, STREAMED_SIDE) if result.raster.streamed else 1


def step_to_fit(result: Segmentation, side: int) -> int:
    return -(-max(result.raster.shape) // side)


def reduced_labels(result: Segmentation, step: int) -> Array:
    """Every `step`th label along both axes."""
    height, width = result.raster.shape
    blocks = spans(height, step * block_rows(width * step))
    return np.concatenate([result.rows(rows)[::step, ::step].copy() for rows in blocks])


def reduced_image(result: Segmentation, step: int) -> Bytes:
    """Every `step`th pixel along both axes, in sRGB, with black where there is no data."""

    def reduce(rows: slice, block: Block) -> Bytes:
        kept = slice(-rows.start % step, None, step), slice(None, None, step)
        pixels = np.ascontiguousarray(block.pixels[kept])
        rgb = result.space.srgb(pixels).reshape(*pixels.shape[:2], 3)
        return rgb if block.valid is None else rgb * block.valid[kept][..., None]

    return np.concatenate(list(result.raster.map(reduce)))


def mean_colors(result: Segmentation, step: int) -> Bytes:
    return palette(result).take(reduced_labels(result, step), axis=0)


def boundary_overlay(result: Segmentation, step: int) -> Bytes:
    """The image, with a line wherever the label changes."""
    labels, rgb = reduced_labels(result, step), reduced_image(result, step)
    thickness = 1 + max(labels.shape) // LINE_SIDE
    line = np.zeros(labels.shape, bool)
    before, after = slice(thickness // 2, -((thickness + 1) // 2)), slice(thickness, None)
    line[before] = labels[after] != labels[:-thickness]
    line[:, before] |= labels[:, after] != labels[:, :-thickness]
    rgb.reshape(-1, 3)[np.flatnonzero(line)] = LINE_COLOR
    return rgb
