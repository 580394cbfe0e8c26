"""The one place that opens files with GDAL, so that reading stays on local files.

Left alone, GDAL opens masks, overviews and a VRT's sources with whichever driver accepts them, and follows names in
metadata. So each file that it could reach is looked at first.
"""

import os
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio
import rasterio.shutil
import tifffile
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader, MemoryFile

from ..errors import InputError, decoding_failure
from ..settings import Settings
from ..support.arrays import Array, spans
from .codestreams import jpeg2000_is_lossy, webp_is_lossy
from .formats import CUT_SHORT, HEAD_BYTES, SEQUENTIAL, SIGNATURES, VITAL_TAGS, driver_of, read_header
from .raster import check_size
from .sidecars import MASK, files_beside
from .tiff_pages import PageRows, Plane, first_frame
from .vrt import defused

OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",  # it then tries only the sidecars that `files_beside` knows
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_VRT_ENABLE_PYTHON": "NO",
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",  # or a cut-off JPEG would end in gray
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # that shortcut does not notice a cut-off file
    "GDAL_ENABLE_TIFF_SPLIT": "NO",  # or a file of one strip would pass for one that can be read by rows
    "GDAL_NUM_THREADS": "1",  # the threads are ours to hand out, and GDAL's would not survive a fork
    "GDAL_PAM_ENABLED": "YES",
}
MAX_NESTING = 8
MAX_XML = 256 << 20  # characters of a VRT, with the nested ones written out
LOSSLESS_COMPRESSIONS = (None, "LZW", "DEFLATE", "ZSTD", "PACKBITS", "LZMA")
TILE = 256  # of a recoded copy
WRITTEN_APART = {270, 320, 34675}  # the description, the palette and the color profile
MAX_PIXELS_PER_BYTE = 10_000  # a file that unpacks to more is held to the limit for images that are not streamed
_warnings_lock = threading.Lock()  # `catch_warnings` is not safe across threads


class MissingCodec(InputError):
    """This build of GDAL cannot decode the file's compression."""


@contextmanager
def opened(name: str, driver: str) -> Iterator[DatasetReader]:
    """Open a name that `Vetting` gave. Closing frees GDAL's cached blocks, so open it anew for each large read."""
    try:
        with rasterio.Env(**OPTIONS):
            with _warnings_lock, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
                dataset = rasterio.open(name, driver=driver)
            with dataset:
                yield dataset
    except RasterioError as error:
        cause: BaseException = error
        while cause.__cause__:  # GDAL's first complaint is the one that names the fault
            cause = cause.__cause__
        complaint = str(cause)[-300:].strip()
        if "missing codec" in complaint:
            raise MissingCodec(f"GDAL cannot decode it: {complaint}") from error
        raise InputError(f"{decoding_failure(complaint)} (GDAL says: {complaint})") from error


def first_band(path: str, driver: str) -> ElementTree.Element | None:
    """Describe a file's first band as a VRT does. Rasterio has no other way to its categories and attribute table."""
    vetting = Vetting()
    with opened(vetting.name_of(path, driver), driver) as dataset, MemoryFile(ext=".vrt") as memory:
        rasterio.shutil.copy(dataset, memory.name, driver="VRT")
        return ElementTree.fromstring(memory.read().decode(errors="replace")).find("VRTRasterBand")


