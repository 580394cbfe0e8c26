"""Give prototypes their classes, and move them to where they tell the classes apart best."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Array, Bools, Counts, Doubles, Floats
from ...clustering.nearest import nearest
from ...features.histogram import Histogram

ROUNDS = 120
FIRST_STEP = 1.0  # in 8-bit levels; it falls to 0 over the rounds
SHARPNESS = 3.0  # of the smooth step that stands in for counting errors
MOMENTUM, MEMORY = 0.8, 0.9  # of the gradient's running mean and mean square


def vote(centers: Floats, classes: Sequence[Histogram]) -> tuple[Floats, Counts]:
    """Return the centers that attract any pixels, and the class with most weight at each.

    A class that wins nowhere gets a center of its own, at its heaviest bin.
    """
    votes = np.array([weight_at(centers, histogram) for histogram in classes])
    used = votes.any(axis=0)
    owners = votes.argmax(axis=0)[used]
    losers = np.setdiff1d(np.arange(len(classes)), owners)
    extra = [classes[loser].points[:, classes[loser].weights.argmax()] for loser in losers]
    return np.vstack([centers[used], *extra]), np.append(owners, losers)


def weight_at(centers: Floats, histogram: Histogram) -> Doubles:
    """Sum the weight that is nearest to each center."""
    labels = nearest(histogram.points, centers)[0]
    return np.bincount(labels, histogram.weights, len(centers) + 1)[1:].astype(np.float64)


def sharpen(centers: Floats, owners: Counts, classes: Sequence[Histogram]) -> Floats:
    """Generalized learning vector quantization (Sato and Yamada 1995).

    Clustering puts prototypes where colors are dense, but the errors lie where classes meet. This descends on a
    smooth count of errors, Σ n·sigmoid((own − other)/(own + other)), where `own` and `other` are a bin's squared
    distances to the nearest prototype of its own and of any other class. That count would give up a very rare class
    for a wider margin, so the round with the best mean IoU is returned.
    """
    if len(classes) < 2:
        return centers
    centers = centers.copy()
    mean, square = np.zeros(centers.shape), np.zeros((len(centers), 1))
    best_score, best = -1.0, centers
    for done in range(ROUNDS):
        confusion = np.array([np.bincount(owners, weight_at(centers, histogram)) for histogram in classes])
        if (score := float(mean_iou(confusion))) > best_score:
            best_score, best = score, centers.copy()
        descent = sum(_descent(centers, owners == index, histogram) for index, histogram in enumerate(classes))
        mean += (1 - MOMENTUM) * (descent - mean)
        square += (1 - MEMORY) * (np.square(descent).mean(axis=1, keepdims=True) - square)
        centers += FIRST_STEP * (1 - done / ROUNDS) * mean / np.sqrt(square + 1e-30)
    return best


def mean_iou(confusion: Array) -> Array:
    """Average the classes' IoU for one square confusion matrix, or for each in a stack."""
    hits = confusion.diagonal(axis1=-2, axis2=-1)
    return (hits / np.maximum(confusion.sum(axis=-1) + confusion.sum(axis=-2) - hits, 1)).mean(axis=-1)


def _descent(centers: Floats, is_own: Bools, histogram: Histogram) -> Doubles:
    (friend, own), (rival, other) = (
        nearest(histogram.points, centers[side], np.flatnonzero(side).astype(np.uint16)) for side in (is_own, ~is_own)
    )
    total = own + other + 1e-3
    error = 1 / (1 + np.exp(SHARPNESS * (other - own) / total))
    slope = histogram.weights * error * (1 - error) / total**2
    descent = np.zeros(centers.shape)
    for index, pull in ((friend, slope * other), (rival, -slope * own)):
        for axis, plane in enumerate(histogram.points):
            descent[:, axis] += np.bincount(index, pull * (plane - centers[index, axis]), len(centers))
    return descent
