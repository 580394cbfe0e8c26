"""Annotation files as truth, as masks and as zones."""

import numpy as np

from ...errors import InputError, some_of
from ..annotations.drawing import Drawing
from ..annotations.formats import read_layers
from ..annotations.layer import Layer
from ..block import Block
from ..grid import Elsewhere, Grid
from ..options import ReadOptions
from ..raster import Raster, check_size
from .classes import BACKGROUND, IGNORED, classes_in, is_chosen, numbered
from .labelmap import LabelMap
from .paired import Paired
from .values import CLEAR_BITS, NOT, MaskValues, class_values

LEFT_OUT = -1  # see `Drawing`


def layer_for(path: str, paired: Paired, grid: Grid) -> Layer:
    layers = read_layers(path, shared=paired.shared)
    if not paired.shared and len(layers) != 1:
        raise InputError(f"it is named like one image, but lists {len(layers)}; give the file itself")
    layer = layers[paired.entry]
    if paired.by_place and (layer.in_pixels or grid.georeference is None):
        raise InputError("it is not named like the image; to use it for all images, give the file and not its folder")
    return layer


def drawn_truth(layer: Layer, grid: Grid, options: ReadOptions) -> LabelMap:
    """Classes that are numbers keep them as their values. The background is 0."""
    check_size(*grid.shape[::-1], options.max_megapixels)
    classes = classes_in(layer, options.class_field)
    ignored = {IGNORED, *(name for name in {BACKGROUND, *classes} if name and is_chosen(name, options.ignore))}
    kept = {name for name in classes if name and name not in ignored}
    names = options.classes or numbered(kept)
    if names and not kept <= set(names):
        raise InputError("the file changed while it was being read")
    value_of = {name: index for index, name in enumerate(names)} or {
        name: 0 if name == BACKGROUND else class_values(name)[-1] for name in {BACKGROUND, *kept}
    }
    values = np.unique(list(value_of.values()))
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
    return LabelMap(canvas, values, blank > 0 and 0 not in paints, names)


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
        paints, blank = [LEFT_OUT if name is None else passes[name] for name in classes], passes[BACKGROUND]
    elif layer.class_field:
        paints = [name not in (BACKGROUND, IGNORED) for name in classes_in(layer, None)]
    else:
        paints = [True] * len(layer.features)
    try:
        drawing = Drawing(layer, grid, np.array(paints, np.int32))
    except Elsewhere:
        if chosen.form != NOT:
            raise
        drawing = Drawing(Layer([]), grid, np.empty(0))  # none of the clouds is over this image
    return Raster(*grid.shape, 1, "uint8", lambda rows: Block(drawing.rows(rows, int(blank))[..., None], None))


def _check_known(items: tuple[int | str, ...], classes: set[str]) -> None:
    for item in items:
        if isinstance(item, str) and not any(is_chosen(name, (item,)) for name in (BACKGROUND, *classes)):
            raise InputError(f"it has no class {item}; its classes are {some_of(sorted(classes), 20) or 'none'}")
