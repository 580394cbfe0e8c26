"""TIFF pictures: apply their tags, and stream them if they are large. Georeferenced ones go to `gdal`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from ..support.arrays import Array, Bytes
from ..support.parallel import workspace
from .block import ORIENTATION, Decoded
from .codestreams import jpeg2000_keeps_planes
from .color import from_ycbcr, profile_notes, to_srgb
from .raster import FIRST_FRAME, MAX_BANDS, check_size, check_stored
from .scale import pixel_size_of
from .stored import ReadMode, Stored, looks_like_a_mask
from .tiff_pages import JPEG_COMPRESSIONS, LERC, Frame, PageRows, Plane, first_frame

UNCOMPRESSED, APERIO_YCBCR = 1, 33003
UNDERSTOOD = (
    PHOTOMETRIC.MINISWHITE,
    PHOTOMETRIC.MINISBLACK,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.PALETTE,
    PHOTOMETRIC.SEPARATED,
)


@dataclass(frozen=True)
class _Meaning:
    """What a page's tags say about its samples. The defaults leave them as they are."""

    alpha: int | None  # which band
    cmyk: bool
    ycbcr: bool
    premultiplied: bool = False
    bits: int = 8
    inverted: bool = False
    palette: Bytes | None = None
    profile: bytes | None = None

    @staticmethod
    def of(frame: Frame, *, raw: bool) -> "_Meaning":
        page = frame.channels[0].page
        extras = dict(enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples)))
        alpha = next((band for band, kind in extras.items() if kind != EXTRASAMPLE.UNSPECIFIED), None)
        inks = page.samplesperpixel - (alpha is not None) if page.photometric == PHOTOMETRIC.SEPARATED else 0
        stored = _Meaning(alpha, cmyk=inks == 4, ycbcr=_comes_as_ycbcr(frame.channels[0]))
        if raw:
            return stored
        return replace(
            stored,
            premultiplied=alpha is not None and extras[alpha] == EXTRASAMPLE.ASSOCALPHA,
            bits=page.bitspersample if isinstance(page.bitspersample, int) else 8,
            inverted=page.photometric == PHOTOMETRIC.MINISWHITE,
            palette=_palette(frame),
            profile=page.iccprofile,
        )

    def colors(self, samples: Array, mask: Array | None) -> Decoded:
        """Apply everything but the color profile."""
        samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
        decoded = Decoded(samples, None if mask is None else mask[..., 0] != 0)
        if self.alpha is not None:
            decoded = decoded.without_alpha(self.alpha)
        pixels = decoded.pixels
        white = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "ui" else 1
        if self.alpha is not None and self.premultiplied:
            opacity = samples[..., [self.alpha]] / np.float32(white)
            pixels = np.minimum(pixels / np.where(opacity > 0, opacity, 1), white).astype(pixels.dtype)
        if self.palette is not None:
            pixels = self.palette.take(pixels[..., 0], axis=0)
        elif 1 < self.bits < 8:
            pixels = pixels * np.uint8(255 // (2**self.bits - 1))
        if self.inverted:
            pixels = white - pixels if pixels.dtype.kind == "f" else ~pixels
        return decoded._replace(pixels=from_ycbcr(pixels) if self.ycbcr else pixels)

    def apply(self, samples: Array, mask: Array | None) -> Decoded:
        decoded = self.colors(samples, mask)
        return decoded._replace(pixels=to_srgb(decoded.pixels, self.profile, cmyk=self.cmyk))


def read_tiff(file: BinaryIO, page_count: int, how: ReadMode) -> Stored:
    """Open the first frame."""
    with tifffile.TiffFile(file) as tiff:
        if page_count > 1 and _is_bands_last_array(tiff):
            check_size(tiff.pages.first.imagelength, page_count, how.max_megapixels)
            return Stored.of(Decoded(tiff.asarray()))
        frame = first_frame(tiff, page_count)
        first = frame.channels[0]
        page = first.page
        if page.photometric not in UNDERSTOOD and page.compression not in (*JPEG_COMPRESSIONS, APERIO_YCBCR):
            from .photo import read_photo  # Pillow converts Lab and YCbCr

            file.seek(0)
            return read_photo(file.read(), how.max_megapixels, raw=how.raw)
        for plane in filter(None, (*frame.channels, frame.mask)):
            plane.check_whole()

        meaning = _Meaning.of(frame, raw=how.raw)
        stored = _picture(file.name, frame, meaning, how)
        if meaning.alpha == 3 and not (how.raw or meaning.premultiplied or _alpha_is_a_mask(stored)):
            stored = _picture(file.name, frame, replace(meaning, alpha=None), how)
        return replace(
            stored,
            is_color=stored.is_color or page.photometric == PHOTOMETRIC.RGB,
            is_partial=frame.is_partial,
            notes=(FIRST_FRAME, *stored.notes) if frame.has_others else stored.notes,
            compressed=page.compression != UNCOMPRESSED,
            lossy=first.is_lossy(),
            palette=_palette(frame) if how.raw else None,
            pixel_size=pixel_size_of(tiff, page),
        )


def _picture(path: str, frame: Frame, meaning: _Meaning, how: ReadMode) -> Stored:
    """Decode a frame or, if it is large, prepare to stream it. One black pixel shows what its bands will be."""
    page = frame.channels[0].page
    orientation = page.tags.valueof(ORIENTATION, 1)
    black = np.zeros((1, 1, len(frame.channels) * page.samplesperpixel), page.dtype)
    notes = profile_notes(meaning.colors(black, None).pixels, meaning.profile, cmyk=meaning.cmyk)
    stored = replace(Stored.of(meaning.apply(black, None)), shape=(page.imagelength, page.imagewidth), notes=notes)
    if page.nbytes * len(frame.channels) > how.stream_above and orientation == 1 and page.imagedepth == 1:
        stored = _streamed(stored, path, frame, meaning)
    check_stored(stored, how.max_megapixels)
    if stored.stored_rows:
        return stored
    samples = _side_by_side([_load(path, channel) for channel in frame.channels])
    mask = _load(path, frame.mask) if frame.mask else None
    return Stored.of(meaning.apply(samples, mask).upright(orientation), notes=notes)


def _alpha_is_a_mask(stored: Stored) -> bool:
    return looks_like_a_mask(lambda rows: np.asarray(stored.read(rows, [0]).alpha), stored.shape[0])


def _is_bands_last_array(tiff: tifffile.TiffFile) -> bool:
    """Unless told otherwise, tifffile stores an array of (height, width, bands) as one narrow page for each row."""
    if not tiff.is_shaped or tiff.pages.first.samplesperpixel > 1:
        return False
    shape = tiff.series[0].shape
    return tiff.series[0].axes == "QYX" and shape[2] < min(shape[0], shape[1], MAX_BANDS)


def _palette(frame: Frame) -> Bytes | None:
    """Return the colors that the samples stand for. Beside several channels, a table only tints the first."""
    page = frame.channels[0].page
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or len(frame.channels) > 1:
        return None
    return (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)


def _comes_as_ycbcr(plane: Plane) -> bool:
    """Aperio's slides call their tiles RGB, and leave it to the compression's number to say that they are not."""
    if plane.page.compression != APERIO_YCBCR or plane.page.samplesperpixel != 3:
        return False
    plane.page.parent.filehandle.seek(max(plane.offsets))
    return jpeg2000_keeps_planes(plane.page.parent.filehandle.read(4096))


def _load(path: str, plane: Plane) -> Array:
    page, threads = plane.page, workspace().threads
    if page.compression == LERC or plane.offsets is not page.dataoffsets:
        return PageRows(path, plane).read(slice(0, page.imagelength))
    return _side_by_side(list(page.asarray(squeeze=False, maxworkers=threads)[:, 0]))


def _side_by_side(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.dstack(arrays)


def _streamed(stored: Stored, path: str, frame: Frame, meaning: _Meaning) -> Stored:
    channels, mask = [PageRows(path, plane) for plane in frame.channels], frame.mask and PageRows(path, frame.mask)

    def read(rows: slice, bands: Sequence[int]) -> Decoded:
        samples = _side_by_side([channel.read(rows) for channel in channels])
        return meaning.apply(samples, mask.read(rows) if mask else None).part(slice(None), bands)

    return replace(stored, read=read, stored_rows=channels[0].stored_rows)
