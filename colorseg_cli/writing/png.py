"""PNG files, assembled here around ISA-L's deflate.

That is three times as fast as libpng, takes rows in blocks, and lets a preview reuse its label map's compressed
pixels under a palette.
"""

import struct
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from isal import isal_zlib

from ..support.arrays import Array, Bytes
from ..support.signature import SOFTWARE

GRAY, RGB, PALETTE = 0, 2, 3  # color types
SUB_FILTER = 1


def compressed_rows(blocks: Iterable[Array]) -> Iterator[bytes]:
    """Yield the IDAT chunks for blocks of rows: (rows, width) in 8 or 16 bits, or (rows, width, 3) in 8."""
    deflater = isal_zlib.compressobj(1)
    for block in blocks:
        data = block.astype(block.dtype.newbyteorder(">"), order="C", copy=False).reshape(len(block), -1).view(np.uint8)
        lines = np.empty((len(data), 1 + data.shape[1]), np.uint8)
        lines[:, 0], lines[:, 1:] = 0, data
        if block.ndim == 3:  # photos need a filter; labels compress as well without one
            lines[:, 0] = SUB_FILTER
            lines[:, 4:] -= data[:, :-3]
        if piece := deflater.compress(lines.data):
            yield _chunk(b"IDAT", piece)
    yield _chunk(b"IDAT", deflater.flush())


def png_file(
    shape: tuple[int, ...],
    rows: Iterable[bytes],
    *,
    bits: int = 8,
    palette: Bytes | None = None,
    texts: Mapping[str, str] | None = None,
) -> Iterator[bytes]:
    """Yield a whole file around `compressed_rows`."""
    color_type = RGB if len(shape) == 3 else GRAY if palette is None else PALETTE
    yield b"\x89PNG\r\n\x1a\n"
    yield _chunk(b"IHDR", struct.pack(">IIBBBBB", shape[1], shape[0], bits, color_type, 0, 0, 0))
    for key, text in {"Software": SOFTWARE, **(texts or {})}.items():
        yield _chunk(b"tEXt", f"{key}\0{text}".encode("latin-1"))
    if palette is not None:
        yield _chunk(b"PLTE", palette.tobytes())
    yield from rows
    yield _chunk(b"IEND", b"")


def picture_file(rgb: Bytes) -> Iterator[bytes]:
    return png_file(rgb.shape, compressed_rows([rgb]))


def _chunk(kind: bytes, data: bytes) -> bytes:
    return b"".join(
        (struct.pack(">I", len(data)), kind, data, struct.pack(">I", isal_zlib.crc32(data, isal_zlib.crc32(kind))))
    )
