"""The pages of a TIFF file: which of them are the picture, and their rows."""

import math
import re
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple, cast

import imagecodecs
import numpy as np
from tifffile import PHOTOMETRIC, TIFF, TiffFile, TiffPage, TiffPageSeries

from ..errors import InputError
from ..support.arrays import Array
from .codestreams import jpeg2000_is_lossy, jpeg_xl_is_lossy, lerc_is_lossy, webp_is_lossy
from .formats import CUT_SHORT

JPEG_COMPRESSIONS = (6, 7, 33007, 34892)  # tifffile returns these as RGB
LERC, DEFLATE = 34887, (8, 32946)
LOSSY_TESTS = {
    **dict.fromkeys((33003, 33004, 33005, 34712), jpeg2000_is_lossy),
    **dict.fromkeys((34927, 50001), webp_is_lossy),
    **dict.fromkeys((50002, 52546), jpeg_xl_is_lossy),
    LERC: lerc_is_lossy,
}
SLIDES = frozenset(["svs", "ndpi", "scn", "bif", "philips", "qpi"])  # their other pages show the same slide
# What scanners and converters call the pictures that come with a slide, such as "macro image" or "a.vsi - label".
SIDE_PICTURE = re.compile(
    r"(?im)(^|[\W_])(label|macro|overview|thumbnail|preview)([ _]?image)?\W*$|^(label|macro) (\d+x\d|-offset)"
)
PAGE_AXES = "YXS"


class Plane(NamedTuple):
    """Where the tiles or strips of one page lie. `page` describes them, and may be an earlier page of the stack."""

    page: TiffPage
    offsets: Sequence[int]
    sizes: Sequence[int]

    @staticmethod
    def of(page: TiffPage) -> "Plane":
        return Plane(page.keyframe, page.dataoffsets, page.databytecounts)

    def check_whole(self) -> None:
        if (compression := self.page.compression) not in TIFF.DECOMPRESSORS:
            name = getattr(compression, "name", compression)
            raise InputError(f"colorseg does not read its compression, {name}; save it with Deflate or LZW")
        ends = [offset + size for offset, size in zip(self.offsets, self.sizes, strict=True)]
        if len(ends) < math.prod(self.page.chunked) or max(ends) > self.page.parent.filehandle.size:
            raise InputError(CUT_SHORT)

    def is_lossy(self) -> bool:
        if (test := LOSSY_TESTS.get(self.page.compression)) is None or not any(self.sizes):
            return self.page.compression in JPEG_COMPRESSIONS
        largest, file = int(np.argmax(self.sizes)), self.page.parent.filehandle
        file.seek(self.offsets[largest])
        return test(file.read(self.sizes[largest]))


class Frame(NamedTuple):
    channels: list[Plane]
    mask: Plane | None = None
    has_others: bool = False  # whether the file holds more frames
    is_partial: bool = False  # whether other files hold more channels
    name: str = ""  # which the file gives the picture


def first_frame(tiff: TiffFile, page_count: int) -> Frame:
    """Find the picture among the pages: the channels of its first frame, at full size."""
    first = tiff.pages.first
    if tiff.is_ome or (page_count > 1 and first.flags & SLIDES) or (tiff.is_imagej and _declared_pages(tiff) > 1):
        if frame := _by_metadata(tiff):
            return frame
        if tiff.is_imagej and _declared_pages(tiff) > page_count:
            raise InputError(CUT_SHORT)
    elif tiff.is_shaped and page_count > 1 and "C" in tiff.series[0].axes and (frame := _by_metadata(tiff)):
        return frame
    pages = [page.aspage() for page in tiff.pages] if page_count > 1 else [first]
    full = [page for page in pages if not page.is_reduced and not page.is_mask] or pages
    page, *others = compress(full, _are_main([(page.description, page) for page in full]))
    masks = (Plane.of(mask) for mask in pages if mask.is_mask and mask.shape == (page.imagelength, page.imagewidth))
    return Frame([Plane.of(page)], next(masks, None), bool(others) or page.imagedepth > 1)


def _are_main(pictures: Sequence[tuple[str, TiffPage]]) -> list[bool]:
    """Tell a slide from its label and macro pictures, by their names. One of its own size is a frame, not a label."""
    sizes = {page.shaped[2:4] for name, page in pictures if not SIDE_PICTURE.search(name)}
    return [not sizes or page.shaped[2:4] in sizes for _, page in pictures]


def _declared_pages(tiff: TiffFile) -> int:
    declared = tiff.imagej_metadata or {}
    channels = declared.get("channels", 1) if tiff.pages.first.samplesperpixel == 1 else 1
    return int(max(declared.get("images", 1), channels * declared.get("slices", 1) * declared.get("frames", 1)))


def _by_metadata(tiff: TiffFile) -> Frame | None:
    """Follow the map of planes that ImageJ, OME or a slide scanner wrote, if tifffile could make sense of it."""
    described = [each for each in tiff.series if each.kind not in ("generic", "uniform")]
    if not described:
        return None
    is_slide = described[0].kind in SLIDES
    described = list(compress(described, _are_main([(each.name, each.keyframe) for each in described])))
    described.sort(key=lambda each: -each.size if is_slide else not each.is_pyramidal)
    for series in described[:1] if is_slide else described:
        planes = _planes(tiff, series)
        axes = [axis for axis in series.axes if axis not in PAGE_AXES]
        numbers: Array = np.arange(len(planes))
        if "C" in axes and len(planes) == math.prod(shape := [series.shape[series.axes.index(axis)] for axis in axes]):
            numbers = np.moveaxis(numbers.reshape(shape), axes.index("C"), -1).reshape(-1, shape[axes.index("C")])
        frames = [[planes[number] for number in frame] for frame in numbers.reshape(len(numbers), -1)]
        if here := [frame for frame in frames if any(frame)]:  # a set of OME files shares one map
            channels = [plane for plane in here[0] if plane]
            has_others = len(here) > 1 or (len(described) > 1 and not is_slide)
            return Frame(channels, None, has_others, len(channels) < len(here[0]), series.name)
    return None


def _planes(tiff: TiffFile, series: TiffPageSeries) -> list[Plane | None]:
    """List a series' planes, with None for those that are not in this file."""
    if series.is_truncated:  # ImageJ lists only the first page of a large stack; the others follow it
        page = series.keyframe
        starts = range(page.dataoffsets[0], page.dataoffsets[0] + series.nbytes, page.nbytes)
        moved = ([offset + start - starts[0] for offset in page.dataoffsets] for start in starts)
        return [Plane(page, offsets, page.databytecounts) for offsets in moved]
    return [None if page is None or page.parent is not tiff else Plane.of(cast(TiffPage, page)) for page in series]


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


def deflated_rows(path: str, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> PageRows | None:
    """Open the first page if it is plain samples of this shape and type under Deflate, as most scenes are."""
    with TiffFile(path) as tiff:
        page = tiff.pages.first
        plain = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) and page.fillorder == 1
        expected = (page.shaped, page.dtype, page.bitspersample) == ((1, 1, *shape), dtype, 8 * dtype.itemsize)
        if not (page.compression in DEFLATE and plain and expected and all(page.databytecounts)):
            return None
        (plane := Plane.of(page)).check_whole()
        return PageRows(path, plane)
