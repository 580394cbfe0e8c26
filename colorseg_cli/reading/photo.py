"""Every format but TIFF. Pillow reads the header; the pixels come from the decoder that is fastest and exact."""

import io
from collections.abc import Callable
from dataclasses import replace

import imagecodecs
import numpy as np
import simplejpeg
from PIL import Image, ImageFile, UnidentifiedImageError

from ..errors import InputError
from .color import ORIENTATION, Decoded, to_srgb
from .raster import FIRST_FRAME, Raster, check_size

Image.MAX_IMAGE_PIXELS = None  # `check_size` takes its place

FORMATS = ["JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "JPEG2000", "AVIF", "TIFF"]
LOSSY_FORMATS = ("JPEG", "MPO", "AVIF", "HEIF")
HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
JPEG_DAMAGE = ("premature end", "bad huffman", "bad arithmetic", "instead of rst")  # in libjpeg's warnings


def read_photo(data: bytes, max_megapixels: float, *, raw: bool) -> Raster:
    """Decode a file's first frame. With `raw`, keep palette indices and ignore color profiles."""
    image = _open(data)
    check_size(*image.size, max_megapixels)
    if raw and image.mode in ("P", "PA"):
        decoded = _palette_indices(image)
    elif raw and image.format == "PPM":
        decoded = _ppm_values(image, data)
    else:
        decoded = DECODERS.get(str(image.format), _by_pillow)(image, data)
        profile = None if raw else image.info.get("icc_profile")
        decoded = Decoded(to_srgb(decoded.pixels, profile, cmyk=image.mode == "CMYK"), decoded.valid)
    # Pillow would decode a PNG again to look for its EXIF chunk.
    if image.format != "PNG" or b"eXIf" in data:
        decoded = decoded.upright(image.getexif().get(ORIENTATION))
    raster = Raster.from_array(*decoded, raw=raw)
    lossy = image.format in LOSSY_FORMATS or (image.format == "WEBP" and b"VP8L" not in data)
    return replace(raster, notes=(FIRST_FRAME,) if getattr(image, "is_animated", False) else (), lossy=lossy)


def _open(data: bytes) -> ImageFile.ImageFile:
    try:
        return Image.open(io.BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError:
        if data[4:8] != b"ftyp" or data[8:12] not in HEIC_BRANDS:
            raise InputError("not an image in a supported format, or its header is damaged") from None
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise InputError("HEIC needs an extra: in colorseg's folder, run pip install '.[heic]'") from None
    return HeifImageFile(io.BytesIO(data))


def _by_pillow(image: Image.Image, _: bytes) -> Decoded:
    if image.has_transparency_data:
        return Decoded(np.asarray(image.convert("LA" if image.mode in ("L", "LA") else "RGBA"))).without_alpha()
    if image.mode in ("P", "LAB", "YCbCr", "RGBX"):
        image = image.convert("RGB")
    return Decoded(np.atleast_3d(np.asarray(image)))


def _palette_indices(image: Image.Image) -> Decoded:
    valid = _by_pillow(image, b"").valid if image.has_transparency_data else None
    return Decoded(np.atleast_3d(np.asarray(image))[..., :1], valid)


def _jpeg(image: Image.Image, data: bytes) -> Decoded:
    if image.mode != "CMYK":
        try:
            return Decoded(simplejpeg.decode_jpeg(data, "GRAY" if image.mode == "L" else "RGB"))
        except ValueError as error:
            # It also objects to harmless oddities, such as padding that some cameras add. Pillow reads those.
            if any(sign in str(error).lower() for sign in JPEG_DAMAGE):
                raise
    return _by_pillow(image, data)


def _png(_: Image.Image, data: bytes) -> Decoded:
    """libpng keeps 16 bits, and turns palettes into colors and color keys into alpha."""
    decoded = Decoded(np.atleast_3d(imagecodecs.png_decode(data)))
    return decoded.without_alpha() if decoded.pixels.shape[2] in (2, 4) else decoded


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
