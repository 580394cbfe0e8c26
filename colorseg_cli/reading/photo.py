"""Photos in every format but TIFF. Pillow reads the header, and the fastest exact decoder the pixels."""

import io
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import imagecodecs
import numpy as np
import simplejpeg
from isal import isal_zlib
from PIL import Image, ImageFile

from ..errors import InputError
from ..support.arrays import Bytes
from .block import ORIENTATION, Decoded
from .codestreams import jpeg2000_is_lossy, webp_is_lossy
from .color import in_srgb
from .raster import FIRST_FRAME, check_size
from .scale import SIZE_KEY, carried_size
from .stored import Stored

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "JPEG2000", "AVIF", "TIFF")
LOSSY_FORMATS = ("JPEG", "MPO", "AVIF", "HEIF")
LOSSY_TESTS = {"WEBP": webp_is_lossy, "JPEG2000": jpeg2000_is_lossy}
HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
JPEG_DAMAGE = ("premature end", "bad huffman", "bad arithmetic", "instead of rst")  # in libjpeg's warnings
PNG_BITS = 24  # where the header has a sample's bits
SIGNATURE_BYTES = 8
SIZES = range(1 << 15, 1 << 25)  # of the PNG files for which `inflated` pays
MOST_RATIO = 8  # data that shrank more, as masks and drawings do, inflates quickly anyway
STORED_BLOCK = 0xFFFF

_lifting = threading.Lock()


def read_photo(data: bytes, max_megapixels: float, *, raw: bool) -> Stored:
    """Decode a file's first frame. With `raw`, keep stored values and palette indices, and ignore color profiles."""
    image = _open(data)
    check_size(*image.size, max_megapixels)
    kind = str(image.format)
    indexed = raw and image.mode in ("P", "PA")
    if indexed:
        decoded = _palette_indices(image)
    elif raw and kind in STORED_VALUES:
        decoded = STORED_VALUES[kind](image, data)
    else:
        decoded = DECODERS.get(kind, _by_pillow)(image, data)
    # Pillow would decode a PNG again to look for its EXIF chunk.
    if kind != "PNG" or b"eXIf" in data:
        decoded = decoded.upright(image.getexif().get(ORIENTATION))
    stored = Stored.of(
        decoded,
        palette=_palette(image) if indexed else None,
        notes=(FIRST_FRAME,) if getattr(image, "is_animated", False) else (),
        lossy=kind in LOSSY_FORMATS or (kind in LOSSY_TESTS and LOSSY_TESTS[kind](data)),
        pixel_size=carried_size(image.info[SIZE_KEY]) if SIZE_KEY in image.info else None,
    )
    shown = in_srgb(stored, None if raw else _profile(image), cmyk=image.mode == "CMYK")
    if shown.read is stored.read:
        return shown
    return replace(shown.loaded(), is_converted=image.mode not in ("P", "PA"))  # a photo's indices measure nothing


def _open(data: bytes) -> ImageFile.ImageFile:
    """Read the header. Our limit is `max_megapixels`, but Pillow has a lower one, which only a global can lift.

    The program around us may rely on that, so it is lifted only for the header of a file that exceeds it.
    """
    with suppress(Image.DecompressionBombError):
        return _open_by_format(data)
    with _lifting:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return _open_by_format(data)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _open_by_format(data: bytes) -> ImageFile.ImageFile:
    """Call the format's own opener. Most of them do not check the size, as `Image.open` does."""
    Image.preinit()
    claimed = ""
    for name in FORMATS:
        if name not in Image.OPEN:
            Image.init()
        opener, accepts = Image.OPEN[name]
        if accepts and accepts(data[:16]) is True:
            claimed = name
            with suppress(SyntaxError, IndexError, TypeError, struct.error):  # how openers say "not mine after all"
                return opener(io.BytesIO(data), "")
    if data[4:8] != b"ftyp" or data[8:12] not in HEIC_BRANDS:
        if claimed:
            raise InputError(f"it is incomplete, or a kind of {claimed} that colorseg does not read; export it as PNG")
        raise InputError("not an image in a supported format; export it as PNG or TIFF")
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise InputError("HEIC needs an extra: in colorseg's folder, run pip install '.[heic]'") from None
    return HeifImageFile(io.BytesIO(data))


def _profile(image: Image.Image) -> bytes | None:
    """Return the color profile, which is empty if a JPEG or PNG has one that Pillow could not unpack."""
    if image.format in ("JPEG", "PNG") and "icc_profile" in image.info:
        return image.info["icc_profile"] or b""
    return image.info.get("icc_profile") or None


def _by_pillow(image: Image.Image, _: bytes) -> Decoded:
    if image.has_transparency_data:
        return Decoded(np.asarray(image.convert("LA" if image.mode in ("L", "LA") else "RGBA"))).without_alpha()
    if image.mode in ("P", "LAB", "YCbCr", "RGBX"):
        image = image.convert("RGB")
    return Decoded(np.atleast_3d(np.asarray(image)))


