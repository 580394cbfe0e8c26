"""Rows of pixels on their way from a decoder to the kernels, and which of them hold data."""

from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple

import numpy as np

from ..errors import InputError
from ..support.arrays import Array, Bools

ORIENTATION = 274  # the tag, in EXIF and TIFF alike
ON_ITS_SIDE = (5, 6, 7, 8)  # the orientations that swap width and height
KERNEL_READY: Final = ("C", "W", "A")  # contiguous, writable and aligned
ABSURD = 1e20  # no measurement is this large; fills such as 1e20, 9.97e36 and the lowest float32 are
BRIGHTEST = 65535  # a picture may reach this by overexposure
USUAL = np.sort(
    [
        *(sign * (10**digits - 1) for digits in range(4, 11) for sign in (-1, 1)),
        *(sign * 10**digits for digits in range(6, 20) for sign in (-1.0, 1.0)),
        *(limit for bits in (15, 31) for limit in (-(2**bits), 1 - 2**bits, 2**bits - 1, 2 ** (bits + 1) - 1)),
        *(-999, -999.9, -999.99, -9999.9, -9999.99, -8888),
    ]
)
# How far from the other values a fill lies, in multiples of their range. Bright outliers are common, dark ones rare.
GAP_BELOW, GAP_ABOVE = 0.25, 2.0


class Fills(NamedTuple):
    """Finds the fills of one image: values that mark missing data, though the file does not say so.

    Programs fill gaps with a few well-known numbers. One of them counts as a fill only if it lies far from the image's
    other values, since -999 may be a depth and 65535 a bright pixel. How the image is cut into blocks does not matter.
    """

    dtype: np.dtype[Any]
    is_scene: bool
    sample: Callable[[], Array]  # some of its pixels; called only if a suspect value is in sight

    def among(self, pixels: Array) -> list[float]:
        """List the fills that `pixels` may hold."""
        if self.dtype.itemsize == 1 or (self.dtype == np.uint16 and not self.is_scene):
            return []
        low, high = np.fmin.reduce(pixels, axis=None), np.fmax.reduce(pixels, axis=None)
        usual = self._usual()
        suspects = [value for value in usual[(usual >= low) & (usual <= high)] if (pixels == value).any()]
        if not suspects:
            return []
        values = self.sample().ravel()
        real = values[(np.abs(values, dtype=np.float64) < ABSURD) & ~np.isin(values, usual)]
        if real.size == 0:
            return [float(value) for value in suspects if value < 0]
        low, high = float(real.min()), float(real.max())
        floor = low - GAP_BELOW * (high - low)
        ceiling = high + GAP_ABOVE * (high - low) if high > low else np.inf
        return [value for value in map(float, suspects) if value < min(floor, 0) or value > max(ceiling, 0)]

    def _usual(self) -> Array:
        usual = USUAL if self.is_scene else USUAL[(USUAL < 0) | (USUAL > BRIGHTEST)]
        if self.dtype == np.uint16:
            usual = usual[usual == BRIGHTEST]
        limits = np.finfo(self.dtype) if self.dtype.kind == "f" else np.iinfo(self.dtype)
        fitting = (usual >= float(limits.min)) & (usual <= float(limits.max))
        return usual[fitting & ((self.dtype.kind == "f") | (usual % 1 == 0))].astype(self.dtype)


