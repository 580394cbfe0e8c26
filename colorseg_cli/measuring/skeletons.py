"""The middle lines of objects: their length, and their tips.

Objects are thinned by Guo and Hall's first algorithm (Communications of the ACM 32(3), 1989), which is scikit-image's
`thin`. Pixels are numbered along the runs and know their neighbors' numbers, so a long crack needs no large picture.
"""

import numpy as np

from ..support.arrays import Bytes, Counts, Doubles, Indices
from ..support.jit import helper, kernel
from .lengths import clearances
from .stack import Rows, Stack

# To the neighbors, clockwise from the one above. A pixel's code has a bit for each that is there.
RIGHT, DOWN = (0, 1, 1, 1, 0, -1, -1, -1), (-1, -1, 0, 1, 1, 1, 0, -1)
SIDES = (7, 0, 1, 6, 0, 2, 5, 4, 3)  # the other way around, in reading order
GONE, INSIDE, AT_RIM, TRACED = range(4)  # the states of a pixel
FIRST_PASS, SECOND_PASS, SPARE, DEGREE = range(4)  # the rows of `RULES`
ROUGHNESS = 3.0  # pixels; a branch sticks out by more than this and the width of what it grows from
SHORTEST_CHORD = 5.0  # pixels; lines are measured in chords, since their stairs would add up to 8%

Picture = tuple[Indices, Bytes, Bytes]  # each pixel's neighbors or -1, its code and its state


def _rules() -> Bytes:
    """For each code: whether either pass removes the pixel, whether a line can spare it, and its neighbors' number."""
    bits = np.arange(256) >> np.arange(8)[:, None] & 1
    n, ne, e, se, s, sw, w, nw = bits
    following = np.roll(bits, -1, axis=0)
    simple = ((1 - bits[::2]) & (following[::2] | following[1::2])).sum(axis=0) == 1
    pairs = np.minimum(*((bits | following)[start::2].sum(axis=0) for start in (0, 1)))
    removable = simple & (pairs >= 2) & (pairs <= 3)
    first, second = (ne | n | 1 - se) & e == 0, (sw | s | 1 - nw) & w == 0
    return np.array(
        [removable & first, removable & second, simple & (bits.sum(axis=0) > 1), bits.sum(axis=0)], np.uint8
    )


RULES = _rules()


def measure_skeletons(stack: Stack) -> tuple[Doubles, Counts]:
    """Return the length of all branches of each object, out to its edge, and the number of their free ends."""
    offsets, picture, kept = thinned(stack)
    runs = offsets.searchsorted(kept, "right") - 1
    radii = np.empty(offsets[-1])
    x, y = stack.rows.lefts[runs] + kept - offsets[runs], stack.rows.firsts.searchsorted(runs, "right") - 1
    radii[kept] = clearances(stack.rows, x, y)
    firsts = kept.searchsorted(offsets[stack.firsts])
    lengths, tips = np.zeros(stack.size), np.zeros(stack.size, np.int64)
    path, spurs = np.empty((len(kept) + 1, 3), np.int64), np.empty(len(kept), np.int64)
    _measure(picture, RULES, kept, firsts, radii, stack.metric, path, spurs, lengths, tips)
    return lengths, tips


def thinned(stack: Stack) -> tuple[Counts, Picture, Counts]:
    """Return the number of each run's first pixel, the thinned picture, and the pixels that are left in it."""
    offsets = np.append(0, np.cumsum(stack.rows.rights - stack.rows.lefts))
    count = offsets[-1]
    picture = np.full((count, 8), -1, np.int32), np.zeros(count, np.uint8), np.full(count, INSIDE, np.uint8)
    _link(stack.rows, offsets, picture)
    _thin(picture, RULES, offsets[stack.firsts], np.empty(count, np.int32), np.empty(count, np.int32))
    return offsets, picture, np.flatnonzero(picture[2])


