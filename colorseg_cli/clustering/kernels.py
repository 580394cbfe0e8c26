"""The compiled core of every clustering algorithm: losses, memberships, seeding and descent.

Points are planes of shape (dimensions, bins), so that every inner loop runs along the bins and vectorizes.
Equation numbers are those of Mújica-Vargas et al. (2013), doi:10.1186/1687-5281-2013-63.
"""

import numpy as np

from ..arrays import Doubles, Floats
from ..jit import helper, kernel

f32 = np.float32

SQUARED, SIMPLE_CUT, HAMPEL, GEMAN_MCCLURE, ASAD, INSHA = range(6)
Loss = tuple[int, bool, float]  # estimator, whether it acts on d/r rather than on d²/r², fuzzifier
Stop = tuple[float, float, int]  # relative change in the objective, distance to the targets, iterations

ZERO, ONE, HALF = f32(0), f32(1), f32(0.5)
LEAST_LOSS = f32(1e-24)  # a bin that sits on a prototype belongs to it fully, without a division by zero
FAR = f32(1000)  # every loss is flat here, and z⁸ still fits a float32
LONGEST_STEP = 8.0  # in units of the way to the target
SHORTEST_STEP = 1e-3


@helper
def _estimate(estimator: int, z: np.float32) -> tuple[np.float32, np.float32]:
    """Return the loss ρ(z) and the influence ψ(z) = ρ′(z)."""
    if estimator == SQUARED:
        return z, ONE
    cut = z if z < ONE else ONE
    if estimator == HAMPEL:  # α = 1/4, β = 1/2
        rise = cut if cut < f32(0.25) else f32(0.25)
        fall = cut - HALF if cut > HALF else ZERO
        return rise * (cut - HALF * rise) - f32(0.25) * fall * fall, rise - HALF * fall
    if estimator == SIMPLE_CUT:
        return HALF * cut * cut, z if z <= ONE else ZERO
    if estimator == ASAD:
        fourth = cut * cut * cut * cut
        loss = cut * cut * (f32(1 / 3) + fourth * (fourth * f32(1 / 15) - f32(2 / 9)))
        return loss, f32(2 / 3) * cut * (ONE - fourth) * (ONE - fourth)
    z = z if z < FAR else FAR
    square = z * z
    if estimator == GEMAN_MCCLURE:
        damping = ONE / (ONE + square)
        return HALF * square * damping, z * damping * damping
    damping = ONE / (ONE + square * square)
    # The library's arctangent does not vectorize. Halve the angle twice, then use a Padé approximant.
    t = square / (ONE + np.sqrt(ONE + square * square))
    t /= ONE + np.sqrt(ONE + t * t)
    s = t * t
    quarter_angle = t * (f32(1155) + s * (f32(1190) + s * f32(231)))
    quarter_angle /= f32(1155) + s * (f32(1575) + s * (f32(525) + s * f32(25)))
    return quarter_angle + f32(0.25) * square * damping, z * damping * damping


@helper
def _measure(points: Floats, center: Floats, radius: float, loss: Loss, losses: Floats, pull: Floats) -> None:
    """Fill in each bin's loss for one prototype, and the weight with which the bin pulls on it."""
    estimator, classical, _ = loss
    scale = f32(1 / (radius * radius))
    for q in range(len(losses)):
        losses[q] = LEAST_LOSS
    for axis in range(len(center)):
        coordinate = center[axis]
        for q in range(len(losses)):
            offset = points[axis, q] - coordinate
            losses[q] += offset * offset * scale
    if classical:
        for q in range(len(losses)):
            losses[q] = np.sqrt(losses[q])
    for q in range(len(losses)):
        rho, psi = _estimate(estimator, losses[q])
        pull[q] = psi / losses[q] if classical else psi
        losses[q] = rho + LEAST_LOSS


@kernel
def weigh(points: Floats, weights: Floats, centers: Floats, radii: Doubles, loss: Loss, work: Floats) -> float:
    """Compute memberships (equation 12) and return the objective Σ n·u^m·ρ (equation 16, with the bins' counts).

    `work` has 2·clusters + 2 rows. The first `clusters` receive the memberships u, the next the pulls n·u^m·ψ.
    """
    clusters, bins = len(centers), len(weights)
    least, total = work[2 * clusters], work[2 * clusters + 1]
    fuzzifier = f32(loss[2])
    for q in range(bins):
        least[q], total[q] = np.inf, ZERO
    for j in range(clusters):
        _measure(points, centers[j], radii[j], loss, work[j], work[clusters + j])
        for q in range(bins):
            least[q] = work[j, q] if work[j, q] < least[q] else least[q]

    # With ratio = least/ρ, which cannot overflow: u = ratio^(1/(m-1)) / total, and u^(m-1) = ratio / total^(m-1).
    for j in range(clusters):
        share, pull = work[j], work[clusters + j]
        for q in range(bins):
            ratio = least[q] / share[q]
            share[q] = ZERO if fuzzifier == ONE and ratio < ONE else ratio
            pull[q] *= share[q]
        _raise(share, ONE / (fuzzifier - ONE))
        for q in range(bins):
            total[q] += share[q]
    for j in range(clusters):
        for q in range(bins):
            work[j, q] /= total[q]
    _raise(total, fuzzifier - ONE)
    objective = 0.0
    for q in range(bins):
        total[q] = weights[q] / total[q]
        objective += least[q] * total[q]
    for j in range(clusters):
        for q in range(bins):
            work[clusters + j, q] *= work[j, q] * total[q]
    return objective


