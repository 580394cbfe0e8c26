"""The position, size and shape of objects: moments, perimeters and convex hulls, and the columns made of them."""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Array, Counts, Doubles
from ..support.jit import helper, kernel
from ..support.parallel import thread_map, workspace
from .lengths import longest_ways, widest_discs
from .objects import Objects
from .runs import Runs
from .scale import Scale
from .stack import Rows, Stack

ON_THE_HULL = 1e-9  # pixels

# Larger objects are reduced for their length and their skeleton, to bound the memory.
MOST_RUNS, MOST_PIXELS = 1 << 18, 1 << 21
PINHOLE = 2  # pixels; a hole this small is noise in any object


class Moments(NamedTuple):
    """What is known of each object in pixels. The last axis runs over the objects."""

    pixels: Counts
    centroids: Doubles  # x, y
    boxes: Counts  # left, top, right, bottom; inclusive
    covariances: Doubles  # xx, xy, yy

    @staticmethod
    def of(runs: Runs) -> "Moments":
        """Take one object's runs after another's."""
        firsts = np.flatnonzero(np.diff(runs.values, prepend=-1))
        sums, boxes = np.zeros((6, len(firsts))), np.empty((4, len(firsts)), np.int64)
        _sum_moments(runs.starts, runs.stops, runs.stride, np.append(firsts, runs.size), sums, boxes)
        x, y, xx, xy, yy = sums[1:] / sums[0]
        origin = np.divmod(runs.starts[firsts], runs.stride)[::-1]
        covariances = np.array([xx - x * x, xy - x * y, yy - y * y])
        return Moments(sums[0].astype(np.int64), np.array(origin) + np.array([x, y]), boxes, covariances)

    def axes(self, metric: Doubles) -> tuple[Doubles, Doubles]:
        """The long and the short axis of the ellipse that has the object's second moments."""
        (uu, uv, vv), (xx, xy, yy) = metric, self.covariances
        mean = (uu * xx + 2 * uv * xy + vv * yy) / 2
        determinant = np.maximum((uu * vv - uv * uv) * (xx * yy - xy * xy), 0)
        spread = np.sqrt(np.maximum(mean * mean - determinant, 0))
        return 4 * np.sqrt(mean + spread), 4 * np.sqrt(np.maximum(mean - spread, 0))


def perimeters(stack: Stack) -> Doubles:
    """Apply Crofton's formula: the sum, over four families of lines, of entries × line spacing × share of angle.

    With square pixels this equals scikit-image's `perimeter_crofton`. With others, the diagonal lines skip pixels, so
    as to stay near 45° on the ground.
    """
    uu, uv, vv = stack.metric
    wide, tall = (np.maximum(np.rint(np.sqrt(ratio)), 1).astype(np.int64) for ratio in (vv / uu, uu / vv))
    zero, one = np.zeros_like(wide), np.ones_like(wide)
    right, down = np.array([one, wide, zero, -wide]), np.array([zero, tall, one, tall])  # in order of angle
    entries = np.zeros(right.shape)
    _count_entries(stack.rows, stack.tops, right, down, entries)
    area = np.sqrt(uu * vv - uv * uv)
    along, across = right * uu + down * uv, down * area  # each step in a frame along u, times the length of u
    angles = np.arctan2(across, along)
    shares = np.mod(np.roll(angles, -1, axis=0) - np.roll(angles, 1, axis=0), np.pi) / 2
    spacings = area * np.sqrt(uu) / np.hypot(along, across)
    return (entries * spacings * shares).sum(axis=0)


