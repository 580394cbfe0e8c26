"""Tell small classes from outliers: keep a lesion, a berry or a red car, but no dead pixels or salt and pepper.

By color alone the two look alike. They differ in that a class's pixels lie next to each other, so the centers stay as
they are if the cloud does not know its points' neighbors. A *clump* is a set of like colors that no large class
explains. Its lengths are measured against its distance from those classes.
"""

import numpy as np

from ..features.histogram import Histogram, PointCloud
from ..support.arrays import Floats
from ..support.jit import helper, kernel
from .nearest import nearest

f32 = np.float32

TRIALS = 64  # the most points to try as the clump's center
NEAR = 0.5  # how far a clump reaches
SOLID = 0.5  # the least share of it whose neighbors are near too
CORE = 0.3  # a clump between two classes must have a dense core of this reach...
CORE_SHARE, CORE_MARGIN = 0.6, 5  # ...with this share of the points around, and so many more; a soft edge has a third

SPECK_SHARE = 0.08  # a cluster with more of the pixels is no noise
LONELY = 0.1  # specks have neighbors of their kind at most this much more often than by chance; a thin line has 1/4
ORDERLY = 0.7  # in an image where fewer pixels are like their neighbors, standing alone says nothing

MAX_SMALL = 3
LEAST_SHARE = 0.0015  # of the pixels
LEAST_POINTS = 5  # of the sample
VIVID = 12.0  # how far a small class lies from every other, in 8-bit levels...
CLEAR = 2.5  # ...and in root mean square errors
DISTINCT = 0.4  # the least share of its pixels that lie so far, or it is only the tail of a large class


def without_specks(cloud: PointCloud, centers: Floats) -> Floats:
    """Drop the small clusters whose pixels stand alone."""
    if cloud.neighbors is None:
        return centers
    own = nearest(cloud.sampled.points, centers)[0]
    points = np.bincount(own, minlength=len(centers) + 1)[1:]
    if points.min() > SPECK_SHARE * len(own):
        return centers
    lonely = own[own != nearest(cloud.neighbors, centers)[0]]
    pairs, shares = points - np.bincount(lonely, minlength=len(centers) + 1)[1:], points / len(own)
    kept = (shares > SPECK_SHARE) | (pairs > points * (shares + LONELY))
    return centers[kept] if pairs.sum() >= ORDERLY * len(own) else centers


def with_small_classes(cloud: PointCloud, centers: Floats, radius: float) -> Floats:
    """Add a center for each class that is too small to lower the error much, but plain to see."""
    if cloud.neighbors is None:
        return centers
    points, weights = cloud.sampled
    shares, distances = weights / weights.sum(), nearest(points, centers)[1]
    gap = max(VIVID**2, CLEAR**2 * float(np.minimum(distances, radius**2) @ shares))
    far = np.flatnonzero(distances > gap)
    for _ in range(MAX_SMALL):
        if len(far) < LEAST_POINTS:
            break
        outliers, neighbors = points.take(far, axis=1), cloud.neighbors.take(far, axis=1)
        center = densest_clump(Histogram(outliers, shares[far]), neighbors, distances[far], centers)
        if center is None:
            break
        members = nearest(points, center)[1] < distances
        gone = members[far]
        distinct, far = shares[far[gone]], far[~gone]
        enough = len(distinct) >= LEAST_POINTS and distinct.sum() >= max(LEAST_SHARE, DISTINCT * (shares @ members))
        if enough and ((centers - center) ** 2).sum(axis=1).min() > gap:
            centers = np.concatenate([centers, center])
    return centers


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
