"""The exact share of each pixel that polygons cover, and sums of labels over it.

Each edge is cut where it crosses the pixel grid. A piece that descends by dy adds dy to the cover of all pixels to its
right, and to its own pixel the area on its right. A sweep along each row adds these steps up. So the work follows the
length of the outlines, and not their area.
"""

import numpy as np

from ..support.arrays import Counts, Doubles
from ..support.jit import helper, kernel
from .runs import Cover, PairSums, Runs
from .scale import Scale

NOISE = 1e-7  # a share this close to 0 or 1 comes from rounding the coordinates
DIRECT_VALUES = 1 << 12  # labels within this range need no numbering


def crossings(edges: Doubles, rows: slice, width: int) -> Counts:
    """Bound the number of pieces that each edge has in some rows. No edge may be level."""
    x0, y0, x1, y1 = edges.T
    down = np.abs(y1.clip(rows.start, rows.stop) - y0.clip(rows.start, rows.stop))
    across = np.minimum(np.abs(x1 - x0) * (down / np.abs(y1 - y0)), width)
    return (down + across).astype(np.int64) + 6


def cover_of(edges: Doubles, zones: Counts, rows: slice, width: int, pieces: int) -> Cover:
    """Fill some rows with the zones that these edges, in the order of their zones, enclose."""
    size = (rows.stop - rows.start) * (width + 2)
    if zones[0] == zones[-1] and pieces > size:  # a scribble takes no more room than the pixels under it
        cells, steps, count = np.arange(size) + zones[0] * size, np.zeros((size, 4)), size
        _cut_edges(edges, zones, rows.start, rows.stop, width, cells[:0], steps)
    else:
        cells, steps = np.empty(pieces, np.int64), np.zeros((pieces, 4))
        count = _cut_edges(edges, zones, rows.start, rows.stop, width, cells, steps)
    (starts, stops, values), (shares, centers) = np.empty((3, 2 * count), np.int64), np.empty((2, 2 * count))
    order = np.argsort(cells[:count])
    count = _sweep(cells, steps, order, rows.start, rows.stop, width, starts, stops, values, shares, centers)
    return Cover(Runs(starts[:count], stops[:count], values[:count], width + 1), shares[:count], centers[:count])


def tally(cover: Cover, runs: Runs, scale: Scale) -> PairSums:
    """Sum the pixel centers, the covered shares and the area for each zone and each value of `runs`."""
    if not runs.size or not cover.runs.size:
        return PairSums.empty(3)
    low, high = int(runs.values.min()), int(runs.values.max())
    if high - low < DIRECT_VALUES:
        values, ids = np.arange(low, high + 1), runs.values - low
    else:
        values, ids = np.unique(runs.values, return_inverse=True)
    top, bottom = runs.starts[[0, -1]] // runs.stride
    row_firsts = runs.starts.searchsorted(np.arange(top, bottom + 2) * runs.stride)
    spans = cover.runs
    most = min(int(spans.lengths.sum()), int(np.count_nonzero(np.diff(spans.values)) + 1) * len(values))
    pairs, sums = np.empty((most, 2), np.int64), np.empty((most, 3))
    weights = cover.centers, cover.shares, cover.shares * scale.pixel_areas(spans)
    labeled = runs.starts, runs.stops, ids, row_firsts
    count = _tally(spans[:3], weights, labeled, top, runs.stride, np.full(len(values), -1), pairs, sums)
    return PairSums(pairs[:count, 0].copy(), values[pairs[:count, 1]], sums[:count].T.copy())


