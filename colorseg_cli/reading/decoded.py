"""Pixels as a decoder returns them, with their transparency set apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bools

ORIENTATION = 274  # the tag, in EXIF and TIFF alike
ON_ITS_SIDE = (5, 6, 7, 8)  # the orientations that swap width and height


class Decoded(NamedTuple):
    pixels: Array  # (height, width, bands)
    valid: Bools | None = None
    alpha: Array | None = None  # (height, width)

    def part(self, rows: slice, bands: Sequence[int]) -> "Decoded":
        pixels = self.pixels[rows]
        if list(bands) != list(range(pixels.shape[2])):
            pixels = pixels.take(bands, axis=2)
        return Decoded(pixels, *(None if plane is None else plane[rows] for plane in (self.valid, self.alpha)))

    def without_alpha(self, band: int = -1) -> "Decoded":
        """Set an alpha band apart. Fully transparent pixels hold no data; all others keep their color."""
        others = np.delete(np.arange(self.pixels.shape[2]), band)
        alpha = self.pixels[..., band].copy()
        return Decoded(np.dstack([self.pixels[..., other] for other in others]), self.valid, alpha).only(alpha != 0)

    def only(self, keep: Bools | None) -> "Decoded":
        return self if keep is None else self._replace(valid=keep if self.valid is None else self.valid & keep)

    def upright(self, orientation: object) -> "Decoded":
        """Apply an EXIF or TIFF orientation."""

        def turn(array: Array) -> Array:
            array = array.swapaxes(0, 1) if orientation in ON_ITS_SIDE else array
            return array[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]

        if orientation not in range(2, 9):
            return self
        planes = [turn(plane) for plane in np.moveaxis(self.pixels, 2, 0)]  # far faster than moving whole pixels
        return Decoded(np.dstack(planes), *(None if plane is None else turn(plane) for plane in self[1:]))
