"""Rough-set K-means: a decision table turns random pixels into starting centers.

A. Halder and A. Dasgupta, "Color Image Segmentation using Rough Set based K-Means Algorithm", International Journal
of Computer Applications 57(12), 32-37, 2012, doi:10.5120/9170-3819.

    Section 4.2.1   √pixels random candidates               `draw_candidates`
    Equation 5      their π-memberships                     `pi_memberships`
    Section 4.2.2   the decision table                      `decision_table`
    Section 4.2.3   redundant candidates become one         `rough_centers`
    Section 4.1     K-means in each plane, then combined    `rough_kmeans`
    Equation 11     Turi's validity index                   `partition.turi_index`
"""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from ..errors import InputError
from ..features.histogram import Histogram, PointCloud
from ..settings import Settings
from ..support.arrays import Bools, Doubles, Floats
from .colorrcp import radius_of
from .nearest import nearest
from .objective import SQUARED, Loss, Stop
from .partition import Partition, RatedCenters, filled, merge_closest, partition, pushed_apart, squared_gaps, turi_index
from .prototypes import HARD, Prototypes, Solver

LEVELS = 256  # bins of one plane's histogram
SHIFT = 1.0  # K-means stops when no center would move farther, as in the paper
MAX_CANDIDATES = 4096
MAX_CLASSES = 256  # many bands tell nearly all candidates apart; the most common classes are kept
MAX_COMBINATIONS = 32768
MANY_COMBINATIONS = 64  # more are worth a note, even if no count was asked for
FINALISTS = 2  # how many counts are worked on before one is chosen
FINENESS = 0.2  # the index is divided by the count to this power


def rough_kmeans(cloud: PointCloud, settings: Settings) -> Prototypes:
    """The paper's algorithm: find levels in each plane alone. A label is a combination of levels."""
    levels = []
    for plane in cloud.sampled.points:
        solver = _solver(Histogram(plane[None], cloud.sampled.weights).binned(LEVELS), HARD, settings)
        centers = rough_centers(draw_candidates(solver.histogram, settings.seed), settings.rough_threshold)
        if settings.clusters != "auto":
            centers = _resized(solver, centers, settings.clusters)
        levels.append(np.array(sorted(set(solver.descend(centers, _stop(settings)).centers.flat))))
    if math.prod(len(plane) for plane in levels) > MAX_COMBINATIONS:
        raise InputError(f"the planes' levels make over {MAX_COMBINATIONS} labels; use rough-kmeans-joint")
    centers = np.array(list(itertools.product(*(plane.tolist() for plane in levels))), np.float32)
    return Prototypes(centers, np.full(len(centers), radius_of(settings)), HARD, tuple(levels))


def notes_on_count(labels: int, settings: Settings) -> tuple[str, ...]:
    """Explain why `rough_kmeans` gave more labels than the user will expect, if it did."""
    expected = MANY_COMBINATIONS if settings.clusters == "auto" else settings.clusters
    if settings.algorithm != "rough-kmeans" or settings.regions or labels <= expected:
        return ()
    return (
        f"rough-kmeans gave {labels} labels, since it finds levels in each band and combines them; "
        "with rough-kmeans-joint, -k is the number of labels",
    )


def rough_kmeans_joint(cloud: PointCloud, settings: Settings) -> Prototypes:
    """Use one decision table for all planes, merge clusters, and part them so that the Turi index is least.

    Running K-means again after the merges would draw the centers together, and raise the index by a third.
    """
    histogram = cloud.binned
    solver = _solver(histogram, HARD, settings)
    start = rough_centers(draw_candidates(histogram, settings.seed), settings.rough_threshold)
    if settings.clusters == "auto":
        stages = sorted(_merges(_settled(solver, start), 2), key=lambda stage: _cost(*stage))
        trials = [filled(histogram, centers) for _, centers in stages[:FINALISTS]]
    else:
        trials = [_resized(solver, start, settings.clusters)]
    parted = (pushed_apart(histogram, centers) for centers in trials)
    return solver.prototypes(min(parted, key=lambda trial: _cost(*trial)).centers)


def rough_fcm(cloud: PointCloud, settings: Settings) -> Prototypes:
    """Start fuzzy c-means from the centers of `rough_kmeans_joint`."""
    centers = rough_kmeans_joint(cloud, settings).centers
    return _solver(cloud.binned, Loss(SQUARED, classical=False, fuzzifier=settings.fuzzifier), settings).finish(centers)


