"""Room for an image's labels: an array or, for a streamed image, a temporary file that is sliced like one."""

import os
import tempfile
import weakref

import numpy as np

from ..arrays import Labels
from ..reading.raster import Block, Raster
from ..workspace import workspace


class FileStore:
    """Rows of labels on disk. A memory map would do the same, but its pages count against the process's memory."""

    def __init__(self, shape: tuple[int, int], folder: str | None) -> None:
        self.shape = shape
        self._descriptor, path = tempfile.mkstemp(dir=folder)
        os.unlink(path)
        weakref.finalize(self, os.close, self._descriptor)

    def __getitem__(self, rows: slice) -> Labels:
        start, stop, _ = rows.indices(self.shape[0])
        labels = np.empty((stop - start, self.shape[1]), np.uint16)
        os.preadv(self._descriptor, [labels.data], start * labels.strides[0])
        return labels

    def __setitem__(self, rows: slice, labels: Labels) -> None:
        data, offset = np.ascontiguousarray(labels).data.cast("B"), rows.start * self.shape[1] * labels.itemsize
        while data:
            written = os.pwrite(self._descriptor, data, offset)
            data, offset = data[written:], offset + written


LabelStore = Labels | FileStore


def new_store(raster: Raster) -> LabelStore:
    return FileStore(raster.shape, workspace().scratch) if raster.streamed else np.empty(raster.shape, np.uint16)


def as_raster(store: LabelStore) -> Raster:
    """Read labels as an image with one band, for a stage that needs blocks with halos."""
    height, width = store.shape
    on_disk = isinstance(store, FileStore)
    return Raster(height, width, 1, "uint16", lambda rows: Block(store[rows][..., None], None), int(on_disk))
