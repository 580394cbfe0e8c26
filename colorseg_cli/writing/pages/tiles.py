"""Cut photos and maps into the tiles of a `Pyramid`, holding only one row of tiles at each size."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import Image

from ...reading.block import Block
from ...reading.raster import Raster
from ...settings import Settings
from ...support.arrays import Array, Bytes
from ..png import compressed_rows, png_file
from .pyramid import Address, Pyramid

QUALITY = 85
SAMPLE_PIXELS = 1 << 16  # to choose the brightness by
SHRUNK_ROWS = 16  # are made at a time

Tiles = Iterator[tuple[Address, bytes]]  # in an order that depends only on the pyramid


class Photo(NamedTuple):
    """How an image is shown: as in previews, with black where there is no data."""

    srgb: Callable[[Array], Bytes] | None  # None if its pixels are gray or sRGB already
    bands: tuple[int, ...]  # the indices of those that are drawn as red, green and blue

    @staticmethod
    def of(raster: Raster, settings: Settings) -> "Photo":
        """This takes a pass over the image, unless it is a plain photo, which needs no kernels either."""
        if raster.depth == "uint8" and raster.bands in (1, 3) and not raster.georeference and settings.space != "bands":
            return Photo(None, (0, 1, 2) if raster.bands == 3 else (0, 0, 0))
        from ...features.display import fit_display, shown_bands
        from ...features.sample import draw_sample

        display = fit_display(draw_sample(raster, SAMPLE_PIXELS), raster.depth, settings)
        return Photo(display.srgb, shown_bands(raster.bands))

    def rgb(self, block: Block) -> Bytes:
        shape = (*block.pixels.shape[:2], 3)
        rgb = self.srgb(block.pixels).reshape(shape) if self.srgb else np.broadcast_to(block.pixels, shape)
        return rgb if block.valid is None else rgb * block.valid[..., None]


def photo_part(rgb: Bytes) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), QUALITY, colorsubsampling="420", fastdct=True)


def map_part(values: Array) -> bytes:
    """Encode values (rows, columns) in uint8 or uint16."""
    return b"".join(png_file(values.shape, compressed_rows([values]), bits=8 * values.itemsize))


def photo_tiles(pyramid: Pyramid, blocks: Iterable[Bytes], step: int = 1) -> Tiles:
    """Cut blocks of sRGB rows, from the top down. `step` says how much they are reduced already."""
    return _cut(pyramid, blocks, step, _averaged, photo_part)


def map_tiles(pyramid: Pyramid, blocks: Iterable[Array]) -> Tiles:
    """Cut blocks of rows of values, from the top down. A reduced tile has those in its `Pyramid.window`."""
    return _cut(pyramid, blocks, 1, lambda values, factor: values[::factor, ::factor].copy(), map_part)


def _averaged(rgb: Bytes, factor: int) -> Bytes:
    return np.asarray(Image.fromarray(rgb).reduce(factor))


def _cut(
    pyramid: Pyramid,
    blocks: Iterable[Array],
    given_step: int,
    shrink: Callable[[Array, int], Array],
    encode: Callable[[Array], bytes],
) -> Tiles:
    """Each row of tiles is shrunk into the next size, whose own row is cut as soon as it is full."""
    steps, side = pyramid.steps, pyramid.tile
    if (factor := steps[0] // given_step) > 1:
        blocks = (shrink(rows, factor) for rows in _regrouped(blocks, SHRUNK_ROWS * factor))
    waiting: dict[int, list[Array]] = {step: [] for step in steps}
    done = dict.fromkeys(steps, 0)  # rows of pixels
    for rows in _regrouped(blocks, side):
        for step, coarser in zip(steps, (*steps[1:], 0), strict=True):
            waiting[step].append(rows)
            if sum(map(len, waiting[step])) < min(side, pyramid.shape(step)[0] - done[step]):
                break
            rows, waiting[step] = _joined(waiting[step]), []
            for left in range(0, rows.shape[1], side):
                yield Address(step, left // side, done[step] // side), encode(rows[:, left : left + side])
            done[step] += len(rows)
            if coarser:
                rows = shrink(rows, coarser // step)


def _regrouped(blocks: Iterable[Array], count: int) -> Iterator[Array]:
    """Yield the same rows, `count` at a time."""
    parts: list[Array] = []
    lacking = count
    for block in blocks:
        while len(block) >= lacking:
            whole, parts, block, lacking = _joined([*parts, block[:lacking]]), [], block[lacking:], count
            yield whole
        if len(block):
            parts.append(block)
            lacking -= len(block)
    if parts:
        yield _joined(parts)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
