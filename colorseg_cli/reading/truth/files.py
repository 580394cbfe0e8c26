"""Read label maps and ground truth in the forms that people have them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError, blaming_the_file, naming
from ...support.arrays import Array
from ...support.signature import is_signed
from ..annotations.formats import is_annotation
from ..block import Block
from ..grid import Elsewhere, Grid
from ..image import exact, read_image
from ..options import ReadOptions
from ..raster import Raster, check_size
from .berkeley import read_seg, read_segmentations
from .labelmap import LabelMap, id_type, one_band
from .paired import Paired

ARRAY_EXTENSIONS = (".mat", ".seg", ".npy")
MOST_SURVEYED = 1 << 25  # pixels


def read_truths(places: Sequence[Paired], grid: Grid, options: ReadOptions) -> list[LabelMap]:
    """Read an image's ground truths onto its grid, given its files in each place that truth comes from."""
    return [truth for paired in places for truth in _read_place(paired, grid, options)]


def _read_place(paired: Paired, grid: Grid, options: ReadOptions) -> list[LabelMap]:
    truths: list[LabelMap] = []
    for path in paired.get():
        with naming(f"truth {path}"):
            try:
                truths += _truths_in(path, paired, grid, options)
            except Elsewhere:
                if not paired.optional:
                    raise
    for truth in truths:
        truth.check_shape(grid.shape, "image")
    return truths


def open_labels(path: str, max_megapixels: float) -> Raster:
    """Open a result. Label 0 means no data if colorseg wrote the file; other tools use it for a segment."""
    raster = _open(path, max_megapixels)
    if not is_signed(path):
        return raster

    def read(rows: slice) -> Block:
        block = raster.read(rows)
        return block.masked(block.pixels[..., 0] != 0)

    return replace(raster, read=read)


def open_values(path: str, paired: Paired, grid: Grid, options: ReadOptions, *, raw: bool = True) -> Raster:
    """Open a file of classes on an image's grid: with the values that are stored or, unless `raw`, as it is shown."""
    raster = _open(path, options.max_megapixels, grid, raw=raw)
    if paired.by_place and not (raster.georeference and grid.georeference):
        raise InputError("it is not named like the image, and only a georeferenced raster can serve many images")
    if raster.shape != grid.shape:
        raise InputError(f"it is {raster.width}x{raster.height} but the image is {grid.shape[1]}x{grid.shape[0]}")
    return raster


def whole_file(path: str, placed: Raster, options: ReadOptions, *, raw: bool = True) -> Raster:
    """Open all of a file, of which the part on an image may be too small to show what kind it is.

    One that is far larger than the image, such as a map of the world, is judged by that part after all.
    """
    raster = _open(path, options.max_megapixels, raw=raw)
    return raster if raster.height * raster.width <= max(MOST_SURVEYED, 4 * placed.height * placed.width) else placed


def whole_map(raster: Raster, max_megapixels: float) -> LabelMap:
    check_size(raster.width, raster.height, max_megapixels)
    parts = list(raster.map(lambda _, block: LabelMap.from_array(*block)))
    return LabelMap.stacked(parts)._replace(palette=raster.palette)


def _truths_in(path: str, paired: Paired, grid: Grid, options: ReadOptions) -> list[LabelMap]:
    if is_annotation(path):
        from .polygons import drawn_truth, layer_for

        return [drawn_truth(layer_for(path, paired, grid), grid, options)]
    if path.lower().endswith((".mat", ".seg")) and not paired.by_place:
        return [LabelMap.from_array(array).without(options.ignore) for array in _arrays(path, options.max_megapixels)]
    from .soft import hardened, lit

    raster = open_values(path, paired, grid, options)
    truth = hardened(whole_map(raster, options.max_megapixels))
    if raster.alpha and not truth.complete:
        truth = truth.only(lit(raster.alpha.whole().pixels))
    if not truth.complete and options.outside == "background":
        truth = _on_background(truth)
    elif not truth.complete and not options.outside:
        truth = truth._replace(see_through=not raster.georeference or _is_one_class_on_nodata(truth, path, options))
    return [truth.without(options.ignore)._replace(notes=tuple(f"its truth {note}" for note in raster.notes))]


def _is_one_class_on_nodata(placed: LabelMap, path: str, options: ReadOptions) -> bool:
    """Ask the whole file, since the part that lies on the image may have one class and gaps for other reasons."""
    if len(placed.occurring()) != 1:
        return False
    values, complete = set[int](), True
    for part in _open(path, options.max_megapixels).map(lambda _, block: LabelMap.from_array(*block)):
        values.update(part.occurring().tolist())
        complete &= part.complete
        if len(values) > 1:
            return False
    return not complete


def _on_background(truth: LabelMap) -> LabelMap:
    """Make the pixels without data class 0. If they are all that sets black paint apart, that becomes 255."""
    values, palette = truth.values, truth.palette
    if truth.occurring().tolist() == [0]:
        values, palette = np.where(values == 0, 255, values), None
    merged, ids = np.unique(np.append(0, values), return_inverse=True)
    return LabelMap((ids + 1).astype(id_type(len(merged)))[truth.ids], merged, True, palette=palette)


def _open(path: str, max_megapixels: float, grid: Grid | None = None, *, raw: bool = True) -> Raster:
    if not path.lower().endswith(ARRAY_EXTENSIONS):
        return exact(read_image(path, max_megapixels, raw=raw, onto=grid))
    array, *others = _arrays(path, max_megapixels)
    if others:
        raise InputError(f"the file holds {1 + len(others)} label maps, not one")
    return Raster.from_array(array, raw=raw)


def _arrays(path: str, max_megapixels: float) -> list[Array]:
    extension = os.path.splitext(path)[1].lower()
    with blaming_the_file():
        if extension == ".mat":
            return read_segmentations(Path(path).read_bytes())
        if extension == ".seg":
            return [read_seg(Path(path).read_text(encoding="utf-8-sig"), max_megapixels)]
        array = np.asarray(np.load(path, mmap_mode="r"))
        height, width, *_ = *(side for side in array.shape if side > 1), 1, 1
        check_size(width, height, max_megapixels)
        return [one_band(array)]
