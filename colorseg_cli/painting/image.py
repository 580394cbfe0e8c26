"""An image that is open in the page: windows of its pixels, its tiles, and the region under a click."""

import threading
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PIL import Image, ImageFilter

from ..errors import InputError
from ..features.prepared import PreparedImage
from ..inputs.source import Source
from ..reading.block import Block, kernel_type
from ..reading.options import ReadOptions
from ..reading.raster import Raster, block_rows
from ..settings import Settings
from ..support.arrays import Array, Bools, Bytes, shifted, spans
from ..support.parallel import shared_cache
from ..writing.pages.pyramid import TILE, Pyramid
from ..writing.pages.tiles import Photo

STRIP_BYTES = 112 << 20  # of a streamed image's rows that are kept
OVERVIEW_STEP, OVERVIEW_BYTES = 8, 96 << 20
PROBED_STRIPS = 3  # of a streamed image, to choose its brightness by
FILL_REACH = 512  # a fill goes at most so many steps from the click
FILL_TOLERANCE = 18  # in 8-bit levels, as the root mean square over red, green and blue
SMALL_PATCH = 0.03  # of the area in a fill's reach


class Windows:
    """Reads any part of a raster, and keeps the last strips of a streamed one. Threads may share it."""

    def __init__(self, raster: Raster) -> None:
        unit = (
            raster.stored_rows * -(-block_rows(raster.width) // raster.stored_rows)
            if raster.streamed
            else raster.height
        )
        self.raster, self._unit, self._strips = raster, unit, spans(raster.height, unit)
        self._pixel_bytes = raster.bands * kernel_type(raster.depth).itemsize
        kept = max(STRIP_BYTES // (unit * raster.width * self._pixel_bytes), 2)
        self._strip = shared_cache(lambda index: raster.read(self._strips[index]), kept)

    def window(self, rows: slice, columns: slice, step: int = 1) -> Block:
        """Read every `step`th pixel of a part of the image."""
        parts = []
        for index in range(rows.start // self._unit, (rows.stop - 1) // self._unit + 1):
            top = index * self._unit
            first = rows.start - top if rows.start >= top else (rows.start - top) % step
            cut = slice(first, rows.stop - top, step), slice(columns.start, columns.stop, step)
            parts.append(self._strip(index).cut(*cut))
        return Block.stacked(parts)


class OpenImage(Windows):
    """A streamed image is never held whole."""

    def __init__(self, source: Source, reading: ReadOptions, settings: Settings) -> None:
        self.prepared = PreparedImage(source.open(reading))
        super().__init__(raster := self.prepared.shown(settings, reread=True))
        self.pyramid = Pyramid.of(raster.shape, uncut=TILE)
        self._photo = Photo.of(self._probed() if raster.streamed else raster, settings)

        self.coarse = OVERVIEW_STEP  # the step of `overview`
        while raster.height * raster.width * self._pixel_bytes > OVERVIEW_BYTES * self.coarse**2:
            self.coarse *= 2
        self._overview: Block | None = None
        self._surveyed = 0  # rows
        self._survey_lock = threading.Lock()

    def as_raster(self, block: Block) -> Raster:
        """Make an image of its own of a window."""
        height, width, _ = block.pixels.shape
        return replace(self.raster, height=height, width=width, read=block.rows, stored_rows=0, choose=None)

    def rgb(self, rows: slice, columns: slice, step: int) -> Bytes:
        """Show a window, reduced by `step`. A coarse one of a streamed image is black below what is `surveyed`."""
        if self.raster.streamed and step >= self.coarse:
            rows, columns = (slice(span.start // self.coarse, -(-span.stop // self.coarse)) for span in (rows, columns))
            return _reduced(self._photo.rgb(self.overview.cut(rows, columns)), step // self.coarse)
        parts = (shifted(part, rows.start) for part in spans(rows.stop - rows.start, step * max(TILE // step, 1)))
        return np.vstack([_reduced(self._photo.rgb(self.window(part, columns)), step) for part in parts])

    @property
    def surveyed(self) -> float:
        """The share of the rows that the `overview` has."""
        return self._surveyed / self.raster.height if self.raster.streamed else 1

    @property
    def overview(self) -> Block:
        """The whole image at the `coarse` step."""
        if not self.raster.streamed:
            return self.window(slice(0, self.raster.height), slice(0, self.raster.width), self.coarse)
        return self._overview or self.survey()

    def survey(self) -> Block:
        """Add the next strip to the overview of a streamed image, and return that."""
        with self._survey_lock:
            shape, top = self.pyramid.shape(self.coarse), self._surveyed
            self._overview = pixels, valid = self._overview or Block(
                np.zeros((*shape, self.raster.bands), kernel_type(self.raster.depth)), np.zeros(shape, bool)
            )
            assert valid is not None
            if top < self.raster.height:
                bottom = min(top + self._unit, self.raster.height)
                block = self.raster.read(slice(top, bottom))  # past the strips, which serve what is in sight
                cut = slice(-top % self.coarse, None, self.coarse), slice(None, None, self.coarse)
                rows = slice(-(-top // self.coarse), -(-bottom // self.coarse))
                pixels[rows], valid[rows] = block.pixels[cut], True if block.valid is None else block.valid[cut]
                self._surveyed = bottom
            return self._overview

    def region(self, x: int, y: int, step: int, labels: Callable[[slice, slice, int], Array] | None) -> list[int]:
        """Find what a click fills, in cells of `step` pixels, as a stroke's boxes.

        That is a whole patch of the `labels` if it is small, and otherwise as much of it as has the click's color.
        """
        if not (0 <= y < self.raster.height and 0 <= x < self.raster.width):
            raise InputError("that point is outside the image")
        rows, columns = (
            slice(max(at // step - FILL_REACH, 0) * step, min((at // step + FILL_REACH) * step, length))
            for at, length in zip((y, x), self.raster.shape, strict=True)
        )
        seed = (y - rows.start) // step, (x - columns.start) // step
        colors = np.asarray(Image.fromarray(self.rgb(rows, columns, step)).filter(ImageFilter.BoxBlur(1)), np.float32)
        region = np.ones(colors.shape[:2], bool)
        if labels:
            shown = labels(rows, columns, step)
            region = _patch(shown == shown[seed], seed)
        if region.mean() > SMALL_PATCH:
            region = _patch(region & (np.square(colors - colors[seed]).mean(axis=2) <= FILL_TOLERANCE**2), seed)
        ys, xs = np.nonzero(np.diff(region, axis=1, prepend=False, append=False))
        boxes = np.column_stack([xs[::2], ys[::2], xs[1::2], ys[::2] + 1]) * step + (columns.start, rows.start) * 2
        return np.minimum(boxes, (columns.stop, rows.stop) * 2).ravel().tolist()

    def _probed(self) -> Raster:
        """A few strips stand in for the image, so that it shows without a pass over all of it."""
        count, width = len(self._strips), self.raster.width
        chosen = sorted({count * (2 * index + 1) // (2 * PROBED_STRIPS) for index in range(PROBED_STRIPS)})
        strips = (self._strips[index] for index in chosen)
        return self.as_raster(Block.stacked([self.window(rows, slice(0, width), OVERVIEW_STEP) for rows in strips]))


def for_windows(settings: Settings) -> Settings:
    """A window's bands have been chosen and scaled already."""
    return replace(settings, bands="all", nodata="auto", product_scale=False)


def _reduced(rgb: Bytes, factor: int) -> Bytes:
    return np.asarray(Image.fromarray(np.ascontiguousarray(rgb)).reduce(factor))


def _patch(inside: Bools, seed: tuple[int, int]) -> Bools:
    """Keep the part of `inside` that is connected to the seed."""
    from ..spatial.patches import LabelRuns

    runs = LabelRuns(inside.astype(np.uint16), slice(0, len(inside)))
    patches = runs.absorb(keeps=lambda _, sizes: sizes >= 0)[0].repeat(runs.lengths).reshape(inside.shape)
    return patches == patches[seed]
