"""The longest way inside an object, and the widest disc that fits in it. Both are found on runs, with no picture.

Each run is a rectangle, which opens on those above and below it through gates. The shortest ways from one point to
both posts of a gate form a funnel (Lee and Preparata, 1984), from which the ways to all points behind the gate follow
exactly, at any angle. The farthest point from anywhere is one end of the object, and the farthest from that the other.
"""

import numpy as np

from ..support.arrays import Counts, Doubles
from ..support.jit import helper, kernel
from .stack import Rows, Stack

SPARE_FUNNELS = 6  # for each run; where there are holes, a gate can be reached in several ways
BETTER = 0.1  # pixels that another way must save to be followed too

Metric = tuple[float, float, float]
X, Y, WAY, BEFORE = range(4)  # a post's place, its distance from the start, and the post before it on the way there
RUN, LEFT, RIGHT, GATE = range(4)  # where a funnel leads, its posts as seen in passing, and the gate's number


def longest_ways(stack: Stack, widths: Doubles) -> Doubles:
    """Measure each object, or its longest piece, from end to end. `widths` are those of their widest discs."""
    most = int(np.diff(stack.firsts).max())
    funnels = 2 * most + SPARE_FUNNELS * most + 1
    search = np.empty((2 * funnels, 4)), np.empty((funnels, 4), np.int64), np.empty(funnels, np.int64)
    marks = np.full((2 * most, 2), np.inf), np.full((most, 2, 2), np.inf), np.zeros(most, np.int64)
    ways, rows = np.zeros(stack.size), np.arange(len(stack.rows.firsts) - 1).repeat(np.diff(stack.rows.firsts))
    _longest_ways(stack.rows, rows, stack.tops, stack.metric, widths, search, marks, ways)
    return ways


def widest_discs(stack: Stack, guesses: Doubles) -> Doubles:
    """Return the diameters. `guesses` (2, objects) are likely centers, with y counted from each object's top."""
    discs = np.empty((2, stack.size))
    _widest_discs(stack.rows, stack.tops, stack.metric, np.rint(2 * guesses) / 2, discs)
    # The disc reaches the centers of outside pixels. That is a pixel too wide between straight sides, and less in a
    # large object, where it meets only the inner corners of stairs. The numbers fit drawn ellipses and lines.
    radii, pixel = discs
    return 2 * radii - pixel * np.minimum(0.4 + 1.5 * pixel / radii, 1)


def clearances(rows: Rows, x: Counts, y: Counts) -> Doubles:
    """Return the distance in pixels from each of these pixels of a stack to its object's edge."""
    distances = np.empty(len(x))
    _clearances(rows, x, y, distances)
    return distances - 0.5


@helper
def _run_beyond(rows: Rows, row: int, x: float) -> int:
    """Find the first run of a row that has its stop beyond x, or else the row's end."""
    low, high = rows.firsts[row], rows.firsts[row + 1]
    while low < high:
        middle = (low + high) >> 1
        if rows.rights[middle] <= x:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _span(metric: Metric, dx: float, dy: float) -> float:
    return np.sqrt(metric[0] * dx * dx + 2 * metric[1] * dx * dy + metric[2] * dy * dy)


@helper
def _extent(metric: Metric, dx: float, dy: float) -> float:
    """Measure a pixel along a direction, between the middles of its sides."""
    uu, uv, vv = metric
    return max(abs(uu * dx + uv * dy), abs(uv * dx + vv * dy)) / max(_span(metric, dx, dy), 1e-300)


