"""Soft edges: the values that a soft brush or smooth resizing puts between two classes."""

from contextlib import suppress

import numpy as np

from ...errors import InputError
from ...support.arrays import Array, Bools, Counts, Indices
from ...support.jit import kernel
from ..block import any_band
from .labelmap import LabelMap
from .values import COLOR, GRAY

MOST_SHADES = 1024  # more colors than this, in no solid areas, are a photo
LEAST_CONTRAST = 8  # values that are closer cannot be told from class numbers
NEARLY = 1 / 8  # of the contrast: a shade this close to a class is the faint end of a wide edge


def hardened(labels: LabelMap) -> LabelMap:
    """Give each blended pixel to the nearer of two classes. Raises `InputError` if there are not just two.

    A value is a blend if most of its pixels lie on a slope, between a darker and a lighter neighbor. The pixels of
    true classes do not, however small or thin these are.
    """
    colors = _colors(labels)
    if len(colors) < 4 or np.ptp(colors, axis=0).max() < LEAST_CONTRAST:
        return labels
    counts = np.zeros((3, len(colors) + 1), np.int64)
    _count_edges(labels.ids, np.append(0, colors @ (1 << 16, 1 << 8, 1)), counts)
    pixels, sloped, flat = counts[:, 1:]
    blends, solid = 2 * sloped > pixels, np.flatnonzero((4 * flat > pixels) & (flat > 1))
    patchy = 2 * pixels[solid].sum() >= pixels.sum()
    if not patchy and labels.values[-1] >= COLOR and len(colors) > MOST_SHADES:
        raise InputError(f"it has {len(colors)} colors, so it is a photo and no map of classes")
    if not patchy or blends.sum() < max(2, np.count_nonzero(pixels) / 3):
        return labels
    return _cut_in_two(labels, colors, pixels, solid, int(blends.sum()))


def _cut_in_two(labels: LabelMap, colors: Counts, pixels: Counts, solid: Counts, blends: int) -> LabelMap:
    """The classes are the commonest `solid` value, and the commonest that looks unlike it.

    All other colors must lie on the line between those two. `share` says how far along it each one is.
    """
    first = solid[pixels[solid].argmax()]
    away = np.abs(colors - colors[first]).max(axis=1)
    if away[pixels > 0].max() < LEAST_CONTRAST:
        return labels
    distant = away > NEARLY * away[pixels > 0].max()
    far, second = solid[distant[solid]], (pixels * distant).argmax()
    way = (colors[second] - colors[first]).astype(float)
    share = (colors - colors[first]) @ way / (way @ way)
    astray = np.abs(colors - colors[first] - share[:, None] * way).max(axis=1) > NEARLY * away[second]
    overshoots = share[pixels > 0].max() > 1 + 2 * NEARLY
    has_third_class = (np.abs(share[far] - 1) > NEARLY).any()
    if astray[pixels > 0].any() or overshoots or has_third_class:
        raise InputError(
            f"it has soft edges, with {blends} values that are blends of its classes; "
            "draw with a hard brush, and resize by nearest neighbor"
        )
    ids = np.append(0, np.where(share > 0.5, second, first) + 1).astype(np.int32)
    return labels._replace(ids=ids.take(labels.ids))


def lit(pixels: Array, valid: Bools | None = None) -> Bools:
    """Flag the pixels of a mask or an alpha band that are not black, with a soft edge cut in its middle."""
    if pixels.dtype.kind == "u" and np.count_nonzero(pixels) > np.count_nonzero(pixels == pixels.max()):
        with suppress(InputError):  # between more than two shades there is no one middle
            hard = hardened(LabelMap.from_array(pixels, valid))
            return np.append(False, hard.values != 0).take(hard.ids)
    return any_band(pixels != 0)


def _colors(labels: LabelMap) -> Counts:
    """How each value looks: (values, 3), or none if the values are no shades."""
    values = labels.values
    if labels.palette is not None and len(values) <= len(labels.palette):
        return labels.palette[values].astype(np.int64)
    if values[-1] >= COLOR:
        return np.where(values < COLOR, values * GRAY, values)[:, None] >> np.array([16, 8, 0]) & 255
    return values[:, None].repeat(3, axis=1) if values[0] >= 0 and values[-1] < 1 << 16 else np.empty((0, 3), np.int64)


@kernel
def _count_edges(ids: Indices, shades: Counts, counts: Counts) -> None:
    """Count for each id its pixels, those on a slope, and those with only their own kind around them."""
    height, width = ids.shape
    for y in range(height):
        row, above, below = ids[y], ids[max(y - 1, 0)], ids[min(y + 1, height - 1)]
        level = 0  # flat pixels in a row, which are added at once
        for x in range(width):
            own, left, right = row[x], row[max(x - 1, 0)], row[min(x + 1, width - 1)]
            if (own == left) & (own == right) & (own == above[x]) & (own == below[x]) & (x < width - 1):
                level += 1
                continue
            counts[0, own] += level + 1
            counts[2, own] += level
            level, shade = 0, shades[own]
            across = np.sign(shades[left] - shade) * np.sign(shades[right] - shade)
            down = np.sign(shades[above[x]] - shade) * np.sign(shades[below[x]] - shade)
            counts[1, own] += across < 0 or down < 0
