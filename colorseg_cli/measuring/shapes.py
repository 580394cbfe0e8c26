"""The columns that describe objects' sizes and shapes, measured a batch of objects at a time."""

import numpy as np

from ..support.arrays import Array
from ..support.parallel import thread_map, workspace
from .geometry import Hulls, Moments, perimeters
from .lengths import longest_ways, widest_discs
from .objects import Objects
from .runs import Runs
from .scale import Scale
from .stack import Stack

# Larger objects are reduced for their length and their skeleton, to bound the memory.
MOST_RUNS, MOST_PIXELS = 1 << 18, 1 << 21
PINHOLE = 2  # pixels; a hole this small is noise in any object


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
