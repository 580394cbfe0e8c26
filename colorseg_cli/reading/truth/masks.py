"""Masks, which say where to work."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...arrays import Array, Bools
from ...errors import InputError
from ..annotations.files import is_annotation
from ..blame import naming
from ..grid import Grid
from ..options import ReadOptions
from ..raster import Block, Raster, any_band
from .files import open_values
from .labelmap import LabelMap
from .partners import Partners
from .values import COLOR


def read_mask(partners: Partners, grid: Grid, options: ReadOptions) -> Raster:
    """Read an image's mask onto its grid. Work is done where the result holds data and is not 0."""
    path = partners.only("mask")
    with naming(f"mask {path}"):
        if is_annotation(path):
            from .polygons import drawn_mask, layer_for

            return drawn_mask(layer_for(path, partners, grid), grid, options)
        mask = open_values(path, partners, grid, options).buffered()
        if options.mask_values:
            return _selected(mask, _having(options.mask_values, mask.palette))
        if not mask.streamed and not mask.georeference:
            mask = _as_drawn(mask)
        if mask.palette is None:
            return _selected(mask, lambda pixels: any_band((pixels != 0) & (pixels == pixels)))  # NaN is no data
        lit = mask.palette.any(axis=1)
        return _selected(mask, lambda pixels: lit.take(pixels[..., 0], mode="clip"))


def _selected(mask: Raster, select: Callable[[Array], Bools]) -> Raster:
    def read(rows: slice) -> Block:
        pixels, valid = mask.read(rows)
        return Block(select(pixels).view(np.uint8)[..., None], valid)

    return replace(mask, bands=1, depth="uint8", read=read)


def _having(choices: tuple[int | str, ...], palette: Array | None) -> Callable[[Array], Bools]:
    values = [choice for choice in choices if isinstance(choice, int)]
    if len(values) < len(choices):
        raise InputError("it has no class names, so --mask-values takes numbers or colors like #ff0000")
    if palette is not None:
        values += np.flatnonzero(np.isin(COLOR + palette.astype(np.int64) @ (1 << 16, 1 << 8, 1), values)).tolist()

    def select(pixels: Array) -> Bools:
        labels = LabelMap.from_array(pixels)
        return np.append(False, np.isin(labels.values, values)).take(labels.ids)

    return select


def _as_drawn(mask: Raster) -> Raster:
    """Cut a soft edge in its middle, and refuse a mask whose only sign is its transparency."""
    pixels, valid = mask.whole()
    top = pixels.max()
    if valid is not None and valid.any() and mask.palette is None and not pixels[valid].any():
        raise InputError("it is black on a transparent layer, which could mean either part; paint where to work white")
    if pixels.dtype.kind != "u" or np.count_nonzero(pixels) == np.count_nonzero(pixels == top):
        return mask
    from .soft import hardened

    with suppress(InputError):  # with more than two classes, all that is not black counts
        labels = LabelMap.from_array(pixels, valid)._replace(palette=mask.palette)
        if (hard := hardened(labels)) is not labels:
            return replace(mask, read=Block(np.append(0, hard.values).take(hard.ids)[..., None], valid).rows)
    return mask
