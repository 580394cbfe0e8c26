"""Read a band of rows from a TIFF page without reading the rest."""

import math

import imagecodecs
import numpy as np

from ..arrays import Array
from ..errors import InputError
from .tiff_header import CUT_SHORT
from .tiff_pages import LERC, Plane


class PageRows:
    """Decodes only the tiles or strips that it is asked for. Threads may share it."""

    def __init__(self, path: str, plane: Plane) -> None:
        page, self._offsets, self._sizes = plane
        self._path, self._page = path, page
        self._planes, _, self._height, self._width, self._samples = page.shaped
        self._stored = np.dtype(page.dtype).newbyteorder(page.parent.byteorder)
        self._plain = page.is_final  # stored as one uncompressed array, however it is divided into strips
        self._decode, self._tables = page.decode, page.jpegtables
        self.stored_rows = 1 if self._plain else min(page.tilelength or page.rowsperstrip, self._height)

    def read(self, rows: slice) -> Array:
        """Return (rows, width, bands)."""
        shape = self._planes, rows.stop - rows.start, self._width, self._samples
        planes = np.empty(shape, self._stored if self._plain else self._page.dtype)
        with open(self._path, "rb") as file:
            for index, plane in enumerate(planes):
                if self._plain:
                    file.seek(self._offsets[0] + (index * self._height + rows.start) * plane[0].nbytes)
                    if file.readinto(plane.view(np.uint8)) != plane.nbytes:
                        raise InputError(CUT_SHORT)
                    continue
                for segment in self._segments(index, rows):
                    file.seek(self._offsets[segment])
                    self._paste(file.read(self._sizes[segment]) or None, segment, plane, rows)
        return planes[0] if self._planes == 1 else np.dstack(list(planes))

    def _segments(self, plane: int, rows: slice) -> range:
        across = math.ceil(self._width / (self._page.tilewidth or self._width))
        down = math.ceil(self._height / self.stored_rows)
        first, last = rows.start // self.stored_rows, (rows.stop - 1) // self.stored_rows
        return range((plane * down + first) * across, (plane * down + last + 1) * across)

    def _paste(self, data: bytes | None, segment: int, plane: Array, rows: slice) -> None:
        pixels, (_, _, top, left, _), (_, height, width, _) = self._decode(data, segment, jpegtables=self._tables)
        if data and pixels is not None and self._page.compression == LERC and pixels.dtype.kind == "f":
            _, present = imagecodecs.lerc_decode(data, masks=True)  # it stores NaN as a mask beside the values
            if present is not None:
                pixels = np.where(np.moveaxis(present.reshape(-1, *pixels.shape[1:3]), 0, 2), pixels, np.nan)
        target = plane[max(top - rows.start, 0) : top + height - rows.start, left : left + width]
        skip = max(rows.start - top, 0)
        target[:] = 0 if pixels is None else pixels[0, skip : skip + len(target), : target.shape[1]]
