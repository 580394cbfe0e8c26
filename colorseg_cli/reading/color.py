"""From stored samples to colors: alpha, palettes and color profiles, for every reader."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import imagecodecs
import numpy as np

from ..support.arrays import Array, Bytes
from .block import Decoded
from .stored import Band, Stored, probe

FEW_OPAQUE = 0.25  # a band is no mask if a smaller share of its visible pixels is fully opaque
ICC_SPACES = {1: (b"GRAY", "gray"), 3: (b"RGB ", "rgb"), 4: (b"CMYK", "cmyk")}
IGNORED_PROFILE = "its color profile cannot be read or does not fit its pixels; ignored it"


def with_alpha(stored: Stored, band: int, *, doubtful: bool) -> Stored:
    """Set an alpha band apart. A `doubtful` one stays if it plainly is data, as GDAL and tifffile name it unasked."""
    if doubtful and not _looks_like_a_mask(stored, band):
        return stored
    others = [index for index in range(len(stored.bands)) if index != band]

    def read(rows: slice, bands: Sequence[int]) -> Decoded:
        return stored.read(rows, [*(others[index] for index in bands), band]).without_alpha()

    return replace(stored, bands=tuple(stored.bands[index] for index in others), read=read, has_alpha=True)


def in_colors(stored: Stored, palette: Bytes) -> Stored:
    """Look up the first band in a palette (entries, 3), which may have a fourth column of alpha."""
    colors, visible = np.ascontiguousarray(palette[:, :3]), palette[:, 3:].all(axis=1)
    if (nodata := stored.bands[0].nodata) is not None:
        visible &= np.arange(len(palette)) != nodata

    def look_up(decoded: Decoded) -> Decoded:
        indices = decoded.pixels[..., 0]
        shown = None if visible.all() else visible.take(indices, mode="clip")
        return decoded._replace(pixels=colors.take(indices, axis=0, mode="clip")).only(shown)

    return converted(stored, look_up)


def in_srgb(stored: Stored, profile: bytes | None, *, cmyk: bool = False) -> Stored:
    """Convert gray, RGB or CMYK by an ICC profile. Like viewers, ignore a profile that does not fit the pixels."""
    applies = profile is not None and _applies(profile, stored, cmyk)
    if applies is None:
        stored = replace(stored, notes=(*stored.notes, IGNORED_PROFILE))

    def convert(decoded: Decoded) -> Decoded:
        pixels = _transform(decoded.pixels, profile) if profile and applies else _from_inks(decoded.pixels)
        if (nodata := stored.bands[0].nodata) is not None:  # pixels that have it in all bands keep it
            pixels = np.where((decoded.pixels == nodata).all(axis=2, keepdims=True), decoded.pixels, pixels)
        return decoded._replace(pixels=pixels)

    return converted(stored, convert) if applies or cmyk else stored


def to_srgb(pixels: Array, profile: bytes | None) -> Array:
    """Do the same for an array (height, width, 3)."""
    return in_srgb(Stored.of(Decoded(pixels)), profile).read(slice(None), range(3)).pixels


def converted(stored: Stored, convert: Callable[[Decoded], Decoded]) -> Stored:
    """Pass all bands through a function of single pixels. One black pixel shows what they will be."""
    count = len(stored.bands)
    black = np.zeros((1, 1, count), stored.dtype)
    result = convert(Decoded(black, alpha=black[..., 0] if stored.has_alpha else None)).pixels

    def read(rows: slice, bands: Sequence[int]) -> Decoded:
        return convert(stored.read(rows, range(count))).part(slice(None), bands)

    stored_anew = replace(stored, dtype=result.dtype, read=read, is_converted=True)
    return stored_anew if result.shape[2] == count else replace(stored_anew, bands=(Band(),) * 3, is_color=True)


def from_ycbcr(pixels: Array) -> Array:
    """Convert 8-bit YCbCr with the full range, as JPEG defines it."""
    from PIL import Image

    return np.asarray(Image.frombytes("YCbCr", pixels.shape[1::-1], pixels.tobytes()).convert("RGB"))


def _looks_like_a_mask(stored: Stored, band: int) -> bool:
    values = probe(lambda rows: Decoded(stored.read(rows, [band]).pixels), stored.shape[0])
    visible = values[values != 0]
    if visible.size == 0 or (visible == visible[0]).all():
        return True
    return bool(np.isin(visible, (1, 255) if values.dtype.kind == "f" else (255, 65535)).mean() >= FEW_OPAQUE)


def _from_inks(pixels: Array) -> Array:
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    paper = (white - pixels).astype(np.float32)
    rgb = paper[..., :3] * (paper[..., 3:] / white)
    return (rgb if white == 1 else rgb.round()).astype(pixels.dtype)


def _applies(profile: bytes, stored: Stored, cmyk: bool) -> bool | None:
    """Whether the profile changes the colors of such pixels; None if it cannot be used on them."""
    bands = len(stored.bands)
    changes = _changes_colors(profile, bands) if cmyk or bands in (1, 3) else None
    return None if changes and stored.dtype.char not in "BHf" else changes


@functools.lru_cache(maxsize=16)
def _changes_colors(profile: bytes, bands: int) -> bool | None:
    """Most embedded profiles are sRGB under another name, and converting by them would only cost time."""
    if profile[16:20] != ICC_SPACES[bands][0]:
        return None
    colors = np.random.default_rng(0).integers(0, 256, (16, 16, bands), np.uint8)
    try:
        result = _transform(colors, profile)
    except imagecodecs.CmsError:
        return None
    return bands == 4 or bool(np.abs(result.astype(int) - colors).max() > 2)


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
