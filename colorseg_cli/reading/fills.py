"""Values that mark missing data in files that do not say so.

Programs fill gaps with a few well-known numbers. One of them counts as a fill only if it lies far from the image's
other values, since -999 may be a depth and 65535 a bright pixel.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array

ABSURD = 1e20  # no measurement is this large; fills such as 1e20, 9.97e36 and the lowest float32 are
BRIGHTEST = 65535  # a picture may reach this by overexposure
USUAL = np.sort(
    [
        *(sign * (10**digits - 1) for digits in range(4, 11) for sign in (-1, 1)),
        *(sign * 10**digits for digits in range(6, 20) for sign in (-1.0, 1.0)),
        *(limit for bits in (15, 31) for limit in (-(2**bits), 1 - 2**bits, 2**bits - 1, 2 ** (bits + 1) - 1)),
        *(-999, -999.9, -999.99, -9999.9, -9999.99, -8888),
    ]
)
# How far from the other values a fill lies, in multiples of their range. Bright outliers are common, dark ones rare.
GAP_BELOW, GAP_ABOVE = 0.25, 2.0


class Fills(NamedTuple):
    """Finds the fills of one image. The answer does not depend on how the image is cut into blocks."""

    dtype: np.dtype[Any]
    is_scene: bool
    sample: Callable[[], Array]  # some of its pixels; called only if a suspect value is in sight

    def among(self, pixels: Array) -> list[float]:
        """List the fills that `pixels` may hold."""
        if self.dtype.itemsize == 1 or (self.dtype == np.uint16 and not self.is_scene):
            return []
        low, high = np.fmin.reduce(pixels, axis=None), np.fmax.reduce(pixels, axis=None)
        usual = self._usual()
        suspects = [value for value in usual[(usual >= low) & (usual <= high)] if (pixels == value).any()]
        if not suspects:
            return []
        values = self.sample().ravel()
        real = values[(np.abs(values, dtype=np.float64) < ABSURD) & ~np.isin(values, usual)]
        if real.size == 0:
            return [float(value) for value in suspects if value < 0]
        low, high = float(real.min()), float(real.max())
        floor = low - GAP_BELOW * (high - low)
        ceiling = high + GAP_ABOVE * (high - low) if high > low else np.inf
        return [value for value in map(float, suspects) if value < min(floor, 0) or value > max(ceiling, 0)]

    def _usual(self) -> Array:
        usual = USUAL if self.is_scene else USUAL[(USUAL < 0) | (USUAL > BRIGHTEST)]
        if self.dtype == np.uint16:
            usual = usual[usual == BRIGHTEST]
        limits = np.finfo(self.dtype) if self.dtype.kind == "f" else np.iinfo(self.dtype)
        fitting = (usual >= float(limits.min)) & (usual <= float(limits.max))
        return usual[fitting & ((self.dtype.kind == "f") | (usual % 1 == 0))].astype(self.dtype)
