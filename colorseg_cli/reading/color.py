"""Bring decoded pixels to what a viewer shows: upright, in sRGB, with transparency set apart."""

import functools
from typing import NamedTuple

import imagecodecs
import numpy as np

from ..arrays import Array, Bools

ORIENTATION = 274  # the tag, in EXIF and TIFF alike
ICC_SPACES = {1: (b"GRAY", "gray"), 3: (b"RGB ", "rgb"), 4: (b"CMYK", "cmyk")}


class Decoded(NamedTuple):
    """Pixels as a decoder returns them."""

    pixels: Array  # (height, width, bands)
    valid: Bools | None = None

    def without_alpha(self, band: int = -1) -> "Decoded":
        """Drop an alpha band. Fully transparent pixels hold no data; all others keep their color."""
        others = np.delete(np.arange(self.pixels.shape[2]), band)
        return Decoded(np.dstack([self.pixels[..., other] for other in others]), self.valid).only(
            self.pixels[..., band] != 0
        )

    def only(self, keep: Bools) -> "Decoded":
        return Decoded(self.pixels, keep if self.valid is None else self.valid & keep)

    def upright(self, orientation: object) -> "Decoded":
        """Apply an EXIF or TIFF orientation."""

        def turn(array: Array) -> Array:
            array = array.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else array
            return array[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]

        if orientation not in range(2, 9):
            return self
        planes = [turn(plane) for plane in np.moveaxis(self.pixels, 2, 0)]  # far faster than moving whole pixels
        return Decoded(np.dstack(planes), None if self.valid is None else turn(self.valid))


def to_srgb(pixels: Array, profile: bytes | None, *, cmyk: bool = False) -> Array:
    """Convert gray, RGB or CMYK pixels by their ICC profile. Like viewers, ignore a profile that does not fit them."""
    bands = pixels.shape[2]
    if profile and (cmyk or bands in (1, 3)) and pixels.dtype.char in "BHf" and _changes_colors(profile, bands):
        return _transform(pixels, profile)
    if not cmyk:
        return pixels
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    paper = (white - pixels).astype(np.float32)
    rgb = paper[..., :3] * (paper[..., 3:] / white)
    return (rgb if white == 1 else rgb.round()).astype(pixels.dtype)


@functools.lru_cache(maxsize=16)
def _changes_colors(profile: bytes, bands: int) -> bool:
    """Most embedded profiles are sRGB under another name, and converting by them would only cost time."""
    if profile[16:20] != ICC_SPACES[bands][0]:
        return False
    probe = np.random.default_rng(0).integers(0, 256, (16, 16, bands), np.uint8)
    try:
        converted = _transform(probe, profile)
    except imagecodecs.CmsError:
        return False
    return bands == 4 or bool(np.abs(converted.astype(int) - probe).max() > 2)


def _transform(pixels: Array, profile: bytes) -> Array:
    bands = pixels.shape[2]
    rgb = imagecodecs.cms_transform(
        np.ascontiguousarray(pixels[..., 0] if bands == 1 else pixels),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=ICC_SPACES[bands][1],
        outcolorspace="rgb",
    )
    return rgb[..., 1:2] if bands == 1 else rgb