@kernel
def _nearest_outside(rows: Rows, metric: Metric, x: float, y: float) -> tuple[float, float, float]:
    """Return the squared distance to the nearest center of a pixel outside, and the step that leads there."""
    uu, uv, vv = metric
    height, least, across, down = vv - uv * uv / uu, np.inf, 0.0, 0.0
    for step in (-1, 1):
        row = int(y) + (step > 0)
        while height * (row - y) ** 2 < least and 0 <= row < len(rows.firsts) - 1:
            foot = x - (row - y) * uv / uu
            column = np.rint(foot)
            run = _run_beyond(rows, row, column)
            if run < rows.firsts[row + 1] and rows.lefts[run] <= column:
                left, right = rows.lefts[run] - 1.0, float(rows.rights[run])
                column = left if foot - left < right - foot else right
            square = uu * (column - foot) ** 2 + height * (row - y) ** 2
            if square < least:
                least, across, down = square, column - x, row - y
            row += step
    return least, across, down


@kernel
def _clearances(rows: Rows, x: Counts, y: Counts, distances: Doubles) -> None:
    for point in range(len(x)):
        distances[point] = np.sqrt(_nearest_outside(rows, (1.0, 0.0, 1.0), float(x[point]), float(y[point]))[0])


@kernel
def _widest_discs(rows: Rows, tops: Counts, metrics: Doubles, guesses: Doubles, discs: Doubles) -> None:
    """Try centers at every half pixel, but skip those that cannot beat the best. Far-apart rows go first."""
    for number in range(len(tops) - 1):
        metric, top = (metrics[0, number], metrics[1, number], metrics[2, number]), tops[number]
        halves = 2 * (tops[number + 1] - top - 1)
        best, dx, dy = _nearest_outside(rows, metric, guesses[0, number], top + guesses[1, number])
        stride = 1
        while 2 * stride < halves:
            stride *= 2
        while stride:
            for half in range(stride, halves, 2 * stride):
                y = top + (half - 1) / 2
                x = _next_room(rows, metric, best, -0.5, y, top, tops[number + 1] - 1)
                while x < np.inf:
                    square, across, down = _nearest_outside(rows, metric, x, y)
                    if square > best:
                        best, dx, dy = square, across, down
                    x = _next_room(rows, metric, best, x + 0.5, y, top, tops[number + 1] - 1)
            stride //= 2
        discs[0, number], discs[1, number] = np.sqrt(best), _extent(metric, dx, dy)


@kernel
def _next_room(rows: Rows, metric: Metric, square: float, x: float, y: float, top: int, bottom: int) -> float:
    """Slide a disc of this squared radius to the right, until it holds no center of a pixel outside."""
    uu, uv, vv = metric
    height = vv - uv * uv / uu
    radius = np.sqrt(square / height)
    first, last = min(int(np.ceil(y - radius)), int(y)), max(int(y + radius), int(np.ceil(y)))
    if first < top or last >= bottom:
        return np.inf
    row, passed = int(y), 0
    while passed <= last - first:
        shift, reach = (row - y) * uv / uu, np.sqrt(max(square - height * (row - y) ** 2, 0) / uu)
        run = _run_beyond(rows, row, x - shift + reach)
        if run == rows.firsts[row + 1]:
            return np.inf
        least = rows.lefts[run] - 1 + shift + reach
        if x <= least:
            x, passed = np.floor(2 * least + 1) / 2, 0
        else:
            row, passed = row + 1 if row < last else first, passed + 1
    return x


@kernel
def _longest_ways(
    rows: Rows,
    row_of: Counts,
    tops: Counts,
    metrics: Doubles,
    widths: Doubles,
    search: tuple[Doubles, Counts, Counts],
    marks: tuple[Doubles, Doubles, Counts],
    ways: Doubles,
) -> None:
    visits = marks[2]
    for number in range(len(tops) - 1):
        metric = metrics[0, number], metrics[1, number], metrics[2, number]
        first, stop = rows.firsts[tops[number]], rows.firsts[tops[number + 1]]
        for run in range(first, stop):
            if not visits[run - first]:  # a new piece
                end, x, _ = _farthest(rows, row_of, first, metric, run, rows.lefts[run] + 0.5, search, marks)
                end, x, post = _farthest(rows, row_of, first, metric, end, x, search, marks)
                way = _along_the_middle(rows, metric, widths[number], search[0], post, x, row_of[end] + 0.5)
                ways[number] = max(ways[number], way)
        for run in range(stop - first):
            visits[run] = 0


