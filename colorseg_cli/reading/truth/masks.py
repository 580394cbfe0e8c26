"""Masks, which say where to work."""

from dataclasses import replace

import numpy as np

from ...errors import InputError, naming
from ..annotations.formats import is_annotation
from ..block import Block
from ..grid import Grid
from ..options import ReadOptions
from ..raster import Raster
from .files import open_values
from .labelmap import LabelMap, with_indices
from .paired import Paired
from .soft import lit
from .values import values_or_names


def read_mask(paired: Paired, grid: Grid, values: str, options: ReadOptions) -> Raster:
    """Read an image's mask onto its grid. Work is done where the result holds data and is not 0."""
    path, chosen = paired.only("mask"), values_or_names([values])
    with naming(f"mask {path}"):
        if is_annotation(path):
            from .polygons import drawn_mask, layer_for

            return drawn_mask(layer_for(path, paired, grid), grid, chosen, options)
        mask = open_values(path, paired, grid, options, raw=bool(chosen)).buffered()
        if chosen:
            return _having(mask, chosen)
        if mask.streamed or mask.georeference:
            return mask
        pixels, valid = mask.whole()
        if valid is not None and (alpha := open_values(path, paired, grid, options).alpha):
            valid = lit(alpha.whole().pixels)
            if valid.any() and not pixels[valid].any():
                raise InputError("it is black on a transparent layer, which could mean either part; paint it white")
        return replace(mask, bands=1, read=Block(lit(pixels, valid).view(np.uint8)[..., None], valid).rows)


def _having(mask: Raster, choices: tuple[int | str, ...]) -> Raster:
    values = [choice for choice in choices if isinstance(choice, int)]
    if len(values) < len(choices):
        raise InputError("it has no class names, so --mask-values takes numbers or colors like #ff0000")
    values = with_indices(values, mask.palette)

    def read(rows: slice) -> Block:
        labels = LabelMap.from_array(*mask.read(rows))
        return Block(np.append(0, np.isin(labels.values, values)).astype(np.uint8).take(labels.ids)[..., None], None)

    return replace(mask, bands=1, depth="uint8", read=read)
