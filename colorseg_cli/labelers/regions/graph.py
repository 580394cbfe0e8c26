"""The superpixels' adjacency graph, with what is known about each superpixel and each boundary."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Indices, Labels
from ...jit import helper, kernel
from .appearance import Appearance
from .constants import COARSE_CELL, FINE_CELL, Cues
from .filters import blur
from .superpixels import sum_by_label

LENGTH, GRADIENT, X, Y, STEP_X, STEP_Y = range(6)  # sums over a boundary's pixel pairs


class Graph(NamedTuple):
    """Node 0 stands for no data, and has no edges."""

    sums: Floats  # (nodes, 4): area, and the sums of L, a and b
    perimeters: Floats  # (nodes,), the image's edge included
    colors: Floats  # (nodes, bins): histograms
    textons: Floats
    ends: Indices  # (edges, 2)
    lengths: Floats  # (edges,), as are the rest
    gradient: Floats  # mean
    fine_color: Floats  # Hellinger distances between the two sides' local histograms
    coarse_color: Floats
    texture: Floats
    flanks: Floats  # how the texture on it differs from that on either side; within a texture it does not
    surround: Floats  # the mean gradient nearby


def build_graph(ids: Indices, count: int, look: Appearance, cues: Cues) -> Graph:
    most = 3 * count + 1  # the graph is planar
    ends, sums, perimeters = (
        np.empty((most, 3), np.int32),
        np.zeros((most, 6), np.float32),
        np.zeros(count + 1, np.float32),
    )
    found = _trace(
        ids,
        look.gradient,
        np.full(count + 1, -1, np.int32),
        np.empty(ids.shape[1] + 1, np.int32),
        ends,
        sums,
        perimeters,
    )
    perimeters += np.bincount(np.concatenate([ids[0], ids[-1], ids[:, 0], ids[:, -1]]), minlength=count + 1)
    lengths = sums[:found, LENGTH]
    means = sums[:found].T / lengths
    normals = means[[STEP_X, STEP_Y]] / np.maximum(np.hypot(means[STEP_X], means[STEP_Y]), 1e-9)

    def contrast(grid: Floats, cell: int, here: float, there: float) -> Floats:
        """Compare the local histograms at two distances from each boundary."""
        places = (means[[X, Y]] + 0.5 + np.array([[[here]], [[there]]], np.float32) * normals) / cell - 0.5
        distances = np.empty(found, np.float32)
        _compare(grid, places, np.empty((2, grid.shape[2]), np.float32), distances)
        return distances

    colors, color_grid = _histograms(ids, count, look.colors, len(look.softening), 0)
    textons, texton_grid = _histograms(ids, count, look.textons, look.texton_count, 1)
    color_grid = (color_grid.reshape(-1, len(look.softening)) @ look.softening).reshape(color_grid.shape)
    flank_grid = blur(_halved(texton_grid), cues.flank_blur)
    surround = blur(look.gradient[::FINE_CELL, ::FINE_CELL].copy(), cues.surround_blur)
    fine, coarse, flank = cues.fine_reach, cues.coarse_reach, cues.flank_reach
    return Graph(
        sums=sum_by_label(ids, count, look.lab),
        perimeters=perimeters,
        colors=colors @ look.softening,
        textons=textons,
        ends=ends[:found, :2].copy(),
        lengths=lengths,
        gradient=means[GRADIENT],
        fine_color=contrast(blur(color_grid, cues.fine_blur), FINE_CELL, -fine, fine),
        coarse_color=contrast(blur(_halved(color_grid), cues.coarse_blur), COARSE_CELL, -coarse, coarse),
        texture=contrast(blur(texton_grid, cues.fine_blur), FINE_CELL, -fine, fine),
        flanks=contrast(flank_grid, COARSE_CELL, 0, flank) + contrast(flank_grid, COARSE_CELL, 0, -flank),
        surround=surround[tuple((means[[Y, X]] / FINE_CELL).astype(np.intp))],
    )


def _halved(grid: Floats) -> Floats:
    rows = grid[::2] + grid[1::2]
    return rows[:, ::2] + rows[:, 1::2]


def _histograms(ids: Indices, count: int, bins: Labels, size: int, shrink: int) -> tuple[Floats, Floats]:
    """Count `bins`, which is smaller than `ids` by 2^`shrink`, in each superpixel and in each fine cell."""
    by_node = np.zeros((count + 1, size), np.float32)
    by_cell = np.zeros(
        (*(-(-length // COARSE_CELL) * COARSE_CELL // FINE_CELL for length in ids.shape), size), np.float32
    )
    _count(ids, bins, shrink, FINE_CELL.bit_length() - 1, by_node, by_cell)
    return by_node, by_cell


@kernel
def _count(ids: Indices, bins: Labels, shrink: int, cell_bits: int, by_node: Floats, by_cell: Floats) -> None:
    for y in range(ids.shape[0]):
        row, cells = bins[y >> shrink], by_cell[y >> cell_bits]
        for x in range(ids.shape[1]):
            node, which = np.uint32(ids[y, x]), row[np.uint64(x >> shrink)]
            by_node[node, which] += np.float32(1)
            cells[np.uint64(x >> cell_bits), which] += np.float32(node != 0)


@kernel
def _trace(
    ids: Indices, gradient: Floats, first: Indices, places: Indices, ends: Indices, sums: Floats, perimeters: Floats
) -> int:
    """Sum over each boundary's pixel pairs. The edges of a lower node are chained from `first` through `ends[:, 2]`."""
    count = 0
    for y in range(ids.shape[0]):
        for down in range(min(2, ids.shape[0] - y)):
            row, others, found = ids[y], ids[y + down][1 - down :], 0
            for place in range(len(others)):
                places[np.uint64(found)] = place
                found += row[place] != others[place]
            for place in places[:found]:
                x = np.uint32(place)
                a, b = np.uint32(min(row[x], others[x])), np.uint32(max(row[x], others[x]))
                perimeters[a] += 1
                perimeters[b] += 1
                if a == 0:
                    continue
                edge = first[a]
                while edge >= 0 and ends[np.uint32(edge), 1] != b:
                    edge = ends[np.uint32(edge), 2]
                if edge < 0:
                    ends[count, 0], ends[count, 1], ends[count, 2] = a, b, first[a]
                    edge = first[a] = count
                    count += 1
                at = np.uint32(edge)
                sums[at, LENGTH] += 1
                sums[at, GRADIENT] += max(gradient[y, x], gradient[y + down, x + 1 - down])
                sums[at, X] += x + 0.5 * (1 - down)
                sums[at, Y] += y + 0.5 * down
                sums[at, STEP_X + down] += 1 if row[x] < others[x] else -1
    return count


