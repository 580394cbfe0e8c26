"""Which kinds of image a model can label: those with its bands, and with values on its scale in any sample type."""

import numpy as np

from ..errors import InputError
from ..features.levels import Levels, value_range
from ..features.sample import draw_sample
from ..reading.raster import Raster

SAMPLE = 4096
TOO_HIGH, TOO_LOW = 2 * 255, 32  # in the model's 8-bit levels
FRACTIONS = 1.5  # floats up to this are on a scale from 0 to 1


def check_kind(raster: Raster, depth: str, levels: Levels) -> None:
    """Raise `InputError` unless the image suits a model that was fitted to `depth`, with these `levels`."""
    bands = len(levels.gain)
    unlike = (
        f"the model is for images with {bands} band(s) of {depth}, but this one has {raster.bands} of {raster.depth}"
    )
    if raster.bands != bands:
        raise InputError(unlike)
    if raster.scaled and depth != "float":
        raise InputError(f"{unlike} after the scale and offset that it declares; fit the model again on such files")
    if raster.depth != depth and not _on_scale(raster, levels):
        raise InputError(f"{unlike}, with values on another scale")


def _on_scale(raster: Raster, levels: Levels) -> bool:
    """A dark image may be on any scale, unless its type shows that it could never get as bright as the model's."""
    pixels = draw_sample(raster, SAMPLE).pixels
    if not pixels.any():
        return True
    black, gain = np.array(levels.black), np.array(levels.gain)
    highs = np.array([value_range(band)[1] for band in pixels.T])
    is_fractions = raster.depth == "float" and highs.max() <= FRACTIONS
    ceiling = 255 if raster.depth == "uint8" else FRACTIONS if is_fractions else np.inf
    return bool(np.median((highs - black) * gain) <= TOO_HIGH and np.max((ceiling - black) * gain) >= TOO_LOW)
