"""The objective Σ n·uᵐ·ρ(z) that ColorRcP and its baselines minimize: losses, memberships, descent and seeding.

Points are planes of shape (dimensions, bins), so that every inner loop runs along the bins and vectorizes.
Equation numbers are those of the paper that `colorrcp.py` cites and maps to this code.
"""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Doubles, Floats, aligned_floats
from ..support.jit import helper, kernel

f32 = np.float32

SQUARED, SIMPLE_CUT, HAMPEL, GEMAN_MCCLURE, ASAD, INSHA = range(6)
Estimate = tuple[np.float32, np.float32]  # the loss ρ(z) and the influence ψ(z) = ρ′(z)

ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)
LEAST_Z = f32(1e-15)  # a bin that sits on a prototype belongs to it fully, without a division by zero
FAR = f32(1000)  # every loss is flat here, and z⁸ still fits a float32
LONGEST_STEP = 8.0  # in units of the way to the target
SHORTEST_STEP = 1e-3
ORIGIN, WAY = range(2)  # the rows of a trail
RUN = 64  # bins that are summed as one vector


class Loss(NamedTuple):
    """What a bin costs a prototype at the distance d, with the radius r."""

    estimator: int  # the code of ρ
    classical: bool  # whether ρ acts on z = d/r, and not on z = d²/r²
    fuzzifier: float  # m


class Stop(NamedTuple):
    """A descent ends at the first of these limits."""

    tolerance: float  # the relative change in the objective
    least_way: float  # from every prototype to its target, along any axis
    max_iterations: int


class Work(NamedTuple):
    """Room for what `weigh` finds out about each bin."""

    shares: Floats  # (clusters, bins): the memberships u, before they are divided by their sum
    pulls: Floats  # (clusters, bins): n·uᵐ·ψ, before they are multiplied by `factor`
    factor: Floats  # (bins,)
    least: Floats  # (bins,): the least loss over the clusters

    @staticmethod
    def empty(clusters: int, bins: int) -> "Work":
        rows = aligned_floats(2 * clusters + 2, bins)
        return Work(rows[:clusters], rows[clusters:-2], *rows[-2:])


@helper
def _simple_cut(z: np.float32) -> Estimate:
    cut = z if z < ONE else ONE
    return HALF * cut * cut, z if z <= ONE else ZERO


@helper
def _hampel(z: np.float32) -> Estimate:
    """With α = 1/4 and β = 1/2."""
    cut = z if z < ONE else ONE
    rise = cut if cut < f32(0.25) else f32(0.25)
    fall = cut - HALF if cut > HALF else ZERO
    return rise * (cut - HALF * rise) - f32(0.25) * fall * fall, rise - HALF * fall


@helper
def _geman_mcclure(z: np.float32) -> Estimate:
    z = z if z < FAR else FAR
    damping = ONE / (ONE + z * z)
    return HALF * z * z * damping, z * damping * damping


@helper
def _asad(z: np.float32) -> Estimate:
    cut = z if z < ONE else ONE
    fourth = cut * cut * cut * cut
    rho = cut * cut * (f32(1 / 3) + fourth * (fourth * f32(1 / 15) - f32(2 / 9)))
    return rho, f32(2 / 3) * cut * (ONE - fourth) * (ONE - fourth)


@helper
def _insha(z: np.float32) -> Estimate:
    z = z if z < FAR else FAR
    square = z * z
    damping = ONE / (ONE + square * square)
    # The library's arctangent does not vectorize. Halve the angle twice, then use a Padé approximant.
    t = square / (ONE + np.sqrt(ONE + square * square))
    t /= ONE + np.sqrt(ONE + t * t)
    s = t * t
    quarter_angle = t * (f32(1155) + s * (f32(1190) + s * f32(231)))
    quarter_angle /= f32(1155) + s * (f32(1575) + s * (f32(525) + s * f32(25)))
    return quarter_angle + f32(0.25) * square * damping, z * damping * damping


@helper
def _estimate(estimator: int, values: Floats, influences: Floats) -> None:
    """Replace each z by its loss, and note its influence. In one shared loop, each would cost as much as all."""
    bins = len(values)
    if estimator == SIMPLE_CUT:
        for q in range(bins):
            values[q], influences[q] = _simple_cut(values[q])
    elif estimator == HAMPEL:
        for q in range(bins):
            values[q], influences[q] = _hampel(values[q])
    elif estimator == GEMAN_MCCLURE:
        for q in range(bins):
            values[q], influences[q] = _geman_mcclure(values[q])
    elif estimator == ASAD:
        for q in range(bins):
            values[q], influences[q] = _asad(values[q])
    elif estimator == INSHA:
        for q in range(bins):
            values[q], influences[q] = _insha(values[q])
    else:
        for q in range(bins):
            influences[q] = ONE


