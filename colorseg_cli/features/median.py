"""An edge-preserving filter that takes texture and noise out of the pixels before they are clustered."""

import functools
from typing import Any

import numpy as np

from ..reading.block import Block
from ..reading.raster import Raster
from ..support.arrays import Array, Bools
from ..support.jit import helper, kernel

VECTOR = 256  # rows are padded to a multiple of this, so that sorting has no scalar tail


def median_filtered(raster: Raster, radius: int) -> Raster:
    """Take each band's median down the columns, then along the rows.

    A neighbor that is outside the image or holds no data counts as the pixel itself.
    """
    return raster.filtered(functools.partial(_filter, radius=radius), halo=radius)


def _filter(block: Block, radius: int) -> Array:
    height, width, bands = block.pixels.shape
    samples = block.pixels.reshape(height, -1)
    valid = np.empty((0, 0), bool) if block.valid is None else block.valid.repeat(bands, axis=1)
    window = np.zeros((2 * radius + 1, -(-width * bands // VECTOR) * VECTOR), samples.dtype)
    for down, across in ((1, 0), (0, bands)):
        source, samples = samples, np.empty_like(samples)
        if radius == 2 and block.valid is None:
            _median_of_five(source.reshape(-1), width * bands, down, across, samples.reshape(-1))
        else:
            _median_along(source, valid, down, across, window, samples)
    return samples.reshape(block.pixels.shape)


@kernel
def _median_of_five(line: Array, width: int, down: int, across: int, medians: Array) -> None:
    """The usual case, in registers: run through the block as if it were one line, then mend its edges."""
    height, step = len(line) // width, down * width + across
    a, b, c, d, e, inner = line, line[step:], line[2 * step :], line[3 * step :], line[4 * step :], medians[2 * step :]
    for i in range(len(e)):
        inner[i] = _middle(a[i], b[i], c[i], d[i], e[i])
    for y in range(height):
        edge = min(2 * across if 2 * down <= y < height - 2 * down else width, width)
        for first, stop in ((0, edge), (max(edge, width - edge), width)):
            for x in range(first, stop):
                before, after = (y, height - 1 - y) if down else (x, width - 1 - x)
                medians[y * width + x] = _at_edge(line, y * width + x, step, (before, after), down + across)


@helper
def _at_edge(line: Array, at: int, step: int, room: tuple[int, int], stride: int) -> Any:
    """`room` says how many rows or samples lie before and after `at`, and `stride` how many make one `step`."""
    before, after = room
    a, b = at - 2 * step if before >= 2 * stride else at, at - step if before >= stride else at
    d, e = at + step if after >= stride else at, at + 2 * step if after >= 2 * stride else at
    return _middle(line[a], line[b], line[at], line[d], line[e])


@helper
def _middle(a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
    """The least and the greatest of four values cannot be the median of five, which leaves three."""
    first, second = max(min(a, b), min(d, e)), min(max(a, b), max(d, e))
    return max(min(first, second), min(max(first, second), c))


@kernel
def _median_along(samples: Array, valid: Bools, down: int, across: int, window: Array, medians: Array) -> None:
    """Gather a row's neighbors in one direction into `window`, and sort them by exchanges, which vectorize."""
    height, width = samples.shape
    radius = len(window) // 2
    for y in range(height):
        own, result, middle = samples[y], medians[y], window[radius]
        for k in range(len(window)):
            row, shift = y + (k - radius) * down, (k - radius) * across
            line = window[k]
            for x in range(width):
                line[x] = own[x]
            if 0 <= row < height and abs(shift) < width:
                span = slice(max(shift, 0), width + min(shift, 0))
                neighbors, target = samples[row][span], line[max(-shift, 0) :]
                if len(valid):
                    usable = valid[row][span]
                    for x in range(len(neighbors)):
                        target[x] = neighbors[x] if usable[x] else target[x]
                else:
                    for x in range(len(neighbors)):
                        target[x] = neighbors[x]
        for settled in range(radius + 1):
            for k in range(len(window) - 1 - settled):
                lower, upper = window[k], window[k + 1]
                for x in range(len(lower)):
                    a, b = lower[x], upper[x]
                    lower[x] = a if a < b else b
                    upper[x] = b if a < b else a
        for x in range(width):
            result[x] = middle[x]
