"""Bring gray, RGB and CMYK pixels to sRGB."""

import functools

import imagecodecs
import numpy as np

from ..support.arrays import Array

ICC_SPACES = {1: (b"GRAY", "gray"), 3: (b"RGB ", "rgb"), 4: (b"CMYK", "cmyk")}
IGNORED_PROFILE = "its color profile is damaged or does not fit its pixels; ignored it"


def to_srgb(pixels: Array, profile: bytes | None, *, cmyk: bool = False) -> Array:
    """Convert gray, RGB or CMYK pixels by their ICC profile. Like viewers, ignore a profile that does not fit them."""
    if profile and _applies(profile, pixels, cmyk):
        return _transform(pixels, profile)
    if not cmyk:
        return pixels
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    paper = (white - pixels).astype(np.float32)
    rgb = paper[..., :3] * (paper[..., 3:] / white)
    return (rgb if white == 1 else rgb.round()).astype(pixels.dtype)


def profile_notes(pixels: Array, profile: bytes | None, *, cmyk: bool = False) -> tuple[str, ...]:
    """Say so if `to_srgb` ignores the profile of such pixels."""
    return (IGNORED_PROFILE,) if profile is not None and _applies(profile, pixels, cmyk) is None else ()


def from_ycbcr(pixels: Array) -> Array:
    """Convert 8-bit YCbCr with the full range, as JPEG defines it."""
    from PIL import Image

    return np.asarray(Image.frombytes("YCbCr", pixels.shape[1::-1], pixels.tobytes()).convert("RGB"))


def _applies(profile: bytes, pixels: Array, cmyk: bool) -> bool | None:
    """Whether the profile changes the colors of such pixels; None if it cannot be used on them."""
    bands = pixels.shape[2]
    changes = _changes_colors(profile, bands) if cmyk or bands in (1, 3) else None
    return None if changes and pixels.dtype.char not in "BHf" else changes


@functools.lru_cache(maxsize=16)
def _changes_colors(profile: bytes, bands: int) -> bool | None:
    """Most embedded profiles are sRGB under another name, and converting by them would only cost time."""
    if profile[16:20] != ICC_SPACES[bands][0]:
        return None
    probe = np.random.default_rng(0).integers(0, 256, (16, 16, bands), np.uint8)
    try:
        converted = _transform(probe, profile)
    except imagecodecs.CmsError:
        return None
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
