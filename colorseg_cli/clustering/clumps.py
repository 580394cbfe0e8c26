"""Look among the points that no class explains for a clump of like colors that lie next to each other.

All lengths are measured against a point's distance from the large classes.
"""

import numpy as np

from ..arrays import Floats
from ..features.histogram import Histogram
from ..jit import helper, kernel

f32 = np.float32

TRIALS = 64  # the most points to try as the clump's center
NEAR = 0.5  # how far a clump reaches
SOLID = 0.5  # the least share of it whose neighbors are near too
CORE = 0.3  # a clump between two classes must have a dense core of this reach...
CORE_SHARE, CORE_MARGIN = 0.6, 5  # ...with this share of the points around, and so many more; a soft edge has a third


def densest_clump(outliers: Histogram, neighbors: Floats, distances: Floats, centers: Floats) -> Floats | None:
    """Return the center (1, dimensions) of the heaviest solid clump, if there is one.

    `distances` are the outliers' squared distances from the nearest of the large classes' `centers`.
    """
    center, work = np.empty((1, len(neighbors)), np.float32), np.empty((2, outliers.size), np.float32)
    found = _densest((outliers.points, outliers.weights), neighbors, distances, centers, center[0], work)
    return center if found else None


@kernel
def _densest(
    outliers: tuple[Floats, Floats], neighbors: Floats, distances: Floats, centers: Floats, center: Floats, work: Floats
) -> bool:
    points, weights = outliers
    solid, offsets = work[0], work[1]  # a point's weight if its neighbor is near, and its squared offset from a trial
    for i in range(len(weights)):
        step = f32(0)
        for axis in range(len(points)):
            step += (points[axis, i] - neighbors[axis, i]) ** 2
        solid[i] = weights[i] if step < 2 * NEAR**2 * distances[i] else 0  # twice, since both have noise
    heaviest = f32(0)
    for trial in range(0, len(weights), 1 + len(weights) // TRIALS):
        if not solid[trial]:
            continue
        _offsets_from(points, trial, distances[trial], offsets)
        weight = solid_weight = core = around = f32(0)
        for i in range(len(weights)):
            inside = f32(offsets[i] < f32(NEAR**2))
            weight, solid_weight = weight + inside * weights[i], solid_weight + inside * solid[i]
            core, around = core + f32(offsets[i] < f32(CORE**2)), around + f32(offsets[i] < f32(1))
        if solid_weight <= heaviest or solid_weight < SOLID * weight:
            continue
        if (
            core >= CORE_SHARE * around + CORE_MARGIN
            or _from_blends(points, trial, centers) >= NEAR**2 * distances[trial]
        ):
            heaviest = solid_weight
            for axis in range(len(points)):
                moment = f32(0)
                for i in range(len(weights)):
                    moment += f32(offsets[i] < f32(NEAR**2)) * solid[i] * points[axis, i]
                center[axis] = moment / solid_weight
    return bool(heaviest > 0)


@helper
def _offsets_from(points: Floats, trial: int, unit: np.float32, offsets: Floats) -> None:
    scale = f32(1) / unit
    for i in range(len(offsets)):
        offsets[i] = 0
    for axis in range(len(points)):
        plane, origin = points[axis], points[axis, trial]
        for i in range(len(offsets)):
            offsets[i] += (plane[i] - origin) * (plane[i] - origin) * scale


@helper
def _from_blends(points: Floats, trial: int, centers: Floats) -> float:
    """Return a point's squared distance from the nearest line between two centers, where soft edges lie."""
    least = np.inf
    for a in range(len(centers)):
        for b in range(a):
            offset = overlap = length = 0.0
            for axis in range(len(points)):
                to_point, to_end = points[axis, trial] - centers[a, axis], centers[b, axis] - centers[a, axis]
                offset, overlap, length = offset + to_point**2, overlap + to_point * to_end, length + to_end**2
            if 0 < overlap < length:
                least = min(least, offset - overlap * overlap / length)
    return least