@kernel
def _measure(points: Floats, center: Floats, radius: float, loss: Loss, rows: tuple[Floats, Floats, Floats]) -> None:
    """Fill two rows with each bin's loss for one prototype, and its pull on it. The third row is spare."""
    losses, pull, spare = rows
    last = len(points) - 1
    scale = f32(1 / (radius * radius))
    second, third = min(1, last), min(2, last)  # the first three axes share one pass
    xs, ys, zs, x, y, z = points[0], points[second], points[third], center[0], center[second], center[third]
    y_scale, z_scale = scale if last > 0 else ZERO, scale if last > 1 else ZERO
    for q in range(len(losses)):
        dx, dy, dz = xs[q] - x, ys[q] - y, zs[q] - z
        losses[q] = LEAST_Z + dx * dx * scale + dy * dy * y_scale + dz * dz * z_scale
    for axis in range(3, last + 1):
        plane, coordinate = points[axis], center[axis]
        for q in range(len(losses)):
            offset = plane[q] - coordinate
            losses[q] += offset * offset * scale
    if loss.classical:
        for q in range(len(losses)):
            losses[q] = spare[q] = np.sqrt(losses[q])
    _estimate(loss.estimator, losses, pull)
    if loss.classical:
        for q in range(len(losses)):
            pull[q] /= spare[q]


@kernel
def weigh(points: Floats, weights: Floats, centers: Floats, radii: Doubles, loss: Loss, work: Work) -> float:
    """Fill `work` with the memberships (equation 17) and pulls, and return the objective (equation 16)."""
    clusters, bins = len(centers), len(weights)
    least, total = work.least, work.factor
    fuzzifier = f32(loss.fuzzifier)
    for q in range(bins):
        least[q] = np.inf
    for j in range(clusters):
        losses = work.shares[j]
        _measure(points, centers[j], radii[j], loss, (losses, work.pulls[j], total))
        for q in range(bins):
            least[q] = losses[q] if losses[q] < least[q] else least[q]

    # With ratio = least/ρ, which cannot overflow: share = ratio^(1/(m-1)), u = share/total, share^m = ratio·share.
    # The usual fuzzifiers, 2 and 1, need no call to the slow `pow`.
    for q in range(bins):
        total[q] = ZERO
    usual = fuzzifier in (ONE, TWO)
    for j in range(clusters):
        share, pull = work.shares[j], work.pulls[j]
        if usual:
            for q in range(bins):
                ratio = least[q] / share[q]
                ratio = ZERO if fuzzifier == ONE and ratio < ONE else ratio
                share[q], pull[q], total[q] = ratio, pull[q] * ratio * ratio, total[q] + ratio
        else:
            for q in range(bins):
                ratio = least[q] / share[q]
                power = ratio ** (ONE / (fuzzifier - ONE))
                share[q], pull[q], total[q] = power, pull[q] * ratio * power, total[q] + power
    for q in range(bins):
        least[q] *= total[q]
    if fuzzifier != ONE:
        for q in range(bins):
            total[q] = total[q] * total[q] if usual else total[q] ** fuzzifier
    objective = 0.0
    for q in range(bins):
        total[q] = weights[q] / total[q]
        objective += least[q] * total[q]
    return objective


@kernel
def descend(
    histogram: tuple[Floats, Floats],
    centers: Floats,
    radii: Doubles,
    loss: Loss,
    stop: Stop,
    work: Work,
    trail: Floats,
) -> float:
    """Move `centers` downhill in place until one of the limits in `stop` is reached, and return the objective.

    Jumping to the target of equation 18 oscillates, because ρ grows as d⁴ near a prototype. So a *safe* step goes a
    third of the way. Longer ones are tried while they pay, and a step that raises the objective is taken back.
    `trail`, of shape (2, clusters, dimensions), keeps the last accepted centers and their ways to their targets.
    """
    points, weights = histogram
    safe_step = 1.0 if loss.estimator == SQUARED or loss.classical else 1 / 3
    step, accepted = safe_step, np.inf
    for _ in range(stop.max_iterations + 1):
        objective = weigh(points, weights, centers, radii, loss, work)
        gain = accepted - objective
        stalled = abs(gain) <= stop.tolerance * objective
        # A long step can gain little by overshooting, so only a safe step may end the descent.
        converged = stalled and step <= safe_step
        if gain < 0:
            step = min(step / 2, safe_step)
        else:
            longest_way, progress = _accept(points, centers, work, trail)
            converged |= longest_way <= stop.least_way
            step = safe_step if stalled or accepted == np.inf else _next_step(step, progress, safe_step)
            accepted = objective
        if converged or step < SHORTEST_STEP:
            break
        _advance(centers, trail, step)
    _advance(centers, trail, 0.0)
    return accepted


