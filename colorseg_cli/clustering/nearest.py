"""Label points by their nearest prototype. Ties go to the first."""

import numpy as np

from ..support.arrays import Array, Floats, Indices, Labels, aligned_floats
from ..support.jit import helper, kernel

f32 = np.float32

CHUNK = 1024  # points whose planes and running minima stay in the first-level cache
Candidate = tuple[np.float32, np.float32, np.float32, np.int32]  # a center's coordinates and its label


def nearest(planes: Floats, centers: Floats, labels: Labels | None = None) -> tuple[Labels, Floats]:
    """Return each point's label and its squared distance to the nearest center.

    `planes` has the shape (dimensions, count). `labels` gives each center's label; by default they count from 1.
    """
    if labels is None:
        labels = np.arange(1, len(centers) + 1, dtype=np.uint16)
    found, distances = np.empty(planes.shape[1], np.uint16), np.empty(planes.shape[1], np.float32)
    search = _nearest_in_three if len(planes) <= 3 else _nearest_in_any
    search(planes, centers, labels, found, distances, (np.zeros(CHUNK, np.float32), np.empty(CHUNK, np.int32)))
    return found, distances


def nearest_color(pixels: Array, affine: Floats, centers: Floats, labels: Labels, cutoff: float) -> tuple[Labels, int]:
    """Label pixels (..., 3) as `nearest` would after `project`, but in one pass, with no planes in between.

    Also counts the pixels that lie beyond `cutoff` from every center.
    """
    found = np.empty(pixels.size // 3, np.uint16)
    room = aligned_floats(8, CHUNK)
    work = room[:3].view(pixels.dtype), room[3:7], room[7].view(np.int32)
    return found, _nearest_color(pixels.reshape(-1), affine, (centers, labels), cutoff * cutoff, found, work)


def nearest_combination(planes: Floats, levels: tuple[Floats, ...]) -> tuple[Labels, Floats]:
    """Do as `nearest` for centers that are all combinations of one level from each axis, the last varying fastest.

    The nearest point of such a grid is the nearest level on each axis. Levels must rise.
    """
    found, distances = np.zeros(planes.shape[1], np.uint16), np.zeros(planes.shape[1], np.float32)
    closest = aligned_floats(1, CHUNK)[0]
    for plane, plane_levels in zip(planes, levels, strict=True):
        _add_axis(plane, plane_levels, found, distances, closest)
    found += 1
    return found, distances


@kernel
def _add_axis(plane: Floats, levels: Floats, found: Labels, distances: Floats, closest: Floats) -> None:
    """Append each point's nearest level to `found` as its last digit, and add the squared distance from it."""
    for start in range(0, len(found), CHUNK):
        values, numbers, totals = plane[start : start + CHUNK], found[start:], distances[start:]
        for i in range(len(values)):
            numbers[i], closest[i] = numbers[i] * np.uint16(len(levels)), levels[0]
        for j in range(1, len(levels)):
            level, border = levels[j], (levels[j - 1] + levels[j]) * f32(0.5)
            for i in range(len(values)):
                past, old = values[i] > border, closest[i]
                numbers[i], closest[i] = numbers[i] + np.uint16(past), level if past else old
        for i in range(len(values)):
            totals[i] += (values[i] - closest[i]) * (values[i] - closest[i])


@kernel
def _nearest_color(
    samples: Array,
    affine: Floats,
    prototypes: tuple[Floats, Labels],
    limit: float,
    found: Labels,
    work: tuple[Array, Floats, Indices],
) -> int:
    """The colors are parted by a loop of their own, which is several times faster without AVX-512."""
    colors, planes, leaders = work
    (reds, greens, blues), (xs, ys, zs, least) = (
        (colors[0], colors[1], colors[2]),
        (planes[0], planes[1], planes[2], planes[3]),
    )
    to_x, to_y, to_z = _axis(affine, 0), _axis(affine, 1), _axis(affine, 2)
    beyond = 0
    for start in range(0, len(found), CHUNK):
        best, part = found[start : start + CHUNK], samples[3 * start :]
        for i in range(len(best)):
            reds[i], greens[i], blues[i] = part[3 * i], part[3 * i + 1], part[3 * i + 2]
        for i in range(len(best)):
            color = f32(reds[i]), f32(greens[i]), f32(blues[i])
            xs[i], ys[i], zs[i] = _along(to_x, color), _along(to_y, color), _along(to_z, color)
        _search((xs, ys, zs), *prototypes, leaders, best, least)
        count = np.int32(0)
        for i in range(len(best)):
            count = np.int32(count + (least[i] > f32(limit)))
        beyond += int(count)
    return beyond


@helper
def _axis(affine: Floats, row: int) -> tuple[np.float32, ...]:
    if row >= len(affine):
        return f32(0), f32(0), f32(0), f32(0)
    return affine[row, 0], affine[row, 1], affine[row, 2], affine[row, 3]


@helper
def _along(axis: tuple[np.float32, ...], color: tuple[np.float32, ...]) -> np.float32:
    return axis[3] + axis[0] * color[0] + axis[1] * color[1] + axis[2] * color[2]


@kernel
def _nearest_in_three(
    planes: Floats, centers: Floats, labels: Labels, found: Labels, distances: Floats, work: tuple[Floats, Indices]
) -> None:
    zeros, leaders = work
    for start in range(0, len(found), CHUNK):
        ys = planes[1][start:] if len(planes) > 1 else zeros
        zs = planes[2][start:] if len(planes) > 2 else zeros
        _search((planes[0][start:], ys, zs), centers, labels, leaders, found[start : start + CHUNK], distances[start:])


@kernel
def _search(
    planes: tuple[Floats, Floats, Floats],
    centers: Floats,
    labels: Labels,
    leaders: Indices,
    best: Labels,
    least: Floats,
) -> None:
    """Try four centers in each pass over the points, since loading and storing cost more than comparing.

    `leaders` is room for labels that are as wide as the distances, so that one mask selects both.
    """
    xs, ys, zs = planes
    for i in range(len(best)):
        leaders[i], least[i] = labels[0], np.inf
    for j in range(0, len(centers), 4):
        first, second = _candidate(centers, labels, j), _candidate(centers, labels, j + 1)
        third, fourth = _candidate(centers, labels, j + 2), _candidate(centers, labels, j + 3)
        for i in range(len(best)):
            point, leader = (xs[i], ys[i], zs[i]), (leaders[i], least[i])
            leader = _closer(point, second, _closer(point, first, leader))
            leaders[i], least[i] = _closer(point, fourth, _closer(point, third, leader))
    for i in range(len(best)):
        best[i] = leaders[i]


@helper
def _candidate(centers: Floats, labels: Labels, j: int) -> Candidate:
    """Past the last center, repeat it. Axes that the centers lack are 0."""
    j, dimensions = min(j, len(centers) - 1), centers.shape[1]
    y, z = centers[j, 1] if dimensions > 1 else f32(0), centers[j, 2] if dimensions > 2 else f32(0)
    return centers[j, 0], y, z, np.int32(labels[j])


@helper
def _closer(
    point: tuple[np.float32, ...], candidate: Candidate, leader: tuple[np.int32, np.float32]
) -> tuple[np.int32, np.float32]:
    dx, dy, dz = point[0] - candidate[0], point[1] - candidate[1], point[2] - candidate[2]
    distance = dx * dx + dy * dy + dz * dz
    return (candidate[3], distance) if distance < leader[1] else leader


@kernel
def _nearest_in_any(
    planes: Floats, centers: Floats, labels: Labels, found: Labels, distances: Floats, work: tuple[Floats, Indices]
) -> None:
    """The first three axes are summed in registers, and the others in `rest`."""
    rest, leaders = work
    for start in range(0, len(found), CHUNK):
        span = slice(start, start + CHUNK)
        xs, ys, zs, best, least = planes[0][span], planes[1][span], planes[2][span], found[span], distances[span]
        for j in range(len(centers)):
            for axis in range(3, len(planes)):
                plane, center = planes[axis][span], centers[j, axis]
                for i in range(len(plane)):
                    rest[i] = (plane[i] - center) * (plane[i] - center) + (rest[i] if axis > 3 else f32(0))
            x, y, z, label = _candidate(centers, labels, j)
            for i in range(len(best)):
                dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
                distance, old_distance, old_label = dx * dx + dy * dy + dz * dz + rest[i], least[i], leaders[i]
                closer = (distance < old_distance) | (j == 0)
                least[i] = distance if closer else old_distance
                leaders[i] = label if closer else old_label
        for i in range(len(best)):
            best[i] = leaders[i]