class Decoded(NamedTuple):
    """Pixels as a decoder returns them, with their transparency set apart."""

    pixels: Array  # (height, width, bands)
    valid: Bools | None = None
    alpha: Array | None = None  # (height, width)

    def part(self, rows: slice, bands: Sequence[int]) -> "Decoded":
        pixels = self.pixels[rows]
        if list(bands) != list(range(pixels.shape[2])):
            pixels = pixels.take(bands, axis=2)
        return Decoded(pixels, *(None if plane is None else plane[rows] for plane in (self.valid, self.alpha)))

    def without_alpha(self) -> "Decoded":
        """Set the last band apart as alpha. Fully transparent pixels hold no data; all others keep their color."""
        *colors, alpha = np.moveaxis(self.pixels, 2, 0)
        return Decoded(np.dstack(colors), self.valid, alpha.copy()).only(alpha != 0)

    def only(self, keep: Bools | None) -> "Decoded":
        return self if keep is None else self._replace(valid=keep if self.valid is None else self.valid & keep)

    def upright(self, orientation: object) -> "Decoded":
        """Apply an EXIF or TIFF orientation."""

        def turn(array: Array) -> Array:
            array = array.swapaxes(0, 1) if orientation in ON_ITS_SIDE else array
            return array[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]

        if orientation not in range(2, 9):
            return self
        planes = [turn(plane) for plane in np.moveaxis(self.pixels, 2, 0)]  # far faster than moving whole pixels
        return Decoded(np.dstack(planes), *(None if plane is None else turn(plane) for plane in self[1:]))


class Block(NamedTuple):
    """Consecutive rows of an image."""

    pixels: Array  # (rows, width, bands), contiguous, in uint8, uint16 or float32
    valid: Bools | None  # (rows, width); None if every pixel holds data

    @staticmethod
    def stacked(blocks: "list[Block]") -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        pixels = np.concatenate([block.pixels for block in blocks])
        if all(block.valid is None for block in blocks):
            return Block(pixels, None)
        valid = [np.ones(block.pixels.shape[:2], bool) if block.valid is None else block.valid for block in blocks]
        return Block(pixels, None).masked(np.concatenate(valid))

    def rows(self, span: slice) -> "Block":
        return Block(self.pixels[span], None if self.valid is None else self.valid[span])

    def cut(self, rows: slice, columns: slice) -> "Block":
        """Copy a part, so that it does not keep the rest in memory."""
        return Block(
            self.pixels[rows, columns].copy(), None if self.valid is None else self.valid[rows, columns].copy()
        )

    def masked(self, keep: Bools | None) -> "Block":
        if keep is None or keep.all():
            return self
        return Block(self.pixels, np.ascontiguousarray(keep if self.valid is None else self.valid & keep))


def as_block(pixels: Array, valid: Bools | None = None, *, raw: bool = False) -> Block:
    """Bring pixels into one of the three types that kernels are compiled for, and mask NaN and absurd values.

    With `raw` the type stays, since float32 would merge the large ids of a label map.
    """
    depth = depth_of(pixels.dtype)
    if raw:
        return Block(pixels.astype(np.uint8) if pixels.dtype.kind == "b" else pixels, None).masked(valid)
    pixels = pixels * np.uint8(255) if pixels.dtype.kind == "b" else pixels
    if depth in ("uint8", "uint16"):
        return Block(np.require(pixels, depth, KERNEL_READY), None).masked(valid)
    with np.errstate(over="ignore"):
        block = Block(np.require(pixels, np.float32, KERNEL_READY), None).masked(valid)
    if block.pixels.min() > -ABSURD and block.pixels.max() < ABSURD:
        return block
    sane = np.abs(block.pixels) < ABSURD
    return Block(np.where(sane, block.pixels, np.float32(0)), block.valid).masked(~any_band(~sane))


def depth_of(dtype: np.dtype[Any]) -> str:
    """Name a sample type. Floats of all widths are one depth, since their values mean the same."""
    if dtype.kind not in "buif":
        raise InputError(f"samples of type {dtype} are not supported")
    return {"b": "uint8", "f": "float", "u": f"uint{8 * dtype.itemsize}", "i": f"int{8 * dtype.itemsize}"}[dtype.kind]


def kernel_type(depth: str) -> np.dtype[Any]:
    """Return the type that `as_block` gives samples of this depth."""
    return np.dtype(depth if depth in ("uint8", "uint16") else np.float32)


def any_band(flags: Bools) -> Bools:
    """Return `flags.any(axis=2)`, which NumPy computes far more slowly along so short an axis."""
    result = flags[..., 0].copy()
    for band in range(1, flags.shape[2]):
        result |= flags[..., band]
    return result
