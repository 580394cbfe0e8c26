"""A temporary file for arrays that do not fit in memory."""

import os
import tempfile
import weakref

import numpy as np

from .arrays import Array


class ScratchFile:
    """It has no name, so it goes with the last reference to it, or with the process. Threads may share it."""

    def __init__(self, folder: str | None) -> None:
        self._descriptor, path = tempfile.mkstemp(dir=folder)
        os.unlink(path)
        weakref.finalize(self, os.close, self._descriptor)

    def write(self, values: Array, at: int) -> None:
        rest = _bytes_of(np.ascontiguousarray(values))
        while rest:
            count = os.pwrite(self._descriptor, rest, at)
            rest, at = rest[count:], at + count

    def fill(self, values: Array, at: int) -> Array:
        """Read into a contiguous array, as far as the file reaches, and return it."""
        rest = _bytes_of(values)
        while rest and (count := os.preadv(self._descriptor, [rest], at)):
            rest, at = rest[count:], at + count
        return values


def _bytes_of(values: Array) -> memoryview:
    return values.reshape(-1).view(np.uint8).data
