"""Superpixels, and the graph of those that touch."""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Array, Bools, Bytes, Counts, Doubles, Floats, Indices
from ...support.jit import helper, kernel
from .appearance import Appearance

# Superpixels: the basins of the gradient, with the small ones joined to their most similar neighbors.

STEPS_PER_UNIT = 64  # color distances are sorted as 16-bit integers, in linear time


def superpixels(gradient: Floats, lab: Floats, valid: Bools | None, min_size: int) -> tuple[Indices, int]:
    """Return each pixel's superpixel, from 1 and 4-connected, with 0 where there is no data; and their number."""
    valid = np.ones(gradient.shape, bool) if valid is None else valid
    heights = np.full((len(valid) + 2, valid.shape[1] + 2), np.inf, np.float32)
    np.copyto(heights[1:-1, 1:-1], gradient, where=valid)
    basins = np.empty(gradient.shape, np.int32)
    count = _drain(heights, np.empty(gradient.size, np.int32), basins)

    sums = np.zeros((count + 1, 4), np.float32)
    _sum_by_label(basins.reshape(-1), lab.reshape(3, -1), sums)
    pairs, distances = np.empty((2 * basins.size + 1, 2), np.int32), np.empty(2 * basins.size, np.uint16)
    means = STEPS_PER_UNIT * sums[:, 1:] / sums[:, :1].clip(1)
    work = np.zeros(count + 1, np.int32), np.empty(gradient.shape[1], np.int32)
    found = _neighbors(basins, gradient, means, work, pairs, distances)
    numbers = np.arange(count + 1, dtype=np.int32)
    count = _join_small(pairs, distances[:found].argsort(kind="stable"), sums[:, 0].copy(), min_size, numbers)
    return numbers.take(basins), count


def flat_patches(rgb: Bytes, valid: Bools | None) -> tuple[Indices, int]:
    """Like `superpixels`, but the finest division that makes sense: the 4-connected areas of exactly one color."""
    valid = np.ones(rgb.shape[:2], bool) if valid is None else valid
    pixels = valid.cumsum(dtype=np.int32).reshape(valid.shape) * valid
    colors = np.where(valid, rgb @ np.array([1 << 16, 1 << 8, 1]), -1)
    alike = []
    for here, there in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
        same = (colors[here] == colors[there]) & valid[here]
        alike.append(np.column_stack([pixels[here][same], pixels[there][same]]))
    pairs, numbers = np.concatenate(alike), np.arange(valid.sum() + 1, dtype=np.int32)
    count = _join_small(pairs, np.arange(len(pairs)), np.ones(len(numbers), np.float32), valid.size, numbers)
    return numbers.take(pixels), count


@kernel
def _sum_by_label(labels: Indices, planes: Floats, sums: Floats) -> None:
    """Sum each label's area and its three planes."""
    for i in range(len(labels)):
        label = np.uint32(labels[i])
        sums[label, 0] += np.float32(1)
        sums[label, 1] += planes[0, i]
        sums[label, 2] += planes[1, i]
        sums[label, 3] += planes[2, i]


@kernel
def _drain(heights: Floats, downhill: Indices, basins: Indices) -> int:
    """Point each pixel to its lowest 4-neighbor, and number the trees. `heights` has a border of infinity."""
    height, width = basins.shape
    for y in range(height):
        above, row, below, targets = heights[y], heights[y + 1], heights[y + 2], downhill[y * width :]
        for x in range(width):
            lowest, step = row[x + 1], 0
            for level, offset in ((row[x], -1), (row[x + 2], 1), (above[x + 1], -width), (below[x + 1], width)):
                step = offset if level < lowest else step
                lowest = level if level < lowest else lowest
            targets[x] = y * width + x + (step if row[x + 1] < np.inf else 0)
    flat, count = basins.reshape(-1), 0
    for y in range(height):
        for x in range(width):
            is_sink = (downhill[y * width + x] == y * width + x) & (heights[y + 1, x + 1] < np.inf)
            count += is_sink
            basins[y, x] = count * is_sink
    changed = True
    while changed:  # each pass at least halves every path, and has no branch to mispredict
        changed = False
        for i in range(len(downhill)):
            near = downhill[i]
            far = downhill[np.uint32(downhill[np.uint32(near)])]
            changed |= far != near
            downhill[i] = far
    for i in range(len(downhill)):
        flat[i] = flat[np.uint32(downhill[i])]
    return count