@kernel
def _cut_edges(edges: Doubles, zones: Counts, top: int, bottom: int, width: int, cells: Counts, steps: Doubles) -> int:
    """List the pieces' cells, numbered by zone, row and column. The columns -1 and `width` stand for all beyond.

    A piece's steps are what it adds to the cover of its own pixel and of the later ones, and the same for the number
    of times that the outline winds around their centers. Without `cells`, the steps of one zone are summed by cell.
    """
    count = 0
    for edge in range(len(edges)):
        x0, y0, x1, y1, sign = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3], 1.0
        if y1 < y0:
            x0, y0, x1, y1, sign = x1, y1, x0, y0, -1.0
        slope = (x1 - x0) / (y1 - y0)
        for row in range(int(max(y0, top)), int(np.ceil(min(y1, bottom)))):
            upper, lower = max(y0, row), min(y1, row + 1)
            enters, leaves = x0 + (upper - y0) * slope, x0 + (lower - y0) * slope
            left, right = min(enters, leaves), max(enters, leaves)
            first, last = _column(left, width), _column(right, width)
            middle = min(max(x0 + (row + 0.5 - y0) * slope, left), right)
            winds = sign * (upper <= row + 0.5 < lower)
            for column in range(first, last + 1):
                start, stop = left if column == first else column, right if column == last else column + 1
                descent = sign * (lower - upper) * (1.0 if first == last else (stop - start) / (right - left))
                crossing = winds * (column == _column(middle, width))
                at = (row - top) * (width + 2) + column + 1
                if len(cells):
                    cells[count], at = zones[edge] * (bottom - top) * (width + 2) + at, count
                steps[at, 0] += descent * (column + 1 - (start + stop) / 2)
                steps[at, 1] += descent
                steps[at, 2] += crossing * (middle <= column + 0.5)
                steps[at, 3] += crossing
                count += 1
    return count


@helper
def _column(x: float, width: int) -> int:
    return int(np.floor(min(max(x, -1.0), width)))


@kernel
def _sweep(
    cells: Counts,
    steps: Doubles,
    order: Counts,
    top: int,
    bottom: int,
    width: int,
    starts: Counts,
    stops: Counts,
    zones: Counts,
    shares: Doubles,
    centers: Doubles,
) -> int:
    """Make a run of each cell, and one of the pixels up to the next. Where a zone overlaps itself, it counts once."""
    count = at = 0
    while at < len(order):
        line = cells[order[at]] // (width + 2)
        zone, row = divmod(line, bottom - top)
        origin, position = line * (width + 2) + 1, (top + row) * (width + 1)
        cover = winding = 0.0
        while at < len(order) and cells[order[at]] <= origin + width:
            column, own_cover, own_winding = cells[order[at]] - origin, cover, winding
            while at < len(order) and cells[order[at]] == origin + column:
                step = steps[order[at]]
                own_cover, own_winding = own_cover + step[0], own_winding + step[2]
                cover, winding, at = cover + step[1], winding + step[3], at + 1
            following = min(cells[order[at]] - origin, width) if at < len(order) else width
            for later in range(2):
                start, stop = (column + 1, following) if later else (max(column, 0), min(column + 1, width))
                share, center = (abs(cover), winding != 0) if later else (abs(own_cover), own_winding != 0)
                if start < stop and share > NOISE:
                    starts[count], stops[count], zones[count] = position + start, position + stop, zone
                    shares[count], centers[count] = 1.0 if share > 1 - NOISE else share, center
                    count += 1
    return count


@kernel
def _tally(
    spans: tuple[Counts, Counts, Counts],
    weights: tuple[Doubles, Doubles, Doubles],
    labeled: tuple[Counts, Counts, Counts, Counts],
    top: int,
    stride: int,
    entries: Counts,
    pairs: Counts,
    sums: Doubles,
) -> int:
    """Go through the spans zone by zone. `entries` has each id's latest row in `pairs` and `sums`."""
    (lefts, rights, zones), (starts, stops, ids, row_firsts) = spans, labeled
    count = zone_first = run = end = 0
    row_start = row_stop = -1
    for span in range(len(zones)):
        left, right = lefts[span], rights[span]
        if span and zones[span] != zones[span - 1]:
            zone_first = count
        if not row_start <= left < row_stop or left != rights[span - 1]:
            row = left // stride
            row_start, row_stop = row * stride, (row + 1) * stride
            known = 0 <= row - top < len(row_firsts) - 1
            run, end = (row_firsts[row - top], row_firsts[row - top + 1]) if known else (0, 0)
            run = _first_beyond(stops, run, end, left)
        while run < end and starts[run] < right:
            entry = entries[ids[run]]
            if entry < zone_first:
                entry = entries[ids[run]] = count
                pairs[entry, 0], pairs[entry, 1] = zones[span], ids[run]
                sums[entry, 0] = sums[entry, 1] = sums[entry, 2] = 0
                count += 1
            length = min(right, stops[run]) - max(left, starts[run])
            for term in range(3):
                sums[entry, term] += length * weights[term][span]
            if stops[run] > right:
                break
            run += 1
    return count


@helper
def _first_beyond(stops: Counts, low: int, high: int, position: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if stops[middle] <= position:
            low = middle + 1
        else:
            high = middle
    return low
