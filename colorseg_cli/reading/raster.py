"""An image as the pipeline sees it: blocks of rows, whether they come from memory or from disk."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Final, NamedTuple, Self, TypeVar

import numpy as np

from ..arrays import Array, Bools
from ..errors import InputError
from ..parallel import thread_map

if TYPE_CHECKING:
    from .georeference import Georeference

Result = TypeVar("Result")

BLOCK_PIXELS = 1 << 18  # a block's features then stay in the processor's cache
MAX_BANDS = 1024
MAX_STREAM_THREADS = 8  # each holds a row of tiles
KERNEL_READY: Final = ("C", "W", "A")  # contiguous, writable and aligned
FIRST_FRAME = "has several frames; used the first"


class Block(NamedTuple):
    """Consecutive rows of an image."""

    pixels: Array  # (rows, width, bands), contiguous, in uint8, uint16 or float32
    valid: Bools | None  # (rows, width); None if every pixel holds data

    def rows(self, span: slice) -> "Block":
        return Block(self.pixels[span], None if self.valid is None else self.valid[span])

    def masked(self, keep: Bools | None) -> "Block":
        if keep is None or keep.all():
            return self
        return Block(self.pixels, np.ascontiguousarray(keep if self.valid is None else self.valid & keep))


@dataclass(frozen=True)
class Raster:
    """An image that is read in blocks of rows."""

    height: int
    width: int
    bands: int
    depth: str  # the stored sample type, such as "uint8"
    read: Callable[[slice], Block]
    stored_rows: int = 0  # if the image is streamed, how many rows are decoded together
    georeference: "Georeference | None" = None
    notes: tuple[str, ...] = ()  # what the user should hear about how the file was read
    lossy: bool = False  # whether it was stored as JPEG or the like
    threads: int = 1
    scratch: str | None = None  # the folder for a streamed image's temporary files
    watch: Callable[[Iterator[Any], int], Iterator[Any]] | None = None  # shows the progress of a pass

    @classmethod
    def from_array(cls, pixels: Array, valid: Bools | None = None, *, raw: bool = False) -> Self:
        """Wrap an array of shape (height, width) or (height, width, bands). See `as_block` for `raw`."""
        if pixels.ndim not in (2, 3) or pixels.size == 0 or np.atleast_3d(pixels).shape[2] > MAX_BANDS:
            raise InputError(f"an image has the shape (height, width, up to {MAX_BANDS} bands), not {pixels.shape}")
        if valid is not None and valid.shape != pixels.shape[:2]:
            raise InputError(f"the mask has the shape {valid.shape} but the image has {pixels.shape[:2]}")
        block = as_block(pixels, valid, raw=raw)
        height, width, bands = block.pixels.shape
        return cls(height, width, bands, depth_of(pixels.dtype), block.rows)

    @property
    def streamed(self) -> bool:
        return self.stored_rows > 0

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def whole(self) -> Block:
        return self.read(slice(0, self.height))

    def map(self, function: Callable[[slice, Block], Result]) -> Iterator[Result]:
        """Yield `function(rows, block)` for each block from the top down, computed on this raster's threads."""
        step = block_rows(self.width)
        read_rows = self.stored_rows * max(1, step // self.stored_rows) if self.streamed else step

        def visit(rows: slice) -> list[Result]:
            block = self.read(rows)
            return [
                function(slice(rows.start + part.start, rows.start + part.stop), block.rows(part))
                for part in spans(rows.stop - rows.start, step)
            ]

        reads = spans(self.height, read_rows)
        results = thread_map(visit, reads, min(self.threads, MAX_STREAM_THREADS) if self.streamed else self.threads)
        for group in self.watch(results, len(reads)) if self.watch else results:
            yield from group

    def with_bands(self, numbers: tuple[int, ...]) -> Self:
        """Keep the given bands, counted from 1, in the given order."""
        if max(numbers) > self.bands:
            raise InputError(f"band {max(numbers)} was asked for, but the image has only {self.bands}")

        def read(rows: slice) -> Block:
            pixels, valid = self.read(rows)
            return Block(pixels.take([number - 1 for number in numbers], axis=2), valid)

        return replace(self, bands=len(numbers), read=read)

    def with_nodata(self, value: float) -> Self:
        """Leave out the pixels that have this value in all bands."""

        def read(rows: slice) -> Block:
            block = self.read(rows)
            return block.masked(differs(block.pixels, value))

        return replace(self, read=read)

    def with_mask(self, mask: "Raster") -> Self:
        """Keep only the pixels where `mask` holds data and is not black."""
        if mask.shape != self.shape:
            raise InputError(f"the mask is {mask.width}x{mask.height} but the image is {self.width}x{self.height}")

        def read(rows: slice) -> Block:
            pixels, valid = mask.read(rows)
            return self.read(rows).masked(valid).masked(any_band(pixels != 0))

        return replace(self, read=read)


def block_rows(width: int) -> int:
    """How many rows of this width make a block."""
    return max(1, BLOCK_PIXELS // width)


def spans(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into slices of `step`."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def any_band(flags: Bools) -> Bools:
    """Return `flags.any(axis=2)`, which NumPy computes far more slowly along so short an axis."""
    result = flags[..., 0].copy()
    for band in range(1, flags.shape[2]):
        result |= flags[..., band]
    return result


def differs(pixels: Array, value: float) -> Bools:
    """Flag the pixels that do not have `value` in all bands."""
    with np.errstate(over="ignore"):
        return any_band(pixels != value)


def depth_of(dtype: np.dtype[Any]) -> str:
    """Name a sample type. Floats of all widths are one depth, since their values mean the same."""
    if dtype.kind not in "buif":
        raise InputError(f"samples of type {dtype} are not supported")
    return {"b": "uint8", "f": "float", "u": f"uint{8 * dtype.itemsize}", "i": f"int{8 * dtype.itemsize}"}[dtype.kind]


def as_block(pixels: Array, valid: Bools | None = None, *, raw: bool = False) -> Block:
    """Bring pixels into one of the three types that kernels are compiled for, and mask NaN and infinity.

    With `raw` the type stays, since float32 would merge the large ids of a label map.
    """
    depth = depth_of(pixels.dtype)
    if raw:
        return Block(np.atleast_3d(pixels), None).masked(valid)
    pixels = np.atleast_3d(pixels * np.uint8(255) if pixels.dtype.kind == "b" else pixels)
    if depth in ("uint8", "uint16"):
        return Block(np.require(pixels, depth, KERNEL_READY), None).masked(valid)
    with np.errstate(over="ignore"):
        block = Block(np.require(pixels, np.float32, KERNEL_READY), None).masked(valid)
    finite = np.isfinite(block.pixels)
    if finite.all():
        return block
    return Block(np.where(finite, block.pixels, np.float32(0)), block.valid).masked(~any_band(~finite))


def check_size(width: int, height: int, max_megapixels: float) -> None:
    """Refuse an image from its header, before any memory is set aside for it."""
    if width * height > max_megapixels * 1e6:
        raise InputError(
            f"the image is {width}x{height}, past the limit of {max_megapixels:g} megapixels; "
            "raise it with --set max_megapixels=N"
        )
