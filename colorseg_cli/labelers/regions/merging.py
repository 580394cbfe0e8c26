"""Merge superpixels into a tree of regions."""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Doubles, Floats, Indices
from ...support.jit import helper, kernel
from .cues import Cues, Network, Networks, boundary_odds, sigmoid
from .graph import Graph
from .resampling import WORKING_PIXELS

# The order in which superpixels merge.


class Tree(NamedTuple):
    merges: Indices  # (steps, 2): the node that stays and the node that joins it
    levels: Floats  # (steps,): the coarseness that each asks for; −∞ between parts of one flat area
    areas: Doubles  # of the superpixels, and first of the pixels without data

    @property
    def leaves(self) -> int:
        return len(self.areas) - 1

    @property
    def most_regions(self) -> int:
        """How many there are once each flat area is whole."""
        return self.leaves - self.steps_up_to(-np.inf)

    def steps_up_to(self, coarseness: float) -> int:
        """Count the merges before the first that asks for more."""
        return int(np.maximum.accumulate(self.levels).searchsorted(np.float32(coarseness), side="right"))

    def steps_leaving(self, count: int) -> int:
        """Count the merges that leave so many regions, or as near to that as can be."""
        return min(self.leaves - min(count, self.most_regions), len(self.merges))

    def cut(self, steps: int) -> tuple[Indices, int]:
        """Return each superpixel's region, from 1, after so many merges; and the number of regions."""
        parents = np.arange(self.leaves + 1, dtype=np.int32)
        parents[self.merges[:steps, 1]] = self.merges[:steps, 0]
        for _ in range(steps.bit_length()):
            parents = parents[parents]
        numbers = (parents == np.arange(len(parents))).cumsum(dtype=np.int32) - 1
        return numbers[parents], self.leaves - steps


# Merge the cheapest pair of regions again and again, and keep the order.
#
# Most merges join small pieces across faint boundaries, and a short formula orders those. The pair network prices the
# rest, which decide the result.

# Sums over a region. Its rim is its boundary with other regions, and its seams are the boundaries merged away in it.
AREA, L, A, B, L_SQUARED, CHROMA_SQUARED, X, Y, GRADIENT, RARITY, PERIMETER, TOP, BOTTOM, SIDES = range(14)
RIM, RIM_STRENGTH, SEAMS, SEAM_STRENGTH = range(14, 18)
# Sums along a boundary. Its strength is the probability that people would draw it. The cues of `CARRIED` follow.
LENGTH, STRENGTH, ODDS_SQUARED, ODDS = range(4)
CARRIED = (
    *("gradient", "jump", "lightness_1", "chroma_1", "color_4", "texture_4", "color_26", "texture_26", "flank_low"),
    *("surround", "clutter_4_low", "ridge_4", "y", "off_center", "level", "lighter_below"),
    *("image_gradient", "image_color_11"),
)
PAIR_INPUTS = 13 + 2 * 16 + 1 + len(CARRIED)  # see `_describe`

NETWORK_REGIONS = 150  # the network takes over when so many are left,
NETWORK_COST = 2.3e-6  # or at this cost by the formula, which artwork with many clear parts reaches sooner
FORMULA_COARSENESS = -6.0  # the formula's merges all lie below this
FEWER = 1.5  # a unit of coarseness divides the number of regions by about this
POINT = 2  # a boundary of so few pixel pairs is where two corners touch, as on a checkerboard
POINT_COST = 19.0  # such regions merge last
SAME_COLOR, FLAT_VARIANCE = 1e-3, 0.02  # neighbors that differ and vary by less are parts of one flat area
LEAST_AREA = WORKING_PIXELS / 16  # areas count as shares of at least this, or specks of a tiny image would be objects


class Regions(NamedTuple):
    sums: Doubles  # (nodes, 18); in single precision a flat area's mean would drift
    roots: Floats  # (nodes, bins): the square roots of the color counts, and then of the texton counts
    habitats: Floats  # (nodes, color bins): sums
    whole: float  # the area that others are shares of


class Trace(NamedTuple):
    """Room for the pairs that the network prices. Training learns from them; otherwise one row is used over again."""

    inputs: Floats  # (rows, PAIR_INPUTS)
    pairs: Indices  # (rows, 3): the number of merges before, and the two nodes; −1 in rows not used

    @classmethod
    def empty(cls, rows: int) -> "Trace":
        return cls(np.empty((rows, PAIR_INPUTS), np.float32), np.full((rows, 3), -1, np.int32))


