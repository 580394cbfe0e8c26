"""Decode a large compressed image once, however many passes are made over it."""

import functools
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..support.arrays import ScratchFile, spans
from ..support.parallel import once, workspace
from .block import Block, Decoded, kernel_type
from .raster import Raster
from .stored import Stored

MOST_BYTES = 8 << 30
DISK_SHARE = 0.2  # of the free space
UNREAD, ALL_VALID, MASKED = range(3)  # what is known of a row


def spooled(raster: Raster) -> Raster:
    """Keep the rows of a streamed image in a temporary file once they are decoded, if there is room to spare."""
    if not (raster.streamed and raster.compressed):
        return raster
    spool = _Spool.if_room(raster.read, (*raster.shape, raster.bands), kernel_type(raster.depth))
    return replace(raster, read=spool.read, compressed=False, choose=None) if spool else raster


def spooled_tiles(stored: Stored) -> Stored:
    """Do the same for a file whose rows are asked for in smaller numbers than it decodes together."""
    (height, width), bands, unit = stored.shape, range(len(stored.bands)), stored.stored_rows
    spool = _Spool.if_room(lambda rows: Block(*stored.read(rows, bands)[:2]), (height, width, len(bands)), stored.dtype)
    if spool is None:
        return stored

    def store(rows: slice) -> None:
        spool.read(rows)

    units = [once(functools.partial(store, rows)) for rows in spans(height, unit)]

    def read(rows: slice, chosen: Sequence[int]) -> Decoded:
        for decode in units[rows.start // unit : (rows.stop - 1) // unit + 1]:
            decode()
        return Decoded(*spool.read(rows)).part(slice(None), chosen)

    return replace(stored, read=read, stored_rows=1, compressed=False)


class _Spool:
    """The file holds all pixels, and then their flags. Rows that cannot be written are simply decoded again."""

    @classmethod
    def if_room(
        cls, decode: Callable[[slice], Block], shape: tuple[int, int, int], dtype: np.dtype[Any]
    ) -> Self | None:
        height, width, bands = shape
        size, folder = height * width * (bands * dtype.itemsize + 1), workspace().scratch or tempfile.gettempdir()
        with suppress(OSError):
            if size <= min(MOST_BYTES, DISK_SHARE * shutil.disk_usage(folder).free):
                return cls(decode, shape, dtype, folder)
        return None

    def __init__(
        self, decode: Callable[[slice], Block], shape: tuple[int, int, int], dtype: np.dtype[Any], folder: str
    ) -> None:
        height, self._width, self._bands = shape
        self._decode, self._dtype = decode, dtype
        self._row_bytes = self._width * self._bands * dtype.itemsize
        self._flags_at = height * self._row_bytes
        self._state = np.full(height, UNREAD, np.uint8)
        self._file = ScratchFile(folder)

    def read(self, rows: slice) -> Block:
        pixels_at, flags_at = rows.start * self._row_bytes, self._flags_at + rows.start * self._width
        state = self._state[rows].copy()
        if (state == UNREAD).any():
            block = self._decode(rows)
            with suppress(OSError):
                self._file.write(block.pixels, pixels_at)
                if block.valid is not None:
                    self._file.write(block.valid, flags_at)
                self._state[rows] = ALL_VALID if block.valid is None else MASKED
            return block
        pixels = self._file.fill(np.empty((len(state), self._width, self._bands), self._dtype), pixels_at)
        if (state == ALL_VALID).all():
            return Block(pixels, None)
        valid = self._file.fill(np.zeros(pixels.shape[:2], bool), flags_at)
        valid[state == ALL_VALID] = True
        return Block(pixels, valid)
