"""Files that the page can use with little or no decoding. Any others, and any with a fault, go to the usual readers."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from isal import isal_zlib
from PIL.Image import DecompressionBombError
from PIL.JpegImagePlugin import JpegImageFile

from ...inputs.source import Source
from ...settings import Settings

MOST_SIDE_AS_IS, MOST_BYTES_AS_IS = 6144, 1 << 24  # of a JPEG that a browser is to load in one piece
ORIENTATION = 0x0112  # the tag
EXIF_TO_ORIENTATION = b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01"  # its only tag
START_OF_SCAN, END_OF_IMAGE = 0xDA, b"\xff\xd9"
FRAMES_AND_TABLES = (0xC0, 0xC1, 0xC2, 0xC4, 0xDB, 0xDD)  # the markers of the codings that browsers know
METADATA = (*range(0xE0, 0xF0), 0xFE)
ABOUT_COLORS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")
PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
INFLATED_BYTES = 1 << 22  # at a time
DeflateError: Any = isal_zlib.error  # which its stubs call an instance


class Jpeg(NamedTuple):
    """A color JPEG that is shown by its own three bands."""

    header: JpegImageFile
    orientation: int
    data: bytes

    @staticmethod
    def of(source: Source, settings: Settings) -> "Jpeg | None":
        if len(source.files) > 1 or settings.bands != "all" or not isinstance(settings.nodata, str):
            return None
        if not os.path.isfile(source.path):
            return None
        with suppress(OSError, SyntaxError, ValueError, DecompressionBombError), open(source.path, "rb") as file:
            header = JpegImageFile(file)
            if header.mode == "RGB" and header.width * header.height <= settings.max_megapixels * 1e6:
                orientation = header.getexif().get(ORIENTATION, 1)
                file.seek(0)
                return Jpeg(header, int(orientation) if orientation in range(1, 9) else 1, file.read())
        return None

    @property
    def shape(self) -> tuple[int, int]:
        """When it is upright."""
        return self.header.size if self.orientation > 4 else (self.header.height, self.header.width)

    def for_browsers(self) -> bytes | None:
        """Return the file with no metadata but its colors and orientation, unless it is too large or of a rare kind.

        Whatever follows the image goes too, such as a phone's video of the same moment.
        """
        data, kept, at = self.data, [self.data[:2]], 2
        if max(self.shape) > MOST_SIDE_AS_IS:
            return None
        while at + 4 < len(data) and data[at] == 0xFF and (marker := data[at + 1]) != START_OF_SCAN:
            segment = data[at : at + 2 + int.from_bytes(data[at + 2 : at + 4])]
            if marker in FRAMES_AND_TABLES or (marker in METADATA and segment[4:].startswith(ABOUT_COLORS)):
                kept.append(segment)
            elif marker not in METADATA:
                return None
            at += len(segment)
        if self.orientation > 1:
            kept.insert(1, EXIF_TO_ORIENTATION + struct.pack(">H6x", self.orientation))
        end = data.find(END_OF_IMAGE, at, at + MOST_BYTES_AS_IS)
        if end < 0 or data[at : at + 2] != bytes((0xFF, START_OF_SCAN)):
            return None
        return b"".join([*kept, data[at : end + len(END_OF_IMAGE)]])


class PlainPng(NamedTuple):
    """A gray PNG with unfiltered rows, as `segment` writes label maps. It can be read in blocks, however large."""

    shape: tuple[int, int]
    itemsize: int
    data: bytes

    @staticmethod
    def of(path: str) -> "PlainPng | None":
        with suppress(OSError, struct.error, DeflateError), open(path, "rb") as file:
            start, width, height, bits, *kinds = struct.unpack(">16sII5B", file.read(29))
            if start == PNG_START and bits in (8, 16) and not any(kinds):
                file.seek(0)
                png = PlainPng((height, width), bits // 8, file.read())
                if b"".join(lines[:: png.line_bytes] for lines in png.lines()) == bytes(height):
                    return png
        return None

    @property
    def line_bytes(self) -> int:
        return 1 + self.shape[1] * self.itemsize

    def lines(self) -> Iterator[bytes]:
        """Yield blocks of whole lines: each is the number of a filter and then big-endian values."""
        file, inflater, rest = io.BytesIO(self.data), isal_zlib.decompressobj(), b""
        file.seek(8)
        while not inflater.eof:
            length, kind = struct.unpack(">I4s", file.read(8))
            chunk = file.read(length + 4)[:length]
            while kind == b"IDAT" and (more := inflater.decompress(chunk, INFLATED_BYTES)):
                chunk, rest = inflater.unconsumed_tail, rest + more
                if whole := len(rest) - len(rest) % self.line_bytes:
                    yield rest[:whole]
                    rest = rest[whole:]