def draw_candidates(histogram: Histogram, seed: int) -> Doubles:
    """Draw about √pixels pixels, as (planes, count)."""
    pixels = histogram.weights.cumsum(dtype=np.float64)
    count = min(max(math.isqrt(int(pixels[-1])), LEVELS), MAX_CANDIDATES)
    return histogram.points.take(pixels.searchsorted(pixels[-1] * _dice(seed, count)), axis=1).astype(np.float64)


def decision_table(candidates: Doubles, threshold: float) -> Bools:
    """Say for each candidate whether it is low, medium or high in each plane: (count, 3·planes).

    The paper compares the memberships themselves, which merges almost nothing.
    """
    return (pi_memberships(candidates) >= threshold).reshape(-1, candidates.shape[1]).T


def rough_centers(candidates: Doubles, threshold: float) -> Floats:
    """Replace the candidates that the decision table cannot tell apart by their mean, the most common first."""
    table = np.packbits(decision_table(candidates, threshold), axis=1)
    rows = np.ascontiguousarray(table).view(f"S{table.shape[1]}").ravel()
    _, classes, sizes = np.unique(rows, return_inverse=True, return_counts=True)
    means = np.array([np.bincount(classes, plane) for plane in candidates]) / sizes
    return np.ascontiguousarray(means.T[np.argsort(-sizes, kind="stable")[:MAX_CLASSES]], np.float32)


@functools.lru_cache(maxsize=64)
def _dice(seed: int, count: int) -> Doubles:
    return np.sort(np.random.default_rng(seed).random(count))


def pi_memberships(values: Doubles) -> Doubles:
    """Return the low, medium and high π-memberships (3, planes, count) of values (planes, count): equation 5.

    Medium is centered on the mean; low and high on the means of the values below and above it.
    """
    medium = values.mean(axis=1, keepdims=True)
    offsets = values - medium
    low, high = (
        (offsets * side).sum(axis=1, keepdims=True) / np.maximum(side.sum(axis=1, keepdims=True), 1)
        for side in (offsets < 0, offsets > 0)
    )
    centers, radii = np.array([low, 0 * low, high]), np.array([-low, (high - low) / 2, high])
    t = np.minimum(np.abs(offsets - centers) / np.maximum(radii, 1e-6), 1)
    return np.where(t <= 0.5, 1 - 2 * t**2, 2 * (1 - t) ** 2)


def _solver(histogram: Histogram, loss: Loss, settings: Settings) -> Solver:
    return Solver(histogram, loss, radius_of(settings), settings)


def _stop(settings: Settings) -> Stop:
    return Stop(0.0, SHIFT, settings.max_iterations)


def _settled(solver: Solver, centers: Floats) -> Partition:
    return partition(solver.histogram, solver.descend(centers, _stop(solver.settings)).centers)


def _cost(turi: float, centers: Floats) -> tuple[float, int]:
    """Of two counts with about the same index, the higher one agrees better with people."""
    return turi / math.pow(len(centers), FINENESS), len(centers)


def _resized(solver: Solver, centers: Floats, wanted: int) -> Floats:
    """Run K-means, then merge or add centers to reach the count asked for."""
    histogram = solver.histogram
    *_, (_, centers) = _merges(_settled(solver, centers), wanted)
    merged = len(centers)
    while len(centers) < min(wanted, histogram.size):
        worst = np.argmax(histogram.weights * nearest(histogram.points, centers)[1])
        centers = np.vstack([centers, histogram.points[:, worst]])
    return solver.descend(centers, _stop(solver.settings)).centers if len(centers) > merged else centers


def _merges(parts: Partition, fewest: int) -> Iterator[RatedCenters]:
    """Yield the means with their Turi index, merging the closest two each time, until there are `fewest`."""
    weights, means, scatter = parts.weights.copy(), parts.means.copy(), parts.scatter
    total, gaps = float(weights.sum()), squared_gaps(means)
    for count in range(len(means), min(fewest, len(means)) - 1, -1):
        centers = means[weights > 0].astype(np.float32)
        gap, more_scatter = merge_closest(weights, means, gaps) if count > 1 else (0, 0)
        yield RatedCenters(turi_index(count, scatter / total, gap) if gap else math.inf, centers)
        scatter += more_scatter
