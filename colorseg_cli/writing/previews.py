"""Pictures of a segmentation."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..reading.block import Block
from ..reading.raster import block_rows, step_to_fit, subsampled
from ..segmentation import Segmentation
from ..support.arrays import Array, Bytes, spans
from .class_colors import class_palette
from .png import compressed_rows, picture_file, png_file

STREAMED_SIDE = 2048  # a streamed image's preview is reduced to fit this
LINE_COLOR = (255, 255, 0)
LINE_SIDE = 1500  # lines grow by a pixel for each this many pixels of the picture's longer side


def preview_file(result: Segmentation, style: str, label_rows: Iterable[bytes] | None = None) -> Iterator[bytes]:
    """Yield a PNG in a style that the `preview` setting names.

    Where `is_palette` holds, `label_rows` may give the label map's `compressed_rows`, which spares nearly all work.
    """
    if is_palette(result, style):
        rows = label_rows or compressed_rows([result.labels])
        return png_file(result.raster.shape, rows, palette=palette(result, style))
    step = preview_step(result)
    if style in OVER_THE_IMAGE:
        return picture_file(OVER_THE_IMAGE[style](result, step))
    return picture_file(painted(result, step, style))


def is_palette(result: Segmentation, style: str) -> bool:
    """Whether the preview is the label map itself, under a palette."""
    return style not in OVER_THE_IMAGE and result.dtype == np.uint8 and not result.raster.streamed


def palette(result: Segmentation, style: str) -> Bytes:
    """Each label's color, with black for label 0."""
    if style == "classes" or (style == "auto" and result.classes):
        return np.frombuffer(class_palette(len(result.pixels)), np.uint8).reshape(-1, 3)
    return np.concatenate([np.zeros((1, 3), np.uint8), result.colors])


def preview_step(result: Segmentation) -> int:
    return step_to_fit(result.raster.shape, STREAMED_SIDE) if result.raster.streamed else 1


def reduced_labels(result: Segmentation, step: int) -> Array:
    """Every `step`th label along both axes."""
    height, width = result.raster.shape
    blocks = spans(height, step * block_rows(width * step))
    return np.concatenate([result.rows(rows)[::step, ::step].copy() for rows in blocks])


def reduced_image(result: Segmentation, step: int) -> Bytes:
    """Every `step`th pixel along both axes, in sRGB, with black where there is no data."""

    def reduce(rows: slice, block: Block) -> Bytes:
        pixels, valid = subsampled(block, step, rows.start)
        rgb = result.display.srgb(pixels).reshape(*pixels.shape[:2], 3)
        return rgb if valid is None else rgb * valid[..., None]

    return np.concatenate(list(result.raster.map(reduce)))


def painted(result: Segmentation, step: int, style: str) -> Bytes:
    return palette(result, style).take(reduced_labels(result, step), axis=0)


def class_overlay(result: Segmentation, step: int) -> Bytes:
    """The image and the class colors, half and half."""
    return (reduced_image(result, step) >> 1) + (painted(result, step, "classes") >> 1)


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


OVER_THE_IMAGE = {"overlay": class_overlay, "boundaries": boundary_overlay}
