"""What people drew, as pixels: annotation files as truth and as masks, and the strokes of a brush."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from ...errors import InputError, some_of
from ...support.arrays import Bytes, Counts, Doubles
from ...support.jit import kernel
from ..annotations.drawing import Drawing
from ..annotations.formats import read_layers
from ..annotations.layer import POINTS, Layer
from ..annotations.outlines import KINDS, in_pixels, outlines_of
from ..block import Block
from ..grid import Elsewhere, Grid, NotAnnotated
from ..options import ReadOptions
from ..raster import Raster, check_size
from .classes import BACKGROUND, IGNORED, REGION, classes_in, is_chosen, name_key, true_classes_in, values_by_key
from .labelmap import LabelMap, Points
from .paired import Paired
from .strokes import ERASER, Stroke
from .values import CLEAR_BITS, NOT, MaskValues, class_values, is_value

LEFT_OUT = -1  # see `Drawing`


def layer_for(path: str, paired: Paired, grid: Grid) -> Layer:
    layers = read_layers(path, paired.layer, shared=paired.shared)
    if not paired.shared and len(layers) != 1:
        raise InputError(f"it is named like one image, but lists {len(layers)}; give the file itself")
    layer = layers[paired.entry]
    if paired.by_place and (layer.in_pixels or grid.georeference is None):
        raise InputError("it is not named like the image; to use it for all images, give the file and not its folder")
    if layer.shape is None or layer.shape == grid.shape:
        return layer
    (height, width), (rows, columns) = layer.shape, grid.shape
    if layer.turned and (width, height) == grid.shape:
        return layer.turned()
    hint = "; if the tool ignored the photo's EXIF orientation, remove that" * ((width, height) == grid.shape)
    raise InputError(f"it was drawn on an image of {width}x{height}, but this one is {columns}x{rows}{hint}")


def drawn_truth(layer: Layer, grid: Grid, options: ReadOptions) -> LabelMap:
    """Classes get their values from `options`. Those that are numbers keep them."""
    if layer.listed and not layer.features and options.outside != "background":
        raise NotAnnotated(
            "it lists the image without annotations; pass --outside background if all of it is background"
        )
    check_size(*grid.shape[::-1], options.max_megapixels)
    classes = true_classes_in(layer, options.class_field)
    ignored = {IGNORED, *(name for name in {BACKGROUND, *classes} if name and is_chosen(name, options.ignore))}
    kept = {name for name in classes if name and name not in ignored}
    names, by_key = options.classes, values_by_key(options.classes)
    if not all(name_key(name) in by_key or is_value(name) for name in kept):
        raise InputError("the file changed while it was being read")
    value_of = {name: by_key[name_key(name)] if name_key(name) in by_key else class_values(name)[-1] for name in kept}
    value_of[BACKGROUND] = by_key[BACKGROUND]
    values = np.unique([*value_of.values(), *by_key.values()])
    ids = {name: 0 if name in ignored else int(values.searchsorted(value)) + 1 for name, value in value_of.items()}
    paints = [LEFT_OUT if name is None else ids.get(name, 0) for name in classes]
    filled = options.outside == "background" if options.outside else layer.exhaustive
    blank = ids[BACKGROUND] if filled else 0
    canvas = Drawing(layer, grid, np.array(paints)).rows(slice(0, grid.shape[0]), blank)
    if options.one_class and not (filled or options.outside or canvas.all()):  # any constant label would fit it
        raise InputError(
            "all shapes in the truth are of one class; pass --outside background if the rest is background, "
            "or --outside ignore if it is unlabeled"
        )
    notes, points = tuple(f"its truth {note}" for note in layer.notes), _points(layer, grid, np.array(paints))
    return LabelMap(canvas, values, blank > 0 and 0 not in paints, names, notes=notes, points=points)


def _points(layer: Layer, grid: Grid, ids: Counts) -> Points | None:
    """`ids` has each feature's class. A point is a figure of its own."""
    stored = outlines_of(layer)
    figures = np.flatnonzero(stored.kinds == KINDS.index(POINTS))
    if not len(figures := figures[ids[stored.features[figures]] > 0]):
        return None
    near, places = in_pixels(layer, grid), np.full((len(stored.kinds), 2), -1)
    firsts = np.floor(near.points[near.lengths.cumsum() - near.lengths, ::-1])
    inside = ((firsts >= 0) & (firsts < grid.shape)).all(axis=1)
    places[near.figures[inside]] = firsts[inside]
    return Points(places[figures, 0], places[figures, 1], ids[stored.features[figures]])