@kernel
def _neighbors(
    basins: Indices, gradient: Floats, means: Floats, work: tuple[Indices, Indices], pairs: Indices, distances: Array
) -> int:
    """List adjacent basins with the distance between their mean colors. A pair may come more than once.

    It is at least the gradient where they meet, or like colors would be joined through a blurred corner.
    """
    (latest, places), count = work, 0
    for down in range(2):
        for y in range(len(basins) - down):
            row, others, found = basins[y], basins[y + down][1 - down :], 0
            for x in range(len(others)):
                places[np.uint64(found)] = x
                found += row[x] != others[x]
            for place in places[:found]:
                a, b = np.uint32(row[np.uint32(place)]), others[np.uint32(place)]
                pairs[np.uint64(count), 0], pairs[np.uint64(count), 1] = a, b
                distances[np.uint64(count)] = min(STEPS_PER_UNIT * gradient[y, np.uint32(place)], 65535)
                is_new = (latest[a] != b) & (a != 0) & (b != 0)
                latest[a] = b
                count += is_new
    for i in range(count):
        a, b = np.uint32(pairs[i, 0]), np.uint32(pairs[i, 1])
        squared = (means[a, 0] - means[b, 0]) ** 2 + (means[a, 1] - means[b, 1]) ** 2 + (means[a, 2] - means[b, 2]) ** 2
        distances[i] = max(min(np.sqrt(squared), 65535), distances[i])
    return count


@helper
def _root(parents: Indices, node: int) -> int:
    while parents[np.uint32(node)] != node:
        parents[np.uint32(node)] = parents[np.uint32(parents[np.uint32(node)])]
        node = parents[np.uint32(node)]
    return node


@kernel
def _join_small(pairs: Indices, order: Counts, sizes: Floats, min_size: int, parents: Indices) -> int:
    """Visit the pairs once, joining where either side is too small. Then turn `parents` into numbers from 1."""
    for i in order:
        a, b = _root(parents, pairs[i, 0]), _root(parents, pairs[i, 1])
        if a != b and min(sizes[a], sizes[b]) < min_size:
            parents[max(a, b)] = min(a, b)
            sizes[min(a, b)] = sizes[a] + sizes[b]
    count = 0
    for node in range(1, len(parents)):
        if parents[node] == node:
            count += 1
            parents[node] = count
        else:
            parents[node] = parents[parents[node]]  # a parent comes before its child, so it has its number
    return count


# The superpixels' adjacency graph, with the means over each superpixel and along each boundary.

# Sums over a boundary's pixel pairs. Steps and changes go from its first node to its second.
LENGTH, X, Y, STEP_X, STEP_Y, GRADIENT, GRADIENT_SQUARED, JUMP, CHANGE_L, CHANGE_A, CHANGE_B = range(11)


class Nodes(NamedTuple):
    """The superpixels, along the last axis. Node 0 stands for no data, and has no edges."""

    areas: Doubles
    lab: Doubles  # (3, nodes): the mean, as are the next three
    lab_squared: Doubles  # (2, nodes): L², and a² + b²
    gradient: Doubles
    centers: Doubles  # (2, nodes): x and y
    perimeters: Floats  # the frame and the edge of the data included
    frame: Doubles  # (3, nodes): the length of contact with the image's top, bottom and sides


class Edges(NamedTuple):
    """The boundaries between superpixels, along the last axis."""

    ends: Indices  # (2, edges)
    lengths: Floats  # in pairs of pixels, over which the rest are means
    centers: Floats  # (2, edges): x and y, from the image's corner
    normals: Floats  # (2, edges): the direction from the first node to the second
    straightness: Floats  # the length of the mean step across, which is less where the boundary bends
    gradient: Floats
    gradient_squared: Floats
    jumps: Floats  # the absolute change of lightness
    changes: Floats  # (3, edges): of L, a and b


class Graph(NamedTuple):
    ids: Indices  # (height, width): each pixel's node
    nodes: Nodes
    edges: Edges

    def around_nodes(self, values: Floats) -> Floats:
        """Sum a value of the edges at both their ends."""
        first, second = (np.bincount(end, values, len(self.nodes.areas)) for end in self.edges.ends)
        return (first + second).astype(np.float32)


