"""Read a result's photo, label map and truth side by side, and cut them into tiles."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import zip_longest

import numpy as np
import simplejpeg

from ...errors import InputError
from ...reading.block import ON_ITS_SIDE, ORIENTATION, Block, Decoded
from ...reading.color import to_srgb
from ...reading.grid import Grid
from ...reading.image import read_image
from ...reading.options import ReadOptions
from ...reading.raster import Raster
from ...reading.truth.files import open_labels
from ...reading.truth.labelmap import LabelMap
from ...reading.truth.values import class_name
from ...settings import Settings
from ...support.arrays import Array, Bytes, spans
from ...writing.pages.pyramid import TILE, UNCUT, Address, Pyramid, step_for
from ...writing.pages.tiles import Photo, Tiles, map_tiles, photo_part, photo_tiles
from .items import Item
from .stored import Jpeg, PlainPng

HIGHEST_LABEL = 65535
MOST_JPEG_STEP = 8  # a JPEG decodes several times as fast at a half, a quarter or an eighth of its size
NAMES = {"labels": "the label map", "photo": "the input", "truth": "the truth"}


class Layers:
    """A layer that cannot be read is left out, since the others are still worth showing."""

    def __init__(self, item: Item, settings: Settings, reading: ReadOptions) -> None:
        self._item, self._settings, self._reading = item, settings, reading
        self.pyramid: Pyramid | None = None
        self.problems: list[str] = []
        self.bands: list[int] = []
        self.pixels = Counter[int]()  # of each label if the map was corrected, since the tables count them as they were

    def tiles(self) -> Iterator[tuple[Address, dict[str, bytes]]]:
        """Yield each tile's parts. The attributes are complete once this has ended."""
        item, layers = self._item, {}
        if item.labels:
            with self._noting("labels"):
                grid, blocks = self._label_map()
                layers["labels"] = map_tiles(self._pyramid_for(grid.shape), blocks)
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
            if self._item.labels:  # or else `segment` has said why
                self.problems.append(f"{NAMES[layer]} cannot be shown: {error}")

    def _guarded(self, layer: str, tiles: Tiles) -> Tiles:
        with self._noting(layer):
            yield from tiles

    def _pyramid_for(self, shape: tuple[int, int]) -> Pyramid:
        """The first layer sets the size. An image without labels has nothing to zoom in on."""
        self.pyramid = self.pyramid or Pyramid.of(shape, self._item.step or step_for(shape, UNCUT))
        if shape != self.pyramid[:2]:
            raise InputError(f"it is {shape[1]}x{shape[0]}, which its label map is not")
        return self.pyramid

    def _label_map(self) -> tuple[Grid, Iterable[Array]]:
        item, limit = self._item, self._reading.max_megapixels
        if item.corrected:
            raster = open_labels(item.labels, limit)
        elif png := PlainPng.of(item.labels):
            blocks = (np.frombuffer(lines, np.uint8).reshape(-1, png.line_bytes)[:, 1:] for lines in png.lines())
            return Grid(png.shape, None), (block.view(f">u{png.itemsize}") for block in blocks)
        else:  # as `segment` wrote it, so there is nothing to look for beside it or to mask
            raster = read_image(item.labels, limit, raw=True, sidecars=())
            if raster.bands == 1 and raster.depth in ("uint8", "uint16"):
                return raster.grid, raster.map(lambda _, block: block.pixels[..., 0])
        return raster.grid, self._counted(raster)

    def _counted(self, raster: Raster) -> Iterator[Array]:
        """Read a label map in whatever form an editor has saved it."""

        def visit(_: slice, block: Block) -> tuple[Array, dict[int, int]]:
            labels = LabelMap.from_array(*block)
            values = np.append(0, labels.values)
            counts = np.bincount(labels.ids.reshape(-1), minlength=len(values))
            found = {int(value): int(count) for value, count in zip(values, counts, strict=True) if value and count}
            if odd := [value for value in found if not 0 < value <= HIGHEST_LABEL]:
                raise InputError(
                    f"it holds {class_name(odd[0])}, which is no label; paint with the labels' gray levels"
                )
            return values.astype(np.uint16).take(labels.ids), found

        pixels = Counter[int]()
        for labels, found in raster.map(visit):
            pixels.update(found)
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
        if not (jpeg := Jpeg.of(self._item.source, self._settings)):
            return None
        with suppress(ValueError):  # the usual reader judges a damaged one
            orientation = jpeg.header.getexif().get(ORIENTATION)
            pyramid = self._pyramid_for(jpeg.header.size if orientation in ON_ITS_SIDE else jpeg.shape)
            if jpeg.is_plain and max(jpeg.shape) <= pyramid.tile and pyramid.steps[0] == 1:
                smaller = [(step, photo_part(_decoded(jpeg, step))) for step in pyramid.steps[1:]]
                return ((Address(step, 0, 0), data) for step, data in [(1, jpeg.data), *smaller])
            step = min(pyramid.steps[0], MOST_JPEG_STEP)
            pixels = to_srgb(_decoded(jpeg, step), jpeg.header.info.get("icc_profile"))
            return photo_tiles(pyramid, [Decoded(pixels).upright(orientation).pixels], step)
        return None


def _decoded(jpeg: Jpeg, step: int) -> Bytes:
    height, width = (-(-length // step) for length in jpeg.shape)
    pixels = simplejpeg.decode_jpeg(jpeg.data, min_height=height, min_width=width, fastupsample=True)
    if pixels.shape[:2] != (height, width):
        raise ValueError("a sliver is of the same size at several scales")
    return pixels
