"""Merge the cheapest pair of regions again and again, and keep the order.

cost = boundary·ln(mean strength of their shared boundary) + size·ln(nₐ·n_b / (nₐ + n_b))
     − contact·ln(shared length / lesser perimeter) + histograms·ln(distance between their histograms)
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Doubles, Floats, Indices
from ...jit import helper, kernel
from .constants import MAX_AREA_GAIN, SAME_COLOR, STRENGTH_FLOOR, WORKING_PIXELS, Costs
from .graph import Graph

AREA, L, A, B, PERIMETER = range(5)  # sums over a region
LENGTH, STRENGTH = range(2)  # sums over a boundary
FREE = -1e30  # the cost of merging two parts of one flat area


class Tree(NamedTuple):
    merges: Indices  # (steps, 2): the node that stays and the node that joins it
    costs: Floats  # (steps,)
    areas: Floats  # of the superpixels, and first of the pixels without data

    @property
    def leaves(self) -> int:
        return len(self.areas) - 1

    def steps_below(self, cost: float) -> int:
        """Count the merges before the first that costs more."""
        return int(np.maximum.accumulate(self.costs).searchsorted(np.float32(cost), side="right"))

    def cut(self, steps: int) -> tuple[Indices, int]:
        """Return each superpixel's region, from 1, after so many merges; and the number of regions."""
        parents = np.arange(self.leaves + 1, dtype=np.int32)
        parents[self.merges[:steps, 1]] = self.merges[:steps, 0]
        for _ in range(steps.bit_length()):
            parents = parents[parents]
        numbers = (parents == np.arange(len(parents))).cumsum(dtype=np.int32) - 1
        return numbers[parents], self.leaves - steps


def boundary_strength(graph: Graph, w: Costs) -> Floats:
    """Add up the contrasts across each boundary. A boundary counts more where it stands out from its surroundings."""
    contrast = (
        graph.fine_color
        + w.gradient_share * graph.gradient
        + w.texture_share * graph.texture
        + w.coarse_share * graph.coarse_color
    )
    salience = (graph.flanks + w.flank_floor) ** w.flank_power / (graph.surround + w.surround_floor) ** w.surround_power
    return contrast * salience + STRENGTH_FLOOR


def merge(graph: Graph, weights: Costs) -> Tree:
    edges = np.column_stack([graph.lengths, graph.lengths * boundary_strength(graph, weights)])
    nodes = np.column_stack([graph.sums, graph.perimeters]).astype(np.float64)  # or a flat area's mean would drift
    # The dot product of two rows of these roots sums both Bhattacharyya coefficients.
    roots = np.sqrt(np.hstack([graph.colors, weights.texton_share * graph.textons]))

    leaves, size = len(nodes) - 1, 1 << len(edges).bit_length()
    links = np.full(len(nodes), -1, np.int32), np.empty(2 * len(edges), np.int32), np.full(len(nodes), -1, np.int32)
    queue = np.full(size, np.inf, np.float32), np.zeros(2 * size, np.int32)
    merges, costs = np.empty((leaves, 2), np.int32), np.empty(leaves, np.float32)
    steps = _merge(
        (nodes, roots), edges, graph.ends.reshape(-1).copy(), links, queue, (weights, SAME_COLOR), merges, costs
    )
    # In a smaller image, areas count for more. The unit is 1,000 pixels.
    shift = weights.size * np.log(min(WORKING_PIXELS / float(nodes[:, AREA].sum()), MAX_AREA_GAIN) / 1000)
    return Tree(merges[:steps], costs[:steps] + np.float32(shift), graph.sums[:, AREA])


