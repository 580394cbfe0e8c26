"""Describe each pixel's color, edges and texture on the levels of a Gaussian pyramid (Burt and Adelson 1983).

Point i of level n lies on pixel i · 2ⁿ. A pixel's features are those of all levels, interpolated there.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...support.arrays import Bools, Counts, Doubles, Floats, shifted, widened
from ...support.jit import kernel
from ..encoding import MISSING, UNIT, Encoded

DEPTH = 5  # levels
FILTERED = 6  # of the encoder's components; the others, which are mostly noise, enter only as they are
TEXTURES = 7  # the planes that `_textures` returns
RELATIVE = 0.75  # how much of an image's mean color is taken off; the rest still tells water from land
MARGIN = 5  # how far the filters reach on each level
FLOOR = 1e-3  # the energy of detail that is no more than noise
GAP_LEVELS = 4  # gaps take on the colors around them, up to 2 to this power away


class Level(NamedTuple):
    """The features of a window of one level."""

    planes: Floats  # (features, rows, columns)
    top: int
    left: int


class Layout(NamedTuple):
    """What each feature is."""

    levels: Counts
    colors: Doubles  # (components, features): how far it moves when the whole image does along each component
    linear: Bools  # whether it grows in proportion to the image's contrast
    energies: Bools  # whether it is the logarithm of a square of that


def layout(components: int, *, relative: bool = False) -> Layout:
    filtered = min(components, FILTERED)
    kinds = np.repeat(["linear", "coherence", "energy"], [2 * filtered + 3, 1, 3])
    levels = np.append(np.zeros(components, np.int64), np.arange(DEPTH).repeat(len(kinds)))
    each = np.pad(np.eye(components, filtered), [(0, 0), (0, len(kinds) - filtered)]) * (1 - RELATIVE * relative)
    kinds = np.append(["own"] * components, np.tile(kinds, DEPTH))
    return Layout(levels, np.hstack([np.eye(components), *[each] * DEPTH]), kinds == "linear", kinds == "energy")


def pyramid(encoded: Encoded, rows: slice, columns: slice, *, relative: bool) -> list[Level]:
    """Return the levels that a window of an image needs, the finest first.

    The first features are the pixel's own color. If `relative`, the others hardly depend on the light.
    """
    cell = 1 << (DEPTH - 1)
    around = [widened(span, (MARGIN + 4) * cell, end) for span, end in zip((rows, columns), encoded.shape, strict=True)]
    around = [slice(span.start - span.start % cell, span.stop) for span in around]
    codes, mean = encoded.window(*around), encoded.mean[:, None, None]
    colors = codes * np.float32(1 / UNIT)
    if not (present := codes[0] != MISSING).all():
        colors = _filled(colors - mean, present, GAP_LEVELS) + mean
    rows, columns = shifted(rows, -around[0].start), shifted(columns, -around[1].start)

    levels, own, planes = [], [colors[:, rows, columns]], colors[:FILTERED] - mean[:FILTERED] * (RELATIVE * relative)
    for level in range(DEPTH):
        features = np.concatenate([*own, *_features(_window(planes, rows, columns, MARGIN))])
        levels.append(
            Level(features, rows.start + (around[0].start >> level), columns.start + (around[1].start >> level))
        )
        rows, columns = (slice(span.start // 2, span.stop // 2 + 1) for span in (rows, columns))
        own, planes = [], _halved(planes)
    return levels


def features_at(levels: Sequence[Level], ys: Counts, xs: Counts) -> Floats:
    """Return (count, features) for some pixels in the window of `levels`."""
    places = (
        (planes, ys / (1 << number) - top, xs / (1 << number) - left)
        for number, (planes, top, left) in enumerate(levels)
    )
    return np.hstack([interpolated(*each) for each in places])


def interpolated(planes: Floats, ys: Doubles, xs: Doubles) -> Floats:
    """Return (count, planes) at points that lie within the planes."""
    values = np.empty((len(ys), len(planes)), np.float32)
    _interpolate(np.ascontiguousarray(planes), ys, xs, values)
    return values


def _features(planes: Floats) -> Iterator[Floats]:
    """Yield the blurred colors, what blurring took away, and the first plane's textures, all without the margin."""
    blurred = blur(planes)
    detail = _inside(planes, 2) - blurred
    yield _inside(blurred, 3)
    yield _inside(detail, 3)
    yield _textures(blurred, detail)


def _textures(blurred: Floats, detail: Floats) -> Floats:
    _, height, width = blurred.shape
    products = np.empty((5, height - 2, width - 2), np.float32)
    _products(blurred[0], detail, products)
    textures = np.empty((TEXTURES, height - 6, width - 6), np.float32)
    _describe(blurred[0], blur(products), textures)
    np.log(textures[-3:], out=textures[-3:])
    return textures


def blur(planes: Floats) -> Floats:
    """Apply the binomial filter 1 4 6 4 1, whose standard deviation is 1. Each side loses two pixels."""
    count, height, width = planes.shape
    blurred = np.empty((count, height - 4, width - 4), np.float32)
    _blur(planes, np.empty(width, np.float32), blurred)
    return blurred


def _halved(planes: Floats) -> Floats:
    return blur(_window(planes, slice(0, planes.shape[1]), slice(0, planes.shape[2]), 2))[:, ::2, ::2]


