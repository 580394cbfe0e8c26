"""Room for an image's labels: an array or, for a streamed image, a temporary file that is sliced like one."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from ..reading.block import Block
from ..reading.raster import Raster
from ..support.arrays import Array, Labels, ScratchFile
from ..support.parallel import workspace

Window = slice | tuple[slice, slice]  # rows, or rows and columns


class FileStore:
    """A plane on disk, zero at first. A memory map would do the same, but its pages count as the process's memory."""

    def __init__(self, shape: tuple[int, int], folder: str | None, dtype: DTypeLike = np.uint16) -> None:
        self.shape, self._dtype = shape, np.dtype(dtype)
        self._file = ScratchFile(folder)

    def __getitem__(self, window: Window) -> Array:
        rows, columns = self._ranges(window)
        values = np.zeros((len(rows), len(columns)), self._dtype)
        for run, offset in self._runs(values, rows, columns):
            self._file.fill(run, offset)
        return values

    def __setitem__(self, window: Window, values: Array) -> None:
        for run, offset in self._runs(np.ascontiguousarray(values, self._dtype), *self._ranges(window)):
            self._file.write(run, offset)

    def _ranges(self, window: Window) -> tuple[range, range]:
        rows, columns = window if isinstance(window, tuple) else (window, slice(None))
        return range(self.shape[0])[rows], range(self.shape[1])[columns]

    def _runs(self, values: Array, rows: range, columns: range) -> Iterator[tuple[Array, int]]:
        """Give each part of a window that is in one piece on disk, and its place there."""
        width = self.shape[1]
        for row, run in enumerate([values.reshape(-1)] if len(columns) == width else values, rows.start):
            yield run, (row * width + columns.start) * self._dtype.itemsize


LabelStore = Labels | FileStore


def new_store(raster: Raster) -> LabelStore:
    return FileStore(raster.shape, workspace().scratch) if raster.streamed else np.empty(raster.shape, np.uint16)


def new_plane(shape: tuple[int, int], dtype: DTypeLike, *, on_disk: bool) -> Array | FileStore:
    """Make room for any other values of an image, which are zero at first."""
    return FileStore(shape, workspace().scratch, dtype) if on_disk else np.zeros(shape, dtype)


def as_raster(store: LabelStore) -> Raster:
    """Read labels as an image with one band, for a stage that needs blocks with halos."""
    height, width = store.shape
    on_disk = isinstance(store, FileStore)
    return Raster(height, width, 1, "uint16", lambda rows: Block(store[rows][..., None], None), int(on_disk))
