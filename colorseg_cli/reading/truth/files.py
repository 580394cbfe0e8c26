"""Read label maps and ground truth in the forms that people have them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError, blaming_the_file, naming, some_of
from ...settings import Settings
from ...support.arrays import Array
from ...support.signature import is_signed
from ..annotations.formats import is_annotation
from ..block import Block
from ..class_tables import StoredClass
from ..grid import Elsewhere, Grid, NotAnnotated
from ..image import exact, read_image
from ..options import ReadOptions
from ..raster import Raster, check_size
from .berkeley import read_seg, read_segmentations
from .classes import IGNORED, is_named, table_of, usual_name, value_of, values_by_key
from .labelmap import LabelMap, id_type, one_band
from .paired import Paired
from .strokes import is_strokes, read_sheet
from .values import class_name, is_value, names_of

ARRAY_EXTENSIONS = (".mat", ".seg", ".npy")
MOST_SURVEYED = 1 << 25  # pixels

JUDGED_ROWS = 256  # in the middle of a picture that may be a photo
MIN_SHADES = 16


def read_truths(places: Sequence[Paired], grid: Grid, options: ReadOptions) -> list[LabelMap]:
    """Read an image's ground truths onto its grid, given its files in each place that truth comes from.

    A later place covers the earlier ones wherever it has a class. `--outside background` fills only the lowest.
    """
    truths: list[LabelMap] = []
    missed = None
    for paired in places:
        try:
            later = _read_place(
                paired, grid, replace(options, outside="ignore") if truths and options.outside else options
            )
        except Elsewhere as error:
            if not (paired.optional or (len(places) > 1 and isinstance(error, NotAnnotated))):
                raise
            missed = error if paired.needed else missed
            continue
        if truths:
            count = max(len(truths), len(later))
            later = [truths[index % len(truths)].covered_by(later[index % len(later)]) for index in range(count)]
        truths = later
    if missed and not truths:
        raise missed
    return truths


def _read_place(paired: Paired, grid: Grid, options: ReadOptions) -> list[LabelMap]:
    truths: list[LabelMap] = []
    for path in paired.get():
        with naming(f"truth {path}"):
            truths += _truths_in(path, paired, grid, options)
    for truth in truths:
        truth.check_shape(grid.shape, "image")
    return truths


def values_in(path: str, options: ReadOptions) -> set[int]:
    """Return the true classes in a label map. One that cannot be read has none."""
    with suppress(InputError):
        grid = _open(path, options.max_megapixels).grid
        return {value for truth in _read_place(Paired((path,)), grid, options) for value in truth.occurring().tolist()}
    return set()


def open_labels(path: str, max_megapixels: float, onto: Grid | None = None, *, stream_above: int = 0) -> Raster:
    """Open a result. Label 0 means no data if colorseg wrote the file; other tools use it for a segment."""
    raster = _open(path, max_megapixels, onto, stream_above=stream_above)
    return without_zero(raster) if is_signed(path) else raster


def without_zero(raster: Raster) -> Raster:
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
        from .drawn import drawn_truth, layer_for

        return [drawn_truth(layer_for(path, paired, grid), grid, options)]
    if is_strokes(path):
        return [_painted_truth(path, paired, grid, options)]
    if path.lower().endswith((".mat", ".seg")) and not paired.by_place:
        maps = (LabelMap.from_array(array).without(options.ignore) for array in _arrays(path, options.max_megapixels))
        return [_by_names(truth, {}, options) for truth in maps]
    from .soft import hardened, lit

    raster = open_values(path, paired, grid, options)
    raster = paired.decode(raster) if paired.decode else raster
    notes = tuple(f"its truth {note}" for note in raster.notes)
    table = table_of(path, paired) if paired.classes or raster.class_names else {}
    if paired.classes or is_signed(path):
        truth = whole_map(without_zero(raster), options.max_megapixels)._replace(palette=None)
        if table and (strays := set(truth.occurring().tolist()) - table.keys()):
            raise InputError(f"it has the label {min(strays)}, but its classes are {_listed(table)}")
        return [_by_names(truth.without(options.ignore), table, options)._replace(notes=notes)]
    truth = whole_map(raster, options.max_megapixels)
    truth = truth if table else hardened(truth)
    if raster.alpha and not truth.complete:
        truth = truth.only(lit(raster.alpha.whole().pixels))
    if not truth.complete and options.outside == "background":
        truth = _on_background(truth)
    elif not truth.complete and not options.outside:
        truth = truth._replace(see_through=not raster.georeference or _is_one_class_on_nodata(truth, path, options))
    return [_by_names(truth.without(options.ignore), table, options)._replace(notes=notes)]


def _by_names(truth: LabelMap, table: Mapping[int, StoredClass], options: ReadOptions) -> LabelMap:
    """Give a label map's classes the values that their names have in all truth files.

    A number without a name stays, if it cannot be taken for another class than is meant.
    """
    if not (table or options.classes):
        return truth
    by_key, values = values_by_key(options.classes), {}
    numbered = {0: "0"} | names_of(each for each in options.classes if is_value(each.written))
    for stored in truth.occurring().tolist():
        if stored in table:
            if not _is_ignored(table[stored].name, options):
                values[stored] = value_of(table[stored], by_key)
        elif stored in numbered:
            values |= {} if is_named(numbered[stored], options.ignore) else {stored: stored}
        elif table and stored not in by_key.values():
            values[stored] = stored
        else:
            raise InputError(
                f"it has numbers, but other truth has the named classes {some_of([*by_key], 20)}; say which is which, "
                f"as with fit --names '{class_name(stored)}=NAME', or pass --ignore {class_name(stored)}"
            )
    unchanged = all(values.get(stored) == stored for stored in truth.occurring().tolist())
    return (truth if unchanged else truth.translated(values))._replace(names=options.classes)


def _is_ignored(name: str, options: ReadOptions) -> bool:
    return usual_name(name) == IGNORED or is_named(name, options.ignore)


def _painted_truth(path: str, paired: Paired, grid: Grid, options: ReadOptions) -> LabelMap:
    from .drawn import painted

    sheet, table, by_key = read_sheet(path), table_of(path, paired), values_by_key(options.classes)
    sheet.check_shape(grid.shape)
    kept = {paint: value_of(each, by_key) for paint, each in table.items() if not _is_ignored(each.name, options)}
    values = sorted(set(kept.values()))
    ids = {paint: values.index(kept[paint]) + 1 if paint in kept else 0 for paint in table}
    canvas = painted(sheet.standing, ids, *(slice(0, length) for length in grid.shape))
    return LabelMap(canvas, np.array(values, np.int64), False, options.classes)


def _listed(table: Mapping[int, StoredClass]) -> str:
    return some_of([f"{label} ({each.name})" for label, each in table.items()], 20)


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


def _open(
    path: str, max_megapixels: float, grid: Grid | None = None, *, raw: bool = True, stream_above: int = 0
) -> Raster:
    if not path.lower().endswith(ARRAY_EXTENSIONS):
        return exact(read_image(path, max_megapixels, raw=raw, onto=grid, stream_above=stream_above))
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


def is_photo(path: str) -> bool:
    """A label map has few values, or has them in runs. In a photo, most runs are of one or two pixels."""
    try:
        raster = read_image(path, Settings.max_megapixels, raw=True)
        top = max(raster.height - JUDGED_ROWS, 0) // 2
        pixels = raster.read(slice(top, min(top + JUDGED_ROWS, raster.height))).pixels
    except InputError:
        return False
    if pixels.shape[2] not in (1, 3) or (pixels.shape[2] == 3 and pixels.dtype != np.uint8):
        return True
    pixels = pixels.reshape(-1, pixels.shape[2])
    starts = np.flatnonzero((pixels[1:] != pixels[:-1]).any(axis=1)) + 1
    return len(np.unique(pixels[starts])) >= MIN_SHADES and bool(np.median(np.diff(starts)) <= 2)
