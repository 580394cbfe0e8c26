"""Rows of pixels, in the types that kernels are compiled for."""

from typing import Any, Final, NamedTuple

import numpy as np

from ..arrays import Array, Bools
from ..errors import InputError
from .fills import ABSURD

KERNEL_READY: Final = ("C", "W", "A")  # contiguous, writable and aligned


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


def any_band(flags: Bools) -> Bools:
    """Return `flags.any(axis=2)`, which NumPy computes far more slowly along so short an axis."""
    result = flags[..., 0].copy()
    for band in range(1, flags.shape[2]):
        result |= flags[..., band]
    return result