class Hulls(NamedTuple):
    """Convex hulls around the middles of the pixels' sides, as in scikit-image, and the pixels within them."""

    longest: Doubles  # Feret's diameters
    shortest: Doubles
    lefts: Doubles  # the first and last pixel in each row of a stack
    rights: Doubles

    @staticmethod
    def of(stack: Stack) -> "Hulls":
        lefts, rights, firsts = stack.rows
        used = np.flatnonzero(np.diff(firsts))
        low, high = np.full(len(firsts) - 1, np.inf), np.full(len(firsts) - 1, -np.inf)
        low[used], high[used] = lefts[firsts[used]], rights[firsts[used + 1] - 1] - 1
        return Hulls.around(low, high, stack)

    @staticmethod
    def around(lefts: Doubles, rights: Doubles, stack: Stack) -> "Hulls":
        sides = np.empty((2, 2 * len(lefts) - 1))  # at each half row; the right side is mirrored
        for side, ends in zip(sides, (lefts, -rights), strict=True):
            side[::2], side[1::2] = ends - 0.5, np.minimum(ends[:-1], ends[1:])
        diameters, corners = np.empty((2, stack.size)), np.empty((4 * int(np.diff(stack.tops).max()), 2))
        _wrap(sides, 2 * stack.tops - 1, stack.metric, corners, diameters)
        low, high = np.ceil(sides[:, ::2] - ON_THE_HULL)
        return Hulls(diameters[0], diameters[1], low, -high)

    def pixels(self, stack: Stack) -> Doubles:
        return np.add.reduceat(np.maximum(self.rights - self.lefts + 1, 0), stack.tops[:-1])


@kernel
def _sum_moments(starts: Counts, stops: Counts, stride: int, firsts: Counts, sums: Doubles, boxes: Counts) -> None:
    """Add up 1, x, y, x², xy and y² over the pixels. Counting from an object's first pixel keeps the sums exact."""
    for number in range(len(firsts) - 1):
        top, origin = divmod(starts[firsts[number]], stride)
        least = most = origin
        row = top
        for run in range(firsts[number], firsts[number + 1]):
            (row, left), count = divmod(starts[run], stride), stops[run] - starts[run]
            least, most = min(least, left), max(most, left + count - 1)
            x, y, n = left - origin + (count - 1) / 2, float(row - top), float(count)
            for term, value in enumerate((n, n * x, n * y, n * x * x + n * (n * n - 1) / 12, n * x * y, n * y * y)):
                sums[term, number] += value
        boxes[0, number], boxes[1, number], boxes[2, number], boxes[3, number] = least, top, most, row


@kernel
def _count_entries(rows: Rows, tops: Counts, right: Counts, down: Counts, entries: Doubles) -> None:
    """For each step (`right`, `down`), count the pixels that do not follow one of their own object."""
    lefts, rights, firsts = rows
    for number in range(len(tops) - 1):
        for family in range(len(entries)):
            shift, count = right[family, number], 0
            for row in range(tops[number], tops[number + 1]):
                above = max(row - down[family, number], tops[number] - 1)
                other, end = firsts[above], firsts[above + 1]
                for run in range(firsts[row], firsts[row + 1]):
                    count += rights[run] - lefts[run]
                    while other < end and lefts[other] + shift < rights[run]:
                        count -= max(min(rights[run], rights[other] + shift) - max(lefts[run], lefts[other] + shift), 0)
                        if rights[other] + shift > rights[run]:
                            break
                        other += 1
            entries[family, number] = count


@kernel
def _wrap(sides: Doubles, tops: Counts, metric: Doubles, corners: Doubles, diameters: Doubles) -> None:
    """Move both sides of each object out to its convex hull, and find the hull's greatest and least diameter."""
    for number in range(len(tops) - 1):
        split = _straighten(sides[0], tops[number], tops[number + 1], corners)
        count = split + _straighten(sides[1], tops[number], tops[number + 1], corners[split:])
        uu, uv, vv = metric[0, number], metric[1, number], metric[2, number]
        for corner in range(count):  # into a frame of true lengths
            x, y = corners[corner, 0] * (1 if corner < split else -1), (corners[corner, 1] - tops[number]) / 2
            corners[corner, 0], corners[corner, 1] = (x * uu + y * uv) / np.sqrt(uu), y * np.sqrt(vv - uv * uv / uu)
        longest, shortest = 0.0, np.inf
        for corner in range(count):
            following = (
                count - 1 if corner == split - 1 else 0 if corner == split else corner + (1 if corner < split else -1)
            )
            x, y = corners[corner, 0], corners[corner, 1]
            dx, dy, reach = corners[following, 0] - x, corners[following, 1] - y, 0.0
            for other in range(count):
                across, down = corners[other, 0] - x, corners[other, 1] - y
                longest, reach = max(longest, across * across + down * down), max(reach, abs(dx * down - dy * across))
            if reach > 0:
                shortest = min(shortest, reach / np.sqrt(dx * dx + dy * dy))
        diameters[0, number], diameters[1, number] = np.sqrt(longest), shortest


