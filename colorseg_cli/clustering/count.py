"""Choose the number of clusters."""

import math

import numpy as np

from ..features.histogram import PointCloud
from ..support.arrays import Floats
from .nearest import nearest
from .partition import least_squared_gap
from .small import with_small_classes, without_specks
from .solver import Solver

MAX_COUNT = 16
COUNTING_STARTS = 3  # more are worth their time only at the chosen count
MAX_POINTS = 32768  # enough to find small classes by
PATIENCE = 2  # counts to try beyond the best one so far
PRICE = 0.185  # a cluster must cut the error by about this share
NOISE_FLOOR = 16.0  # squared error, in 8-bit levels, that is not worth explaining
LEAST_GAP = 13.0  # centers closer than this are one color...
CLEAR_GAP = 5.0  # ...unless they lie this many root mean square errors apart


def choose_classes(solver: Solver, cloud: PointCloud) -> Floats:
    """Return the centers of the main colors, and of any small, vivid classes.

    The small ones take no part in the descent, where the tails of the large ones would drag them away.
    """
    centers, cloud = _main_colors(solver), cloud.thinned(MAX_POINTS)
    if solver.settings.starts > COUNTING_STARTS:
        centers = solver.best_start(len(centers)).centers
    return with_small_classes(cloud, solver.descend(without_specks(cloud, centers)).centers, solver.radius)


def _main_colors(solver: Solver) -> Floats:
    """Return rough centers for the count k that minimizes ln(error + floor) + price·k.

    The error is the mean squared distance to the nearest center, cut off at the radius so that outliers add no
    clusters. Unlike Turi's index, this rule can choose one, two or three.
    """
    points, weights = solver.histogram
    shares = weights / weights.sum()
    best_cost, best = math.inf, points.T[:0]
    for count in range(1, min(MAX_COUNT, len(weights)) + 1):
        likely = count == len(best) + 1  # a count past one that did not pay rarely wins, and gets one start
        centers = solver.best_start(count, min(solver.settings.starts, COUNTING_STARTS, count) if likely else 1).centers
        error = float(np.minimum(nearest(points, centers)[1], solver.radius**2) @ shares)
        cost = math.log(error + NOISE_FLOOR) + PRICE * count
        if cost < best_cost and least_squared_gap(centers) > min(LEAST_GAP**2, CLEAR_GAP**2 * error):
            best_cost, best = cost, centers
        elif count >= len(best) + PATIENCE:
            break
    return best