@kernel
def _farthest(
    rows: Rows,
    row_of: Counts,
    first: int,
    metric: Metric,
    start: int,
    x: float,
    search: tuple[Doubles, Counts, Counts],
    marks: tuple[Doubles, Doubles, Counts],
) -> tuple[int, float, int]:
    """Find the pixel that is farthest from the one at x in the run `start`. Returns its run, its x and the last post.

    Funnels pass the gates nearest first. `gates` has the shortest ways to their posts so far, and `ends` those to the
    ends of the runs, with the last post. Both count from the object's `first` run, and are left empty again.
    """
    (posts, funnels, queue), (gates, ends, visits) = search, marks
    _set_post(posts, 0, x, row_of[start] + 0.5, 0.0, -1)
    funnels[0, RUN], funnels[0, LEFT], funnels[0, RIGHT], funnels[0, GATE], queue[0] = start, 0, 0, -1, 0
    post_count = count = waiting = 1
    spare, gain = SPARE_FUNNELS * len(visits), BETTER * np.sqrt(min(metric[0], metric[2]))
    while waiting:
        funnel, waiting = _pop(queue, waiting, funnels, posts), waiting - 1
        run, left, right = funnels[funnel, RUN], funnels[funnel, LEFT], funnels[funnel, RIGHT]
        row = row_of[run]
        for side in range(2):
            way, post = _way_to(
                posts, metric, left, right, rows.rights[run] - 0.5 if side else rows.lefts[run] + 0.5, row + 0.5
            )
            if way < ends[run - first, side, 0]:
                ends[run - first, side, 0], ends[run - first, side, 1] = way, post
        for down in range(2):
            other, y = _run_beyond(rows, row + 2 * down - 1, rows.lefts[run] - 1), float(row + down)
            while other < rows.firsts[row + 2 * down] and rows.lefts[other] <= rows.rights[run]:
                gate = run + other - 2 * first  # no two gates have the same sum
                if gate != funnels[funnel, GATE]:
                    low, high = (
                        float(max(rows.lefts[run], rows.lefts[other])),
                        float(min(rows.rights[run], rows.rights[other])),
                    )
                    to_low, before_low = _way_to(posts, metric, left, right, low, y)
                    to_high, before_high = _way_to(posts, metric, left, right, high, y)
                    is_new = gates[gate, 0] == np.inf
                    if is_new or (spare and (to_low < gates[gate, 0] - gain or to_high < gates[gate, 1] - gain)):
                        spare -= not is_new
                        gates[gate, 0], gates[gate, 1] = min(to_low, gates[gate, 0]), min(to_high, gates[gate, 1])
                        last = post_count + (high > low)
                        _set_post(posts, post_count, low, y, to_low, before_low)
                        _set_post(posts, last, high, y, to_high, before_high)
                        funnels[count, RUN], funnels[count, GATE] = other, gate
                        funnels[count, LEFT], funnels[count, RIGHT] = (post_count, last) if down else (last, post_count)
                        _push(queue, waiting, count, funnels, posts)
                        post_count, count, waiting = last + 1, count + 1, waiting + 1
                other += 1
    longest, found = -1.0, (start, x, 0)
    for funnel in range(count):
        run, gate = funnels[funnel, RUN], max(funnels[funnel, GATE], 0)
        for side in range(2):
            if longest < ends[run - first, side, 0] < np.inf:
                longest, x = ends[run - first, side, 0], rows.rights[run] - 0.5 if side else rows.lefts[run] + 0.5
                found = run, x, int(ends[run - first, side, 1])
            ends[run - first, side, 0] = gates[gate, side] = np.inf
        visits[run - first] = 1
    return found


