"""What the headers of compressed data say and their decoders do not: above all, whether values were altered."""

import struct
import zlib

import imagecodecs

JPEG2000_START = b"\xff\x4f\xff\x51"  # the start marker, and that of the segment with the sizes
CODING_STYLE, FIRST_TILE = 0xFF52, 0xFF90
JPEG_XL_START = b"\xff\x0a"
ZSTD_START = b"\x28\xb5\x2f\xfd"
LERC_START = b"Lerc2 "
LERC_FLOAT = 6  # the first code of a floating sample type


def jpeg2000_is_lossy(data: bytes) -> bool:
    """Whether it uses the irreversible wavelet."""
    return _coding_style(data)[9:10] != b"\1"


def jpeg2000_keeps_planes(data: bytes) -> bool:
    """Whether its three planes come out as they went in: no container, color transform or subsampling says YCbCr."""
    return data.startswith(JPEG2000_START) and _coding_style(data)[4:5] == b"\0" and data[46] == 1


def webp_is_lossy(data: bytes) -> bool:
    return b"VP8L" not in data


def lerc_is_lossy(data: bytes) -> bool:
    """Whether it allows an error that can change a value."""
    if not data.startswith(LERC_START):
        data = bytes(imagecodecs.zstd_decode(data)) if data.startswith(ZSTD_START) else zlib.decompress(data)
    (version,) = struct.unpack_from("<i", data, len(LERC_START))
    at = 30 + 4 * (version >= 3) + 4 * (version >= 4)  # later versions add a checksum, and a count of bands
    (sample_type,) = struct.unpack_from("<i", data, at)
    (error,) = struct.unpack_from("<d", data, at + (12 if version >= 6 else 4))
    return bool(error > (0 if sample_type >= LERC_FLOAT else 0.5))


def jpeg_xl_is_lossy(data: bytes) -> bool:
    """Whether its colors are stored as XYB, as lossy encoders do. A header with rare fields counts as lossy."""
    bits = _Bits(data[data.find(JPEG_XL_START) + len(JPEG_XL_START) :][:32])
    small = bits.take(1)
    for side in ("height", "width"):
        if side == "height" or not bits.take(3):  # a ratio may stand for the width
            bits.take(5 if small else (9, 13, 18, 30)[bits.take(2)])
    if bits.take(1) or bits.take(1):  # all defaults, which include XYB; or an orientation, preview or animation
        return True
    floating = bits.take(1)
    bits.take(6 * (bits.take(2) == 3) + 4 * floating + 1)  # the sample's size, and whether 16 bits suffice
    extra_channels = bits.take(2)
    plain = extra_channels == 0 or (extra_channels == 1 and bits.take(1))
    return not plain or bool(bits.take(1))


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._rest = int.from_bytes(data, "little")

    def take(self, count: int) -> int:
        self._rest, value = divmod(self._rest, 1 << count)
        return value


def _coding_style(data: bytes) -> bytes:
    """Return the body of a JPEG 2000 header's COD segment."""
    at = data.find(JPEG2000_START) + 2
    while at + 4 <= len(data):
        marker, length = struct.unpack_from(">HH", data, at)
        if marker in (CODING_STYLE, FIRST_TILE):
            return data[at + 4 : at + 2 + length]
        at += 2 + length
    return b""
