"""A label map at the size that the page shows, also after a person has corrected it."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...reading.image import exact, read_image
from ...reading.raster import Block
from ...reading.thinning import thinned, thinned_block
from ...reading.truth.labelmap import LabelMap, class_name
from .items import Item

HIGHEST_LABEL = 65535


class ReducedLabels(NamedTuple):
    shape: tuple[int, ...]  # of the whole map
    values: Array  # (rows, columns), in uint8 or uint16
    pixels: Counter[int] | None  # of each label in a corrected map, since the tables count them as they were


def reduced_labels(item: Item, side: int, max_megapixels: float) -> ReducedLabels:
    raster = exact(read_image(item.labels, max_megapixels, raw=True))
    step = -(-max(raster.shape) // side)
    if not item.corrected and raster.bands == 1 and raster.depth in ("uint8", "uint16"):
        return ReducedLabels(raster.shape, thinned(raster, step).pixels[..., 0], None)

    def visit(rows: slice, block: Block) -> tuple[Array, dict[int, int]]:
        ids, values, *_ = LabelMap.from_array(*block)
        counts = np.bincount(ids.reshape(-1), minlength=len(values) + 1)[1:]
        pixels = {value: count for value, count in zip(values.tolist(), counts.tolist(), strict=True) if count}
        if odd := [value for value in pixels if not 0 <= value <= HIGHEST_LABEL]:
            raise InputError(f"it holds {class_name(odd[0])}, which is no label; paint with the labels' gray levels")
        kept = thinned_block(Block(ids, None), step, rows.start).pixels
        return np.append(0, values).astype(np.uint16).take(kept), pixels

    parts, pixels = [], Counter[int]()
    for part, counted in raster.map(visit):
        parts.append(part)
        pixels.update(counted)
    del pixels[0]
    return ReducedLabels(raster.shape, np.concatenate(parts), pixels)