@helper
def _straighten(side: Doubles, top: int, bottom: int, corners: Doubles) -> int:
    """Lower a side to its convex envelope, by Andrew's monotone chain. Returns the number of its corners."""
    count = 0
    for y in range(top, bottom):
        if side[y] < np.inf:
            while count > 1:
                x0, y0, x1, y1 = (
                    corners[count - 2, 0],
                    corners[count - 2, 1],
                    corners[count - 1, 0],
                    corners[count - 1, 1],
                )
                if (x1 - x0) * (y - y0) < (side[y] - x0) * (y1 - y0):
                    break
                count -= 1
            corners[count, 0], corners[count, 1] = side[y], y
            count += 1
    for corner in range(count - 1):
        x0, y0, x1, y1 = corners[corner, 0], corners[corner, 1], corners[corner + 1, 0], corners[corner + 1, 1]
        for y in range(int(y0) + 1, int(y1)):
            side[y] = x0 + (x1 - x0) * (y - y0) / (y1 - y0)
    return count


def measure_shapes(objects: Objects, scale: Scale, height: int, *, fully: bool) -> dict[str, Array]:
    """Return the columns, with those of `--shape` if asked to measure `fully`. `height` is the image's."""
    batches, columns = objects.batches(), dict[str, Array]()
    parts = thread_map(
        lambda each: _measured(objects.runs_of(each), scale, height, fully), batches, workspace().threads
    )
    for batch, part in zip(batches, parts, strict=True):
        columns = columns or {name: np.empty(objects.size, values.dtype) for name, values in part.items()}
        for name, values in part.items():
            columns[name][batch.objects] = values
    return columns


def _measured(runs: Runs, scale: Scale, height: int, fully: bool) -> dict[str, Array]:
    moments = Moments.of(runs)
    (x, y), (left, top, right, bottom), pixels = moments.centroids, moments.boxes, moments.pixels
    stack = Stack.of(runs, np.array(np.broadcast_to(scale.metric(x, y), (3, len(x))), order="C"))
    area = np.add.reduceat(scale.areas(runs), stack.firsts[:-1])
    at_edge = (left == 0) | (top == 0) | (right == runs.stride - 2) | (bottom == height - 1)
    del runs  # one object may have millions
    perimeter, hulls = perimeters(stack), Hulls.of(stack)
    (uu, _, vv), (major, minor), pixel = stack.metric, moments.axes(stack.metric), area / pixels
    upright = np.minimum((right - left + 1) * pixel / np.sqrt(vv), (bottom - top + 1) * pixel / np.sqrt(uu))
    width = np.minimum(widest_discs(stack, np.array([x, y - top])), upright)

    # A hole that is smaller across than the object is thick, on average, is a flaw in it and not a loop.
    flaws = np.maximum((2 * area / perimeter) ** 2 / pixel, PINHOLE)
    way = longest_ways(stack.simplified(np.diff(stack.firsts) / MOST_RUNS, flaws), width)
    length = np.maximum(way, hulls.longest)
    columns = {
        "pixels": pixels,
        "area": area,
        "perimeter": perimeter,
        "length": length,
        "width": width,
        "circularity": np.minimum(4 * np.pi * area / perimeter**2, 1),  # a few pixels can come out rounder than a disk
        **{"x": x, "y": y, "left": left, "top": top, "right": right, "bottom": bottom},
        "touches_edge": at_edge,
        "major_axis": major,
        "minor_axis": minor,
    }
    if not fully:
        return columns
    from .skeletons import measure_skeletons

    branches, tips = measure_skeletons(stack.simplified(np.sqrt(pixels / MOST_PIXELS), flaws))
    branches = np.where(branches < width, length, np.maximum(branches, length - width))  # a round one thins to a dot
    return columns | {
        "feret_max": Hulls.around(hulls.lefts, hulls.rights, stack).longest,  # as scikit-image, on the hull's pixels
        "feret_min": hulls.shortest,
        "solidity": pixels / hulls.pixels(stack),
        "skeleton_length": branches,
        "mean_width": area / branches,
        "tips": tips,
    }
