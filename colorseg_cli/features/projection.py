"""Kernels that turn stored pixels into feature planes and into 8-bit sRGB."""

import numpy as np

from ..support.arrays import Array, Bytes, Floats
from ..support.jit import helper, kernel
from .levels import Levels

f32 = np.float32

FEATURE_LIMIT = f32(10_000)  # keeps squared distances finite when a file has an undeclared nodata value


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


def show(pixels: Array, bands: tuple[int, int, int], levels: Levels) -> Bytes:
    """Scale, round and clip three bands of pixels (count, bands) into 8-bit colors (count, 3)."""
    rgb = np.empty((len(pixels), 3), np.uint8)
    channels = [(band, levels.black[band], levels.gain[band]) for band in bands]
    if pixels.shape[1] == 3 and len({channel[1:] for channel in channels}) == 1 and bands == (0, 1, 2):
        _show_all(pixels.reshape(-1), *channels[0][1:], rgb.reshape(-1))
    else:
        _show_chosen(pixels, tuple(channels), rgb)
    return rgb


@kernel
def _show_all(samples: Array, black: float, gain: float, rgb: Bytes) -> None:
    for i in range(len(samples)):
        rgb[i] = _level((f32(samples[i]) - f32(black)) * f32(gain))


@kernel
def _show_chosen(pixels: Array, channels: tuple[tuple[int, float, float], ...], rgb: Bytes) -> None:
    for i in range(len(pixels)):
        for channel in range(3):
            band, black, gain = channels[channel]
            rgb[i, channel] = _level((f32(pixels[i, np.uint64(band)]) - f32(black)) * f32(gain))


@helper
def _level(value: np.float32) -> np.int32:
    return np.int32(min(max(value, f32(0)), f32(255)) + f32(0.5))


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
