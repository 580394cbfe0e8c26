"""The superpixels' adjacency graph, with the means over each superpixel and along each boundary."""

from typing import NamedTuple

import numpy as np

from ...arrays import Doubles, Floats, Indices
from ...jit import kernel
from .appearance import Appearance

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