def merge(graph: Graph, cues: Cues, networks: Networks, trace: Trace | None = None) -> Tree:
    odds = boundary_odds(graph, cues, networks)
    means = [np.ones_like(odds), sigmoid(odds), odds * odds, odds, *(cues.edges[name] for name in CARRIED)]
    boundaries = np.ascontiguousarray((np.array(means, np.float32) * graph.edges.lengths).T)
    regions = _regions(graph, cues, boundaries)

    nodes, edges = len(regions.sums), len(boundaries)
    links = np.full(nodes, -1, np.int32), np.empty(2 * edges, np.int32), np.full(nodes, -1, np.int32)
    size = 1 << edges.bit_length()
    queue = np.full(size, np.inf, np.float32), np.zeros(2 * size, np.int32)
    merges, levels = np.empty((nodes - 1, 2), np.int32), np.empty(nodes - 1, np.float32)
    by_formula, steps = _merge(
        regions,
        boundaries,
        graph.edges.ends.T.flatten(),
        (links, queue, np.arange(edges, dtype=np.int32)),
        (networks.pair, trace or Trace.empty(1)),
        (merges, levels),
    )

    # The formula's costs are not on the scale of coarseness, so its merges go by how many regions they leave.
    last = min(levels[by_formula], FORMULA_COARSENESS) if by_formula < steps else FORMULA_COARSENESS
    left = nodes - 1 - np.arange(by_formula)
    spaced = last - np.log(left / (nodes - 1 - by_formula)) / np.log(FEWER)
    np.copyto(levels[:by_formula], spaced, where=levels[:by_formula] > -np.inf)
    return Tree(merges[:steps], levels[:steps], graph.nodes.areas)


def _regions(graph: Graph, cues: Cues, boundaries: Floats) -> Regions:
    nodes, contents, (height, width) = graph.nodes, cues.contents, graph.ids.shape
    means = [
        np.ones_like(nodes.areas),
        *nodes.lab,
        *nodes.lab_squared,
        nodes.centers[0] / width - 0.5,
        nodes.centers[1] / height - 0.5,
        np.log(nodes.gradient + 0.2),
        contents.rarity,
    ]
    rims = [graph.around_nodes(boundaries[:, column]) for column in (LENGTH, STRENGTH)]
    frame = nodes.frame / [[width], [width], [height]]
    sums = np.vstack([means * nodes.areas, nodes.perimeters, frame, rims, np.zeros_like(rims)]).T.copy()
    areas = nodes.areas.astype(np.float32)[:, None]
    roots = np.sqrt(np.hstack([contents.colors, contents.textons]) * areas)
    return Regions(sums, roots, contents.habitats * areas, max(float(nodes.areas[1:].sum()), LEAST_AREA))


@helper
def _log(value: float) -> float:
    """Return ln(value) to 1e-4: the float's exponent, and a short series for its mantissa."""
    bits = np.float32(value).view(np.int32)
    exponent = (bits - 0x3F3504F3) >> 23  # leaves a mantissa between 1/√2 and √2
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    t = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    return np.float64(np.float32(exponent) * np.float32(0.6931472) + t * (np.float32(2) + np.float32(2 / 3) * t * t))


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


@helper
def _dot(first: Floats, second: Floats) -> float:
    total = np.float32(0)
    for k in range(len(first)):
        total += first[k] * second[k]
    return float(total)


@helper
def _is_thick(sums: Doubles) -> bool:
    """Whether a region is clearly wider than a point, as a square of 8 pixels is and a piece of a line is not."""
    return sums[AREA] >= POINT * sums[PERIMETER]


@helper
def _variance(sums: Doubles) -> float:
    squared_mean = (sums[L] ** 2 + sums[A] ** 2 + sums[B] ** 2) / sums[AREA]
    return (sums[L_SQUARED] + sums[CHROMA_SQUARED] - squared_mean) / sums[AREA]


@helper
def _one_flat_area(p: Doubles, q: Doubles) -> bool:
    difference = 0.0
    for k in (L, A, B):
        difference += abs(p[k] * q[AREA] - q[k] * p[AREA])
    return difference < SAME_COLOR * p[AREA] * q[AREA] and _variance(p) + _variance(q) < FLAT_VARIANCE


