"""Any input as a JPEG that a browser can show, in a large and a small size."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import Image, JpegImagePlugin

from ...errors import InputError
from ...inputs.source import Source
from ...reading.block import ON_ITS_SIDE, ORIENTATION, Block, Decoded
from ...reading.color import to_srgb
from ...reading.options import ReadOptions
from ...reading.raster import Raster, check_size, step_to_fit, subsampled
from ...settings import Settings
from ...support.arrays import Bytes

LARGE, SMALL = 2048, 512  # the most pixels along a side
MOST_SAMPLES = 1 << 24  # of a reduced image in all its bands
SAMPLE_PIXELS = 1 << 16  # to choose the brightness by
QUALITY = 80
HARMLESS_SEGMENTS = {"APP0", "APP14"}  # a JPEG with no others has no orientation, color profile or place to tell
MOST_BYTES_AS_IS = 1 << 20


class Photo(NamedTuple):
    large: bytes
    small: bytes  # the very same, if that is small already


def photo_of(source: Source, settings: Settings, shape: tuple[int, int] | None) -> Photo:
    """Raises `InputError` if the image is not of the `shape` of its label map."""
    found, photo = _quickly(source, settings) or _by_any_reader(source, settings)
    if shape not in (None, found):
        raise InputError(f"it is {found[1]}x{found[0]}, which its label map is not")
    return photo


def _by_any_reader(source: Source, settings: Settings) -> tuple[tuple[int, int], Photo]:
    raster = source.open(ReadOptions(max_megapixels=settings.max_megapixels)).selected(settings.bands, settings.nodata)
    for_bands = math.ceil(math.sqrt(raster.height * raster.width * raster.bands / MOST_SAMPLES))
    return raster.shape, _encoded(_shown(subsampled(raster, max(step_to_fit(raster.shape, LARGE), for_bands)), raster))


def _quickly(source: Source, settings: Settings) -> tuple[tuple[int, int], Photo] | None:
    """A color JPEG decodes several times as fast at a fraction of its size, and a plain one can be shown as it is."""
    if len(source.files) > 1 or settings.bands != "all" or not os.path.isfile(source.path):
        return None
    with suppress(OSError, SyntaxError, ValueError), open(source.path, "rb") as file:  # the usual reader judges those
        header = JpegImagePlugin.JpegImageFile(file)
        check_size(*header.size, settings.max_megapixels)
        if header.mode == "RGB":
            file.seek(0)
            return _from_jpeg(header, file.read())
    return None


def _from_jpeg(header: JpegImagePlugin.JpegImageFile, data: bytes) -> tuple[tuple[int, int], Photo]:
    shape = header.height, header.width
    if max(shape) <= LARGE and len(data) <= MOST_BYTES_AS_IS and HARMLESS_SEGMENTS.issuperset(header.app):
        return shape, Photo(data, _jpeg(_decoded(data, shape, SMALL)) if max(shape) > SMALL else data)
    pixels = to_srgb(_decoded(data, shape, LARGE), header.info.get("icc_profile"))
    orientation = header.getexif().get(ORIENTATION)
    return header.size if orientation in ON_ITS_SIDE else shape, _encoded(Decoded(pixels).upright(orientation).pixels)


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
        from ...features.display import display_of

        reduced = replace(Raster.from_array(*block), depth=raster.depth, georeference=raster.georeference)
        rgb = display_of(reduced, SAMPLE_PIXELS).srgb(block.pixels).reshape(shape)
    return rgb if block.valid is None else rgb * block.valid[..., None]


def _encoded(rgb: Bytes) -> Photo:
    large = _jpeg(rgb)
    return Photo(large, _jpeg(_fitted(rgb, SMALL)) if max(rgb.shape) > SMALL else large)


def _fitted(rgb: Bytes, side: int) -> Bytes:
    factor = step_to_fit(rgb.shape, side)
    return rgb if factor == 1 else np.asarray(Image.fromarray(rgb).reduce(factor))


def _jpeg(rgb: Bytes) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), QUALITY, colorsubsampling="420", fastdct=True)
