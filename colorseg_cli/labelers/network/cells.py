"""Lay out an encoded image as the network's input, in cells of two by two pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...support.arrays import Counts, Floats
from ...support.jit import kernel
from ..encoding import MISSING, UNIT, Codes, Encoder
from .layers import Planes, layout_of
from .unet import CELL


class View(NamedTuple):
    """Part of an image, as it is shown to the network."""

    codes: Codes  # (components, height, width)
    mean: Floats  # of the whole image


def channels_of(encoder: Encoder) -> int:
    """How many inputs the network has. The last plane of a cell says where data is missing."""
    return CELL * ((1 + encoder.relative) * len(encoder.whitening) + 1)


def cells_of(encoder: Encoder, views: Sequence[View]) -> Planes:
    """Lay out views of one even size as a batch for the network."""
    _, height, width = views[0].codes.shape
    cells = layout_of(len(views), height // 2, width // 2).zeros(channels_of(encoder))
    for (codes, mean), starts in zip(views, cells.layout.starts.reshape(len(views), -1), strict=True):
        shifts = np.array([np.zeros_like(mean), -mean][: 1 + encoder.relative], np.float32)
        _fill_cells(np.ascontiguousarray(codes), shifts, starts, cells.flat)
    return cells


@kernel
def _fill_cells(codes: Codes, shifts: Floats, starts: Counts, cells: Floats) -> None:
    """Write every component once for each row of `shifts`, and then the flags of missing data."""
    components, height, width = codes.shape
    zero = np.float32(0)
    for plane in range(shifts.size + 1):
        is_flag = plane == shifts.size
        shift = zero if is_flag else shifts[plane // components, plane % components]
        gain, missing = np.float32(0 if is_flag else 1 / UNIT), np.float32(is_flag)
        for y in range(height):
            source, channel = codes[plane % components, y], 4 * plane + 2 * (y % 2)
            left, right = cells[channel][starts[y // 2] :], cells[channel + 1][starts[y // 2] :]
            for x in range(width // 2):
                a, b = source[2 * x], source[2 * x + 1]
                left[x] = missing if a == MISSING else gain * np.float32(a) + shift
                right[x] = missing if b == MISSING else gain * np.float32(b) + shift
