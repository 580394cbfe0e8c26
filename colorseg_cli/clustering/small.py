"""Tell small classes from outliers: keep a lesion, a berry or a red car, but no dead pixels or salt and pepper.

By color alone the two look alike. They differ in that a class's pixels lie next to each other, so both functions
leave the centers as they are if the cloud does not know its points' neighbors.
"""

import numpy as np

from ..arrays import Floats
from ..features.histogram import Histogram, PointCloud
from .clumps import densest_clump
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
