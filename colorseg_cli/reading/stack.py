"""One image from files that each hold some of its bands, on the grid of the finest."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError, naming
from . import image
from .block import Decoded
from .grid import Grid
from .ground import ground_area
from .raster import Raster, check_stored
from .spool import spooled_tiles
from .stored import ReadMode, Stored

READ_BYTES = 24 << 20  # of all bands, at a time


def read_stack(paths: Sequence[str], max_megapixels: float) -> Raster:
    """Read the files' bands in the order given. Coarser bands repeat their nearest pixel."""
    return Raster.of(stacked_bands(paths, ReadMode(max_megapixels, image.STREAM_ABOVE)))


def stacked_bands(paths: Sequence[str], how: ReadMode) -> Stored:
    how = how._replace(stream_above=how.stream_above // len(paths), together=len(paths))
    parts = [_read(path, how) for path in paths]
    grids = [Grid(part.shape, part.georeference) for part in parts]
    finest = how.onto or _finest(grids)
    for index, path in enumerate(paths):
        if grids[index] != finest and not how.onto:
            parts[index] = _read(path, how._replace(onto=finest))
        if (shape := parts[index].shape) != finest.shape:
            raise InputError(
                f"band {os.path.basename(path)} is {shape[1]}x{shape[0]} and another is "
                f"{finest.shape[1]}x{finest.shape[0]}, with no georeference to fit them together"
            )
    stored = replace(_joined(parts), georeference=finest.georeference)
    check_stored(stored, how.max_megapixels)
    return stored


def _read(path: str, how: ReadMode) -> Stored:
    with naming(f"band {os.path.basename(path)}"):
        return image.read_stored(path, how)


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
        rows > 1 and rows * _dtype(parts).itemsize * sum(part.shape[1] * len(part.bands) for part in parts) > READ_BYTES
    ):
        rows = math.ceil(rows / 2)
    return rows


def _dtype(parts: Sequence[Stored]) -> np.dtype[Any]:
    return np.result_type(*(part.dtype for part in parts))
