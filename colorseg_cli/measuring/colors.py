"""The mean color of objects."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Array, Bytes, Counts, ranges
from ..reading.block import Block
from ..reading.raster import Raster
from ..settings import Settings
from .objects import Objects


def mean_colors(image: Raster, settings: Settings, groups: Sequence[Objects]) -> list[list[str | None]]:
    """Give each object's mean sRGB as #rrggbb, or None if the image has no data there."""
    image = image.selected(settings.bands, settings.nodata)
    to_srgb = _display(image)

    def sum_runs(rows: slice, block: Block) -> list[tuple[Counts, Counts]]:
        found = []
        for objects in groups:
            runs = objects.runs.in_rows(rows)
            at = ranges(runs.starts - runs.starts // runs.stride - rows.start * image.width, runs.lengths)
            terms = np.ones((4, len(at)), np.int32)
            terms[:3] = to_srgb(block.pixels.reshape(-1, image.bands).take(at, axis=0)).T
            if block.valid is not None:
                terms *= block.valid.take(at)
            found.append((runs.values, np.add.reduceat(terms, np.cumsum(runs.lengths) - runs.lengths, axis=1)))
        return found

    totals = [np.zeros((4, objects.size), np.int64) for objects in groups]
    for found in image.map(sum_runs):
        for sums, (numbers, terms) in zip(totals, found, strict=True):
            for total, term in zip(sums, terms.astype(np.int64), strict=True):
                np.add.at(total, numbers, term)
    return [_as_text(sums) for sums in totals]


def _display(image: Raster) -> Callable[[Array], Bytes]:
    """Show an image as `segment` does. An ordinary photo needs nothing, and so need not wait for the kernels."""
    if image.depth == "uint8" and image.bands == 3:
        return lambda pixels: pixels
    from ..features.space import display_space

    return display_space(image).srgb


def _as_text(sums: Counts) -> list[str | None]:
    red, green, blue = np.rint(sums[:3] / np.maximum(sums[3], 1)).astype(int)
    colors = (red << 16 | green << 8 | blue).tolist()
    return [f"#{color:06x}" if pixels else None for color, pixels in zip(colors, sums[3].tolist(), strict=True)]
