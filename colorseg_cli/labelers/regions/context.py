"""Judge each boundary twice: by its own cues, and then also by how the boundaries around it were judged.

A faint piece of a long contour gains by that, and a strong edge among many others loses.
"""

import numpy as np

from ...arrays import Floats
from . import grids
from .cues import Cues, Named, floored_log, low_and_high
from .graph import Graph
from .networks import Network, Networks, sigmoid


def boundary_odds(graph: Graph, cues: Cues, networks: Networks) -> Floats:
    """Return, for each edge, the log odds that people would draw a boundary there."""
    return networks.context.output(with_context(graph, cues, networks.edge))


def with_context(graph: Graph, cues: Cues, edge_network: Network) -> Floats:
    """Return (inputs, edges): the cues, and then their context."""
    own = np.array(list(cues.edges.values()), np.float32)
    return np.concatenate([own, list(context(graph, edge_network.output(own)).values())], dtype=np.float32)


def context(graph: Graph, odds: Floats) -> Named:
    edges, (across_x, across_y) = graph.edges, graph.edges.normals
    strengths = sigmoid(odds) * edges.lengths
    rims = [graph.around_nodes(values).take(edges.ends) - values for values in (strengths, edges.lengths)]
    cues = {"odds": odds, **low_and_high("rim", *floored_log(np.abs(rims[0]) / (rims[1] + 1), 0.01))}

    cosine, sine = across_x**2 - across_y**2, 2 * across_x * across_y  # of twice the angle, so that sides do not matter
    sums = grids.scattered(
        graph.ids.shape, edges.centers, [edges.lengths, strengths, strengths * cosine, strengths * sine]
    )

    def strength_near(grid: grids.CellGrid, places: Floats) -> Floats:
        """Return the mean strength of all boundaries there, and that weighed by how parallel they are to this one."""
        length, strength, by_cosine, by_sine = grid.at(places)
        parallel = np.abs(strength + by_cosine * cosine + by_sine * sine) / 2
        return floored_log(np.array([strength, parallel]) / (length + 0.3), 0.01)

    near = sums.blurred(0.8)
    far = near.blurred(1.2)
    for direction, unit in (("along", np.array([-across_y, across_x])), ("beside", edges.normals)):
        for reach, grid in ((7, near), (16, far)):
            one, other = (strength_near(grid, edges.centers + side * unit) for side in (-reach, reach))
            cues |= low_and_high(f"{direction}_{reach}", one[0], other[0])
            cues |= low_and_high(f"parallel_{direction}_{reach}", one[1], other[1])
    cues["wide"], cues["parallel_wide"] = strength_near(sums.halved().blurred(3), edges.centers)
    cues["image_strength"] = np.full_like(odds, np.log(strengths.sum() / (edges.lengths.sum() + 1) + 0.01))
    return cues
