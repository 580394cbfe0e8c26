"""The files that one segmentation leads to."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..reading.raster import block_rows, spans
from ..segmentation import Segmentation
from . import previews
from .atomic import check_replaceable, publish, publishing
from .png import compressed_rows, png_file


class Targets(NamedTuple):
    """Where to write. A label map is a TIFF unless its name ends in .png."""

    labels: str
    preview: str | None = None
    memberships: str | None = None


def write_products(result: Segmentation, targets: Targets, preview_style: str) -> None:
    for path in filter(None, targets):
        check_replaceable(path)
    raster = result.raster
    rows: Iterable[bytes] = compressed_rows(map(result.rows, spans(raster.height, block_rows(raster.width))))
    as_palette = previews.is_palette(result, preview_style)
    if targets.preview and as_palette:
        rows = list(rows)

    if targets.labels.lower().endswith(".png"):
        publish(targets.labels, png_file(raster.shape, rows, bits=8 * result.dtype.itemsize))
    else:
        from .geotiff import write_tiff

        with publishing(targets.labels) as file:
            write_tiff(file, raster, result.rows, 1, result.dtype, nodata=True)

    if targets.preview:
        publish(targets.preview, previews.preview_file(result, preview_style, rows))

    if targets.memberships:
        _write_memberships(result, targets.memberships)


def _write_memberships(result: Segmentation, path: str) -> None:
    from .geotiff import write_tiff

    with publishing(path) as file:
        write_tiff(file, result.raster, result.memberships, len(result.pixels), np.dtype(np.float32), nodata=False)