def drawn_mask(path: str, paired: Paired, grid: Grid, chosen: MaskValues, options: ReadOptions) -> Raster:
    """Select the chosen classes or, by default, all shapes but those that are called background."""
    layer, blank = layer_for(path, paired, grid), False
    if chosen.form == CLEAR_BITS:
        raise InputError(f"{CLEAR_BITS} is for a quality band, and this file holds shapes")
    if chosen.items:
        classes, excluding = classes_in(layer, options.class_field), chosen.form == NOT
        present = {name for name in classes if name}
        if paired.shared and not layer.exhaustive:  # a file for one image may well lack a class
            _check_known(chosen.items, present)
        passes = {name: is_chosen(name, chosen.items) != excluding for name in (BACKGROUND, *present)}
        if passes.get(REGION) and not excluding:  # what is drawn in a region is part of it
            classes = [name if name and passes[name] else None for name in classes]
        paints, blank = [LEFT_OUT if name is None else passes[name] for name in classes], passes[BACKGROUND]
    elif layer.class_field:
        paints = [name not in (BACKGROUND, IGNORED) for name in true_classes_in(layer, None)]
    else:
        paints = [True] * len(layer.features)
    try:
        drawing = Drawing(layer, grid, np.array(paints, np.int32))
    except Elsewhere:
        if chosen.form != NOT:
            raise
        drawing = Drawing(Layer([]), grid, np.empty(0))  # none of the clouds is over this image
    return Raster(
        *grid.shape, 1, "uint8", lambda rows: Block(drawing.rows(rows, int(blank))[..., None], None), notes=layer.notes
    )


def _check_known(items: tuple[int | str, ...], classes: set[str]) -> None:
    for item in items:
        if isinstance(item, str) and not any(is_chosen(name, (item,)) for name in (BACKGROUND, *classes)):
            raise InputError(f"it has no class {item}; its classes are {some_of(sorted(classes), 20) or 'none'}")


def painted(strokes: Iterable[Stroke], ids: Mapping[int, int], rows: slice, columns: slice) -> Bytes:
    """Draw a window of an image, with `ids[paint]` for each class and 0 elsewhere.

    A brush covers the pixels whose centers lie within half its size of its path.
    Pages of zeros that are never written take no memory, so even the window of a whole scene is cheap.
    """
    canvas = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.uint8)
    corner = np.array([columns.start, rows.start])
    for stroke in strokes:
        if stroke.paint != ERASER and stroke.paint not in ids:
            raise InputError(f"it has a stroke of class {stroke.paint}, which is not in the list of classes")
        paint = ids.get(stroke.paint, 0)
        for (left, top), (right, bottom) in (np.array(stroke.boxes, int).reshape(-1, 2, 2) - corner).clip(0).tolist():
            canvas[top:bottom, left:right] = paint
        if stroke.points:
            _draw_path(np.array(stroke.points, float).reshape(-1, 2) - corner, stroke.size / 2, paint, canvas)
    return canvas


@kernel
def _draw_path(points: Doubles, radius: float, paint: int, canvas: Bytes) -> None:
    """Each step covers one span of a row. That ends on the disc around either point, or on a line that joins them."""
    for index in range(len(points)):
        x0, y0, x1, y1 = points[max(index - 1, 0), 0], points[max(index - 1, 0), 1], points[index, 0], points[index, 1]
        reach = radius / np.hypot(x1 - x0, y1 - y0)
        for row in range(max(math.ceil(min(y0, y1) - radius), 0), min(int(max(y0, y1) + radius) + 1, len(canvas))):
            left, right = np.inf, -np.inf
            for x, y, side in ((x0, y0, -reach), (x1, y1, reach)):
                if abs(row - y) <= radius:
                    half = np.sqrt(radius**2 - (row - y) ** 2)
                    left, right = min(left, x - half), max(right, x + half)
                share = (row - y0 - side * (x1 - x0)) / (y1 - y0)
                if 0 <= share <= 1:
                    crossing = x0 - side * (y1 - y0) + share * (x1 - x0)
                    left, right = min(left, crossing), max(right, crossing)
            if left <= right:
                span = canvas[row, max(math.ceil(left), 0) : max(math.floor(right) + 1, 0)]
                for column in range(len(span)):
                    span[column] = paint