@kernel
def _link(rows: Rows, offsets: Counts, picture: Picture) -> None:
    neighbors, codes, _ = picture
    for row in range(1, len(rows.firsts) - 2):
        for side in range(8):
            other, end = rows.firsts[row + DOWN[side]], rows.firsts[row + DOWN[side] + 1]
            for run in range(rows.firsts[row], rows.firsts[row + 1]):
                left, right = rows.lefts[run] + RIGHT[side], rows.rights[run] + RIGHT[side]
                while other < end and rows.lefts[other] < right:
                    for x in range(max(left, rows.lefts[other]), min(right, rows.rights[other])):
                        pixel = np.uint64(offsets[run] + x - left)
                        neighbors[pixel, side] = offsets[other] + x - rows.lefts[other]
                        codes[pixel] |= 1 << side
                    if rows.rights[other] > right:
                        break
                    other += 1


@helper
def _remove(picture: Picture, pixel: int) -> None:
    neighbors, codes, states = picture
    states[pixel] = GONE
    for side in range(8):
        if codes[pixel] >> side & 1:
            codes[neighbors[pixel, side]] &= ~(1 << (side ^ 4))


@kernel
def _thin(picture: Picture, rules: Bytes, firsts: Counts, rim: Indices, doomed: Indices) -> None:
    """Peel each object in two passes that take turns, looking only at the pixels that lack a neighbor."""
    neighbors, codes, states = picture
    for number in range(len(firsts) - 1):
        count = turn = idle = 0
        for pixel in range(firsts[number], firsts[number + 1]):
            if codes[pixel] != 255:
                rim[count], states[pixel] = pixel, AT_RIM
                count += 1
        while idle < 2:
            kept = removed = 0
            for at in range(count):
                pixel = rim[at]
                goes = rules[turn, codes[pixel]]
                rim[kept] = doomed[removed] = pixel
                kept, removed = kept + 1 - goes, removed + goes
            for pixel in doomed[:removed]:
                _remove(picture, pixel)
                for side in range(8):
                    if codes[pixel] >> side & 1 and states[neighbors[pixel, side]] == INSIDE:
                        rim[kept], states[neighbors[pixel, side]] = neighbors[pixel, side], AT_RIM
                        kept += 1
            count, turn, idle = kept, 1 - turn, 0 if removed else idle + 1


@kernel
def _measure(
    picture: Picture,
    rules: Bytes,
    kept: Counts,
    firsts: Counts,
    radii: Doubles,
    metrics: Doubles,
    path: Counts,
    spurs: Counts,
    lengths: Doubles,
    tips: Counts,
) -> None:
    """Follow each branch from both of its ends, and then the loops that have none."""
    _, codes, states = picture
    for number in range(len(firsts) - 1):
        pixels, metric = kept[firsts[number] : firsts[number + 1]], metrics[:, number]
        while _prune(picture, rules, pixels, radii, path, spurs):
            pass
        for in_loops in range(2):
            for pixel in pixels:
                degree = rules[DEGREE, codes[pixel]]
                is_start = degree == 2 and states[pixel] != TRACED if in_loops else degree != 2
                for side in range(8 if states[pixel] and is_start else 0):
                    if codes[pixel] >> side & 1:
                        length, is_tip = _branch(picture, rules, radii, metric, pixel, side, path)
                        lengths[number] += length
                        tips[number] += is_tip


