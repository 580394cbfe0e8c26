"""Tiled, compressed TIFF files that lie where their input does."""

import math
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import tifffile
from isal import isal_zlib

from ..arrays import Array
from ..parallel import thread_map
from ..reading.georeference import GDAL_NODATA
from ..reading.raster import Raster, spans
from ..signature import SOFTWARE
from ..workspace import workspace

TILE = 256
CLASSIC_LIMIT = 1 << 31  # bytes of pixels up to which 32-bit offsets are sure to do


def write_tiff(
    file: BinaryIO, raster: Raster, read: Callable[[slice], Array], bands: int, dtype: np.dtype[Any], *, nodata: bool
) -> None:
    """Write the rows that `read` gives, with the size and georeference of `raster`. `nodata` declares 0 as that."""

    def compress(rows: slice) -> list[bytes]:
        padded = np.zeros((TILE, TILE * math.ceil(raster.width / TILE), bands), dtype)
        padded[: rows.stop - rows.start, : raster.width] = np.atleast_3d(read(rows))
        return [isal_zlib.compress(padded[:, span].tobytes(), 1) for span in spans(padded.shape[1], TILE)]

    tags = [*(raster.georeference.tags if raster.georeference else ())]
    if nodata:
        tags.append((GDAL_NODATA, "s", 0, "0", True))
    tifffile.imwrite(
        file,
        (data for row in thread_map(compress, spans(raster.height, TILE), workspace().threads) for data in row),
        shape=(*raster.shape, bands) if bands > 1 else raster.shape,
        dtype=dtype,
        bigtiff=math.prod(raster.shape) * bands * dtype.itemsize > CLASSIC_LIMIT,
        photometric="minisblack",
        planarconfig="contig" if bands > 1 else None,
        tile=(TILE, TILE),
        compression="zlib",
        software=SOFTWARE,
        metadata=None,
        extratags=tags,
    )
