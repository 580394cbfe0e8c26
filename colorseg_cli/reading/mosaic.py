"""One scene from georeferenced tiles, in which a place counts once however many of them show it."""

import functools
import math
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from affine import Affine

from ..errors import InputError, naming
from ..support.parallel import once
from . import image
from .block import Block, kernel_type
from .grid import Georeference, Grid
from .image import pixel_areas, stacked_bands
from .raster import MAX_STREAMED_SAMPLES, Raster, check_size
from .scene import located
from .stored import BandChoice, ReadMode

READ_BYTES = 32 << 20  # of the mosaic's rows, at a time
MOST_ROWS = 1024
LEAST_COVER = 0.01  # tiles that cover less of a large mosaic are of different sites


class _Tile(NamedTuple):
    name: str
    raster: Raster  # on the mosaic's pixels
    top: int
    left: int


def read_mosaic(
    tiles: Sequence[Sequence[str]], max_megapixels: float, masked: Callable[[int, Raster], Raster]
) -> Raster:
    """Join tiles, each given by its band files, on the grid of the finest.

    A pixel comes from the finest tile that has data there, and among equals from the first. `masked` gets
    each tile with its index, before they are joined.
    """
    how = ReadMode(max_megapixels, stream_above=0, lazy=True)
    rasters = [_open(paths, how) for paths in tiles]
    _check_alike(tiles, rasters)
    areas = pixel_areas([raster.grid for raster in rasters])
    order = sorted(range(len(tiles)), key=lambda index: round(math.log2(areas[index] / min(areas)), 1))
    finest = rasters[order[0]].georeference
    assert finest
    placed = [_placed(tiles[index], rasters[index], finest, how) for index in order]
    top, left = min(tile.top for tile in placed), min(tile.left for tile in placed)
    placed = [
        _Tile(tile.name, masked(index, tile.raster), tile.top - top, tile.left - left)
        for index, tile in zip(order, placed, strict=True)
    ]
    return _joined(placed, _moved(finest, top, left), max_megapixels)


def _name(paths: Sequence[str]) -> str:
    return f"tile {os.path.basename(paths[0])}"


def _open(paths: Sequence[str], how: ReadMode) -> Raster:
    with naming(_name(paths)):
        stored = stacked_bands(paths, how) if len(paths) > 1 else image.read_stored(paths[0], how)
        if not (stored.georeference and stored.georeference.mapped):
            raise InputError("it has no georeference, so it has no place in a mosaic")
        return Raster.of(stored)


def _check_alike(tiles: Sequence[Sequence[str]], rasters: Sequence[Raster]) -> None:
    kinds = {
        f"{raster.bands} band(s) of {raster.depth}{' with product metadata' * raster.has_product_scale}": paths
        for paths, raster in zip(tiles, rasters, strict=True)
    }
    if len(kinds) > 1:
        (one, first), (other, second), *_ = kinds.items()
        raise InputError(f"{_name(first)} has {one}, but {_name(second)} has {other}")


def _placed(paths: Sequence[str], raster: Raster, grid: Georeference, how: ReadMode) -> _Tile:
    """Bring a tile onto the pixels of `grid` whose centers it covers."""
    assert raster.georeference
    outline = located(raster.shape, raster.georeference, grid)
    if not np.isfinite(outline).all():
        raise InputError(f"{_name(paths)} lies outside the coordinate system of the others")
    (left, top), (right, bottom) = np.floor(np.array([outline.min(1), outline.max(1)]) + 0.5).astype(int).tolist()
    window = Grid((max(bottom - top, 1), max(right - left, 1)), _moved(grid, top, left))
    return _Tile(_name(paths), raster if raster.grid == window else _open(paths, how._replace(onto=window)), top, left)


def _moved(grid: Georeference, top: int, left: int) -> Georeference:
    return Georeference(grid.crs, grid.transform * Affine.translation(left, top))


def _joined(tiles: Sequence[_Tile], place: Georeference, max_megapixels: float) -> Raster:
    first, rasters = tiles[0].raster, [tile.raster for tile in tiles]
    height = max(tile.top + tile.raster.height for tile in tiles)
    width = max(tile.left + tile.raster.width for tile in tiles)
    covered = sum(raster.height * raster.width for raster in rasters)
    if height * width > max_megapixels * 1e6 and covered < LEAST_COVER * height * width:
        raise InputError(
            f"the tiles cover under {LEAST_COVER:.0%} of the {width}x{height} pixels that they span; "
            "make a mosaic of each site"
        )
    if height * width * first.bands > MAX_STREAMED_SAMPLES:
        check_size(width, height, max_megapixels)
    row_bytes = width * first.bands * kernel_type(first.depth).itemsize
    streamed = height * row_bytes > image.STREAM_ABOVE or height * width > max_megapixels * 1e6
    step = min(1 << max(READ_BYTES // row_bytes, 1).bit_length() - 1, MOST_ROWS)

    def choose(choice: BandChoice) -> Callable[[slice], Block]:
        readers = [raster.chosen(choice) for raster in rasters]
        dtype = kernel_type("float" if choice.product_scale else first.depth)
        read = functools.partial(_pasted, list(zip(tiles, readers, strict=True)), width, len(choice.bands), dtype)
        whole = once(functools.partial(read, slice(0, height)))
        return read if streamed else lambda rows: whole().rows(rows)

    return Raster(
        height,
        width,
        first.bands,
        first.depth,
        choose(BandChoice(tuple(range(first.bands)))),
        stored_rows=step if streamed else 0,
        scaled=any(raster.scaled for raster in rasters),
        has_product_scale=first.has_product_scale,
        choose=choose,
        georeference=place,
        notes=tuple(dict.fromkeys(note for raster in rasters for note in raster.notes)),
        lossy=any(raster.lossy for raster in rasters),
        compressed=True,
    )


def _pasted(
    tiles: Sequence[tuple[_Tile, Callable[[slice], Block]]], width: int, bands: int, dtype: np.dtype[Any], rows: slice
) -> Block:
    pixels = np.zeros((rows.stop - rows.start, width, bands), dtype)
    filled = np.zeros(pixels.shape[:2], bool)
    for tile, read in tiles:
        start, stop = max(rows.start, tile.top), min(rows.stop, tile.top + tile.raster.height)
        window = slice(start - rows.start, stop - rows.start), slice(tile.left, tile.left + tile.raster.width)
        if start >= stop or filled[window].all():
            continue
        with naming(tile.name):
            block = read(slice(start - tile.top, stop - tile.top))
        new = ~filled[window] if block.valid is None else block.valid & ~filled[window]
        pixel = np.dtype((np.void, bands * dtype.itemsize))  # a masked copy of whole pixels is several times as fast
        np.copyto(pixels.view(pixel)[..., 0][window], block.pixels.view(pixel)[..., 0], where=new)
        filled[window] |= new
    return Block(pixels, None).masked(filled)
