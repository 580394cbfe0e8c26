"""Gaussian blur and derivatives. Beyond the image's edge, its last pixel repeats."""

import functools

import numpy as np

from ...arrays import Floats, aligned_floats
from ...jit import kernel


def blur(image: Floats, sigma: float) -> Floats:
    """Blur (height, width) or (height, width, channels) along the first two axes."""
    taps, rows = _taps(sigma), image.reshape(len(image), -1)
    channels = rows.shape[1] // image.shape[1]
    blurred = aligned_floats(*rows.shape)
    _blur(rows, taps, channels, np.empty(rows.shape[1] + 2 * (len(taps) - 1) * channels, np.float32), blurred)
    return blurred.reshape(image.shape)


@functools.lru_cache(maxsize=16)
def _taps(sigma: float) -> Floats:
    """The weights from the center outward."""
    taps = np.exp(-0.5 * (np.arange(int(2.5 * sigma) + 2) / sigma) ** 2)
    return np.asarray(taps / (2 * taps.sum() - taps[0]), np.float32)


@kernel
def _blur(rows: Floats, taps: Floats, channels: int, line: Floats, blurred: Floats) -> None:
    height, width = rows.shape
    margin = (len(taps) - 1) * channels
    middle = line[margin : margin + width]
    for y in range(height):
        row, out = rows[y], blurred[y]
        for x in range(width):
            middle[x] = taps[0] * row[x]
        for k in range(1, len(taps)):
            above, below, tap = rows[max(y - k, 0)], rows[min(y + k, height - 1)], taps[k]
            for x in range(width):
                middle[x] += tap * (above[x] + below[x])
        for x in range(margin):
            line[margin - 1 - x] = line[margin - 1 - x + channels]
            line[margin + width + x] = line[margin + width + x - channels]
        for x in range(width):
            out[x] = taps[0] * middle[x]
        for k in range(1, len(taps)):
            left, right, tap = line[margin - k * channels :], line[margin + k * channels :], taps[k]
            for x in range(width):
                out[x] += tap * (left[x] + right[x])


def derivatives(plane: Floats) -> tuple[Floats, Floats]:
    """Return the central differences along x and y, divided by 2."""
    along_x, along_y = np.empty_like(plane), np.empty_like(plane)
    _differentiate(plane, along_x, along_y)
    return along_x, along_y


@kernel
def _differentiate(plane: Floats, along_x: Floats, along_y: Floats) -> None:
    height, width = plane.shape
    half = np.float32(0.5)
    for y in range(height):
        row, above, below = plane[y], plane[max(y - 1, 0)], plane[min(y + 1, height - 1)]
        for x in range(width):
            along_y[y, x] = half * (below[x] - above[x])
        for x in range(width - 2):
            along_x[y, x + 1] = half * (row[x + 2] - row[x])
        along_x[y, 0] = half * (row[min(1, width - 1)] - row[0])
        along_x[y, width - 1] = half * (row[width - 1] - row[max(width - 2, 0)])
