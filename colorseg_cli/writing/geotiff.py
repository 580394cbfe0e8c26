"""Tiled, compressed TIFF files that lie where their input does.

GDAL encodes the georeference. The tiles are compressed here, by ISA-L and on all threads, and the overviews are drawn
in the same pass, so a large label map is read only once.
"""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import tifffile
from isal import isal_zlib

from ..reading.class_tables import CLASSES_TAG
from ..reading.formats import CLASS_TAG
from ..reading.grid import Georeference
from ..reading.raster import Raster
from ..reading.scale import SIZE_KEY
from ..spatial.store import FileStore
from ..support.arrays import Array, Bytes, spans
from ..support.parallel import thread_map, workspace
from ..support.signature import SOFTWARE

TILE = 256
OVERVIEW_STEP = 4  # each overview is this many times smaller than the one before
CLASSIC_LIMIT = 1 << 31  # bytes of pixels up to which 32-bit offsets are sure to do
LAYOUT_TAGS = 32768  # tags below this describe the pixels; GDAL's and GeoTIFF's come after
ZERO_IS_NODATA = (42113, "s", 0, "0", True)
FIELDS = {"Value": (0, 5), "Class": (2, 2), "Red": (0, 6), "Green": (0, 7), "Blue": (0, 8)}  # GDAL's type and usage

Rows = Callable[[slice], Array]


def write_labels(
    file: BinaryIO,
    raster: Raster,
    read: Rows,
    dtype: np.dtype[Any],
    colors: Bytes,
    names: Sequence[str] = (),
    classes: str = "",
) -> None:
    """Write the label map that `read` gives, with the size and georeference, or the pixel size, of `raster`.

    `colors` (labels, 3) and `names` describe the labels from 1 up. A GeoTIFF gets them, nodata 0, and overviews.
    `classes` is a model's `classes_text`.
    """
    carried = [(CLASSES_TAG, "s", 0, classes, True)] if classes else []
    with _writer(file, raster, dtype.itemsize) as tiff:
        if raster.georeference is None:
            description = raster.pixel_size and f"{SIZE_KEY}: {raster.pixel_size}"
            plain = [] if description else [ZERO_IS_NODATA]  # GDAL would read such a file, and miss the pixel size
            tiff.write(
                _tiles(read, raster.shape),
                description=description,
                extratags=plain + carried,
                **_page(raster.shape, dtype),
            )
            return
        table = np.zeros((3, 1 << 8 * dtype.itemsize), np.uint16)
        table[:, 1 : len(colors) + 1] = colors.T * np.uint16(257)
        shape, tags = raster.shape, [*_gdal_tags(raster.georeference, 0, names), *carried]
        while True:
            reduced = math.ceil(shape[0] / OVERVIEW_STEP), math.ceil(shape[1] / OVERVIEW_STEP)
            smaller = FileStore(reduced, workspace().scratch, dtype) if max(shape) > TILE else None
            tiff.write(
                _tiles(_keeping_overview(read, smaller) if smaller else read, shape),
                colormap=table,
                extratags=tags,
                subfiletype=None if shape == raster.shape else tifffile.FILETYPE.REDUCEDIMAGE,
                **_page(shape, dtype, "palette"),
            )
            if smaller is None:
                return
            shape, read, tags = reduced, smaller.__getitem__, []


def write_bands(file: BinaryIO, raster: Raster, read: Rows, bands: int) -> None:
    """Write the rows of float32 bands that `read` gives, with the size and georeference of `raster`."""
    dtype = np.dtype(np.float32)
    with _writer(file, raster, bands * dtype.itemsize) as tiff:
        tiff.write(
            _tiles(read, raster.shape),
            planarconfig="contig" if bands > 1 else None,
            extratags=_gdal_tags(raster.georeference) if raster.georeference else (),
            **_page((*raster.shape, bands) if bands > 1 else raster.shape, dtype),
        )


def class_table(colors: Bytes, names: Sequence[str]) -> bytes:
    """Return the `.aux.xml` file that goes beside a label map. A GIS takes its legend from there, not from the TIFF."""
    root = Element("PAMDataset")
    band = SubElement(root, "PAMRasterBand", band="1")
    categories = SubElement(band, "CategoryNames")
    for name in ("", *names):
        SubElement(categories, "Category").text = name
    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    for index, (heading, (kind, usage)) in enumerate(FIELDS.items()):
        definition = SubElement(table, "FieldDefn", index=str(index))
        for tag, value in (("Name", heading), ("Type", kind), ("Usage", usage)):
            SubElement(definition, tag).text = str(value)
    for index, (name, color) in enumerate(zip(names, colors.tolist(), strict=True)):
        row = SubElement(table, "Row", index=str(index))
        for cell in (index + 1, name, *color):
            SubElement(row, "F").text = str(cell)
    indent(root)
    return tostring(root, encoding="unicode").encode(errors="replace") + b"\n"


def _keeping_overview(read: Rows, overview: FileStore) -> Rows:
    """Store a reduced copy of the rows that pass by."""

    def read_and_keep(rows: slice) -> Array:
        labels = read(rows)
        reduced, top = labels[::OVERVIEW_STEP, ::OVERVIEW_STEP], rows.start // OVERVIEW_STEP
        overview[top : top + len(reduced)] = reduced
        return labels

    return read_and_keep


def _writer(file: BinaryIO, raster: Raster, pixel_bytes: int) -> tifffile.TiffWriter:
    return tifffile.TiffWriter(file, bigtiff=math.prod(raster.shape) * pixel_bytes > CLASSIC_LIMIT)


def _page(shape: tuple[int, ...], dtype: np.dtype[Any], photometric: str = "minisblack") -> dict[str, Any]:
    layout = {"shape": shape, "dtype": dtype, "tile": (TILE, TILE), "compression": "zlib"}
    return layout | {"photometric": photometric, "software": SOFTWARE, "metadata": None}


def _tiles(read: Rows, shape: tuple[int, int]) -> Iterator[bytes]:
    def compress(rows: slice) -> list[bytes]:
        block = np.atleast_3d(read(rows))
        padded = np.zeros((TILE, TILE * math.ceil(shape[1] / TILE), block.shape[2]), block.dtype)
        padded[: len(block), : shape[1]] = block
        return [isal_zlib.compress(padded[:, span].tobytes(), 1) for span in spans(padded.shape[1], TILE)]

    return (data for row in thread_map(compress, spans(shape[0], TILE), workspace().threads) for data in row)


def _gdal_tags(place: Georeference, nodata: int | None = None, names: Sequence[str] = ()) -> list[Any]:
    """Have GDAL write a single pixel with this georeference, and take its tags."""
    from rasterio.io import MemoryFile

    where = {"gcps": list(place.gcps)} if place.gcps else {"transform": place.transform} if place.mapped else {}
    with MemoryFile() as memory:
        profile = {"driver": "GTiff", "width": 1, "height": 1, "count": 1, "dtype": "uint8", "nodata": nodata}
        with memory.open(**profile, crs=place.crs, rpcs=place.rpcs, **where) as dataset:
            dataset.update_tags(1, **{f"{CLASS_TAG}{label}": name for label, name in enumerate(names, 1) if name})
        with tifffile.TiffFile(io.BytesIO(memory.read())) as tiff:
            tags: list[Any] = [tag.astuple() for tag in tiff.pages.first.tags if tag.code >= LAYOUT_TAGS]
    # A text may come with two NULs at its end, which libtiff warns of in every program that opens the file.
    return [(*tag[:3], tag[3].rstrip(b"\0"), True) if tag[1] == tifffile.DATATYPE.ASCII else tag for tag in tags]