def _filled(planes: Floats, present: Bools, levels: int) -> Floats:
    """Fill gaps with the mean of the data around them or, far from any, with 0."""
    if not levels:
        return planes * present
    sums = _halved(np.concatenate([planes * present, present[None]], dtype=np.float32))
    coarse = _filled(sums[:-1] / np.maximum(sums[-1], 1e-6), sums[-1] > 0, levels - 1)
    return np.where(present, planes, coarse.repeat(2, 1).repeat(2, 2)[:, : present.shape[0], : present.shape[1]])


def _window(planes: Floats, rows: slice, columns: slice, margin: int) -> Floats:
    """Cut out a window with a margin. Where that reaches beyond the planes, it repeats their edge."""
    window = np.empty(
        (len(planes), rows.stop - rows.start + 2 * margin, columns.stop - columns.start + 2 * margin), "f4"
    )
    _copy_clamped(np.ascontiguousarray(planes), rows.start - margin, columns.start - margin, window)
    return window


def _inside(planes: Floats, margin: int) -> Floats:
    return planes[:, margin:-margin, margin:-margin]


@kernel
def _copy_clamped(planes: Floats, top: int, left: int, window: Floats) -> None:
    _, height, width = planes.shape
    first, last = max(-left, 0), min(width - left, window.shape[2])
    for plane in range(len(planes)):
        for y in range(window.shape[1]):
            source, target = planes[plane, min(max(top + y, 0), height - 1)], window[plane, y]
            for x in range(first):
                target[x] = source[0]
            inside, into = source[left + first :], target[first:last]
            for x in range(len(into)):
                into[x] = inside[x]
            for x in range(last, len(target)):
                target[x] = source[width - 1]


@kernel
def _blur(planes: Floats, line: Floats, blurred: Floats) -> None:
    four, six, scale = np.float32(4), np.float32(6), np.float32(1 / 256)
    for plane in range(len(planes)):
        for y in range(blurred.shape[1]):
            rows, target = planes[plane, y : y + 5], blurred[plane, y]
            for x in range(len(line)):
                line[x] = rows[0, x] + rows[4, x] + four * (rows[1, x] + rows[3, x]) + six * rows[2, x]
            for x in range(len(target)):
                target[x] = scale * (line[x] + line[x + 4] + four * (line[x + 1] + line[x + 3]) + six * line[x + 2])


@kernel
def _products(blurred: Floats, detail: Floats, products: Floats) -> None:
    """Write the structure tensor, the energy of the first plane's detail, and that of the others'."""
    for y in range(products.shape[1]):
        xx, yy, xy, own, others = products[0, y], products[1, y], products[2, y], products[3, y], products[4, y]
        for x in range(len(xx)):
            across, down = blurred[y + 1, x + 2] - blurred[y + 1, x], blurred[y + 2, x + 1] - blurred[y, x + 1]
            xx[x], yy[x], xy[x] = across * across, down * down, across * down
        for x in range(len(xx)):
            own[x], others[x] = detail[0, y + 1, x + 1] ** 2, 0
        for plane in range(1, len(detail)):
            for x in range(len(xx)):
                others[x] += detail[plane, y + 1, x + 1] ** 2


@kernel
def _describe(blurred: Floats, products: Floats, textures: Floats) -> None:
    """Write the gradient's size, the Hessian's eigenvalues, the gradients' coherence, and three energies."""
    half, two, four, floor = np.float32(0.5), np.float32(2), np.float32(4), np.float32(FLOOR)
    for y in range(textures.shape[1]):
        above, row, below = blurred[y + 2, 2:], blurred[y + 3, 2:], blurred[y + 4, 2:]
        slope, high, low, coherence = textures[0, y], textures[1, y], textures[2, y], textures[3, y]
        for x in range(len(slope)):
            slope[x] = np.sqrt((row[x + 2] - row[x]) ** 2 + (below[x + 1] - above[x + 1]) ** 2)
        for x in range(len(slope)):
            xx, yy = row[x] + row[x + 2] - two * row[x + 1], above[x + 1] + below[x + 1] - two * row[x + 1]
            twice_xy = half * (above[x] + below[x + 2] - above[x + 2] - below[x])
            spread = np.sqrt((xx - yy) ** 2 + twice_xy**2)
            high[x], low[x] = xx + yy + spread, xx + yy - spread
        for x in range(len(slope)):
            xx, yy, xy = products[0, y, x], products[1, y, x], products[2, y, x]
            coherence[x] = np.sqrt((xx - yy) ** 2 + four * xy * xy) / (xx + yy + floor)
        for x in range(len(slope)):
            textures[4, y, x] = products[0, y, x] + products[1, y, x] + floor
        for plane in range(3, 5):
            for x in range(len(slope)):
                textures[plane + 2, y, x] = products[plane, y, x] + floor


@kernel
def _interpolate(planes: Floats, ys: Doubles, xs: Doubles, values: Floats) -> None:
    for plane in range(len(planes)):
        grid = planes[plane]
        for i in range(len(ys)):
            top, left = int(ys[i]), int(xs[i])
            down, across = ys[i] - top, xs[i] - left
            bottom, right = top + (down > 0), left + (across > 0)
            upper = grid[top, left] + across * (grid[top, right] - grid[top, left])
            lower = grid[bottom, left] + across * (grid[bottom, right] - grid[bottom, left])
            values[i, plane] = upper + down * (lower - upper)
