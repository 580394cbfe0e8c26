"""Open any image, from one file or from a file for each band. The content decides the reader, not the name."""

import math
import os
import stat
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from ..errors import InputError, blaming_the_file, naming
from .block import Decoded
from .class_tables import class_names
from .formats import SIGNATURES, gdal_driver, read_header
from .grid import Grid
from .ground import ground_area
from .products import NO_METADATA, is_sentinel_band, reflectance_scale
from .raster import Raster, check_stored
from .sidecars import HEADER, files_beside
from .spool import spooled_tiles
from .stored import ReadMode, Stored

STREAM_ABOVE = 96 << 20  # bytes of pixels

STACK_BYTES = 24 << 20  # of all bands, at a time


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
    head = os.pread(file.fileno(), 4, 0)
    if not head:
        raise InputError("the file is empty")
    if file.name.lower().endswith(HEADER):
        raise InputError("this is a header; name the file of samples beside it")
    if driver := gdal_driver(file, sidecars):
        from .scene import read_scene

        if scene := read_scene(file.name, driver, how):
            return scene
    if head in SIGNATURES["GTiff"]:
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


def read_stack(paths: Sequence[str], max_megapixels: float) -> Raster:
    """Read the files' bands in the order given. Coarser bands repeat their nearest pixel."""
    return Raster.of(stacked_bands(paths, ReadMode(max_megapixels, STREAM_ABOVE)))


def stacked_bands(paths: Sequence[str], how: ReadMode) -> Stored:
    how = how._replace(stream_above=how.stream_above // len(paths), together=len(paths))
    parts = [_read_band(path, how) for path in paths]
    grids = [Grid(part.shape, part.georeference) for part in parts]
    finest = how.onto or _finest(grids)
    for index, path in enumerate(paths):
        if grids[index] != finest and not how.onto:
            parts[index] = _read_band(path, how._replace(onto=finest))
        if (shape := parts[index].shape) != finest.shape:
            raise InputError(
                f"band {os.path.basename(path)} is {shape[1]}x{shape[0]} and another is "
                f"{finest.shape[1]}x{finest.shape[0]}, with no georeference to fit them together"
            )
    stored = replace(_joined(parts), georeference=finest.georeference)
    check_stored(stored, how.max_megapixels)
    return stored


def _read_band(path: str, how: ReadMode) -> Stored:
    with naming(f"band {os.path.basename(path)}"):
        return read_stored(path, how)


def _finest(grids: Sequence[Grid]) -> Grid:
    """Choose the first of the grids with the smallest pixels."""
    placed = [grid for grid in grids if grid.georeference]
    return placed[int(np.argmin(pixel_areas(placed)))] if placed else max(grids, key=lambda grid: math.prod(grid.shape))


def pixel_areas(grids: Sequence[Grid]) -> list[float]:
    """Compare the pixels of georeferenced grids: in their CRS if they share one, or else on the ground."""
    places = [grid.georeference for grid in grids if grid.georeference]
    one_system = all(place.crs == places[0].crs for place in places)
    grounds = (None if one_system else ground_area(grid) for grid in grids)
    return [
        float(ground.lattice.mean()) if ground else abs(place.transform.determinant)
        for ground, place in zip(grounds, places, strict=True)
    ]


def _joined(parts: Sequence[Stored]) -> Stored:
    step = _rows_at_once(parts)
    parts = [spooled_tiles(part) if part.compressed and part.stored_rows > step else part for part in parts]
    owners = [(part, band) for part in parts for band in range(len(part.bands))]
    dtype, width = _dtype(parts), parts[0].shape[1]

    def read(rows: slice, bands: Sequence[int]) -> Decoded:
        decoded = Decoded(np.empty((rows.stop - rows.start, width, len(bands)), dtype))
        first = rows.start // (step or 1) % len(parts)  # so that threads do not all wait for one file's tiles
        for part in (*parts[first:], *parts[:first]):
            if places := [place for place, band in enumerate(bands) if owners[band][0] is part]:
                pixels, valid, _ = part.read(rows, [owners[bands[place]][1] for place in places])
                for plane, place in zip(np.moveaxis(pixels, 2, 0), places, strict=True):
                    decoded.pixels[..., place] = plane
                decoded = decoded.only(valid)
        return decoded

    return Stored(
        shape=parts[0].shape,
        dtype=dtype,
        bands=tuple(band for part in parts for band in part.bands),
        read=read,
        is_color=False,
        stored_rows=step,
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        lossy=any(part.lossy for part in parts),
        compressed=any(part.compressed and part.stored_rows for part in parts),
        pixel_size=parts[0].pixel_size,
    )


def _rows_at_once(parts: Sequence[Stored]) -> int:
    """Read as many rows at a time as the part that asks for most, halved while all bands of them are too much."""
    rows = max(part.stored_rows for part in parts)
    while (
        rows > 1
        and rows * _dtype(parts).itemsize * sum(part.shape[1] * len(part.bands) for part in parts) > STACK_BYTES
    ):
        rows = math.ceil(rows / 2)
    return rows


def _dtype(parts: Sequence[Stored]) -> np.dtype[Any]:
    return np.result_type(*(part.dtype for part in parts))