@helper
def _set_post(posts: Doubles, post: int, x: float, y: float, way: float, before: int) -> None:
    posts[post, X], posts[post, Y], posts[post, WAY], posts[post, BEFORE] = x, y, way, before


@helper
def _way_to(posts: Doubles, metric: Metric, left: int, right: int, x: float, y: float) -> tuple[float, int]:
    """Go back along both sides of a funnel, to the post that the way to a point behind it bends around."""
    post = max(left, right)
    while left != right:
        before = int(posts[post, BEFORE])
        x0, y0 = posts[before, X], posts[before, Y]
        turn = (posts[post, X] - x0) * (y - y0) - (posts[post, Y] - y0) * (x - x0)
        if (turn if post == left else -turn) > 0:
            break
        left, right = (before, right) if post == left else (left, before)
        post = max(left, right)
    return posts[post, WAY] + _span(metric, x - posts[post, X], y - posts[post, Y]), post


@helper
def _nearness(funnel: int, funnels: Counts, posts: Doubles) -> float:
    return min(posts[funnels[funnel, LEFT], WAY], posts[funnels[funnel, RIGHT], WAY])


@helper
def _push(queue: Counts, at: int, funnel: int, funnels: Counts, posts: Doubles) -> None:
    while at and _nearness(queue[(at - 1) // 2], funnels, posts) > _nearness(funnel, funnels, posts):
        queue[at], at = queue[(at - 1) // 2], (at - 1) // 2
    queue[at] = funnel


@helper
def _pop(queue: Counts, size: int, funnels: Counts, posts: Doubles) -> int:
    nearest, last, at = queue[0], queue[size - 1], 0
    while 2 * at + 2 < size:
        child = 2 * at + 1
        child += _nearness(queue[child + 1], funnels, posts) < _nearness(queue[child], funnels, posts)
        if _nearness(queue[child], funnels, posts) >= _nearness(last, funnels, posts):
            break
        queue[at], at = queue[child], child
    queue[at] = last
    return nearest


@kernel
def _along_the_middle(rows: Rows, metric: Metric, width: float, posts: Doubles, post: int, x: float, y: float) -> float:
    """Measure the way back from a pixel, out to the sides of both end pixels.

    The shortest way hugs the inside of each bend. Along the middle it is longer by the angle times half the width.
    """
    dx, dy = x - posts[post, X], y - posts[post, Y]
    way = posts[post, WAY] + _span(metric, dx, dy) + _extent(metric, dx, dy) / 2
    uu, uv, vv = metric
    while post:
        x, y, post = posts[post, X], posts[post, Y], int(posts[post, BEFORE])
        ex, ey = x - posts[post, X], y - posts[post, Y]
        turn = ex * dy - ey * dx
        angle = np.arctan2(
            abs(turn) * np.sqrt(uu * vv - uv * uv), uu * ex * dx + uv * (ex * dy + ey * dx) + vv * ey * dy
        )
        into, out = _span(metric, ex, ey), _span(metric, dx, dy)
        if turn:
            way += angle * _room_across(rows, metric, width, x, y, ex / into - dx / out, ey / into - dy / out) / 2
        dx, dy = ex, ey
    return way + _extent(metric, dx, dy) / 2


@helper
def _room_across(rows: Rows, metric: Metric, most: float, x: float, y: float, dx: float, dy: float) -> float:
    """Measure how far the object reaches from a post in some direction, less the pixel that its stairs take up."""
    dx, dy = dx / max(abs(dx), abs(dy)), dy / max(abs(dx), abs(dy))
    step, steps = _span(metric, dx, dy), 0
    while steps * step < most:
        column, row = np.floor(x + (steps + 0.5) * dx), int(y + (steps + 0.5) * dy)
        run = _run_beyond(rows, row, column)
        if run == rows.firsts[row + 1] or rows.lefts[run] > column:
            break
        steps += 1
    return max(min(steps * step, most) - step, 0.0)
