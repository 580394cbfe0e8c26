"""TIFF: find the picture among the pages, apply its tags, and stream it if it is large."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import imagecodecs
import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffPage

from ..arrays import Array
from ..errors import InputError
from .color import ORIENTATION, Decoded, to_srgb
from .georeference import GDAL_NODATA, georeference_of
from .raster import FIRST_FRAME, MAX_BANDS, Block, Raster, as_block, check_size, depth_of, differs
from .tiff_rows import LERC, PageRows

STREAM_ABOVE = 96 << 20  # bytes of pixels
MAX_STREAMED_PIXELS = 10**12
USUAL_FILLS = (-9999, -32768, float(np.finfo(np.float32).min))
LZW = 5
JPEG_COMPRESSIONS = (6, 7)  # tifffile returns these as RGB
UNDERSTOOD = (
    PHOTOMETRIC.MINISWHITE,
    PHOTOMETRIC.MINISBLACK,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.PALETTE,
    PHOTOMETRIC.SEPARATED,
)


@dataclass(frozen=True)
class _Meaning:
    """What a page's tags say about its samples."""

    photometric: int
    bits: int
    colormap: Array | None
    alpha: int | None  # which band
    premultiplied: bool
    nodata: float | None
    fills: tuple[float, ...]  # what to take for nodata if none is declared
    profile: bytes | None

    @staticmethod
    def of(page: TiffPage, *, raw: bool) -> "_Meaning":
        extras = dict(enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples)))
        alpha = next((band for band, kind in extras.items() if kind != EXTRASAMPLE.UNSPECIFIED), None)
        nodata = page.tags.valueof(GDAL_NODATA)
        return _Meaning(
            photometric=page.photometric,
            bits=8 if raw or not isinstance(page.bitspersample, int) else page.bitspersample,
            colormap=page.colormap if page.photometric == PHOTOMETRIC.PALETTE and not raw else None,
            alpha=alpha,
            premultiplied=alpha is not None and extras[alpha] == EXTRASAMPLE.ASSOCALPHA,
            nodata=float(nodata.replace(",", ".")) if nodata else None,
            fills=() if raw else USUAL_FILLS,
            profile=None if raw else page.iccprofile,
        )

    def apply(self, samples: Array, mask: Array | None) -> Decoded:
        samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
        decoded = Decoded(samples, None if mask is None else mask[..., 0] != 0)
        if self.alpha is not None:
            decoded = decoded.without_alpha(self.alpha)
        if self.nodata is not None:
            decoded = decoded.only(differs(decoded.pixels, self.nodata))
        elif self.fills and samples.dtype.kind in "if" and not samples.min() > max(self.fills):
            for fill in self.fills:
                decoded = decoded.only(differs(decoded.pixels, fill))
        pixels = decoded.pixels
        white = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "ui" else 1
        if self.alpha is not None and self.premultiplied:
            opacity = samples[..., [self.alpha]] / np.float32(white)
            pixels = np.minimum(pixels / np.where(opacity > 0, opacity, 1), white).astype(pixels.dtype)
        if self.colormap is not None:
            colors = self.colormap.T >> (8 if self.colormap.max() > 255 else 0)
            pixels = colors.astype(np.uint8).take(pixels[..., 0], axis=0)
        elif 1 < self.bits < 8:
            pixels = pixels * np.uint8(255 // (2**self.bits - 1))
        if self.photometric == PHOTOMETRIC.MINISWHITE:
            pixels = white - pixels if pixels.dtype.kind == "f" else ~pixels
        cmyk = self.photometric == PHOTOMETRIC.SEPARATED and pixels.shape[2] == 4
        return Decoded(to_srgb(pixels, self.profile, cmyk=cmyk), decoded.valid)


def read_tiff(path: str, max_megapixels: float, *, raw: bool, threads: int) -> Raster:
    """Open the first page that is neither reduced nor a mask. With `raw`, keep palette indices."""
    with open(path, "rb") as file, tifffile.TiffFile(file) as tiff:
        pages = [cast(TiffPage, page) for page in tiff.pages]
        pictures = [page for page in pages if not page.is_reduced and not page.is_mask] or pages
        if not pictures:
            raise InputError("the TIFF file is cut short or holds no picture")
        page = pictures[0]
        if page.photometric not in UNDERSTOOD and page.compression not in JPEG_COMPRESSIONS:
            from .photo import read_photo  # Pillow converts Lab and YCbCr

            return read_photo(Path(path).read_bytes(), max_megapixels, raw=raw)
        if tiff.is_imagej and tiff.series[0].is_truncated:
            raise InputError("this ImageJ stack lists only its first page; save it as OME-TIFF")
        if _is_bands_last_array(tiff, page):
            check_size(page.imagelength, len(pictures), max_megapixels)
            return Raster.from_array(tiff.asarray())

        channels = _channels(tiff, pictures)
        masks = [other for other in pages if other.is_mask and other.shape[:2] == (page.imagelength, page.imagewidth)]
        for part in (*channels, *masks[:1]):
            _check_whole(part, tiff.filehandle.size)
        meaning, georeference = _Meaning.of(page, raw=raw), georeference_of(page)
        orientation = 1 if georeference else page.tags.valueof(ORIENTATION, 1)  # GIS software ignores that tag
        too_large = page.nbytes * len(channels) > STREAM_ABOVE
        if too_large and orientation == 1 and page.imagedepth == 1 and not raw:
            raster = _streamed(path, channels, masks, meaning, max_megapixels)
        else:
            check_size(page.imagewidth, page.imagelength, max_megapixels)
            samples = _side_by_side([_load(path, channel, meaning.nodata or 0, threads) for channel in channels])
            decoded = meaning.apply(samples, _load(path, masks[0], 0, threads) if masks else None)
            raster = Raster.from_array(*decoded.upright(orientation), raw=raw)
        notes = (FIRST_FRAME,) if len(pictures) > len(channels) or page.imagedepth > 1 else ()
        return replace(raster, georeference=georeference, notes=notes, lossy=page.compression in JPEG_COMPRESSIONS)


def _is_bands_last_array(tiff: tifffile.TiffFile, page: TiffPage) -> bool:
    """Unless told otherwise, tifffile stores an array of (height, width, bands) as one narrow page for each row."""
    if not tiff.is_shaped or page.samplesperpixel > 1:
        return False
    shape = tiff.series[0].shape
    return tiff.series[0].axes == "QYX" and shape[2] < min(shape[0], shape[1], MAX_BANDS)


def _channels(tiff: tifffile.TiffFile, pictures: list[TiffPage]) -> list[TiffPage]:
    """Return the pages of the first frame: several if ImageJ or OME metadata calls them channels."""
    if len(pictures) > 1 and pictures[0].samplesperpixel == 1 and (tiff.is_imagej or tiff.is_ome or tiff.is_shaped):
        axes, shape = tiff.series[0].axes, tiff.series[0].shape
        if "C" in axes[:-2]:
            axis = axes.index("C")
            return pictures[:: math.prod(shape[axis + 1 : -2])][: shape[axis]]
    return pictures[:1]


def _check_whole(page: TiffPage, file_size: int) -> None:
    if page.samplesperpixel > MAX_BANDS:
        raise InputError(f"the image has {page.samplesperpixel} bands, past the limit of {MAX_BANDS}")
    ends = [offset + size for offset, size in zip(page.dataoffsets, page.databytecounts, strict=True)]
    if len(ends) < math.prod(page.chunked) or max(ends) > file_size:
        raise InputError("the file is cut short")


def _load(path: str, page: TiffPage, fill: float, threads: int) -> Array:
    if page.compression == LERC or not all(page.databytecounts):  # tifffile would fill their gaps with zeros
        return PageRows(path, page, fill).read(slice(0, page.imagelength))
    plain_rgb = page.photometric == PHOTOMETRIC.RGB and page.axes == "YXS" and page.bitspersample in (8, 16)
    if page.compression == LZW and plain_rgb and page.index == 0 and threads == 1:
        page.parent.filehandle.seek(0)
        return imagecodecs.tiff_decode(page.parent.filehandle.read())  # libtiff's LZW is twice as fast
    planes = page.asarray(squeeze=False, maxworkers=threads)[:, 0]
    return _side_by_side(list(planes))


def _side_by_side(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.dstack(arrays)


def _streamed(
    path: str, channels: list[TiffPage], masks: list[TiffPage], meaning: _Meaning, max_megapixels: float
) -> Raster:
    page = channels[0]
    readers = [PageRows(path, channel, meaning.nodata or 0) for channel in channels]
    mask = PageRows(path, masks[0], 0) if masks else None
    stored_rows = readers[0].stored_rows
    if page.imagewidth * stored_rows > max_megapixels * 1e6 or page.size > MAX_STREAMED_PIXELS:
        check_size(page.imagewidth, page.imagelength, max_megapixels)

    def read(rows: slice) -> Block:
        samples = _side_by_side([reader.read(rows) for reader in readers])
        return as_block(*meaning.apply(samples, mask.read(rows) if mask else None))

    bands = len(channels) * page.samplesperpixel
    probe = meaning.apply(np.zeros((1, 1, bands), page.dtype), None).pixels
    return Raster(page.imagelength, page.imagewidth, probe.shape[2], depth_of(probe.dtype), read, stored_rows)
