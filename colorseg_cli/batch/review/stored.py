"""Files that the page can use with little or no decoding. Any others, and any with a fault, go to the usual readers."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from isal import isal_zlib
from PIL.JpegImagePlugin import JpegImageFile

from ...inputs.source import Source
from ...settings import Settings

HARMLESS_SEGMENTS = {"APP0", "APP14"}  # a JPEG with no others has no orientation, color profile or place to tell
MOST_BYTES_AS_IS = 1 << 20
PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
INFLATED_BYTES = 1 << 22  # at a time
DeflateError: Any = isal_zlib.error  # which its stubs call an instance


class Jpeg(NamedTuple):
    """A color JPEG that is shown by its own three bands."""

    header: JpegImageFile
    data: bytes

    @staticmethod
    def of(source: Source, settings: Settings) -> "Jpeg | None":
        if len(source.files) > 1 or (settings.bands, settings.nodata) != ("all", "auto"):
            return None
        if not os.path.isfile(source.path):
            return None
        with suppress(OSError, SyntaxError, ValueError), open(source.path, "rb") as file:
            header = JpegImageFile(file)
            if header.mode == "RGB" and header.width * header.height <= settings.max_megapixels * 1e6:
                file.seek(0)
                return Jpeg(header, file.read())
        return None

    @property
    def shape(self) -> tuple[int, int]:
        """As it is stored, whatever its orientation."""
        return self.header.height, self.header.width

    @property
    def is_plain(self) -> bool:
        return len(self.data) <= MOST_BYTES_AS_IS and HARMLESS_SEGMENTS.issuperset(self.header.app)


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
