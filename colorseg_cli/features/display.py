"""Show pixels of any depth and any number of bands as 8-bit sRGB, for previews and for the colors of labels."""

from dataclasses import dataclass

import numpy as np

from ..reading.raster import Raster
from ..settings import Settings
from ..support.arrays import Array, Bytes
from ..support.jit import helper, kernel
from .levels import Levels, black_and_white, bulk_range, stretched, value_range
from .sample import Sample, draw_sample, sample_size

f32 = np.float32

LUMA = np.array([0.299, 0.587, 0.114])
TAIL = 0.02  # share of a stretched band that is clipped at either end
DIM_PICTURE, DIM_MEASUREMENT = 64, 192  # deep data are shown with their bulk reaching at least this level
FLAT_SPANS = (0, 8, 64, 128)  # in levels; a scene whose widest band spans the middle two is fully stretched
DIM_LEVELS = (128, 192)  # an 8-bit scene is left as it is if its bulk reaches the second
EIGHT_BIT_RGB = Levels((0.0,) * 3, (1.0,) * 3)


@dataclass(frozen=True)
class Display:
    """How stored pixels are shown."""

    levels: Levels

    def srgb(self, pixels: Array) -> Bytes:
        """Map pixels (..., bands) to 8-bit sRGB (count, 3). Over four bands are shown in false color."""
        pixels = pixels.reshape(-1, pixels.shape[-1])
        if pixels.dtype == np.uint8 and self.levels == EIGHT_BIT_RGB:
            return pixels
        bands = pixels.shape[1]
        channels = tuple((band, self.levels.black[band], self.levels.gain[band]) for band in shown_bands(bands))
        rgb = np.empty((len(pixels), 3), np.uint8)
        if bands == 3 and len({channel[1:] for channel in channels}) == 1:
            _show_all(pixels.reshape(-1), *channels[0][1:], rgb.reshape(-1))
        else:
            _show_chosen(pixels, channels, rgb)
        return rgb


def shown_bands(count: int) -> tuple[int, int, int]:
    """Return the indices of the bands that are shown as red, green and blue."""
    if count > 4:
        return 3 * count // 4, count // 2, count // 4
    return (0, 1, 2) if count > 2 else (0, count - 1, 0)


def fit_display(sample: Sample, depth: str, settings: Settings) -> Display:
    """Choose how to show the image or images that a sample comes from."""
    measured = sample.mapped or settings.space == "bands" or sample.pixels.shape[1] not in (1, 3)
    return Display(display_levels(sample.pixels, depth, measured=measured))


def display_of(raster: Raster) -> Display:
    """Show an image as `segment` would."""
    return fit_display(draw_sample(raster, sample_size(raster, 1)), raster.depth, Settings())


def display_levels(pixels: Array, depth: str, *, measured: bool) -> Levels:
    """Scale pixels (count, bands) for showing. Data that are `measured`, such as reflectance, have no true white."""
    bands = pixels.shape[1]
    if bands > 4:
        return stretched(pixels, TAIL)
    low, high = bulk_range(pixels[:, :3]) if measured or depth != "uint8" else (0, 255)  # a fourth band is not shown
    black, white = (0, 255) if depth == "uint8" else black_and_white(depth, low, high)
    if depth != "uint8" and high > black:
        white = min(white, black + (high - black) * 255 / (DIM_MEASUREMENT if measured else DIM_PICTURE))
    if not measured:
        return Levels.between(bands, black, white)

    # Haze and dim light leave a scene one flat tone. The flatter it is, the more each band is stretched on its own.
    lows, highs = np.array([value_range(band, TAIL) for band in pixels.T]).T
    level = ((white - black) or 255) / 255
    share = np.interp((highs - lows)[:3].max() / level, FLAT_SPANS, (0, 1, 1, 0))
    if depth == "uint8":
        share *= np.interp(high, DIM_LEVELS, (1, 0))
    spans = np.maximum(highs - lows, FLAT_SPANS[1] * level)
    blacks = (1 - share) * black + share * (lows + highs - spans) / 2
    return Levels(tuple(blacks.tolist()), tuple((1 / ((1 - share) * level + share * spans / 255)).tolist()))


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
