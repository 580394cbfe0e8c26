"""Tell a picture that was annotated from a label map."""

import numpy as np

from ...errors import InputError
from ...settings import Settings
from ..image import read_image

ROWS = 256  # looked at, in the middle
MIN_SHADES = 16


def is_photo(path: str) -> bool:
    """A label map has few values, or has them in runs. In a photo, most runs are of one or two pixels."""
    try:
        raster = read_image(path, Settings.max_megapixels, raw=True)
        top = max(raster.height - ROWS, 0) // 2
        pixels = raster.read(slice(top, min(top + ROWS, raster.height))).pixels
    except InputError:
        return False
    if pixels.shape[2] not in (1, 3) or (pixels.shape[2] == 3 and pixels.dtype != np.uint8):
        return True
    pixels = pixels.reshape(-1, pixels.shape[2])
    starts = np.flatnonzero((pixels[1:] != pixels[:-1]).any(axis=1)) + 1
    return len(np.unique(pixels[starts])) >= MIN_SHADES and bool(np.median(np.diff(starts)) <= 2)
