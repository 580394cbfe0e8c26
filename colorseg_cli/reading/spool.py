"""Decode a large compressed image once, however many passes are made over it."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..workspace import workspace
from .raster import Block, Raster

MOST_BYTES = 8 << 30
DISK_SHARE = 0.2  # of the free space
UNREAD, ALL_VALID, MASKED = range(3)  # what is known of a row


def spooled(raster: Raster) -> Raster:
    """Keep the rows of a streamed image in a temporary file once they are decoded, if there is room to spare."""
    if not (raster.streamed and raster.compressed):
        return raster
    dtype = np.dtype(raster.depth if raster.depth in ("uint8", "uint16") else np.float32)
    size = raster.height * raster.width * (raster.bands * dtype.itemsize + 1)
    folder = workspace().scratch or tempfile.gettempdir()
    with suppress(OSError):
        if size <= min(MOST_BYTES, DISK_SHARE * shutil.disk_usage(folder).free):
            return replace(raster, read=_Spool(raster, dtype, folder).read, compressed=False, choose=None)
    return raster


class _Spool:
    """The file holds all pixels, and then their flags. Rows that cannot be written are simply decoded again."""

    def __init__(self, raster: Raster, dtype: np.dtype[Any], folder: str) -> None:
        self._decode: Callable[[slice], Block] = raster.read
        self._width, self._bands, self._dtype = raster.width, raster.bands, dtype
        self._row_bytes = raster.width * raster.bands * dtype.itemsize
        self._flags_at = raster.height * self._row_bytes
        self._state = np.full(raster.height, UNREAD, np.uint8)
        self._descriptor, path = tempfile.mkstemp(dir=folder)
        os.unlink(path)
        weakref.finalize(self, os.close, self._descriptor)

    def read(self, rows: slice) -> Block:
        pixels_at, flags_at = rows.start * self._row_bytes, self._flags_at + rows.start * self._width
        state = self._state[rows].copy()
        if (state == UNREAD).any():
            block = self._decode(rows)
            if self._wrote(block.pixels, pixels_at) and (block.valid is None or self._wrote(block.valid, flags_at)):
                self._state[rows] = ALL_VALID if block.valid is None else MASKED
            return block
        pixels = self._filled(np.empty((len(state), self._width, self._bands), self._dtype), pixels_at)
        if (state == ALL_VALID).all():
            return Block(pixels, None)
        valid = self._filled(np.zeros(pixels.shape[:2], bool), flags_at)
        valid[state == ALL_VALID] = True
        return Block(pixels, valid)

    def _wrote(self, array: Array, at: int) -> bool:
        with suppress(OSError):
            return os.pwrite(self._descriptor, np.ascontiguousarray(array).data, at) == array.nbytes
        return False

    def _filled(self, array: Array, at: int) -> Array:
        rest = array.data.cast("B")
        while rest and (count := os.preadv(self._descriptor, [rest], at)):
            rest, at = rest[count:], at + count
        return array
