"""TIFF's LZW, which most programs save deep color pictures in, and which is most of the time that they take."""

import numpy as np

from ..support.arrays import Array, Bytes, Counts
from ..support.jit import kernel
from .tiff_pages import Plane

CLEAR, END, CODES = 256, 257, 4096
FIRST_BITS, MOST_BITS = 9, 12
AT_ONCE = 6  # bytes that are copied whatever a string's length, since most are short and a branch costs more
DIFFERENCES = 2  # the predictor that stores each pixel's difference from the one before


def decode_strips(plane: Plane) -> Array | None:
    """Decode a page of interleaved 8- or 16-bit strips. Returns None for anything odd, which tifffile may yet read."""
    page, file = plane.page, plane.page.parent.filehandle
    if page.is_tiled or page.fillorder != 1 or page.predictor > DIFFERENCES or page.dtype is None:
        return None
    starts, sizes = np.array(plane.offsets, np.int64), np.array(plane.sizes, np.int64)
    data = np.zeros((starts + sizes).max() + AT_ONCE, np.uint8)
    file.seek(0)
    file.readinto(data.data)  # type: ignore[arg-type]
    if (data[starts] != CLEAR >> 1).any():  # an early kind of LZW has its bits the other way round
        return None
    output = np.empty(CLEAR + page.nbytes + AT_ONCE, np.uint8)
    output[:CLEAR] = np.arange(CLEAR)
    table = np.ones((CODES + 1, 2), np.uint64)
    table[:CLEAR, 0] = np.arange(CLEAR)
    strip_bytes = page.nbytes // page.imagelength * page.rowsperstrip
    if len(starts) * strip_bytes < page.nbytes or not _decode(data, starts, sizes, strip_bytes, table, output):
        return None
    stored = output[CLEAR:-AT_ONCE].view(page.dtype.newbyteorder(page.parent.byteorder))
    rows = stored.astype(page.dtype, copy=False).reshape(page.imagelength, -1)
    if page.predictor == DIFFERENCES:
        _add_up(rows, page.samplesperpixel)
    return rows.reshape(page.shape)


@kernel
def _decode(data: Bytes, starts: Counts, sizes: Counts, strip_bytes: int, table: Array, output: Bytes) -> bool:
    """Fill `output`, which starts with the 256 single bytes, and return whether the strips were sound.

    Every string in the dictionary has been written before, so `table` holds only its place in `output` and its
    length. Indices are unsigned, which spares the test for negative ones.
    """
    at, size = np.uint64(CLEAR), len(output) - AT_ONCE
    for strip in range(len(starts)):
        stop = np.uint64(min(CLEAR + (strip + 1) * strip_bytes, size))
        bit, last_bit = 8 * starts[strip], 8 * (starts[strip] + sizes[strip])
        bits, free = FIRST_BITS, END
        while at < stop:
            if bit + bits > last_bit:
                return False
            byte = bit >> 3
            window = np.int64(data[np.uint64(byte)]) << 16 | np.int64(data[np.uint64(byte + 1)]) << 8
            code = ((window | data[np.uint64(byte + 2)]) >> (24 - bits - (bit & 7))) & ((1 << bits) - 1)
            bit += bits
            if code == CLEAR:
                bits, free = FIRST_BITS, END
                continue
            if code == END or code > free:
                return False
            source, length = table[np.uint64(code), 0], table[np.uint64(code), 1]
            for step in range(AT_ONCE):
                output[at + np.uint64(step)] = output[source + np.uint64(step)]
            if length > AT_ONCE:
                for step in range(AT_ONCE, np.int64(min(length, stop - at))):
                    output[at + np.uint64(step)] = output[source + np.uint64(step)]
            free = min(free + 1, CODES)  # this string and the next byte make a new one
            table[np.uint64(free), 0], table[np.uint64(free), 1] = at, length + np.uint64(1)
            if free + 1 == 1 << bits and bits < MOST_BITS:
                bits += 1
            at += length
        at = stop
    return True


@kernel
def _add_up(rows: Array, bands: int) -> None:
    for row in rows:
        for band in range(bands):
            total = 0
            for at in range(band, len(row), bands):
                total += row[np.uint64(at)]
                row[np.uint64(at)] = total