def _palette_indices(image: Image.Image) -> Decoded:
    indices = np.atleast_3d(np.asarray(image))[..., :1]
    return _by_pillow(image, b"")._replace(pixels=indices) if image.has_transparency_data else Decoded(indices)


def _palette(image: Image.Image) -> Bytes:
    return np.array(image.getpalette("RGB"), np.uint8).reshape(-1, 3)


def _jpeg(image: Image.Image, data: bytes) -> Decoded:
    if image.mode != "CMYK":
        try:
            return Decoded(simplejpeg.decode_jpeg(data, "GRAY" if image.mode == "L" else "RGB"))
        except ValueError as error:
            # It also objects to harmless oddities, such as padding that some cameras add. Pillow reads those.
            if any(sign in str(error).lower() for sign in JPEG_DAMAGE):
                raise
    return _by_pillow(image, data)


def inflated(data: bytes) -> bytes:
    """Return the same PNG file without its compression, or as it is if that would not help or it is damaged.

    A photo decodes faster if ISA-L inflates it, and libpng only undoes the filters.
    """
    if len(data) not in SIZES:
        return data
    view, at, pieces, first, end = memoryview(data), SIGNATURE_BYTES, [], 0, 0
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind == b"IDAT":
            pieces.append(view[at + 8 : at + 8 + length])
            first, end = first or at, at + 12 + length
        at += 12 + length
    stream, inflater = b"".join(pieces), isal_zlib.decompressobj()
    width, height = struct.unpack_from(">II", data, SIGNATURE_BYTES + 8)
    if width * height > MOST_RATIO * len(stream) // 3:
        return data
    try:
        rows = memoryview(inflater.decompress(stream, 3 * MOST_RATIO * len(stream)))
    except isal_zlib.error:  # type: ignore[misc]
        return data
    if not inflater.eof or inflater.unused_data:
        return data
    body: list[bytes | memoryview] = [b"IDAT", stream[:2]]
    for start in range(0, len(rows), STORED_BLOCK):
        block = rows[start : start + STORED_BLOCK]
        body += struct.pack("<BHH", start + STORED_BLOCK >= len(rows), len(block), len(block) ^ 0xFFFF), block
    body.append(stream[-4:])  # the checksum of the rows
    checksum = 0
    for part in body:
        checksum = isal_zlib.crc32(part, checksum)
    size = struct.pack(">I", sum(map(len, body)) - 4)
    return b"".join([view[:first], size, *body, struct.pack(">I", checksum), view[end:]])


def _png(_: Image.Image, data: bytes) -> Decoded:
    """libpng keeps 16 bits, and turns palettes into colors and color keys into alpha."""
    decoded = Decoded(np.atleast_3d(imagecodecs.png_decode(inflated(data))))
    return decoded.without_alpha() if decoded.pixels.shape[2] in (2, 4) else decoded


def _png_values(image: Image.Image, data: bytes) -> Decoded:
    """Undo libpng's stretch of 1, 2 and 4 bits to 8."""
    decoded, bits = _png(image, data), data[PNG_BITS]
    return decoded._replace(pixels=decoded.pixels // np.uint8(255 // (2**bits - 1))) if bits < 8 else decoded


def _jpeg2000(image: Image.Image, data: bytes) -> Decoded:
    decoded = Decoded(np.atleast_3d(imagecodecs.jpeg2k_decode(data, planar=False)))
    declares_alpha = b"cdef" in data[: max(data.find(b"jp2c"), 0)]  # without that box, band 4 may be infrared
    return decoded.without_alpha() if declares_alpha and image.mode in ("LA", "RGBA") else decoded


def _ppm(image: ImageFile.ImageFile, data: bytes) -> Decoded:
    """Pillow would cut deep color to 8 bits."""
    codec, _, offset, arguments = image.tile[0]
    if codec == "ppm" and isinstance(arguments, tuple) and (white := arguments[-1]) > 255:
        shape = image.height, image.width, len(image.getbands())
        samples = np.frombuffer(data, ">u2", int(np.prod(shape)), offset).reshape(shape)
        return Decoded((samples.astype(np.uint32) * 65535 // white).astype(np.uint16))
    decoded = _by_pillow(image, data)
    return Decoded(decoded.pixels.astype(np.uint16)) if image.mode == "I" else decoded


def _ppm_values(image: ImageFile.ImageFile, data: bytes) -> Decoded:
    """Undo the stretch to full range that a picture gets, since a label map's values are ids."""
    arguments = image.tile[0].args
    pixels = _ppm(image, data).pixels
    if isinstance(arguments, tuple) and pixels.dtype.kind == "u":
        pixels = np.rint(pixels * (arguments[-1] / np.iinfo(pixels.dtype).max)).astype(pixels.dtype)
    return Decoded(pixels)


DECODERS: dict[str, Callable[[ImageFile.ImageFile, bytes], Decoded]] = {
    "JPEG": _jpeg,
    "MPO": _jpeg,
    "PNG": _png,
    "JPEG2000": _jpeg2000,
    "PPM": _ppm,
}
STORED_VALUES: dict[str, Callable[[ImageFile.ImageFile, bytes], Decoded]] = {"PNG": _png_values, "PPM": _ppm_values}