@helper
def _interpolate(grid: Floats, x: float, y: float, histogram: Floats) -> None:
    height, width, _ = grid.shape
    x, y = min(max(x, 0), width - 1), min(max(y, 0), height - 1)
    left, top = int(x), int(y)
    right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
    across, down = np.float32(x - left), np.float32(y - top)
    a, b, c, d = grid[top, left], grid[top, right], grid[bottom, left], grid[bottom, right]
    for k in range(len(histogram)):
        upper, lower = a[k] + across * (b[k] - a[k]), c[k] + across * (d[k] - c[k])
        histogram[k] = upper + down * (lower - upper)


@kernel
def _compare(grid: Floats, places: Floats, sides: Floats, distances: Floats) -> None:
    """Compute √(1 − Bhattacharyya coefficient) between the histograms at pairs of `places` (2, x and y, edges)."""
    here, there = sides[0], sides[1]
    for edge in range(len(distances)):
        _interpolate(grid, places[0, 0, edge], places[0, 1, edge], here)
        _interpolate(grid, places[1, 0, edge], places[1, 1, edge], there)
        shared = mass_here = mass_there = np.float32(0)
        for k in range(len(here)):
            shared += np.sqrt(abs(here[k] * there[k]))
            mass_here += here[k]
            mass_there += there[k]
        masses = mass_here * mass_there
        distances[edge] = np.sqrt(max(1 - shared / np.sqrt(masses), 0)) if masses > 0 else 0
