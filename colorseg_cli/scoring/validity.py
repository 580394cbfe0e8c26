"""Turi's index of a label map that came from a file."""

import functools

import numpy as np

from ..errors import InputError
from ..features.display import display_of
from ..reading.block import Block
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap
from ..spatial.sums import ColorSums, sum_colors


def turi_of_map(labels: LabelMap, image: Raster) -> float | None:
    """Score the pixels that both have data for. Undefined with fewer than 2 labels, or more than 16 bits hold."""
    if labels.ids.shape != image.shape:
        height, width = labels.ids.shape
        raise InputError(f"it is {image.width}x{image.height} but the label map is {width}x{height}")
    count = len(labels.values)
    if count > np.iinfo(np.uint16).max:
        return None
    display = display_of(image)

    def sums(rows: slice, block: Block) -> ColorSums:
        ids = labels.ids[rows].astype(np.uint16) * (True if block.valid is None else block.valid)
        return sum_colors(ids.reshape(-1), display.srgb(block.pixels), count)

    return functools.reduce(ColorSums.plus, image.map(sums)).turi
