"""Any input as a JPEG that a browser can show, in a large and a small size."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import Image, JpegImagePlugin

from ...arrays import Bytes
from ...inputs.source import Source
from ...reading.color import to_srgb
from ...reading.decoded import ORIENTATION, Decoded
from ...reading.options import ReadOptions
from ...reading.raster import Block, Raster, check_size
from ...reading.thinning import thinned
from ...settings import Settings

LARGE, SMALL = 2048, 512  # the most pixels along a side
MOST_SAMPLES = 1 << 24  # of a reduced image in all its bands
SAMPLE_PIXELS = 1 << 16  # to choose the brightness by
QUALITY = 80
HARMLESS_SEGMENTS = {"APP0", "APP14"}  # a JPEG with no others has no orientation, color profile or place to tell
MOST_BYTES_AS_IS = 1 << 20


class Photo(NamedTuple):
    shape: tuple[int, ...]  # the input's height and width
    large: bytes
    small: bytes | None  # if the large one is not small already


def photo_of(source: Source, settings: Settings) -> Photo:
    if len(source.files) == 1 and settings.bands == "all":
        with suppress(OSError, SyntaxError, ValueError):  # no JPEG, or one for the usual reader to judge
            return _from_jpeg(source.path, settings)
    raster = source.open(ReadOptions(max_megapixels=settings.max_megapixels)).selected(settings.bands, settings.nodata)
    fitting = math.sqrt(raster.height * raster.width * raster.bands / MOST_SAMPLES)
    block = thinned(raster, math.ceil(max(max(raster.shape) / LARGE, fitting)))
    return _encoded(raster.shape, _shown(block, raster))


def _from_jpeg(path: str, settings: Settings) -> Photo:
    """A JPEG decodes several times as fast at a fraction of its size, and a plain one can be shown as it is."""
    with open(path, "rb") as file:
        header = JpegImagePlugin.JpegImageFile(file)
        check_size(*header.size, settings.max_megapixels)
        file.seek(0)
        data = file.read()
    if header.mode != "RGB":
        raise ValueError(header.mode)
    shape, side = (header.height, header.width), max(header.size)
    if side <= LARGE and len(data) <= MOST_BYTES_AS_IS and HARMLESS_SEGMENTS.issuperset(header.app):
        return Photo(shape, data, _jpeg(_decoded(data, shape, SMALL)) if side > SMALL else None)
    pixels = to_srgb(_decoded(data, shape, LARGE), header.info.get("icc_profile"))
    upright = Decoded(pixels).upright(header.getexif().get(ORIENTATION)).pixels
    return _encoded(shape if upright.shape == pixels.shape else shape[::-1], upright)


def _decoded(data: bytes, shape: tuple[int, int], side: int) -> Bytes:
    """Decode at a half, a quarter or an eighth, which are the fast sizes, so as to fit `side`."""
    factor = next((factor for factor in (1, 2, 4) if max(shape) <= factor * side), 8)
    height, width = (-(-length // factor) for length in shape)
    return _fitted(simplejpeg.decode_jpeg(data, min_height=height, min_width=width, fastupsample=True), side)


def _shown(block: Block, raster: Raster) -> Bytes:
    """Bring pixels to sRGB as previews do, with black where there is no data."""
    shape = (*block.pixels.shape[:2], 3)
    if raster.depth == "uint8" and block.pixels.shape[2] in (1, 3):  # which spares photos the loading of kernels
        rgb = np.broadcast_to(block.pixels, shape)
    else:
        from ...features.sample import draw_sample
        from ...features.space import fit_space

        sample = draw_sample(replace(Raster.from_array(*block), georeference=raster.georeference), SAMPLE_PIXELS)
        rgb = fit_space(sample, raster.depth, Settings()).srgb(block.pixels).reshape(shape)
    return rgb if block.valid is None else rgb * block.valid[..., None]


def _encoded(shape: tuple[int, ...], rgb: Bytes) -> Photo:
    return Photo(shape, _jpeg(rgb), _jpeg(_fitted(rgb, SMALL)) if max(rgb.shape) > SMALL else None)


def _fitted(rgb: Bytes, side: int) -> Bytes:
    factor = -(-max(rgb.shape) // side)
    return rgb if factor == 1 else np.asarray(Image.fromarray(rgb).reduce(factor))


def _jpeg(rgb: Bytes) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), QUALITY, colorsubsampling="420", fastdct=True)
