"""Objects, and their size, shape, position and color."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..reading.block import Block
from ..reading.raster import Raster
from ..settings import Settings
from ..support.arrays import Array, Bytes, Counts, Doubles, ranges
from .runs import Runs

# Objects: 8-connected areas of some classes.


class Objects(NamedTuple):
    """Objects are numbered from 0, in the reading order of their first pixels."""

    runs: Runs  # whose values are the objects' numbers
    kinds: Counts  # for each object, the value of the runs that it was found in

    @staticmethod
    def of(runs: Runs, *, split: bool = False, min_size: int = 1) -> "Objects":
        """Find the connected areas of one value, part them at their necks if asked to, and drop the small ones."""
        found = _connected(runs.merged())
        if split and found.size:
            from .splitting import split_at_necks

            parts, wholes = split_at_necks(found.runs, found.boxes())
            pieces = _connected(parts)
            found = Objects(pieces.runs, found.kinds[wholes[pieces.kinds]])
        if min_size <= 1:
            return found
        kept = np.bincount(found.runs.values, found.runs.lengths) >= min_size
        runs = found.runs.take(kept[found.runs.values])
        return Objects(runs.with_values((np.cumsum(kept) - 1)[runs.values]), found.kinds[kept])

    @property
    def size(self) -> int:
        return len(self.kinds)

    def boxes(self) -> Counts:
        """Each object's left, top, right and bottom, inclusive, in the shape (4, objects)."""
        left, top, right, bottom = boxes = np.zeros((4, self.size), np.int64)
        boxes[:2] = np.iinfo(np.int64).max
        for runs in self.runs.chunks():
            y, x = np.divmod(runs.starts, runs.stride)
            np.minimum.at(left, runs.values, x)
            np.minimum.at(top, runs.values, y)
            np.maximum.at(right, runs.values, x + runs.lengths - 1)
            np.maximum.at(bottom, runs.values, y)
        return boxes


def _connected(runs: Runs) -> Objects:
    numbers = runs.components()
    kinds = np.zeros(numbers.max(initial=-1) + 1, np.int64)
    kinds[numbers] = runs.values
    return Objects(runs.with_values(numbers), kinds)


# The size, shape and position of objects, from sums over their runs.

# To the next pixel along the four families of lines that Crofton's formula uses, in order of angle.
LINE_STEPS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1)], float)


class Moments(NamedTuple):
    """What is known of each object in pixels. The last axis runs over the objects."""

    pixels: Counts
    centroids: Doubles  # x, y
    boxes: Counts  # left, top, right, bottom; inclusive
    covariances: Doubles  # xx, xy, yy
    entries: Doubles  # how often the lines of each family enter the object

    @staticmethod
    def of(objects: Objects) -> "Moments":
        boxes = objects.boxes()
        sums, entries = np.zeros((6, objects.size)), np.zeros((4, objects.size))
        for runs in objects.runs.chunks():
            _add_moments(runs, boxes, sums)
            _add_entries(runs, objects.runs, entries)
        pixels = sums[0]
        entries[1:] += pixels
        x, y, xx, xy, yy = sums[1:] / pixels
        covariances = np.array([xx - x * x, xy - x * y, yy - y * y])
        return Moments(pixels.astype(np.int64), boxes[:2] + np.array([x, y]), boxes, covariances, entries)

    def perimeters(self, metric: Doubles) -> Doubles:
        """Apply Crofton's formula: the sum, over the families of lines, of entries × line spacing × share of angle.

        `metric` holds the products u·u, u·v and v·v of the steps from a pixel to its right and lower neighbors, for
        all objects or for each. With square pixels this equals scikit-image's `perimeter_crofton`.
        """
        uu, uv, vv = metric
        area, (right, down) = np.sqrt(uu * vv - uv * uv), LINE_STEPS.T[..., None]
        along, across = right * uu + down * uv, down * area  # each step in a frame along u, times the length of u
        angles = np.arctan2(across, along)
        shares = np.mod(np.roll(angles, -1, axis=0) - np.roll(angles, 1, axis=0), np.pi) / 2
        spacings = area * np.sqrt(uu) / np.hypot(along, across)
        return (self.entries * spacings * shares).sum(axis=0)

    def axes(self, metric: Doubles) -> tuple[Doubles, Doubles]:
        """The long and the short axis of the ellipse that has the object's second moments."""
        (uu, uv, vv), (xx, xy, yy) = metric, self.covariances
        mean = (uu * xx + 2 * uv * xy + vv * yy) / 2
        determinant = np.maximum((uu * vv - uv * uv) * (xx * yy - xy * xy), 0)
        spread = np.sqrt(np.maximum(mean * mean - determinant, 0))
        return 4 * np.sqrt(mean + spread), 4 * np.sqrt(np.maximum(mean - spread, 0))


def _add_moments(runs: Runs, boxes: Counts, sums: Doubles) -> None:
    """Add up 1, x, y, x², xy and y² over the pixels. Counting from the box's corner keeps the sums exact."""
    top, left = np.divmod(runs.starts, runs.stride)
    count = runs.lengths.astype(float)
    x, y = left - boxes[0][runs.values] + (count - 1) / 2, top - boxes[1][runs.values]
    terms = count, count * x, count * y, count * x * x + count * (count * count - 1) / 12, count * x * y, count * y * y
    for total, term in zip(sums, terms, strict=True):
        np.add.at(total, runs.values, term)


def _add_entries(runs: Runs, every: Runs, entries: Doubles) -> None:
    """A row enters once for each run. For the other lines, take off the pixels that follow one of their own object."""
    np.add.at(entries[0], runs.values, 1.0)
    lower, upper = every.above(runs, 1)
    lows, highs = runs.take(lower), every.take(upper)
    for total, shift in zip(entries[1:], runs.stride + LINE_STEPS[1:, 0].astype(int), strict=True):
        shared = np.minimum(lows.stops, highs.stops + shift) - np.maximum(lows.starts, highs.starts + shift)
        np.add.at(total, lows.values, np.minimum(-shared, 0.0))


# The mean color of objects.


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
    from ..features.display import display_of

    return display_of(image).srgb


def _as_text(sums: Counts) -> list[str | None]:
    red, green, blue = np.rint(sums[:3] / np.maximum(sums[3], 1)).astype(int)
    colors = (red << 16 | green << 8 | blue).tolist()
    return [f"#{color:06x}" if pixels else None for color, pixels in zip(colors, sums[3].tolist(), strict=True)]