@dataclass
class Vetting:
    """Checks a file and all that it leads to, and gathers what they have in common. Keep it while they are read."""

    max_megapixels: float = Settings.max_megapixels
    block_rows: int = 1  # the most rows that any of them decodes together
    compressed: bool = False
    lossy: bool = False
    _pinned: dict[str, str] = field(default_factory=dict)
    _links: list[tempfile.TemporaryDirectory[str]] = field(default_factory=list)
    _xml_size: int = 0

    def name_of(self, path: str, driver: str, depth: int = 0) -> str:
        """Return what to open the file by."""
        if depth > MAX_NESTING:
            raise InputError(f"its files refer to each other in a loop, or more than {MAX_NESTING} deep")
        if driver == "VRT":
            return defused(path, lambda source: self._source(source, depth + 1))
        name = self._plainly_named(os.path.abspath(path))
        self._check_sidecars(name, depth)
        try:
            self._look_at(name, path, driver)
        except MissingCodec:
            name = self._stand_in(os.path.abspath(path))
            self.lossy |= _recode(path, name, self.max_megapixels)
            self._look_at(name, name, driver)
        return name

    def _look_at(self, name: str, path: str, driver: str) -> None:
        with opened(name, driver) as dataset:
            if dataset.tags(ns="OVERVIEWS"):
                raise InputError("its metadata names a file of overviews elsewhere; remove OVERVIEW_FILE from it")
            if not dataset.count:
                raise InputError("the file holds no bands")
            if driver in ("ENVI", "EHdr"):
                _check_length(dataset, path)
            unit = dataset.height if driver in SEQUENTIAL else dataset.block_shapes[0][0]
            self.block_rows = max(self.block_rows, unit)
            self.compressed |= driver == "JP2OpenJPEG" or "COMPRESSION" in dataset.tags(ns="IMAGE_STRUCTURE")
            self.lossy |= _is_lossy(dataset, path)

    def _source(self, path: str, depth: int) -> str:
        if path not in self._pinned:
            try:
                driver = _driver_of_source(path)
                name = self.name_of(path, driver, depth)
            except InputError as error:
                raise InputError(f"its source {path}: {error}" if depth == 1 else str(error)) from None
            self._pinned[path] = name if driver == "VRT" else f"vrt://{name}?if={driver}&oo=OVERVIEW_LEVEL=NONE"
        self._xml_size += len(self._pinned[path])
        if self._xml_size > MAX_XML:
            raise InputError("the VRT has too many sources")
        return self._pinned[path]

    def _check_sidecars(self, path: str, depth: int) -> None:
        """Masks, overviews and ERDAS's .aux files are opened by any driver, so they must be what they claim."""
        overviews = [name for name in (path + ".ovr", path + ".OVR") if os.access(name, os.F_OK)]
        for sidecar in (*files_beside(path), *overviews):
            if not os.path.isfile(sidecar):
                raise InputError(f"{sidecar} is not a regular file")
            with open(sidecar, "rb") as file:
                head = file.read(HEAD_BYTES)
            if sidecar.lower().endswith((MASK, ".ovr")):
                if not head.startswith(SIGNATURES["GTiff"]):
                    raise InputError(f"{sidecar} is not a TIFF file")
                Vetting(self.max_megapixels).name_of(sidecar, "GTiff", depth + 1)
            elif head.upper().startswith(b"EHFA_HEADER_TAG") and not head.startswith(SIGNATURES["HFA"]):
                raise InputError(f"{sidecar} does not start as an ERDAS file should")

    def _plainly_named(self, path: str) -> str:
        """Go through links if GDAL would take part of the name for syntax, or rasterio could not encode it."""
        if not path.startswith("/vsi") and not any(char in "<?" or "\ud800" <= char <= "\udfff" for char in path):
            return path
        os.symlink(path, name := self._stand_in(path))
        return name

    def _stand_in(self, path: str) -> str:
        """Return a free name in a temporary folder, with links to a file's sidecars beside it."""
        folder = tempfile.TemporaryDirectory(prefix="colorseg-")
        self._links.append(folder)
        stem, extension = os.path.splitext(path)
        if extension[1:] and not extension[1:].isalnum():
            stem, extension = path, ""
        for file in files_beside(path):
            if file.startswith(stem):
                os.symlink(file, f"{folder.name}/image{file.removeprefix(stem)}")
        return f"{folder.name}/image{extension}"


def _driver_of_source(path: str) -> str:
    if not os.path.isfile(path):
        raise InputError("there is no such file")
    with open(path, "rb") as file:
        driver = driver_of(file.read(HEAD_BYTES), files_beside(path))
        if driver == "GTiff":
            read_header(file)
    if driver is None:
        raise InputError("not an image in a supported format")
    return driver


def _check_length(dataset: DatasetReader, path: str) -> None:
    """GDAL would read the missing end of a file of bare samples as zeros."""
    header = dataset.tags(ns="ENVI")
    samples = dataset.width * dataset.height * dataset.count
    needed = int(header.get("header_offset", 0)) + samples * np.dtype(dataset.dtypes[0]).itemsize
    if header.get("file_compression", "0") == "0" and os.path.getsize(path) < needed:
        raise InputError(CUT_SHORT)


def _is_lossy(dataset: DatasetReader, path: str) -> bool:
    if dataset.driver == "GTiff" and dataset.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION") not in LOSSLESS_COMPRESSIONS:
        with tifffile.TiffFile(path) as tiff:
            return Plane.of(tiff.pages.first).is_lossy()
    if test := {"JP2OpenJPEG": jpeg2000_is_lossy, "WEBP": webp_is_lossy}.get(dataset.driver):
        with open(path, "rb") as file:
            return test(file.read(1 << 20))
    return bool(dataset.driver == "JPEG")


def _recode(path: str, copy: str, max_megapixels: float) -> bool:
    """Copy a GeoTIFF whose codec GDAL lacks, such as JPEG XL, into one that it reads. Returns whether it is lossy."""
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