@helper
def _raise(values: Floats, exponent: np.float32) -> None:
    """Raise to a power in place. The usual fuzzifiers, 2 and 1, need no call to the slow `pow`."""
    if exponent != ONE and exponent != np.inf:
        for q in range(len(values)):
            values[q] = values[q] ** exponent if exponent != ZERO else ONE


@kernel
def descend(
    histogram: tuple[Floats, Floats],
    centers: Floats,
    radii: Doubles,
    loss: Loss,
    stop: Stop,
    work: Floats,
    trail: Floats,
) -> float:
    """Move `centers` downhill in place until one of the limits in `stop` is reached, and return the objective.

    Jumping to the target of equation 18 oscillates, because ρ grows as d⁴ near a prototype. So the first step goes
    a third of the way, later ones take their length from the last (Barzilai and Borwein), and a step that would
    raise the objective is shortened. `trail`, of shape (2, clusters, dimensions), keeps the last accepted centers
    and the way from there to their targets.
    """
    points, weights = histogram
    clusters, dimensions = centers.shape
    tolerance, shift, max_iterations = stop
    safe_step = 1.0 if loss[0] == SQUARED or loss[1] else 1 / 3
    step, objective = safe_step, np.inf
    for _ in range(max_iterations + 1):
        trial = weigh(points, weights, centers, radii, loss, work)
        done = step <= safe_step and abs(objective - trial) <= tolerance * trial
        if trial > objective:
            step = min(step / 2, safe_step)
        else:
            before = change = longest = 0.0
            for j in range(clusters):
                pull = work[clusters + j]
                for axis in range(dimensions):
                    center, moment, mass = centers[j, axis], ZERO, ZERO
                    for q in range(len(pull)):
                        moment += pull[q] * (points[axis, q] - center)
                        mass += pull[q]
                    way = moment / mass if mass > ZERO else ZERO
                    before += mass * trail[1, j, axis] * trail[1, j, axis]
                    change += mass * trail[1, j, axis] * (trail[1, j, axis] - way)
                    trail[0, j, axis], trail[1, j, axis] = center, way
                    longest = max(longest, abs(float(way)))
            done |= longest <= shift
            # A long step can gain little by overshooting, so only a safe step may end the descent.
            if objective - trial <= tolerance * trial or objective == np.inf:
                step = safe_step
            else:
                step = min(max(step * before / change, safe_step), LONGEST_STEP) if change > 0 else 2 * safe_step
            objective = trial
        if done or step < SHORTEST_STEP:
            break
        _advance(centers, trail, step)
    _advance(centers, trail, 0.0)
    return objective


@helper
def _advance(centers: Floats, trail: Floats, step: float) -> None:
    for j in range(centers.shape[0]):
        for axis in range(centers.shape[1]):
            centers[j, axis] = trail[0, j, axis] + step * trail[1, j, axis]


@kernel
def seed(
    histogram: tuple[Floats, Floats], centers: Floats, radius: float, loss: Loss, dice: Doubles, work: Floats
) -> None:
    """Fill `centers` by greedy k-means++, drawing bins by n·ρ rather than by n·d², which would pick the outliers.

    `dice`, of shape (clusters, candidates), holds uniform random numbers. `work` has at least four rows.
    """
    points, weights = histogram
    least, losses, best = work[0], work[1], work[2]
    for q in range(len(weights)):
        least[q] = FAR * FAR * FAR
    for j in range(len(centers)):
        total, best_total, best_bin = 0.0, np.inf, 0
        for q in range(len(weights)):
            total += weights[q] * least[q]
        for candidate in range(dice.shape[1] + 1):
            chosen, remaining = best_bin, -1.0  # the last round restores the best candidate
            if candidate < dice.shape[1]:
                chosen, remaining = -1, dice[j, candidate] * total
            while remaining >= 0 and chosen < len(weights) - 1:
                chosen += 1
                remaining -= weights[chosen] * least[chosen]
            for axis in range(len(points)):
                centers[j, axis] = points[axis, chosen]
            _measure(points, centers[j], radius, loss, losses, work[3])
            trial = 0.0
            for q in range(len(weights)):
                best[q] = losses[q] if losses[q] < least[q] else least[q]
                trial += weights[q] * best[q]
            if trial < best_total:
                best_total, best_bin = trial, chosen
        least, best = best, least
