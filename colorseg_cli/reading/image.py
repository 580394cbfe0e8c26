"""Open any image file. The content decides the reader, not the name."""

import os
import stat
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import numpy as np

from ..errors import InputError, blaming_the_file
from .class_tables import class_names
from .gdal.formats import gdal_driver
from .grid import Grid
from .products import NO_METADATA, is_sentinel_band, reflectance_scale
from .raster import Raster
from .sidecars import HEADER, files_beside
from .stored import ReadMode, Stored
from .tiff_header import SIGNATURES, read_header

STREAM_ABOVE = 96 << 20  # bytes of pixels


def read_image(
    path: str,
    max_megapixels: float,
    *,
    raw: bool = False,
    onto: Grid | None = None,
    sidecars: Collection[str] | None = None,
    stream_above: int = 0,
) -> Raster:
    """Read an image as it is displayed. A large one is streamed if its format allows, whatever `max_megapixels` says.

    With `raw`, keep the stored values and palette indices, and ignore color profiles, scale and offset.
    If the file and the grid `onto` are both georeferenced, the result lies on that grid.
    `sidecars` spares looking for them, if it is known that there are none. `stream_above` replaces `STREAM_ABOVE`.
    """
    stored = read_stored(path, ReadMode(max_megapixels, stream_above or STREAM_ABOVE, raw, onto), sidecars)
    if stored.is_partial:
        raise InputError("some of its channels are missing, or lie in other files; --stack joins such files")
    raster = Raster.of(stored, raw=raw)
    if stored.is_converted and not raw:
        return replace(raster, original=partial(read_image, path, max_megapixels, raw=True, onto=onto))
    return raster


def read_stored(path: str, how: ReadMode, sidecars: Collection[str] | None = None) -> Stored:
    """Hand a file to its reader."""
    with blaming_the_file():
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise InputError("not a regular file, or a folder that cannot be listed")
        with open(os.path.abspath(path), "rb") as file:
            beside = files_beside(file.name) if sidecars is None or sidecars else ()
            stored = _read(file, beside, how)
    if how.raw:
        stored = replace(stored, class_names=tuple(class_names(file.name, beside).items()))
    elif len(stored.bands) == 1 and stored.dtype.kind in "ui":
        stored = _in_product(stored, file.name)
    return replace(stored, read=blaming_the_file()(stored.read)) if stored.stored_rows else stored


def _read(file: BinaryIO, sidecars: tuple[str, ...], how: ReadMode) -> Stored:
    head = os.pread(file.fileno(), len(SIGNATURES[0]), 0)
    if not head:
        raise InputError("the file is empty")
    if file.name.lower().endswith(HEADER):
        raise InputError("this is a header; name the file of samples beside it")
    if driver := gdal_driver(file, sidecars):
        from .gdal.scene import read_scene

        if scene := read_scene(file.name, driver, how):
            return scene
    if head in SIGNATURES:
        from .tiff import read_tiff

        return read_tiff(file, read_header(file).pages, how)
    from .photo import read_photo

    return read_photo(file.read(), how.max_megapixels, raw=how.raw)


def _in_product(stored: Stored, path: str) -> Stored:
    """Look up a band file in its product's metadata, unless it has a scale of its own."""
    (band,) = stored.bands
    product = None if band.scaled else reflectance_scale(path)
    notes = (NO_METADATA,) if not (product or band.scaled) and is_sentinel_band(path) else ()
    band = band._replace(product=product, highest=np.iinfo(stored.dtype).max)
    return replace(stored, bands=(band,), notes=stored.notes + notes)


def exact(raster: Raster) -> Raster:
    """Refuse a mask or label map whose values cannot be trusted."""
    if raster.lossy:
        raise InputError("its lossy compression, such as JPEG's, invents values along edges; export it again as PNG")
    return raster
