"""Feature spaces, scaled so that a distance means the same for 8-bit, deep, dim and multispectral data."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Bytes, Doubles, Floats
from ..settings import Settings
from .projection import project, quantize, srgb_to_lab
from .sample import Sample

IJK = np.array([[1, 1, 1], [2, -1, -1], [0, 1, -1]]) / np.array([[3], [3 * math.sqrt(2)], [math.sqrt(6)]])
LUMA = np.array([0.299, 0.587, 0.114])
TAIL = 0.001  # share of deep samples at either end that the range leaves out: hot pixels, glints
DISPLAY_TAIL = 0.01  # the same, for showing a band
DIM_SPAN = 128  # an image that spans fewer 8-bit levels is stretched to this many
MAX_GAIN = 4  # levels per integer step; more would turn rounding into clusters
SPREAD = 22.0  # root mean square distance from the mean in the bands space, about that of a photo in ijk


@dataclass(frozen=True)
class Levels:
    """Maps the stored values of each band to 8-bit levels: (value − black) · gain."""

    black: tuple[float, ...]
    gain: tuple[float, ...]

    def affine(self) -> Doubles:
        return np.column_stack([np.diag(self.gain), -np.multiply(self.gain, self.black)])


@dataclass(frozen=True)
class Space:
    """How stored pixels become features, and how they are shown."""

    name: str  # one of `settings.SPACES`, or "gray"
    levels: Levels
    weights: tuple[float, ...]  # of each axis
    logarithmic: bool  # whether the weights apply to ln(1 + level)
    display: Levels

    def features(self, pixels: Array) -> Floats:
        """Map pixels (..., bands) to planes (dimensions, count)."""
        planes = project(pixels.reshape(-1, pixels.shape[-1]), _feature_affine(self))
        if self.name == "lab":
            srgb_to_lab(*planes)
        elif self.logarithmic:
            _take_logarithm(planes)
            planes *= np.array(self.weights, np.float32)[:, None]
        return planes

    def srgb(self, pixels: Array) -> Bytes:
        """Map pixels (..., bands) to 8-bit sRGB (count, 3). Over four bands are shown in false color."""
        pixels = pixels.reshape(-1, pixels.shape[-1])
        if pixels.dtype == np.uint8 and self.display == _EIGHT_BIT_RGB:
            return pixels
        planes = project(pixels, self.display.affine().astype(np.float32))
        bands = len(planes)
        shown = (3 * bands // 4, bands // 2, bands // 4) if bands > 4 else (0, 1, 2) if bands > 2 else (0, bands - 1, 0)
        red, green, blue = (planes[band] for band in shown)
        rgb = np.empty((len(pixels), 3), np.uint8)
        quantize(red, green, blue, rgb.reshape(-1))
        return rgb


_EIGHT_BIT_RGB = Levels((0.0,) * 3, (1.0,) * 3)


def fit_space(sample: Sample, depth: str, settings: Settings) -> Space:
    """Fit the scaling to a sample. Gray images use intensity, and those with two or over three bands use `bands`."""
    pixels = sample.pixels
    bands = pixels.shape[1]
    low, high = _range(pixels)
    white = _white(depth, low, high)
    display = _uniform(bands, 0, 255 / white) if white and bands <= 4 else _stretched(pixels, DISPLAY_TAIL)
    levels = _common_levels(bands, depth, white, low, high)
    if settings.space == "bands" or bands not in (1, 3):
        return _band_space(sample, settings.scaling, levels, display)
    name = "gray" if _is_gray(pixels) else settings.space
    weights = {"ijk": (settings.intensity_weight, 1.0, 1.0), "jk": (1.0, 1.0), "gray": (1.0,)}
    return Space(name, levels, weights.get(name, (1.0, 1.0, 1.0)), False, display)


@functools.lru_cache(maxsize=16)
def _feature_affine(space: Space) -> Floats:
    affine = space.levels.affine()
    axes = {"ijk": IJK, "jk": IJK[1:], "gray": IJK[:1]}
    if space.name in axes and len(affine) == 3:
        affine = axes[space.name] @ affine
    if not space.logarithmic:
        affine *= np.array(space.weights)[:, None]
    return affine.astype(np.float32)


def _take_logarithm(planes: Floats) -> None:
    np.log1p(np.maximum(planes, 0, out=planes), out=planes)


def _is_gray(pixels: Array) -> bool:
    return all((part == part[:, :1]).all() for part in (pixels[:: 1 + len(pixels) // 16], pixels))


def _range(values: Array, tail: float = TAIL) -> tuple[float, float]:
    """Return the lowest and highest value, less the tails. 8 bits need no guard against hot pixels."""
    if values.size == 0:
        return 0.0, 0.0
    if values.dtype != np.uint8 or tail > TAIL:
        ordered, skip = np.sort(values, axis=None), int(tail * values.size)
        if ordered[skip] < ordered[-1 - skip]:
            return float(ordered[skip]), float(ordered[-1 - skip])
    return float(values.min()), float(values.max())


def _white(depth: str, low: float, high: float) -> float | None:
    """Return the value that stands for white, where the sample type and range follow a convention."""
    if depth == "uint8":
        return 255
    if depth == "uint16":
        return next(white for white in (255, 4095, 65535) if high <= white)
    whites = (1, 255) if depth == "float" else (255,)
    return next((white for white in whites if -0.1 * white <= low and high <= 1.5 * white), None)


def _uniform(bands: int, black: float, gain: float) -> Levels:
    return Levels((float(black),) * bands, (float(gain),) * bands)


def _stretched(pixels: Array, tail: float) -> Levels:
    ranges = [_range(band, tail) for band in pixels.T]
    return Levels(tuple(low for low, _ in ranges), tuple(255 / (high - low or 255) for low, high in ranges))


def _common_levels(bands: int, depth: str, white: float | None, low: float, high: float) -> Levels:
    """Scale all bands alike, which keeps hues."""
    if white is None:
        return _uniform(bands, low, 255 / (high - low or 255))
    gain = DIM_SPAN / (high - low) if high > low else 0
    if depth != "float":
        gain = min(gain, MAX_GAIN)
    return _uniform(bands, low, gain) if gain > 255 / white else _uniform(bands, 0, 255 / white)


def _band_space(sample: Sample, scaling: str, levels: Levels, display: Levels) -> Space:
    """Weigh raw bands so that the pixels have a fixed spread around their mean.

    `common` uses one weight for all bands, which keeps noisy, low-contrast bands quiet. `standard` gives each band
    the same spread, for bands in different units. `log` is `common` on the logarithms.
    """
    bands, logarithmic = sample.pixels.shape[1], scaling == "log"
    if scaling == "standard":
        levels = _stretched(sample.pixels, TAIL)
    elif logarithmic:
        levels = _uniform(bands, 0, 255 / max(_range(sample.pixels)[1], 1e-30))
    planes = project(sample.pixels, levels.affine().astype(np.float32)).clip(-255, 510)
    if logarithmic:
        _take_logarithm(planes)
    shares = sample.weights / sample.weights.sum(dtype=np.float64)
    variances = (planes - (planes @ shares)[:, None]) ** 2 @ shares
    variances = bands * variances if scaling == "standard" else np.full(bands, variances.sum())
    weights = SPREAD / np.sqrt(np.where(variances > 1e-9, variances, SPREAD**2))
    return Space("bands", levels, tuple(weights.tolist()), logarithmic, display)
