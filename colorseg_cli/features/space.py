"""Feature spaces, scaled so that a distance means the same for 8-bit, deep, dim and multispectral data."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ..reading.raster import Raster
from ..settings import Settings
from ..support.arrays import Array, Bytes, Floats
from .histogram import Histogram, PointCloud
from .levels import Levels, display_levels, feature_levels, stretched, value_range
from .projection import project, show, srgb_to_lab
from .sample import Sample, draw_sample, sample_size

IJK = np.array([[1, 1, 1], [2, -1, -1], [0, 1, -1]]) / np.array([[3], [3 * math.sqrt(2)], [math.sqrt(6)]])
LUMA = np.array([0.299, 0.587, 0.114])
SPREAD = 22.0  # root mean square distance from the mean in the bands space, about that of a photo in ijk


@dataclass(frozen=True)
class Space:
    """How stored pixels become features, and how they are shown."""

    name: str  # one of `settings.SPACES`, or "gray"
    levels: Levels
    weights: tuple[float, ...]  # of each axis
    logarithmic: bool  # whether the weights apply to ln(1 + level)
    display: Levels

    @property
    def mixing(self) -> Floats | None:
        """The affine map from three bands to the features, if there is no more to them than that."""
        return self._affine if len(self.levels.gain) == 3 and self.name != "lab" and not self.logarithmic else None

    @functools.cached_property
    def _affine(self) -> Floats:
        return _feature_affine(self)

    def features(self, pixels: Array) -> Floats:
        """Map pixels (..., bands) to planes (dimensions, count)."""
        planes = project(pixels.reshape(-1, pixels.shape[-1]), self._affine)
        if self.name == "lab":
            srgb_to_lab(*planes)
        elif self.logarithmic:
            _take_logarithm(planes)
            planes *= np.array(self.weights, np.float32)[:, None]
        return planes

    def cloud(self, sample: Sample, max_bins: int) -> PointCloud:
        neighbors = None if sample.neighbors is None else self.features(sample.neighbors)
        return PointCloud(Histogram(self.features(sample.pixels), sample.weights), max_bins, neighbors)

    def srgb(self, pixels: Array) -> Bytes:
        """Map pixels (..., bands) to 8-bit sRGB (count, 3). Over four bands are shown in false color."""
        pixels = pixels.reshape(-1, pixels.shape[-1])
        if pixels.dtype == np.uint8 and self.display == _EIGHT_BIT_RGB:
            return pixels
        bands = pixels.shape[1]
        shown = (3 * bands // 4, bands // 2, bands // 4) if bands > 4 else (0, 1, 2) if bands > 2 else (0, bands - 1, 0)
        return show(pixels, shown, self.display)


_EIGHT_BIT_RGB = Levels((0.0,) * 3, (1.0,) * 3)


def fit_space(sample: Sample, depth: str, settings: Settings) -> Space:
    """Fit the scaling to a sample. Gray images use intensity, and those with two or over three bands use `bands`."""
    pixels = sample.pixels
    bands = pixels.shape[1]
    raw = settings.space == "bands" or bands not in (1, 3)
    levels, display = feature_levels(pixels, depth), display_levels(pixels, depth, measured=raw or sample.mapped)
    if raw:
        return _band_space(sample, settings.scaling, levels, display)
    name = "gray" if _is_gray(pixels) else settings.space
    weights = {"ijk": (settings.intensity_weight, 1.0, 1.0), "jk": (1.0, 1.0), "gray": (1.0,)}
    return Space(name, levels, weights.get(name, (1.0, 1.0, 1.0)), False, display)


def display_space(raster: Raster, size: int = 0) -> Space:
    """Fit a space only to show an image by, as `segment` would. `size` is that of the sample."""
    return fit_space(draw_sample(raster, size or sample_size(raster, 1)), raster.depth, Settings())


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


def _band_space(sample: Sample, scaling: str, levels: Levels, display: Levels) -> Space:
    """Weigh raw bands so that the pixels have a fixed spread around their mean.

    `common` uses one weight for all bands, which keeps noisy, low-contrast bands quiet. `standard` gives each band
    the same spread, for bands in different units. `log` is `common` on the logarithms. `auto` is `common` here.
    """
    bands, logarithmic = sample.pixels.shape[1], scaling == "log"
    if scaling == "standard":
        levels = stretched(sample.pixels)
    elif logarithmic:
        levels = Levels.between(bands, 0, max(value_range(sample.pixels)[1], 1e-30))
    planes = project(sample.pixels, levels.affine().astype(np.float32)).clip(-255, 510)
    if logarithmic:
        _take_logarithm(planes)
    shares = sample.weights / sample.weights.sum(dtype=np.float64)
    variances = (planes - (planes @ shares)[:, None]) ** 2 @ shares
    variances = bands * variances if scaling == "standard" else np.full(bands, variances.sum())
    weights = SPREAD / np.sqrt(np.where(variances > 1e-9, variances, SPREAD**2))
    return Space("bands", levels, tuple(weights.tolist()), logarithmic, display)
