"""Read label maps and ground truth in the forms that people have them."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...signature import is_signed
from ..grid import Grid
from ..image import blaming_the_file, exact, naming, read_image
from ..options import ReadOptions
from ..raster import check_size
from .labelmap import LabelMap
from .matlab import read_segmentations


def read_truths(paths: Iterable[str], name: str, grid: Grid, options: ReadOptions) -> list[LabelMap]:
    """Read the ground truths of the image `name` onto its grid."""
    truths: list[LabelMap] = []
    for path in paths:
        with naming(f"truth {path}"):
            truths += (truth.without(options.ignore) for truth in _read_maps(path, options.max_megapixels))
    for truth in truths:
        truth.check_shape(grid.shape, "image")
    return truths


def read_labels(path: str, max_megapixels: float) -> LabelMap:
    """Read a result. Label 0 means no data if colorseg wrote the file; other tools use it for a segment."""
    labels, *others = _read_maps(path, max_megapixels)
    if others:
        raise InputError(f"the file holds {1 + len(others)} label maps, not one")
    return labels.without((0,)) if is_signed(path) else labels


def _read_maps(path: str, max_megapixels: float) -> list[LabelMap]:
    extension = os.path.splitext(path)[1].lower()
    with blaming_the_file():
        if extension == ".mat":
            return [LabelMap.from_array(array) for array in read_segmentations(Path(path).read_bytes())]
        if extension == ".seg":
            return [LabelMap.from_array(_read_seg(path, max_megapixels))]
        if extension == ".npy":
            array = np.asarray(np.load(path, mmap_mode="r"))
            height, width = np.atleast_2d(array).shape[:2]
            check_size(width, height, max_megapixels)
            return [LabelMap.from_array(array)]
    return [LabelMap.from_array(*exact(read_image(path, max_megapixels, raw=True)).whole())]


def _read_seg(path: str, max_megapixels: float) -> Array:
    """BSDS300's text format: a header, the word `data`, then lines of segment, row, first and last column."""
    words = Path(path).read_text(encoding="utf-8-sig").split()
    width, height = (int(words[words.index(key) + 1]) for key in ("width", "height"))
    check_size(width, height, max_megapixels)
    runs = np.array(words[len(words) - words[::-1].index("data") :], np.int64).reshape(-1, 4)
    segments, _, first, last = runs[np.lexsort((runs[:, 2], runs[:, 1]))].T
    if (last - first + 1).sum() != width * height:
        raise InputError("its runs do not cover the image")
    return np.repeat(segments, last - first + 1).reshape(height, width)