@helper
def _formula(regions: Regions, a: int, b: int, boundary: Floats) -> float:
    """The cost grows with the boundary's strength, the sizes and the histograms' distance, and falls with contact."""
    p, q = regions.sums[a], regions.sums[b]
    strength = boundary[STRENGTH] / boundary[LENGTH] + 0.005
    size = p[AREA] * q[AREA] / ((p[AREA] + q[AREA]) * regions.whole)
    distance = 2.006 - _dot(regions.roots[a], regions.roots[b]) / np.sqrt(p[AREA] * q[AREA])
    contact = boundary[LENGTH] / min(p[PERIMETER], q[PERIMETER])
    return strength**3 * size * np.sqrt(distance**3 / contact)


@helper
def _describe_region(sums: Doubles, boundary: Floats, whole: float) -> tuple[float, ...]:
    """Describe one side of a boundary."""
    area = sums[AREA]
    lightness, a, b = sums[L] / area, sums[A] / area, sums[B] / area
    return (
        _log(area / whole),
        _log(sums[PERIMETER] ** 2 / area),
        _log(boundary[LENGTH] / sums[PERIMETER]),
        np.sqrt(sums[TOP]),
        np.sqrt(sums[BOTTOM]),
        np.sqrt(sums[SIDES]),
        abs(sums[X] / area),
        sums[Y] / area,
        lightness,
        a,
        b,
        _log(sums[L_SQUARED] / area - lightness**2 + 2),
        _log(sums[CHROMA_SQUARED] / area - a**2 - b**2 + 4),
        sums[GRADIENT] / area,
        sums[RARITY] / area,
        _log((sums[SEAM_STRENGTH] + 0.3) / (sums[SEAMS] + 10)),
    )


@helper
def _other_rim(sums: Doubles, boundary: Floats) -> float:
    """How strong the region's other boundaries are."""
    return _log((max(sums[RIM_STRENGTH] - boundary[STRENGTH], 0) + 1) / (sums[RIM] - boundary[LENGTH] + 5))


@helper
def _describe(regions: Regions, a: int, b: int, boundary: Floats, inputs: Floats) -> None:
    """Write the network's inputs: the pair, the smaller region, the larger one, and the means along the boundary."""
    sums, roots, habitats, whole = regions
    if sums[a, AREA] > sums[b, AREA]:
        a, b = b, a
    p, q, colors, length = sums[a], sums[b], habitats.shape[1], np.float64(boundary[LENGTH])
    mass, over_p, over_q = np.sqrt(p[AREA] * q[AREA]), 1 / p[AREA], 1 / q[AREA]
    alone = _dot(habitats[a], habitats[a]) * _dot(habitats[b], habitats[b])
    pair = (
        _log(boundary[STRENGTH] / length + 0.005),
        _log(mass**2 / ((p[AREA] + q[AREA]) * whole)),
        _log(length / np.sqrt(whole)),
        np.sqrt(max(boundary[ODDS_SQUARED] / length - (boundary[ODDS] / length) ** 2, 0)),
        _log(1.01 - _dot(roots[a, :colors], roots[b, :colors]) / mass),
        _log(1.01 - _dot(roots[a, colors:], roots[b, colors:]) / mass),
        _log(1.01 - _dot(habitats[a], habitats[b]) / np.sqrt(alone)),
        _log(abs(p[L] * over_p - q[L] * over_q) + 1),
        _log((p[A] * over_p - q[A] * over_q) ** 2 + (p[B] * over_p - q[B] * over_q) ** 2 + 4),
        abs(p[GRADIENT] * over_p - q[GRADIENT] * over_q),
        abs(p[Y] * over_p - q[Y] * over_q),
        _other_rim(p, boundary),
        _other_rim(q, boundary),
    )
    values = pair + _describe_region(p, boundary, whole) + _describe_region(q, boundary, whole)
    for k in range(len(values)):
        inputs[k] = values[k]
    for k in range(ODDS, len(boundary)):
        inputs[len(values) + k - ODDS] = boundary[k] / length


@helper
def _output(network: Network, inputs: Floats) -> float:
    total = float(network.offset[0])
    for unit in range(len(network.votes)):
        total += network.votes[unit] * max(network.biases[unit] + _dot(network.weights[unit], inputs), 0.0)
    return total


