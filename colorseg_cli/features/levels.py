"""Map stored values of any type to 8-bit levels.

A deep file does not say which value is white, so that is judged from its pixels. The judgment has no thresholds:
a small change in the pixels makes a small change in the levels.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from ..support.arrays import Array, Doubles

WHITES = {"uint16": (255, 4095, 65535), "float": (1, 255)}  # the conventions for each depth; others have only 255
OVERSHOOT = 1.1  # values may pass a white by this factor before it gives way
TAIL = 0.001  # share of deep samples at either end that the range leaves out: hot pixels, glints
BULK = (0.97, 0.99)  # the mean between these quantiles is how bright an image is, a few pixels aside
BLACK_RATIO = 256  # a bulk this much darker than the brightest pixels is their background
MAX_BOOST = 4  # how much more contrast the bulk may get than the brightest pixels would leave it
DIM_SPAN = 128  # an image that spans fewer 8-bit levels is stretched to this many
MAX_GAIN = 4  # levels per integer step; more would turn rounding into clusters


@dataclass(frozen=True)
class Levels:
    """Maps the stored values of each band to 8-bit levels: (value − black) · gain."""

    black: tuple[float, ...]
    gain: tuple[float, ...]

    @staticmethod
    def between(bands: int, black: float, white: float) -> "Levels":
        """Scale all bands alike, which keeps hues."""
        return Levels((float(black),) * bands, (255 / float(white - black or 255),) * bands)

    def affine(self) -> Doubles:
        return np.column_stack([np.diag(self.gain), -np.multiply(self.gain, self.black)])


def feature_levels(pixels: Array, depth: str) -> Levels:
    """Scale pixels (count, bands) from their white, and stretch them if they are dim."""
    low, high = value_range(pixels)
    black, white = (0.0, 255.0) if depth == "uint8" else black_and_white(depth, low, high)
    span = max((high - low) * 255 / DIM_SPAN, 0 if depth == "float" else 255 / MAX_GAIN)
    if high > low and span < white - black:
        black, white = low, low + span
    if depth != "uint8":
        bulk_black, bulk_white = black_and_white(depth, *bulk_range(pixels))
        white = min(white, black + max(bulk_white - bulk_black, (white - black) / MAX_BOOST))
    return Levels.between(pixels.shape[1], black, white)


def stretched(pixels: Array, tail: float = TAIL) -> Levels:
    """Give each band the full range."""
    ranges = [value_range(band, tail) for band in pixels.T]
    return Levels(tuple(low for low, _ in ranges), tuple(255 / (high - low or 255) for low, high in ranges))


def value_range(values: Array, tail: float = TAIL) -> tuple[float, float]:
    """Return the lowest and highest value, less the tails. 8 bits need no guard against hot pixels."""
    if values.size == 0:
        return 0.0, 0.0
    if values.dtype != np.uint8 or tail > TAIL:
        ordered, skip = np.sort(values, axis=None), int(tail * values.size)
        if ordered[skip] < ordered[-1 - skip]:
            return float(ordered[skip]), float(ordered[-1 - skip])
    return float(values.min()), float(values.max())


def bulk_range(pixels: Array) -> tuple[float, float]:
    """Return how dark and how bright the pixels get, leaving out up to 1% of them at each end."""
    if not len(pixels):
        return 0.0, 0.0
    planes = np.ascontiguousarray(pixels.T)
    darkest, brightest = np.sort(planes.min(axis=0))[::-1], np.sort(planes.max(axis=0))
    span = slice(int(BULK[0] * len(pixels)), int(BULK[1] * len(pixels)) + 1)
    low, high = (float(values[span].mean(dtype=np.float64)) for values in (darkest, brightest))
    top = float(brightest[-1 - int(TAIL * len(pixels))])
    if top > high >= 0:  # small objects on black are the picture, not its flaws
        high = max(high, top * (top / max(top, BLACK_RATIO * high)) ** 2)
    return low, high


def black_and_white(depth: str, low: float, high: float) -> tuple[float, float]:
    """Return the values that stand for black and white: by a convention, or else `low` and `high` themselves.

    Past one convention's white, the white slides up to the next one's. Past the last, or well below 0, both ends
    slide to the range.
    """
    whites = WHITES.get(depth, (255,))
    white = float(whites[0])
    for lower, upper in itertools.pairwise(whites):
        if high > OVERSHOOT * lower:
            white = min(upper, lower * (high / (OVERSHOOT * lower)) ** 2)
    excess = max(high / white, 1 - low / white) - OVERSHOOT
    share = min(max(2 * excess, 0), 1)
    return share * low, share * high + (1 - share) * white