@helper
def _cost(regions: tuple[Doubles, Floats], a: int, b: int, edge: Floats, rule: tuple[Costs, float]) -> float:
    (nodes, roots), (w, same_color) = regions, rule
    p, q = nodes[np.uint32(a)], nodes[np.uint32(b)]
    difference = 0.0
    for k in (L, A, B):
        difference += abs(p[k] * q[AREA] - q[k] * p[AREA])
    if difference < same_color * p[AREA] * q[AREA]:
        return FREE
    shared, first, second = np.float32(0), roots[a], roots[b]
    for k in range(len(first)):
        shared += first[k] * second[k]
    distance = max(1 + w.texton_share - shared / np.sqrt(p[AREA] * q[AREA]), 0)
    return (
        w.boundary * _log(edge[STRENGTH] / edge[LENGTH])
        + w.size * _log(p[AREA] * q[AREA] / (p[AREA] + q[AREA]))
        - w.contact * _log(edge[LENGTH] / min(p[PERIMETER], q[PERIMETER]))
        + w.histograms * _log(distance + w.histogram_floor)
    )


@helper
def _log(value: float) -> float:
    """Return ln(value) to 1e-4: the float's exponent, and a short series for its mantissa."""
    bits = np.float32(value).view(np.int32)
    exponent = (bits - 0x3F3504F3) >> 23  # leaves a mantissa between 1/√2 and √2
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    t = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    return float(np.float32(exponent) * np.float32(0.6931472) + t * (np.float32(2) + np.float32(2 / 3) * t * t))


@helper
def _reprice(queue: tuple[Floats, Indices], edge: int, price: float) -> None:
    """Update a tournament tree, in which `winners[1]` is the cheapest edge and the leaves are the second half."""
    prices, winners = queue
    prices[edge] = price
    at = len(prices) + edge
    winners[at] = edge
    while at > 1:
        at >>= 1
        left, right, old = winners[np.uint64(2 * at)], winners[np.uint64(2 * at + 1)], winners[np.uint64(at)]
        new = left if prices[np.uint32(left)] <= prices[np.uint32(right)] else right
        if new == old and new != edge:
            break
        winners[np.uint64(at)] = new


@kernel
def _merge(
    regions: tuple[Doubles, Floats],
    edges: Floats,
    ends: Indices,
    links: tuple[Indices, Indices, Indices],
    queue: tuple[Floats, Indices],
    rule: tuple[Costs, float],
    merges: Indices,
    costs: Floats,
) -> int:
    """Edge e has the halves 2e and 2e + 1, at the nodes `ends`. `first` and `following` chain a node's halves.

    An edge that is gone costs infinity, and drops out of a chain when that is next walked.
    """
    nodes, roots = regions
    first, following, edge_to = links
    prices, winners = queue
    for at in range(2 * len(prices) - 1, 0, -1):
        winners[at] = at - len(prices) if at >= len(prices) else winners[2 * at]
    for half in range(len(ends)):
        following[half], first[ends[half]] = first[ends[half]], half
    for edge in range(len(edges)):
        _reprice(queue, edge, _cost(regions, ends[2 * edge], ends[2 * edge + 1], edges[edge], rule))

    steps = 0
    while prices[winners[1]] < np.inf:
        best = winners[1]
        a, b = ends[2 * best], ends[2 * best + 1]
        merges[steps, 0], merges[steps, 1], costs[steps] = a, b, prices[best]
        steps += 1
        _reprice(queue, best, np.inf)
        for k in range(nodes.shape[1]):
            nodes[a, k] += nodes[b, k]
        nodes[a, PERIMETER] -= 2 * edges[best, LENGTH]
        kept, joined = roots[a], roots[b]
        for k in range(len(kept)):
            kept[k] = np.sqrt(kept[k] * kept[k] + joined[k] * joined[k])

        chain = -1
        for node in (a, b):
            half = first[node]
            while half >= 0:
                edge, neighbor, upcoming = half >> 1, ends[half ^ 1], following[half]
                if prices[edge] < np.inf and edge_to[neighbor] >= 0:  # both had a boundary with this neighbor
                    for k in range(edges.shape[1]):
                        edges[edge_to[neighbor], k] += edges[edge, k]
                    _reprice(queue, edge, np.inf)
                elif prices[edge] < np.inf:
                    edge_to[neighbor], ends[half], following[half], chain = edge, a, chain, half
                half = upcoming
        half = first[a] = chain
        while half >= 0:
            edge_to[ends[half ^ 1]] = -1
            _reprice(queue, half >> 1, _cost(regions, a, ends[half ^ 1], edges[half >> 1], rule))
            half = following[half]
    return steps
