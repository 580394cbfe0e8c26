"""Part round objects that touch, by a watershed of each pixel's depth: its distance from the object's outside.

Each peak of depth starts a part. Two parts stay apart only if the pass between their peaks is a neck, which the ridge
of a lone, long object does not have.
"""

import numpy as np

from ..errors import InputError
from ..spatial.distance import distance_to
from ..support.arrays import Counts, Floats, Indices, ranges
from ..support.jit import helper, kernel
from .runs import Runs

NECK = 0.9  # a neck is at most this deep, as a share of the lower peak
MIN_DIP = 1.0  # and lower by more than this many pixels, which a jagged edge alone can cause
MIN_SLOPE = 0.22  # from a round part's peak, depth falls at least this fast toward the neck
MIN_PEAK = 3.0  # anything thinner is a spur
PINHOLE = 12  # pixels; a hole this small is noise, and does not count as outside
WINDOW_PIXELS = 1 << 20
MAX_BOX_PIXELS = 100_000_000


def split_at_necks(runs: Runs, boxes: Counts) -> tuple[Runs, Counts]:
    """Return the objects' runs with a number for each part, and the object that each number is part of."""
    _, top, _, bottom = boxes
    rows = max(1, WINDOW_PIXELS // runs.stride)
    # Objects that start in one band of rows share a window, but for those that would make it much taller.
    windows = np.where(bottom - top < rows, top // rows, -1 - np.arange(len(top)))[runs.values]
    order = np.argsort(windows, kind="stable")
    parts, wholes, count = [], [], 0
    for members in np.split(order, np.flatnonzero(np.diff(windows[order])) + 1):
        pieces, owners = _split_window(runs.take(members))
        parts.append(pieces.with_values(pieces.values + count))
        wholes.append(owners)
        count += len(owners)
    return Runs.joined(parts).in_order(), np.concatenate(wholes)


def _split_window(runs: Runs) -> tuple[Runs, Counts]:
    y, x = np.divmod(runs.starts, runs.stride)
    top, left = int(y[0]) - 1, int(x.min()) - 1  # with a margin, so that every pixel has all its neighbors
    height, width = int(y[-1]) + 2 - top, int((x + runs.lengths).max()) + 1 - left
    if height * width > MAX_BOX_PIXELS:
        raise InputError(f"an object spans {width - 2}x{height - 2} pixels, too many to split; is its class right?")
    ids = np.zeros(height * width, np.int32)

    def paint(some: Runs) -> Counts:
        y, x = np.divmod(some.starts, some.stride)
        at = ranges((y - top) * width + x - left, some.lengths)
        ids[at] = (some.values + 1).repeat(some.lengths)
        return at

    holes, numbers = runs.holes()
    sizes = np.bincount(numbers, holes.lengths)[numbers]
    inside, pinholes = paint(runs), paint(holes.take(sizes <= PINHOLE))
    rim = np.zeros(len(ids), bool)
    for step in (1, width):
        differs = ids[step:] != ids[:-step]
        rim[step:] |= differs
        rim[:-step] |= differs
    depth = distance_to((rim & (ids > 0)).reshape(height, width)).reshape(-1) + np.float32(1)

    peaks = np.zeros(len(ids), np.int32)
    filled = np.append(inside, pinholes)
    _flood(filled[np.argsort(-depth[filled], kind="stable")], ids, depth, width, peaks)
    peaks[pinholes] = 0
    found = Runs.of(peaks.reshape(height, width)).without(0)
    tops, numbers = np.unique(found.values, return_inverse=True)
    y, x = np.divmod(found.starts, found.stride)
    starts = (y + top) * runs.stride + x + left
    return Runs(starts, starts + found.lengths, numbers, runs.stride), ids[tops].astype(np.int64) - 1


@helper
def _peak_of(peaks: Indices, pixel: int) -> int:
    while peaks[pixel] != pixel:
        peaks[pixel] = peaks[peaks[pixel]]
        pixel = peaks[pixel]
    return pixel


@helper
def _slope(depth: Floats, width: int, high: int, low: int) -> float:
    return (depth[high] - depth[low]) / np.hypot(high // width - low // width, high % width - low % width)


@helper
def _is_neck(depth: Floats, width: int, saddle: int, lower: int, higher: int) -> bool:
    return (
        depth[lower] >= MIN_PEAK
        and depth[saddle] <= NECK * depth[lower]
        and depth[saddle] < depth[lower] - MIN_DIP
        and max(_slope(depth, width, lower, saddle), _slope(depth, width, higher, saddle)) >= MIN_SLOPE
    )


@kernel
def _flood(order: Counts, ids: Indices, depth: Floats, width: int, peaks: Indices) -> None:
    """Visit the pixels from the deepest on, and give each the position of its part's peak. 0 means not yet."""
    steps = -1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1
    for pixel in order:
        uphill, steepest = pixel, -1.0
        for side in range(8):
            other = pixel + steps[side]
            if peaks[other] and ids[other] == ids[pixel]:
                rise = (depth[other] - depth[pixel]) * (1 if side < 4 else np.sqrt(0.5))
                if rise > steepest:
                    uphill, steepest = other, rise
        peaks[pixel] = uphill
        for side in range(8):
            other = pixel + steps[side]
            if peaks[other] and ids[other] == ids[pixel]:
                lower, higher = _peak_of(peaks, pixel), _peak_of(peaks, other)
                if depth[lower] > depth[higher]:
                    lower, higher = higher, lower
                if lower != higher and not _is_neck(depth, width, pixel, lower, higher):
                    peaks[lower] = higher
    for pixel in order:
        peaks[pixel] = _peak_of(peaks, pixel)
