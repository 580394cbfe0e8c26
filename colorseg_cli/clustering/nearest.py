"""Label points by their nearest prototype."""

import numpy as np

from ..arrays import Floats, Labels
from ..jit import kernel

CHUNK = 1024  # points whose running minima stay in the first-level cache


def nearest(planes: Floats, centers: Floats, labels: Labels | None = None) -> tuple[Labels, Floats]:
    """Return each point's label and its squared distance to the nearest center. Ties go to the first.

    `planes` has the shape (dimensions, count). `labels` gives each center's label; by default they count from 1.
    """
    if labels is None:
        labels = np.arange(1, len(centers) + 1, dtype=np.uint16)
    found, distances = np.empty(planes.shape[1], np.uint16), np.empty(planes.shape[1], np.float32)
    _nearest(planes, centers, labels, found, distances, np.empty(CHUNK, np.float32))
    return found, distances


@kernel
def _nearest(planes: Floats, centers: Floats, labels: Labels, found: Labels, distances: Floats, rest: Floats) -> None:
    """The first three axes are summed in registers, and any others in `rest`."""
    last = len(planes) - 1
    second, third = min(1, last), min(2, last)
    has_second, has_third = np.float32(last >= 1), np.float32(last >= 2)
    for start in range(0, len(found), CHUNK):
        span = slice(start, start + CHUNK)
        xs, ys, zs = planes[0][span], planes[second][span], planes[third][span]
        best, least = found[span], distances[span]
        for j in range(len(centers)):
            for axis in range(3, last + 1):
                plane, center = planes[axis][span], centers[j, axis]
                for i in range(len(plane)):
                    rest[i] = (plane[i] - center) * (plane[i] - center) + (rest[i] if axis > 3 else np.float32(0))
            x, y, z, label = centers[j, 0], centers[j, second], centers[j, third], labels[j]
            for i in range(len(best)):
                dx, dy, dz = xs[i] - x, (ys[i] - y) * has_second, (zs[i] - z) * has_third
                distance = dx * dx + dy * dy + dz * dz + (rest[i] if last > 2 else np.float32(0))
                old_distance, old_label = least[i], best[i]
                closer = (distance < old_distance) | (j == 0)
                least[i] = distance if closer else old_distance
                best[i] = label if closer else old_label