@helper
def _absorb(regions: Regions, a: int, b: int, boundary: Floats) -> None:
    """Add region b to region a."""
    sums, roots, habitats = regions.sums[a], regions.roots[a], regions.habitats[a]
    more_sums, more_roots, more_habitats = regions.sums[b], regions.roots[b], regions.habitats[b]
    for k in range(len(sums)):
        sums[k] += more_sums[k]
    for k in range(len(roots)):
        roots[k] = np.sqrt(roots[k] * roots[k] + more_roots[k] * more_roots[k])
    for k in range(len(habitats)):
        habitats[k] += more_habitats[k]
    sums[PERIMETER] -= 2 * boundary[LENGTH]
    sums[RIM] -= 2 * boundary[LENGTH]
    sums[RIM_STRENGTH] -= 2 * boundary[STRENGTH]
    sums[SEAMS] += boundary[LENGTH]
    sums[SEAM_STRENGTH] += boundary[STRENGTH]


Links = tuple[Indices, Indices, Indices]


@helper
def _relink(
    a: int, b: int, boundaries: Floats, ends: Indices, links: Links, queue: tuple[Floats, Indices], kept: Indices
) -> int:
    """Give b's edges to a, adding up those to one neighbor. List a's edges in `kept`, and return their number."""
    (first, following, edge_to), prices = links, queue[0]
    chain, count = -1, 0
    for node in (a, b):
        half = first[node]
        while half >= 0:
            edge, neighbor, upcoming = half >> 1, ends[half ^ 1], following[half]
            if prices[edge] < np.inf and edge_to[neighbor] >= 0:
                total, part = boundaries[edge_to[neighbor]], boundaries[edge]
                for k in range(len(total)):
                    total[k] += part[k]
                _reprice(queue, edge, np.inf)
            elif prices[edge] < np.inf:
                edge_to[neighbor], ends[half], following[half], chain = edge, a, chain, half
                kept[count] = edge
                count += 1
            half = upcoming
    first[a] = chain
    for edge in kept[:count]:
        edge_to[ends[2 * edge]] = edge_to[ends[2 * edge + 1]] = -1
    return count


@kernel
def _merge(
    regions: Regions,
    boundaries: Floats,
    ends: Indices,
    work: tuple[Links, tuple[Floats, Indices], Indices],
    judge: tuple[Network, Trace],
    order: tuple[Indices, Floats],
) -> tuple[int, int]:
    """Fill in the merges and their costs. Return how many the formula chose, and how many there are.

    Edge e has the halves 2e and 2e + 1, at the nodes `ends`. `first` and `following` chain a node's halves. An edge
    that is gone costs infinity, and drops out of a chain when that is next walked. `stale` lists the edges to price.
    """
    (links, queue, stale), (network, trace), (merges, costs) = work, judge, order
    (first, following, _), (prices, winners) = links, queue
    for at in range(2 * len(prices) - 1, 0, -1):
        winners[at] = at - len(prices) if at >= len(prices) else winners[2 * at]
    for half in range(len(ends)):
        following[half], first[ends[half]] = first[ends[half]], half

    steps = by_formula = traced = 0
    waiting, by_network = len(stale), False
    while True:
        for edge in stale[:waiting]:
            a, b = ends[2 * edge], ends[2 * edge + 1]
            p, q = regions.sums[a], regions.sums[b]
            if _one_flat_area(p, q):
                price = -np.inf
            elif boundaries[edge, LENGTH] <= POINT and _is_thick(p) and _is_thick(q):
                price = POINT_COST
            elif by_network:
                row = traced % len(trace.inputs)
                trace.pairs[row, 0], trace.pairs[row, 1], trace.pairs[row, 2] = steps, a, b
                _describe(regions, a, b, boundaries[edge], trace.inputs[row])
                price = _output(network, trace.inputs[row])
                traced += 1
            else:
                price = _formula(regions, a, b, boundaries[edge])
            _reprice(queue, edge, price)

        best = winners[1]
        if prices[best] == np.inf:
            return by_formula, steps
        few = len(merges) - steps <= NETWORK_REGIONS and prices[best] > -np.inf
        if not by_network and (few or prices[best] > NETWORK_COST):
            waiting, by_network = 0, True
            for edge in range(len(boundaries)):
                stale[waiting] = edge
                waiting += prices[edge] < np.inf
            continue

        a, b = ends[2 * best], ends[2 * best + 1]
        merges[steps, 0], merges[steps, 1], costs[steps] = a, b, prices[best]
        steps += 1
        by_formula += not by_network
        _reprice(queue, best, np.inf)
        _absorb(regions, a, b, boundaries[best])
        waiting = _relink(a, b, boundaries, ends, links, queue, stale)
