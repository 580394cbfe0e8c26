"""Feature spaces, scaled so that a distance means the same for 8-bit, deep, dim and multispectral data."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ..settings import Settings
from ..support.arrays import Array, Floats
from ..support.jit import helper, kernel
from .histogram import Histogram, PointCloud
from .levels import Levels, feature_levels, stretched, value_range
from .sample import Sample

f32 = np.float32

IJK = np.array([[1, 1, 1], [2, -1, -1], [0, 1, -1]]) / np.array([[3], [3 * math.sqrt(2)], [math.sqrt(6)]])
FEATURE_LIMIT = f32(10_000)  # keeps squared distances finite when a file has an undeclared nodata value
SPREAD = 22.0  # root mean square distance from the mean in the bands space, about that of a photo in ijk


@dataclass(frozen=True)
class Space:
    """How stored pixels become features."""

    name: str  # one of `settings.SPACES`, or "gray"
    levels: Levels
    weights: tuple[float, ...]  # of each axis
    logarithmic: bool  # whether the weights apply to ln(1 + level)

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


def fit_space(sample: Sample, depth: str, settings: Settings) -> Space:
    """Fit the scaling to a sample. Gray images use intensity, and those with two or over three bands use `bands`."""
    pixels = sample.pixels
    bands = pixels.shape[1]
    levels = feature_levels(pixels, depth)
    if settings.space == "bands" or bands not in (1, 3):
        return _band_space(sample, settings.scaling, levels)
    name = "gray" if _is_gray(pixels) else settings.space
    weights = {"ijk": (settings.intensity_weight, 1.0, 1.0), "jk": (1.0, 1.0), "gray": (1.0,)}
    return Space(name, levels, weights.get(name, (1.0, 1.0, 1.0)), False)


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


def _band_space(sample: Sample, scaling: str, levels: Levels) -> Space:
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
    return Space("bands", levels, tuple(weights.tolist()), logarithmic)


def project(pixels: Array, affine: Floats) -> Floats:
    """Map pixels (count, bands) to planes (dimensions, count). Each row of `affine` ends with its constant."""
    planes = np.empty((len(affine), len(pixels)), np.float32)
    (_project_three if pixels.shape[1] == 3 else _project_any)(pixels.reshape(-1), affine, planes)
    return planes


@kernel
def _project_three(samples: Array, affine: Floats, planes: Floats) -> None:
    """The loop vectorizes only when the compiler knows the number of bands."""
    for axis in range(len(planes)):
        a, b, c, constant = affine[axis, 0], affine[axis, 1], affine[axis, 2], affine[axis, 3]
        for i in range(planes.shape[1]):
            value = constant + a * f32(samples[3 * i]) + b * f32(samples[3 * i + 1]) + c * f32(samples[3 * i + 2])
            value = value if value < FEATURE_LIMIT else FEATURE_LIMIT
            planes[axis, i] = value if value > -FEATURE_LIMIT else -FEATURE_LIMIT


@kernel
def _project_any(samples: Array, affine: Floats, planes: Floats) -> None:
    """With other than three bands nothing is mixed, so only the diagonal counts."""
    bands = len(planes)
    for band in range(bands):
        gain, constant = affine[band, band], affine[band, bands]
        for i in range(planes.shape[1]):
            value = constant + gain * f32(samples[np.uint64(i * bands + band)])
            planes[band, i] = min(max(value, -FEATURE_LIMIT), FEATURE_LIMIT)


@kernel
def srgb_to_lab(first: Floats, second: Floats, third: Floats) -> None:
    """Convert three planes from sRGB in 0..255 to CIE L*a*b* under D65, in place."""
    for i in range(len(first)):
        red, green, blue = _linear(first[i]), _linear(second[i]), _linear(third[i])
        x = _lab_curve(f32(0.433953) * red + f32(0.376219) * green + f32(0.189828) * blue)
        y = _lab_curve(f32(0.212671) * red + f32(0.715160) * green + f32(0.072169) * blue)
        z = _lab_curve(f32(0.017758) * red + f32(0.109477) * green + f32(0.872765) * blue)
        first[i], second[i], third[i] = f32(116) * y - f32(16), f32(500) * (x - y), f32(200) * (y - z)


@helper
def _linear(level: np.float32) -> np.float32:
    """Undo sRGB's gamma. `pow` would not vectorize, so t^0.4 is guessed from roots and refined by Halley's method."""
    value = level * f32(1 / 255)
    t = (value + f32(0.055)) * f32(1 / 1.055)
    square, root = t * t, np.sqrt(t)
    guess = f32(0.6) * root + f32(0.4) * np.sqrt(root)
    fifth = guess * guess * guess * guess * guess
    power = guess * (f32(2) * fifth + f32(3) * square) / (f32(3) * fifth + f32(2) * square)
    return square * power if value > f32(0.04045) else value * f32(1 / 12.92)


@helper
def _lab_curve(t: np.float32) -> np.float32:
    """CIE's cube root with a linear toe, computed as in `_linear`."""
    root = np.sqrt(t)
    guess = f32(0.4) * root + f32(0.58) * np.sqrt(root)
    cube = guess * guess * guess
    power = guess * (cube + f32(2) * t) / (f32(2) * cube + t)
    return power if t > f32(0.008856) else f32(7.787) * t + f32(16 / 116)
