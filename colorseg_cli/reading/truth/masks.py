"""Masks, which say where to work."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...errors import InputError, naming, some_of
from ...support.arrays import Bools
from ...support.signature import is_signed
from ..annotations.formats import is_annotation
from ..block import Block, any_band
from ..grid import Grid
from ..options import ReadOptions
from ..raster import Raster
from .classes import is_chosen
from .files import open_values, whole_file, without_zero
from .labelmap import LabelMap, with_indices
from .paired import Paired
from .soft import lit
from .values import CLEAR_BITS, NOT, MaskValues


def read_mask(paired: Paired, grid: Grid, values: str, options: ReadOptions) -> Raster:
    """Read an image's mask onto its grid. Work is done where the result holds data and is not 0."""
    path, chosen = paired.only("mask"), MaskValues.parse(values)
    with naming(f"mask {path}"):
        if is_annotation(path):
            from .drawn import drawn_mask

            return drawn_mask(path, paired, grid, chosen, options)
        mask = open_values(path, paired, grid, options, raw=bool(chosen.items)).buffered()
        if chosen.form == NOT and is_signed(path):  # nothing is known of the pixels that we did not label
            mask = replace(without_zero(mask), alpha=None)
        if chosen.items:
            test = _bits_are_clear(mask, chosen) if chosen.form == CLEAR_BITS else _has_values(mask, chosen)

            def read(rows: slice) -> Block:
                return Block(test(mask.read(rows)).view(np.uint8)[..., None], None)

            return replace(mask, bands=1, depth="uint8", read=read)
        if mask.georeference and not chosen.form:
            _check_one_value(whole_file(path, mask, options, raw=False))
        if mask.streamed or mask.georeference:
            return mask
        pixels, valid = mask.whole()
        if valid is not None and (alpha := open_values(path, paired, grid, options).alpha):
            valid = lit(alpha.whole().pixels)
            if valid.any() and not pixels[valid].any():
                raise InputError("it is black on a transparent layer, which could mean either part; paint it white")
        return replace(mask, bands=1, read=Block(lit(pixels, valid).view(np.uint8)[..., None], valid).rows)


def _has_values(mask: Raster, chosen: MaskValues) -> Callable[[Block], Bools]:
    """Nodata passes no test, since nothing is known there. The transparent part of a picture is just not painted."""
    values, names = [item for item in chosen.items if isinstance(item, int)], dict(mask.class_names)
    for item in (item for item in chosen.items if isinstance(item, str)):
        if not (named := [value for value, name in names.items() if is_chosen(name, (item,))]):
            known = f"its classes are {some_of(list(names.values()), 20)}" if names else "it has no class names"
            raise InputError(f"{known}, so --mask-values takes numbers or colors like #ff0000, not {item}")
        values += named
    values, excluding = with_indices(values, mask.palette), chosen.form == NOT
    without_data = excluding and bool(mask.alpha) and not mask.georeference

    def test(block: Block) -> Bools:
        labels = LabelMap.from_array(*block)
        return np.append(without_data, np.isin(labels.values, values, invert=excluding))[labels.ids]

    return test


def _bits_are_clear(mask: Raster, chosen: MaskValues) -> Callable[[Block], Bools]:
    bits = sum(1 << int(bit) for bit in set(chosen.items))

    def test(block: Block) -> Bools:
        pixels, valid = block
        if mask.bands != 1:
            raise InputError(f"{CLEAR_BITS} needs one band of whole numbers, and it has {mask.bands} bands")
        if pixels.dtype.kind == "f":  # as Earth Engine exports a quality band among others
            labels = LabelMap.from_array(pixels, valid)
            return np.append(False, labels.values.astype(np.uint64) & np.uint64(bits) == 0)[labels.ids]
        if bits >> 8 * pixels.itemsize:
            raise InputError(f"it has only the bits 0 to {8 * pixels.itemsize - 1}, so it cannot be {chosen}")
        clear = pixels[..., 0].view(f"u{pixels.itemsize}") & bits == 0
        return clear if valid is None else clear & valid

    return test


def _check_one_value(mask: Raster) -> None:
    """Refuse a quality band or a map of classes, in which clouds are no more black than clear pixels are."""

    def extremes(_: slice, block: Block) -> set[tuple[float, ...]]:
        pixels, on = block.pixels, any_band(block.pixels != 0)
        shown = pixels[on if block.valid is None else on & block.valid]
        return {tuple(shown.min(axis=0).tolist()), tuple(shown.max(axis=0).tolist())} if len(shown) else set()

    found = set[tuple[float, ...]]()
    for part in mask.map(extremes):
        found |= part
        if len(found) > 1:
            raise InputError(
                "it has several values besides 0, as a quality band has; say where to work with --mask-values, "
                "as in 4,5,6 or not:3,8,9 or clear-bits:1,3,4, or pass --mask-values any for all but 0"
            )
