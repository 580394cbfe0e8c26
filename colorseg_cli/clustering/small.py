"""Tell small classes from outliers: keep a lesion, a berry or a red car, but no dead pixels or salt and pepper.

By color alone the two look alike. They differ in that a class's pixels lie next to each other, so both functions
leave the centers as they are if the cloud does not know its points' neighbors.
"""

import numpy as np

from ..arrays import Array, Bools, Floats
from ..features.histogram import Histogram, PointCloud
from .nearest import nearest

SPECK_SHARE = 0.08  # a cluster with more of the pixels is no noise
LONELY = 0.1  # specks have neighbors of their kind at most this much more often than by chance; a thin line has 1/4
ORDERLY = 0.7  # in an image where fewer pixels are like their neighbors, standing alone says nothing

MAX_SMALL = 3
LEAST_SHARE = 0.0015  # of the pixels
LEAST_POINTS = 5  # of the sample
VIVID = 12.0  # how far a small class lies from every other, in 8-bit levels...
CLEAR = 2.5  # ...and in root mean square errors
DISTINCT = 0.4  # the least share of its pixels that lie so far, or it is only the tail of a large class
SOLID = 0.5  # the least share of its pixels that are like their neighbors
NEAR = 0.5  # what counts as near a point, as a share of its distance from the large classes
CORE, TIGHT = 0.3, 0.6  # a class between two others has that share of its pixels this near; a soft edge has a third
TRIALS = 32  # points to try as its center


def without_specks(cloud: PointCloud, centers: Floats) -> Floats:
    """Drop the small clusters whose pixels stand alone."""
    if cloud.neighbors is None:
        return centers
    own, beside = nearest(cloud.sampled.points, centers)[0], nearest(cloud.neighbors, centers)[0]
    points = np.bincount(own, minlength=len(centers) + 1)[1:]
    pairs, shares = np.bincount(own, own == beside, len(centers) + 1)[1:], points / len(own)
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
        center = _densest(Histogram(outliers, shares[far]), neighbors, distances[far], centers)
        if center is None:
            break
        members = nearest(points, center)[1] < distances
        distinct, far = far[members[far]], far[~members[far]]
        enough = shares[distinct].sum() >= max(LEAST_SHARE, DISTINCT * (shares @ members))
        if enough and len(distinct) >= LEAST_POINTS and _squared(centers.T, center).min() > gap:
            centers = np.concatenate([centers, center])
    return centers


def _is_blend(points: Floats, centers: Floats, distances: Floats) -> Bools:
    """Flag the points near a line between two centers: the colors of soft edges."""
    to_centers, lengths = _squared(points, centers), np.maximum(_squared(centers.T, centers), 1e-6)[..., None]
    along = ((to_centers[:, None] - to_centers + lengths) / (2 * lengths)).clip(0, 0.5)
    to_lines = (1 - along) * to_centers[:, None] + along * to_centers - along * (1 - along) * lengths
    return np.asarray(to_lines.min(axis=(0, 1)) < NEAR**2 * distances)


def _densest(outliers: Histogram, neighbors: Floats, distances: Floats, centers: Floats) -> Floats | None:
    """Return the center (1, dimensions) of the heaviest solid clump, if there is one.

    `distances` are the outliers' squared distances from the nearest of the large classes' `centers`.
    """
    points, shares = outliers
    paired = ((points - neighbors) ** 2).sum(axis=0) < 2 * NEAR**2 * distances  # each of the two has noise
    trials = np.flatnonzero(paired)
    trials = trials[:: 1 + len(trials) // TRIALS]
    offsets = _squared(points, points.T[trials]) / distances[trials, None]
    clumps = (offsets < NEAR**2) * shares
    weight, solid = clumps.sum(axis=1), clumps @ paired
    core, around = np.count_nonzero(offsets < CORE**2, axis=1), np.count_nonzero(offsets < 1, axis=1)
    loose = core < TIGHT * around + LEAST_POINTS
    solid[(solid < SOLID * weight) | (loose & _is_blend(points[:, trials], centers, distances[trials]))] = 0
    if not solid.any():
        return None
    weights = clumps[solid.argmax()] * paired
    center: Floats = (points @ weights / weights.sum())[None]
    return center


def _squared(points: Floats, centers: Floats) -> Array:
    """Return the squared distances (centers, points)."""
    return np.asarray(sum((plane - axis[:, None]) ** 2 for plane, axis in zip(points, centers.T, strict=True)))
