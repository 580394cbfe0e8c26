"""BSDS300's text format: a header, the word `data`, then lines of segment, row, first and last column."""

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ..raster import check_size


def read_seg(text: str, max_megapixels: float) -> Array:
    words = text.split()
    width, height = (int(words[words.index(key) + 1]) for key in ("width", "height"))
    check_size(width, height, max_megapixels)
    runs = np.array(words[len(words) - words[::-1].index("data") :], np.int64).reshape(-1, 4)
    segments, rows, first, last = runs[np.lexsort((runs[:, 2], runs[:, 1]))].T
    lengths = last - first + 1
    in_rows = ((first >= 0) & (lengths > 0) & (last < width)).all()
    in_turn = np.array_equal(rows * width + first, lengths.cumsum() - lengths)
    if not (in_rows and in_turn and lengths.sum() == width * height):
        raise InputError("its runs do not cover each pixel once, so the file is damaged")
    return np.repeat(segments, lengths).reshape(height, width)
