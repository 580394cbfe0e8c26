"""Read a result's photo, label map and truth side by side, and cut them into tiles."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

import numpy as np
import simplejpeg

from ...errors import InputError
from ...reading.block import Decoded
from ...reading.color import to_srgb
from ...reading.grid import Grid
from ...reading.image import read_image
from ...reading.options import ReadOptions
from ...reading.raster import Raster
from ...settings import Settings
from ...support.arrays import Array, spans
from ...writing.pages.pyramid import TILE, UNCUT, Address, Pyramid, step_for
from ...writing.pages.tiles import Photo, Tiles, map_tiles, photo_tiles
from .stored import MOST_SIDE_AS_IS, Jpeg, PlainPng

if TYPE_CHECKING:
    from .pictures import Card

MOST_JPEG_STEP = 8  # a JPEG decodes several times as fast at a half, a quarter or an eighth of its size
NAMES = {"labels": "the label map", "photo": "the input", "truth": "the truth"}


class Layers:
    """A layer that cannot be read is left out, since the others are still worth showing."""

    def __init__(self, item: "Card", settings: Settings, reading: ReadOptions) -> None:
        self._item, self._settings, self._reading = item, settings, reading
        self._jpeg = Jpeg.of(item.source, settings)
        self._whole_jpeg = self._jpeg.for_browsers() if self._jpeg and item.step == 1 else None
        self.pyramid: Pyramid | None = None
        self.problems: list[str] = []
        self.bands: list[int] = []
        self.pixels = Counter[int]()  # of each label if the map was corrected, since the tables count them as they were

    def tiles(self) -> Iterator[tuple[Address, dict[str, bytes]]]:
        """Yield each tile's parts. The attributes are complete once this has ended."""
        item, layers = self._item, {}
        if item.labels.path:
            with self._noting("labels"):
                grid, layers["labels"] = self._label_map()
        if item.present:
            with self._noting("photo"):
                layers["photo"] = self._from_jpeg() or self._by_any_reader()
        if item.truth and "labels" in layers:
            with self._noting("truth"):
                for truth in item.truth.truths(grid, self._reading)[:1]:  # only its outlines show, so any ids do
                    blocks = (truth.ids[rows].astype(np.uint16) for rows in spans(grid.shape[0], TILE))
                    layers["truth"] = map_tiles(self._pyramid_for(grid.shape), blocks)
        for found in zip_longest(*(self._guarded(name, tiles) for name, tiles in layers.items())):
            parts = {name: tile for name, tile in zip(layers, found, strict=True) if tile}
            yield next(iter(parts.values()))[0], {name: data for name, (_, data) in parts.items()}

    @contextmanager
    def _noting(self, layer: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if self._item.labels.path:  # or else `segment` has said why
                self.problems.append(f"{NAMES[layer]} cannot be shown: {error}")

    def _guarded(self, layer: str, tiles: Tiles) -> Tiles:
        with self._noting(layer):
            yield from tiles

    def _pyramid_for(self, shape: tuple[int, int]) -> Pyramid:
        """The first layer sets the size. An image without labels has nothing to zoom in on."""
        step, uncut = self._item.step or step_for(shape, UNCUT), MOST_SIDE_AS_IS if self._whole_jpeg else UNCUT
        self.pyramid = self.pyramid or Pyramid.of(shape, step, uncut=uncut)
        if shape != self.pyramid[:2]:
            raise InputError(f"it is {shape[1]}x{shape[0]}, which its label map is not")
        return self.pyramid

    def _label_map(self) -> tuple[Grid, Tiles]:
        labels, limit = self._item.labels, self._reading.max_megapixels
        if labels.corrected:
            raster = labels.open(limit)
            return raster.grid, map_tiles(self._pyramid_for(raster.shape), self._counted(raster))
        if png := PlainPng.of(labels.path):
            rows = (np.frombuffer(lines, np.uint8).reshape(-1, png.line_bytes)[:, 1:] for lines in png.lines())
            blocks = (block.view(f">u{png.itemsize}") for block in rows)
            tiles = _using(png.data, self._pyramid_for(png.shape), lambda pyramid: map_tiles(pyramid, blocks))
            return Grid(png.shape, None), tiles
        raster = read_image(labels.path, limit, raw=True, sidecars=())  # as `segment` wrote it, with nothing to mask
        return raster.grid, map_tiles(self._pyramid_for(raster.shape), raster.map(lambda _, it: it.pixels[..., 0]))

    def _counted(self, raster: Raster) -> Iterator[Array]:
        pixels = Counter[int]()
        for labels in raster.map(lambda _, block: block.pixels[..., 0]):
            pixels.update(
                {label: count for label, count in enumerate(np.bincount(labels.ravel()).tolist()) if label and count}
            )
            yield labels
        self.pixels = pixels

    def _by_any_reader(self) -> Tiles:
        source, settings = self._item.source, self._settings
        raster = source.open(ReadOptions(max_megapixels=settings.max_megapixels))
        numbers = range(1, raster.bands + 1) if settings.bands == "all" else settings.bands
        raster = raster.selected(settings.bands, settings.nodata, settings.product_scale)
        pyramid, photo = self._pyramid_for(raster.shape), Photo.of(raster, settings)
        if raster.georeference or source.bands.paths or list(numbers) not in ([1], [1, 2, 3]):
            self.bands = [numbers[index] for index in photo.bands]
        return photo_tiles(pyramid, raster.map(lambda _, block: photo.rgb(block)))

    def _from_jpeg(self) -> Tiles | None:
        with suppress(ValueError):  # the usual reader judges a damaged one
            if jpeg := self._jpeg:
                pyramid = self._pyramid_for(jpeg.shape)
                return _using(self._whole_jpeg, pyramid, functools.partial(_jpeg_tiles, jpeg))
        return None


def _using(file: bytes | None, pyramid: Pyramid, cut: Callable[[Pyramid], Tiles]) -> Tiles:
    """Where the whole image is one tile, its own file is that tile, and only a thumbnail has to be `cut`."""
    if not file or pyramid.steps[0] > 1 or max(pyramid.height, pyramid.width) > pyramid.tile:
        return cut(pyramid)
    smaller = pyramid.steps[1:]
    return chain([(Address(1, 0, 0), file)], cut(pyramid._replace(steps=smaller)) if smaller else ())


def _jpeg_tiles(jpeg: Jpeg, pyramid: Pyramid) -> Tiles:
    step = min(pyramid.steps[0], MOST_JPEG_STEP)
    width, height = (-(-length // step) for length in jpeg.header.size)
    pixels = simplejpeg.decode_jpeg(jpeg.data, min_height=height, min_width=width, fastupsample=True)
    if pixels.shape[:2] != (height, width):
        raise ValueError("a sliver is of the same size at several scales")
    pixels = to_srgb(pixels, jpeg.header.info.get("icc_profile"))
    return photo_tiles(pyramid, [Decoded(pixels).upright(jpeg.orientation).pixels], step)
