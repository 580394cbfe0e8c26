"""An image as the pipeline sees it: blocks of rows, whether they come from memory or from disk."""

import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeVar

import numpy as np

from ..errors import InputError
from ..support.arrays import Array, Bools, inner, shifted, spans, widened
from ..support.parallel import once, thread_map, workspace
from .block import Block, Decoded, any_band, as_block, depth_of
from .grid import Grid
from .stored import Band, BandChoice, Metadata, Stored

Result = TypeVar("Result")

BLOCK_PIXELS = 1 << 18  # a block's features then stay in the processor's cache
MAX_BANDS = 1024
MAX_STREAMED_SAMPLES = 10**12
MAX_STREAM_THREADS = 8  # each holds a row of tiles
BUFFERED_ROWS = 64  # at least this many are decoded together for blocks that need a halo
FEW_BANDS = 16  # an array that starts with so short an axis and ends with a longer one has its bands first
FIRST_FRAME = "has several frames; used the first"


@dataclass(frozen=True)
class Raster(Metadata):
    """An image that is read in blocks of rows."""

    height: int
    width: int
    bands: int
    depth: str  # the stored sample type, such as "uint8"; "float" once a scale is applied
    read: Callable[[slice], Block]
    stored_rows: int = 0  # if the image is streamed, how many rows are decoded together
    scaled: bool = False  # whether the file declares a scale or an offset, which have been applied
    has_product_scale: bool = False  # whether a satellite product's metadata scale it, which `selected` can apply
    noise: tuple[float, ...] = ()  # if it was denoised: how much neighbors differed in each band before
    alpha: "Raster | None" = None  # the alpha band, in a raw read of a file that has one
    original: "Callable[[], Raster] | None" = None  # reads the file raw, if its values were converted to colors
    choose: Callable[[BandChoice], Callable[[slice], Block]] | None = None  # makes the `read` of other bands

    @classmethod
    def from_array(cls, pixels: Array, valid: Bools | None = None, *, raw: bool = False) -> Self:
        """Wrap an array of shape (height, width) or (height, width, bands). See `as_block` for `raw`."""
        if pixels.ndim == 3 and _has_bands_first(*pixels.shape):
            raise InputError(
                f"an image has the shape (height, width, bands), but {pixels.shape} has its bands first; "
                "pass numpy.moveaxis(image, 0, -1)"
            )
        if pixels.ndim not in (2, 3) or pixels.size == 0 or np.atleast_3d(pixels).shape[2] > MAX_BANDS:
            raise InputError(f"an image has the shape (height, width, up to {MAX_BANDS} bands), not {pixels.shape}")
        if valid is not None and valid.shape != pixels.shape[:2]:
            raise InputError(f"the mask has the shape {valid.shape} but the image has {pixels.shape[:2]}")
        return cls.of(Stored.of(Decoded(np.atleast_3d(pixels), valid)), raw=raw)

    @classmethod
    def of(cls, stored: Stored, *, raw: bool = False) -> Self:
        """Hand out what a reader found. With `raw`, the values stay as they are stored."""
        scaled = not raw and any(band.scaled for band in stored.bands)
        depth = "float" if scaled else depth_of(stored.dtype)

        def choose(choice: BandChoice) -> Callable[[slice], Block]:
            decode, to_float = stored.reader(choice, raw=raw), scaled or choice.product_scale

            def read(rows: slice) -> Block:
                pixels, valid, _ = decode(rows)
                return as_block(pixels.astype(np.float32, copy=False) if to_float else pixels, valid, raw=raw)

            if stored.stored_rows:
                return read
            whole = once(functools.partial(read, slice(0, stored.shape[0])))
            return lambda rows: whole().rows(rows)

        def read_alpha(rows: slice) -> Block:
            return Block(np.atleast_3d(np.asarray(stored.read(rows, (0,)).alpha)), None)

        return cls(
            *stored.shape,
            len(stored.bands),
            depth,
            choose(BandChoice(tuple(range(len(stored.bands))))),
            stored_rows=stored.stored_rows,
            scaled=scaled,
            has_product_scale=any(band.product for band in stored.bands),
            alpha=cls(*stored.shape, 1, depth, read_alpha, stored.stored_rows) if raw and stored.has_alpha else None,
            choose=choose,
            **stored.metadata(),
        )

    @property
    def streamed(self) -> bool:
        return self.stored_rows > 0

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def grid(self) -> Grid:
        return Grid(self.shape, self.georeference)

    def whole(self) -> Block:
        return self.read(slice(0, self.height))

    def map(self, function: Callable[[slice, Block], Result], *, halo: int = 0, step: int = 0) -> Iterator[Result]:
        """Yield `function(rows, block)` for each block from the top down, computed on the workspace's threads.

        With a `halo`, a block also has that many rows above and below `rows`, as far as the image has them;
        `inner(rows, halo)` finds `rows` in it. `step` is the most rows that a block is to have, halo aside.
        """
        source, (threads, _, watch) = self.buffered() if halo else self, workspace()
        step = step or max(block_rows(self.width), 16 * halo)
        read_rows = source.stored_rows * max(1, step // source.stored_rows) if self.streamed else step

        def visit(span: slice) -> list[Result]:
            around = widened(span, halo, self.height)
            block = source.read(around)
            parts = (shifted(part, span.start) for part in spans(span.stop - span.start, step))
            return [
                function(rows, block.rows(shifted(widened(rows, halo, self.height), -around.start))) for rows in parts
            ]

        reads = spans(self.height, read_rows)
        results = thread_map(visit, reads, min(threads, MAX_STREAM_THREADS) if self.streamed else threads)
        for group in watch(results, len(reads)) if self.streamed else results:
            yield from group

    def filtered(self, function: Callable[[Block], Array], *, halo: int) -> Self:
        """Replace the pixels by `function(block)`, which looks up to `halo` rows up and down."""
        if not self.streamed:
            parts = self.map(lambda rows, block: Block(function(block), block.valid).rows(inner(rows, halo)), halo=halo)
            return replace(self, read=Block.stacked(list(parts)).rows, choose=None)
        source = self.buffered()

        def read(rows: slice) -> Block:
            block = source.read(widened(rows, halo, self.height))
            return Block(function(block), block.valid).rows(inner(rows, halo))

        return replace(source, read=read, choose=None)

    def buffered(self) -> Self:
        """Keep the rows that were decoded last, since neighboring blocks need each other's edges."""
        if not self.streamed:
            return self
        unit = self.stored_rows * -(-BUFFERED_ROWS // self.stored_rows)

        kept: dict[int, Callable[[], Block]] = {}
        room, lock = 2 + min(workspace().threads, MAX_STREAM_THREADS), threading.Lock()

        def stored(index: int) -> Callable[[], Block]:
            with lock:
                if index not in kept:
                    if len(kept) == room:  # threads come in any order, so the oldest may be needed next
                        del kept[max(kept, key=lambda other: abs(other - index))]
                    rows = slice(index * unit, min((index + 1) * unit, self.height))
                    kept[index] = once(functools.partial(self.read, rows))
                return kept[index]

        def read(rows: slice) -> Block:
            units = [(index * unit, stored(index)) for index in range(rows.start // unit, (rows.stop - 1) // unit + 1)]
            # From the bottom up, so that a thread decodes its new rows before it waits for another's.
            parts = [get().rows(slice(max(rows.start - top, 0), rows.stop - top)) for top, get in reversed(units)]
            return Block.stacked(parts[::-1])

        return replace(self, read=read, stored_rows=unit)

    def selected(
        self,
        bands: tuple[int, ...] | Literal["all"],
        nodata: float | Literal["auto", "declared"],
        product_scale: bool = False,
    ) -> Self:
        """Apply the settings of these names. Only the chosen bands decide which pixels hold data."""
        product_scale &= self.has_product_scale
        if bands == "all" and nodata == "auto" and not product_scale:
            return self
        numbers = range(1, self.bands + 1) if bands == "all" else bands
        if max(numbers) > self.bands:
            raise InputError(f"band {max(numbers)} was asked for, but the image has only {self.bands}")
        value = None if isinstance(nodata, str) else nodata
        choice = BandChoice(tuple(n - 1 for n in numbers), value, product_scale, black_border=nodata == "auto")
        raster = replace(self, bands=len(numbers), read=self.chosen(choice), choose=None, has_product_scale=False)
        return replace(raster, depth="float", scaled=True) if product_scale else raster

    def chosen(self, choice: BandChoice) -> Callable[[slice], Block]:
        """Return the `read` of some bands."""
        if self.choose:
            return self.choose(choice)
        stored = Stored(
            shape=self.shape,
            dtype=self.read(slice(0, 1)).pixels.dtype,
            bands=(Band(),) * self.bands,
            read=lambda rows, bands: Decoded(*self.read(rows)).part(slice(None), bands),
            is_color=self.bands == 3,
        )
        decode = stored.reader(choice, raw=True)
        return lambda rows: Block(*decode(rows)[:2])

    def with_mask(self, mask: "Raster") -> Self:
        """Keep only the pixels where `mask` holds data and is not black."""
        if mask.shape != self.shape:
            raise InputError(f"the mask is {mask.width}x{mask.height} but the image is {self.width}x{self.height}")

        def masked(read: Callable[[slice], Block]) -> Callable[[slice], Block]:
            def read_inside(rows: slice) -> Block:
                pixels, valid = mask.read(rows)
                return read(rows).masked(valid).masked(any_band(pixels != 0))

            return read_inside

        return replace(self, read=masked(self.read), choose=lambda choice: masked(self.chosen(choice)))


def _has_bands_first(first: int, *others: int) -> bool:
    return 0 < first <= FEW_BANDS and min(others) >= max(2 * first, FEW_BANDS)


def block_rows(width: int) -> int:
    """How many rows of this width make a block."""
    return max(1, BLOCK_PIXELS // width)


def check_size(width: int, height: int, max_megapixels: float) -> None:
    """Refuse an image from its header, before any memory is set aside for it."""
    if width * height > max_megapixels * 1e6:
        raise InputError(
            f"the image is {width}x{height}, past the limit of {max_megapixels:g} megapixels; "
            "raise it with --set max_megapixels=N"
        )


def check_stored(stored: Stored, max_megapixels: float) -> None:
    """Refuse an image that is too large to hold or, if it is to be streamed, too large to stream."""
    (height, width), bands = stored.shape, len(stored.bands)
    if bands > MAX_BANDS:
        raise InputError(f"the image has {bands} bands, past the limit of {MAX_BANDS}")
    held_rows = stored.stored_rows or height
    if width * held_rows > max_megapixels * 1e6 or height * width * bands > MAX_STREAMED_SAMPLES:
        check_size(width, height, max_megapixels)


def step_to_fit(shape: tuple[int, ...], side: int) -> int:
    """Return the least step that leaves an image at most `side` pixels high and wide."""
    return -(-max(shape[:2]) // side)


def subsampled(block: Block, step: int, top: int = 0) -> Block:
    """Keep every `step`th pixel along both axes. `top` is the row of the image that the block starts at."""
    if step == 1:
        return block
    pixels, valid = block.rows(slice(-top % step, None, step))
    columns = np.arange(0, pixels.shape[1], step)  # `take` copies whole pixels several times as fast as a slice does
    return Block(pixels.take(columns, axis=1), None if valid is None else valid.take(columns, axis=1))
