"""The size, shape and position of objects, from sums over their runs."""

from typing import NamedTuple

import numpy as np

from ..arrays import Counts, Doubles
from .objects import Objects
from .runs import Runs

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
