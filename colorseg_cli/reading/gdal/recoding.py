"""Copy a GeoTIFF whose codec GDAL lacks, such as JPEG XL or JPEG 2000, into one that it reads."""

from collections.abc import Iterator
from typing import Any

import tifffile

from ...arrays import Array
from ...slices import spans
from ..raster import check_size
from ..tiff_header import VITAL_TAGS
from ..tiff_pages import Plane, first_frame
from ..tiff_rows import PageRows

TILE = 256
WRITTEN_APART = {270, 320, 34675}  # the description, the palette and the color profile
MAX_PIXELS_PER_BYTE = 10_000  # a file that unpacks to more is held to the limit for images that are not streamed


def recode(path: str, copy: str, max_megapixels: float) -> bool:
    """Write the picture, its mask and its georeference to `copy`. Returns whether the original is lossy."""
    with tifffile.TiffFile(path) as tiff, tifffile.TiffWriter(copy, bigtiff=True) as writer:
        frame = first_frame(tiff, len(tiff.pages))
        first = frame.channels[0]
        if first.page.imagewidth * first.page.imagelength > tiff.filehandle.size * MAX_PIXELS_PER_BYTE:
            check_size(first.page.imagewidth, first.page.imagelength, max_megapixels)
        for plane in filter(None, (first, frame.mask)):
            plane.check_whole()
            rows = PageRows(path, plane)
            check_size(plane.page.imagewidth, max(rows.stored_rows, TILE), max_megapixels)
            writer.write(_tiles(rows, plane), tile=(TILE, TILE), metadata=None, **_description(plane))
        return first.is_lossy()


def _description(plane: Plane) -> dict[str, Any]:
    page = plane.page
    bands, tags = page.samplesperpixel, [tag for tag in page.tags if tag.code in VITAL_TAGS - WRITTEN_APART]
    return {
        "shape": (page.imagelength, page.imagewidth, bands)[: 3 if bands > 1 else 2],
        "dtype": page.dtype,
        "photometric": page.photometric,
        "planarconfig": "contig" if bands > 1 else None,
        "extrasamples": page.extrasamples or None,
        "subfiletype": page.subfiletype,
        "colormap": page.colormap,
        "iccprofile": page.iccprofile,
        "extratags": [(tag.code, tag.dtype, tag.count, tag.value, True) for tag in tags],
    }


def _tiles(rows: PageRows, plane: Plane) -> Iterator[Array]:
    step = TILE * -(-rows.stored_rows // TILE)
    for span in spans(plane.page.imagelength, step):
        block = rows.read(span)
        for top in range(0, len(block), TILE):
            for left in range(0, plane.page.imagewidth, TILE):
                yield block[top : top + TILE, left : left + TILE]