@helper
def _branch(
    picture: Picture, rules: Bytes, radii: Doubles, metric: Doubles, start: int, side: int, path: Counts
) -> tuple[float, bool]:
    """Return the length of a branch's first half, and if it starts at a tip.

    At a blunt tip the line may veer into a corner. So its last width is replaced by a straight way out to the edge.
    """
    neighbors, codes, states = picture
    steps = _follow(picture, rules, start, side, path)
    end, width = path[steps, 2], 2 * radii[path[steps // 2, 2]]
    span = max(SHORTEST_CHORD, width)
    for step in range(steps + 1):
        states[path[step, 2]] = TRACED
    is_dot = rules[DEGREE, codes[end]] == 1 and 4 * steps < radii[start] + radii[end]
    is_tip, first, length = rules[DEGREE, codes[start]] == 1 and not is_dot, 0, 0.0
    most = steps // 4 if is_tip and width > ROUGHNESS else 0
    while first < most and first + radii[start] < 2 * radii[path[first, 2]]:
        first += 1
    chords = max(round((steps / 2 - first) / span), 3 if end == start else 1)
    x, y = float(path[first, 0]), float(path[first, 1])
    for chord in range(1, chords + 1):
        low, high = divmod(2 * first + chord * (steps - 2 * first) // chords, 2)  # it may end between two pixels
        dx, dy = (path[low, 0] + path[low + high, 0]) / 2 - x, (path[low, 1] + path[low + high, 1]) / 2 - y
        length, x, y = length + _span(metric, dx, dy), x + dx, y + dy
    if not is_tip:
        return length, False
    last = min(first + int(span), steps)
    dx, dy = path[first, 0] - path[last, 0], path[first, 1] - path[last, 1]
    dx, dy = dx / max(abs(dx), abs(dy)), dy / max(abs(dx), abs(dy))
    pixel, taken = path[first, 2], 0
    while pixel >= 0 and taken < first + 4 * radii[start] + 2 * ROUGHNESS:
        right, down = _stair(dx, taken), _stair(dy, taken)
        pixel, taken = neighbors[pixel, SIDES[3 * down + right + 4]], taken + 1
    return length + (taken - 0.5) * _span(metric, dx, dy), True


@kernel
def _prune(picture: Picture, rules: Bytes, pixels: Counts, radii: Doubles, path: Counts, spurs: Counts) -> bool:
    """Make the lines one pixel thin, and cut off all spurs at once. Returns whether there were any."""
    _, codes, states = picture
    changed = True
    while changed:
        changed = False
        for pixel in pixels:
            if states[pixel] and rules[SPARE, codes[pixel]]:
                _remove(picture, pixel)
                changed = True
    count = 0
    for pixel in pixels:
        if states[pixel] and rules[DEGREE, codes[pixel]] == 1:
            steps = _follow(picture, rules, pixel, _lowest(codes[pixel]), path)
            fork = path[steps, 2]
            beyond = max(steps, np.hypot(path[steps, 0], path[steps, 1])) + radii[pixel] - radii[fork]
            if rules[DEGREE, codes[fork]] > 2 and beyond <= ROUGHNESS + 2 * radii[fork]:
                for step in range(steps):
                    spurs[count + step] = path[step, 2]
                count += steps
    for pixel in spurs[:count]:
        _remove(picture, pixel)
    return count > 0


@kernel
def _follow(picture: Picture, rules: Bytes, start: int, side: int, path: Counts) -> int:
    """Walk to the next fork or tip, or around to the start. `path` gets x and y from there, and the pixel."""
    neighbors, codes, _ = picture
    pixel, x, y, steps = start, 0, 0, 0
    while True:
        path[steps, 0], path[steps, 1], path[steps, 2] = x, y, pixel
        if steps:
            if pixel == start or rules[DEGREE, codes[pixel]] != 2:
                return steps
            side = _lowest(codes[pixel] & ~(1 << (side ^ 4)))
        pixel, x, y, steps = neighbors[pixel, side], x + RIGHT[side], y + DOWN[side], steps + 1


@helper
def _stair(slope: float, step: int) -> int:
    return int(np.floor((step + 1) * slope + 0.5) - np.floor(step * slope + 0.5))


@helper
def _lowest(code: int) -> int:
    side = 0
    while not code >> side & 1:
        side += 1
    return side


@helper
def _span(metric: Doubles, dx: float, dy: float) -> float:
    return np.sqrt(metric[0] * dx * dx + 2 * metric[1] * dx * dy + metric[2] * dy * dy)
