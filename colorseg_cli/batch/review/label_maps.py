"""Label maps and truth at the sizes that the page shows, also after a person has corrected them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...inputs.source import Source
from ...reading.block import Block
from ...reading.grid import Grid
from ...reading.image import read_image
from ...reading.options import ReadOptions
from ...reading.raster import step_to_fit, subsampled, subsampled_block
from ...reading.truth.files import open_labels
from ...reading.truth.labelmap import LabelMap
from ...reading.truth.values import class_name
from ...support.arrays import Array
from .items import Item
from .photos import LARGE, SMALL

HIGHEST_LABEL = 65535


class ReducedLabels(NamedTuple):
    grid: Grid  # of the whole map
    values: Array  # (rows, columns), in uint8 or uint16
    pixels: Counter[int]  # of each label if the map was corrected, since the tables count them as they were


def reduced_labels(item: Item, options: ReadOptions) -> ReducedLabels:
    if item.corrected:
        raster = open_labels(item.labels, options.max_megapixels)
    else:  # as `segment` wrote it, so there is nothing to look for beside it or to mask
        raster = read_image(item.labels, options.max_megapixels, raw=True, sidecars=())
    step, pixels = step_to_fit(raster.shape, LARGE), Counter[int]()
    if not item.corrected and raster.bands == 1 and raster.depth in ("uint8", "uint16"):
        return ReducedLabels(raster.grid, subsampled(raster, step).pixels[..., 0], pixels)

    def visit(rows: slice, block: Block) -> tuple[Array, dict[int, int]]:
        labels = LabelMap.from_array(*block)
        counts = np.bincount(labels.ids.reshape(-1), minlength=len(labels.values) + 1)[1:].tolist()
        found = {value: count for value, count in zip(labels.values.tolist(), counts, strict=True) if value and count}
        if odd := [value for value in found if not 0 < value <= HIGHEST_LABEL]:
            raise InputError(f"it holds {class_name(odd[0])}, which is no label; paint with the labels' gray levels")
        kept = subsampled_block(Block(labels.ids, None), step, rows.start).pixels
        return np.append(0, labels.values).astype(np.uint16).take(kept), found

    parts = []
    for part, found in raster.map(visit):
        parts.append(part)
        pixels.update(found)
    return ReducedLabels(raster.grid, np.concatenate(parts), pixels)


def reduced_truth(source: Source, grid: Grid, options: ReadOptions) -> list[Array]:
    """Return the first truth, if there is one. Only its outlines are shown, so its values do not matter."""
    step = step_to_fit(grid.shape, LARGE)
    return [truth.ids[::step, ::step].astype(np.uint16) for truth in source.truths(grid, options)[:1]]


def small_map(values: Array) -> Array:
    """Take the middle of each square, where a reduced photo has its color."""
    step = step_to_fit(values.shape, SMALL)
    middle = (min(step, *values.shape) - 1) // 2
    return values[middle::step, middle::step]