def build_graph(ids: Indices, count: int, look: Appearance) -> Graph:
    most = 3 * count + 1  # the graph is planar
    chains = np.full(count + 1, -1, np.int32), np.empty((most, 3), np.int32)
    sums, perimeters = np.zeros((most, CHANGE_B + 1), np.float32), np.zeros(count + 1, np.float32)
    found = _trace(ids, look.lab, look.gradient, chains, np.empty(ids.shape[1] + 1, np.int32), sums, perimeters)
    lengths = sums[:found, LENGTH].copy()
    means = sums[:found].T.copy() / lengths
    straightness = np.sqrt(means[STEP_X] ** 2 + means[STEP_Y] ** 2)
    edges = Edges(
        ends=chains[1][:found, :2].T.copy(),
        lengths=lengths,
        centers=means[X : Y + 1],
        normals=means[STEP_X : STEP_Y + 1] / straightness.clip(1e-9),
        straightness=straightness,
        gradient=means[GRADIENT],
        gradient_squared=means[GRADIENT_SQUARED],
        jumps=means[JUMP],
        changes=means[CHANGE_L:],
    )

    totals = np.zeros((count + 1, 9))
    _sum_nodes(ids, look.lab, look.gradient, totals)
    areas = totals[:, 0].copy()
    inside = totals[:, 1:].T.copy() / areas.clip(1)
    borders = ids[0], ids[-1], ids[:, [0, -1]].ravel()
    frame = np.array([np.bincount(border, minlength=count + 1) for border in borders], float)
    nodes = Nodes(areas, inside[:3], inside[3:5], inside[5], inside[6:], perimeters + frame.sum(axis=0), frame)
    return Graph(ids, nodes, edges)


@kernel
def _sum_nodes(ids: Indices, lab: Floats, gradient: Floats, totals: Doubles) -> None:
    """Sum 1, L, a, b, L², a² + b², the gradient, x and y. Summing each run first spares most stores."""
    height, width = ids.shape
    for y in range(height):
        row, start = ids[y], 0
        lightness = a = b = squares = chroma = slope = 0.0
        for x in range(width):
            lightness += lab[0, y, x]
            a += lab[1, y, x]
            b += lab[2, y, x]
            squares += lab[0, y, x] ** 2
            chroma += lab[1, y, x] ** 2 + lab[2, y, x] ** 2
            slope += gradient[y, x]
            if x + 1 == width or row[x + 1] != row[x]:
                run, total = float(x + 1 - start), totals[np.uint32(row[x])]
                terms = run, lightness, a, b, squares, chroma, slope, run * (start + x + 1) / 2, run * (y + 0.5)
                for k in range(len(terms)):
                    total[k] += terms[k]
                lightness = a = b = squares = chroma = slope = 0.0
                start = x + 1


@kernel
def _trace(
    ids: Indices,
    lab: Floats,
    gradient: Floats,
    chains: tuple[Indices, Indices],
    places: Indices,
    sums: Floats,
    perimeters: Floats,
) -> int:
    """Sum over each boundary's pixel pairs. The edges of a lower node are chained from `first` through `ends[:, 2]`."""
    first, ends = chains
    count = 0
    for y in range(ids.shape[0]):
        for down in range(min(2, ids.shape[0] - y)):
            row, others, found = ids[y], ids[y + down][1 - down :], 0
            for place in range(len(others)):
                places[np.uint64(found)] = place
                found += row[place] != others[place]
            for place in places[:found]:
                x, next_x, next_y = np.uint32(place), np.uint32(place + 1 - down), np.uint32(y + down)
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
                total, sign = sums[np.uint32(edge)], np.float32(1 if row[x] < others[x] else -1)
                slope = max(gradient[y, x], gradient[next_y, next_x])
                total[LENGTH] += np.float32(1)
                total[X] += np.float32(x + next_x + 1) / np.float32(2)
                total[Y] += np.float32(y + next_y + 1) / np.float32(2)
                total[STEP_X + down] += sign
                total[GRADIENT] += slope
                total[GRADIENT_SQUARED] += slope * slope
                total[JUMP] += abs(lab[0, next_y, next_x] - lab[0, y, x])
                for plane in range(3):
                    total[CHANGE_L + plane] += sign * (lab[plane, next_y, next_x] - lab[plane, y, x])
    return count
