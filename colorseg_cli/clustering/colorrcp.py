"""ColorRcP: fuzzy clustering of a color histogram under a loss that gives outliers no pull.

D. Mújica-Vargas, F. J. Gallegos-Funes, A. J. Rosales-Silva and J. de J. Rubio, "Robust c-prototypes algorithms for
color image segmentation", EURASIP Journal on Image and Video Processing 2013:63, doi:10.1186/1687-5281-2013-63.

For bins x with counts n, prototypes c, a radius r and z = ‖x − c‖²/r²:

    Section 3.2   the axes I, J and K                     `features.space.IJK`
    Section 3.2   the bins                                `Histogram.binned`
    Table 2       the loss ρ(z), and ψ = ρ′               `ESTIMATORS`; `objective._hampel` and its neighbors
    Equation 16   the objective Σ n·uᵐ·ρ                  what `objective.weigh` returns
    Equation 17   memberships u ∝ ρ^(−1/(m−1))            `Work.shares`, which `objective.weigh` fills
    Equation 18   targets Σ n·uᵐ·ψ·x / Σ n·uᵐ·ψ           `Work.pulls`, summed in `objective._accept`
                  17 and 18 in turn                       `objective.descend`

Equations 11 to 13 are the same for gray images, and 8 to 10 are `baselines.rcp`. The paper leaves the radius, the
start and the number of clusters to its reader: see `settled`, `Solver.best_start` and `choose_classes`.
docs/papers.md lists its misprints.
"""

import math
from typing import NamedTuple

import numpy as np

from ..features.histogram import PointCloud
from ..settings import Settings
from ..support.arrays import Floats
from . import objective
from .nearest import nearest
from .objective import Loss
from .partition import least_squared_gap
from .prototypes import Prototypes, Solver
from .small import with_small_classes, without_specks


class Estimator(NamedTuple):
    code: int
    radius: float  # in 8-bit levels; tuned on BSDS500's training images


ESTIMATORS = {
    "simple-cut": Estimator(objective.SIMPLE_CUT, 24.0),
    "hampel": Estimator(objective.HAMPEL, 32.0),
    "geman-mcclure": Estimator(objective.GEMAN_MCCLURE, 24.0),
    "asad": Estimator(objective.ASAD, 30.0),
    "insha": Estimator(objective.INSHA, 28.0),
}

SHRINK = 0.75  # from one radius to the next
CORE = 0.25  # a radius is wide enough if every cluster has half of its pixels within this part of it
LEAST_RADIUS = 6.0

MAX_COUNT = 16
COUNTING_STARTS = 3  # more are worth their time only at the chosen count
MAX_POINTS = 32768  # enough to find small classes by
PATIENCE = 2  # counts to try beyond the best one so far
PRICE = 0.185  # a cluster must cut the error by about this share
NOISE_PAIRS = 1024  # of neighbors, to judge the noise by
NOISE_FLOOR = 16.0  # squared error, in 8-bit levels, that is not worth explaining
LEAST_GAP, NOISY_GAP = 9.0, 2.5  # centers within these levels and multiples of the noise are one color...
CLEAR_GAP = 5.0  # ...unless they lie this many root mean square errors apart


def colorrcp(cloud: PointCloud, settings: Settings) -> Prototypes:
    """Minimize equation 16 from the best of a few starts, for a number of clusters that is given or chosen."""
    solver = Solver(cloud.binned, robust_loss(settings), radius_of(settings), settings)
    if settings.clusters == "auto":
        return solver.prototypes(choose_classes(solver, cloud))
    return solver.prototypes(settled(solver, solver.best_start(settings.clusters).centers))


def settled(solver: Solver, start: Floats) -> Floats:
    """Descend from `start`. With `radius: auto`, go on with ever smaller radii while the clusters are tight enough.

    A wide radius finds the classes, but the outliers within it still pull. The wide one stays with the prototypes,
    so that memberships and `unexplained` mean the same in every image.
    """
    (points, weights), radius = solver.histogram, SHRINK * solver.radius
    centers = solver.descend(start).centers
    while solver.settings.radius == "auto" and radius >= LEAST_RADIUS:
        labels, distances = nearest(points, centers)
        if np.bincount(labels, np.where(distances < (CORE * radius) ** 2, weights, -weights)).min() < 0:
            break
        centers, radius = solver.descend(centers, radii=np.full(len(centers), radius)).centers, SHRINK * radius
    return centers


def robust_loss(settings: Settings, *, classical: bool = False) -> Loss:
    return Loss(ESTIMATORS[settings.estimator].code, classical, settings.fuzzifier)


def radius_of(settings: Settings) -> float:
    return ESTIMATORS[settings.estimator].radius if settings.radius == "auto" else settings.radius


def choose_classes(solver: Solver, cloud: PointCloud) -> Floats:
    """Return the centers of the main colors, and of any small, vivid classes.

    The small ones take no part in the descent, where the tails of the large ones would drag them away.
    """
    cloud = cloud.thinned(MAX_POINTS)
    centers = _main_colors(solver, math.hypot(LEAST_GAP, NOISY_GAP * _noise(cloud, solver.radius)))
    if solver.settings.starts > COUNTING_STARTS:
        centers = solver.best_start(len(centers)).centers
    return with_small_classes(cloud, settled(solver, without_specks(cloud, centers)), solver.radius)


def _noise(cloud: PointCloud, radius: float) -> float:
    """Return how far a pixel usually strays from its color, by the steps between neighbors that are no outliers."""
    if cloud.neighbors is None:
        return 0.0
    some = slice(None, None, 1 + cloud.sampled.size // NOISE_PAIRS)
    steps = np.sort(np.square(cloud.sampled.points[:, some] - cloud.neighbors[:, some]).sum(axis=0))
    return math.sqrt(steps[steps.searchsorted(radius**2) // 2] / 2)


def _main_colors(solver: Solver, least_gap: float) -> Floats:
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
        if cost < best_cost and least_squared_gap(centers) > min(least_gap**2, CLEAR_GAP**2 * error):
            best_cost, best = cost, centers
        elif count >= len(best) + PATIENCE:
            break
    return best