@helper
def _accept(points: Floats, centers: Floats, work: Work, trail: Floats) -> tuple[float, float]:
    """Put into `trail` the centers and their ways to the targets of equation 18, from the pulls in `work`.

    Returns the longest way along any axis, and the share of the old ways that the last step did away with.
    """
    clusters, dimensions = centers.shape
    factor = work.factor
    longest = old_size = covered = 0.0
    for j in range(clusters):
        pull = work.pulls[j]
        for axis in range(dimensions):
            plane, center, moment, mass = points[axis], centers[j, axis], ZERO, ZERO
            for q in range(len(pull)):
                force = pull[q] * factor[q]
                moment += force * (plane[q] - center)
                mass += force
            old_way, way = trail[WAY, j, axis], moment / mass if mass > ZERO else ZERO
            old_size += mass * old_way * old_way
            covered += mass * old_way * (old_way - way)
            longest = max(longest, abs(float(way)))
            trail[ORIGIN, j, axis], trail[WAY, j, axis] = center, way
    return longest, covered / old_size if old_size > 0 else 0.0


@helper
def _next_step(step: float, progress: float, safe_step: float) -> float:
    """Return the step that would have covered the whole way (Barzilai and Borwein 1988), within limits."""
    return min(max(step / progress, safe_step), LONGEST_STEP) if progress > 0 else 2 * safe_step


@helper
def _advance(centers: Floats, trail: Floats, step: float) -> None:
    for j in range(centers.shape[0]):
        for axis in range(centers.shape[1]):
            centers[j, axis] = trail[ORIGIN, j, axis] + step * trail[WAY, j, axis]


@kernel
def seed(
    histogram: tuple[Floats, Floats], centers: Floats, radius: float, loss: Loss, dice: Doubles, room: Floats
) -> None:
    """Fill `centers` by greedy k-means++, drawing bins by n·ρ, since n·d² would pick the outliers.

    `dice` has a row of uniform random numbers for each center. Where outliers abound, all those draws can
    miss a small class, so the bin with the greatest n·ρ is a candidate too. `room` has five rows.
    """
    points, weights = histogram
    least, need, losses = room[0], room[1], room[2]
    rows = losses, room[3], room[4]
    draws = dice.shape[1]
    for q in range(len(weights)):
        least[q] = FAR * FAR * FAR
    for j in range(len(centers)):
        total, best_total, best_bin = 0.0, np.inf, 0
        for q in range(len(weights)):
            need[q] = weights[q] * least[q]
            total += need[q]
        for draw in range(draws + 1):
            chosen = _bin_at(need, dice[j, draw] * total) if draw < draws else _greatest(need)
            _place(centers[j], points, chosen)
            _measure(points, centers[j], radius, loss, rows)
            trial = 0.0
            for q in range(len(weights)):
                trial += weights[q] * (losses[q] if losses[q] < least[q] else least[q])
            if trial < best_total:
                best_total, best_bin = trial, chosen
        _place(centers[j], points, best_bin)
        _measure(points, centers[j], radius, loss, rows)
        for q in range(len(weights)):
            least[q] = losses[q] if losses[q] < least[q] else least[q]


@helper
def _bin_at(masses: Floats, position: float) -> int:
    """Return the bin at which the running sum of `masses` passes `position`. Whole runs are skipped first."""
    chosen = 0
    while chosen + RUN < len(masses):
        run, mass = masses[chosen : chosen + RUN], 0.0
        for q in range(RUN):
            mass += run[q]
        if mass > position:
            break
        chosen, position = chosen + RUN, position - mass
    while position >= masses[chosen] and chosen < len(masses) - 1:
        chosen, position = chosen + 1, position - masses[chosen]
    return chosen


@helper
def _greatest(masses: Floats) -> int:
    chosen, most = 0, ZERO
    for q in range(len(masses)):
        if masses[q] > most:
            chosen, most = q, masses[q]
    return chosen


@helper
def _place(center: Floats, points: Floats, chosen: int) -> None:
    for axis in range(len(points)):
        center[axis] = points[axis, chosen]
