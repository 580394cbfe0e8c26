"""What an image shows within objects: their color, the values of each band, and the amounts of stains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..reading.block import Block
from ..reading.raster import Raster
from ..settings import Settings
from ..support.arrays import Array, Counts, Doubles, ranges
from .objects import Objects
from .question import STAINS, Question, band_columns
from .runs import Runs

WHITE = {"uint8": 255, "uint16": 65535}  # other depths have no fixed scale

# The optical densities in red, green and blue of each stain, from Ruifrok and Johnston, "Quantification of
# histochemical staining by color deconvolution", Anal. Quant. Cytol. Histol. 23(4), 2001, as scikit-image has them.
STAIN_COLORS = {
    "he": ((0.65, 0.70, 0.29), (0.07, 0.99, 0.11), (0.27, 0.57, 0.78)),
    "hdab": ((0.650, 0.704, 0.286), (0.268, 0.570, 0.776)),  # the third lies at right angles to both
}


@dataclass(frozen=True)
class Picture:
    """The image that a label map was made of, and the settings that choose its bands."""

    raster: Raster
    settings: Settings

    @cached_property
    def values(self) -> Raster:
        """All bands as the file has them, before a lookup table or a color profile."""
        return (self.raster.original() if self.raster.original else self.raster).selected("all", self.settings.nodata)


class Summary(NamedTuple):
    """Of some terms over each object's pixels with data, as (terms, objects). They are NaN if there are none."""

    means: Doubles
    lows: Doubles
    highs: Doubles


def measure_intensities(picture: Picture, question: Question, groups: Sequence[Objects]) -> list[dict[str, Array]]:
    """Return the columns for each group of objects."""
    raster, settings = picture.raster, picture.settings
    shown, tables = raster.selected(settings.bands, settings.nodata), [dict[str, Array]() for _ in groups]
    is_picture = shown.depth in WHITE and shown.bands in (1, 3)
    if question.stains and not (is_picture and shown.bands == 3):
        raise InputError(f"stains need red, green and blue of 8 or 16 bits, not {shown.bands} band(s) of {shown.depth}")
    at_once = settings.bands == "all" and question.intensity and not raster.original

    if is_picture:
        white, separate = WHITE[shown.depth], _separator(question.stains, shown)
        summaries = _summaries(shown, groups, separate, extremes=shown.bands * at_once)
        for table, summary in zip(tables, summaries, strict=True):
            table["color"] = _as_text(summary.means[: shown.bands] * (255 / white))
            table |= zip(STAINS.get(question.stains, ()), summary.means[shown.bands :], strict=True)
    if question.intensity:
        if not (is_picture and at_once):
            summaries = _summaries(picture.values, groups, lambda _: [], extremes=picture.values.bands)
        for table, summary in zip(tables, summaries, strict=True):
            values = (each[band] for band in range(picture.values.bands) for each in summary)
            table |= zip(band_columns(picture.values.bands), values, strict=True)
    return tables


def _separator(stains: str, image: Raster) -> Callable[[Array], Sequence[Array]]:
    """Make the function from red, green and blue to the two stains' optical densities, which are never negative."""
    if not stains:
        return lambda _: []
    colors, white = np.array(STAIN_COLORS[stains]), _white_of(image)
    if len(colors) == 2:
        colors = np.vstack([colors, np.cross(*colors)])
    unmixing, densities = np.linalg.inv(colors).T[:2], -np.log10(np.arange(white + 1).clip(1) / white)
    return lambda bands: list(np.einsum("sb,bp->sp", unmixing, densities[bands]).clip(0))


def _white_of(image: Raster) -> int:
    """Cameras put 10, 12 or 14 bits into 16. Under a microscope's lamp, something is always near the top."""
    if image.depth == "uint8":
        return WHITE["uint8"]
    brightest = max(image.map(lambda _, block: int(block.pixels.max())))
    return next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if brightest < 2**bits)


def _summaries(
    image: Raster, groups: Sequence[Objects], derive: Callable[[Array], Sequence[Array]], *, extremes: int
) -> list[Summary]:
    """Summarize the bands and what `derive` makes of them. Only the first `extremes` bands get lows and highs."""

    def reduce_runs(rows: slice, block: Block) -> list[tuple[Counts, list[Any]]]:
        found = []
        with_data = None if block.valid is None else Runs.of(block.valid, block.valid, rows.start)
        for objects in groups:
            runs = objects.runs.in_rows(rows)
            runs = runs if with_data is None else runs.cut_by(with_data)[0]
            at = ranges(runs.starts - runs.starts // runs.stride - rows.start * image.width, runs.lengths)
            bands = np.ascontiguousarray(block.pixels.reshape(-1, image.bands).take(at, axis=0).T)
            heads = np.cumsum(runs.lengths) - runs.lengths
            sums = [np.add.reduceat(term, heads, dtype=float) for term in (*bands, *derive(bands))]
            lows, highs = (each.reduceat(bands[:extremes], heads, axis=1) for each in (np.minimum, np.maximum))
            found.append((runs.values, [[runs.lengths, *sums], lows, highs]))
        return found

    terms = 1 + image.bands + len(derive(np.zeros((image.bands, 0), np.uint8)))
    totals = [(np.zeros((terms, each.size)), *np.full((2, extremes, each.size), np.nan)) for each in groups]
    for found in image.map(reduce_runs):
        for total, (numbers, parts) in zip(totals, found, strict=True):
            for combine, rows, part in zip((np.add, np.fmin, np.fmax), total, parts, strict=True):
                for row, values in zip(rows, part, strict=True):
                    combine.at(row, numbers, values.astype(float))
    return [Summary(sums[1:] / np.where(sums[0], sums[0], np.nan), lows, highs) for sums, lows, highs in totals]


def _as_text(means: Doubles) -> Array:
    """Write colors or grays as #rrggbb."""
    red, green, blue = np.broadcast_to(np.rint(np.nan_to_num(means)).astype(int), (3, means.shape[1]))
    texts = np.array([f"#{color:06x}" for color in (red << 16 | green << 8 | blue).tolist()], object)
    texts[np.isnan(means[0])] = None
    return texts
