"""TIFF pictures: apply their tags, and stream them if they are large. Georeferenced ones go to `scene`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from ..support.arrays import Array, Bytes
from ..support.parallel import workspace
from .block import ORIENTATION, Decoded
from .codestreams import jpeg2000_keeps_planes
from .color import converted, from_ycbcr, in_colors, in_srgb, with_alpha
from .raster import FIRST_FRAME, MAX_BANDS, check_size, check_stored
from .scale import pixel_size_of
from .stored import Band, ReadMode, Stored
from .tiff_pages import JPEG_COMPRESSIONS, LERC, Frame, PageRows, Plane, first_frame

UNCOMPRESSED, APERIO_YCBCR = 1, 33003
UNDERSTOOD = (
    PHOTOMETRIC.MINISWHITE,
    PHOTOMETRIC.MINISBLACK,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.PALETTE,
    PHOTOMETRIC.SEPARATED,
)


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

        stored = _interpreted(_samples(file.name, frame, how), frame, raw=how.raw)
        stored = stored if stored.stored_rows else stored.loaded()
        return replace(
            stored,
            is_color=len(stored.bands) == 3 or page.photometric == PHOTOMETRIC.RGB,
            is_partial=frame.is_partial,
            notes=(FIRST_FRAME, *stored.notes) if frame.has_others else stored.notes,
            compressed=page.compression != UNCOMPRESSED,
            lossy=first.is_lossy(),
            palette=_palette(frame) if how.raw else None,
            pixel_size=pixel_size_of(tiff, page, frame.name),
        )


def _samples(path: str, frame: Frame, how: ReadMode) -> Stored:
    """Decode a frame or, if it is large, prepare to stream it."""
    page, planes = frame.channels[0].page, [*frame.channels, *filter(None, [frame.mask])]
    orientation, dtype = page.tags.valueof(ORIENTATION, 1), np.dtype(page.dtype).newbyteorder("=")
    large = page.nbytes * len(frame.channels) > how.stream_above and orientation == 1 and page.imagedepth == 1
    readers = [PageRows(path, plane) for plane in planes] if large else []

    def joined(arrays: list[Array]) -> Decoded:
        valid = arrays.pop()[..., 0] != 0 if frame.mask else None
        return Decoded(_side_by_side(arrays).astype(dtype, copy=False), valid)

    stored = Stored(
        shape=(page.imagelength, page.imagewidth),
        dtype=dtype,
        bands=(Band(),) * len(frame.channels) * page.samplesperpixel,
        read=lambda rows, bands: joined([reader.read(rows) for reader in readers]).part(slice(None), bands),
        is_color=False,
        stored_rows=readers[0].stored_rows if large else 0,
    )
    check_stored(stored, how.max_megapixels)
    return stored if large else Stored.of(joined([_load(path, plane) for plane in planes]).upright(orientation))


def _interpreted(stored: Stored, frame: Frame, *, raw: bool) -> Stored:
    """Apply what the tags say about the samples. A `raw` read only sets alpha apart, and undoes YCbCr and CMYK."""
    page = frame.channels[0].page
    extras = dict(enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples)))
    alpha = next((band for band, kind in extras.items() if kind != EXTRASAMPLE.UNSPECIFIED), None)
    premultiplied = alpha is not None and extras[alpha] == EXTRASAMPLE.ASSOCALPHA
    if alpha is not None:
        stored = with_alpha(stored, alpha, doubtful=alpha == 3 and not (raw or premultiplied))
    if _comes_as_ycbcr(frame.channels[0]):
        stored = converted(stored, lambda decoded: decoded._replace(pixels=from_ycbcr(decoded.pixels)))
    cmyk = page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel - stored.has_alpha == 4
    if raw:
        return in_srgb(stored, None, cmyk=cmyk)
    if premultiplied:
        stored = converted(stored, _unmultiplied)
    if (palette := _palette(frame)) is not None:
        stored = in_colors(stored, palette)
    elif page.bitspersample in range(2, 8):
        stretch = np.uint8(255 // (2**page.bitspersample - 1))
        stored = converted(stored, lambda decoded: decoded._replace(pixels=decoded.pixels * stretch))
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        stored = converted(stored, _inverted)
    return in_srgb(stored, page.iccprofile, cmyk=cmyk)


def _unmultiplied(decoded: Decoded) -> Decoded:
    pixels = decoded.pixels
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "ui" else 1
    opacity = np.atleast_3d(np.asarray(decoded.alpha)) / np.float32(white)
    return decoded._replace(pixels=np.minimum(pixels / np.where(opacity > 0, opacity, 1), white).astype(pixels.dtype))


def _inverted(decoded: Decoded) -> Decoded:
    return decoded._replace(pixels=1 - decoded.pixels if decoded.pixels.dtype.kind == "f" else ~decoded.pixels)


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
