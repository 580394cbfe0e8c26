"""Judge the boundaries between superpixels: the cues, and the networks that weigh them."""

import functools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...support.arrays import Array, Floats
from .appearance import Appearance, CellGrid, histograms, means, scattered
from .graph import Edges, Graph

# The trained networks, and their file.

WEIGHTS = Path(__file__).with_name("weights.json")


class Network(NamedTuple):
    """One hidden layer of rectified linear units, and one output."""

    weights: Floats  # (units, inputs)
    biases: Floats  # (units,)
    votes: Floats  # (units,): their weights in the output
    offset: Floats  # (1,): the output's bias

    def hidden(self, inputs: Floats) -> Floats:
        """Map (inputs, count) to (units, count)."""
        units = self.weights @ inputs
        units += self.biases[:, None]
        return np.maximum(units, 0, out=units)

    def output(self, inputs: Floats) -> Floats:
        return self.votes @ self.hidden(inputs) + self.offset


class Networks(NamedTuple):
    edge: Network  # gives the log odds that people would draw a boundary between two superpixels
    context: Network  # does so again, knowing the first one's answers nearby
    pair: Network  # gives the coarseness at which two regions are one


@functools.cache
def trained_networks() -> Networks:
    document = json.loads(WEIGHTS.read_bytes())
    layers = (document[name] for name in Networks._fields)
    return Networks(*(Network(*(np.array(each[part], np.float32) for part in Network._fields)) for each in layers))


def sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


# What the networks are told about the superpixels, and about the boundaries between them.
#
# Most cues are logarithms, each with a floor below which differences are noise. None depends on which of a boundary's
# two superpixels comes first.

Named = dict[str, Array]


class Contents(NamedTuple):
    """What each superpixel holds, as means over its pixels."""

    colors: Floats  # (nodes, bins): histograms
    textons: Floats
    habitats: Floats  # (nodes, bins): the dot product of two says how much their colors lie together in the image
    rarity: Floats  # (nodes,): the negative logarithm of its colors' share of the image


class Cues(NamedTuple):
    contents: Contents
    edges: Named  # each is (edges,)


def gather_cues(graph: Graph, look: Appearance) -> Cues:
    count, areas = len(graph.nodes.areas) - 1, graph.nodes.areas.clip(1).astype(np.float32)[:, None]
    colors, color_grid = histograms(graph.ids, count, look.colors, len(look.softening), 0)
    textons, texton_grid = histograms(graph.ids, count, look.textons, look.texton_count, 1)
    softened = color_grid.cells.reshape(-1, len(look.softening)) @ look.softening
    color_grids = _scales(color_grid._replace(cells=softened.reshape(color_grid.cells.shape)), 0.9)
    texton_grids = _scales(texton_grid, 0.67)

    colors = colors @ look.softening
    totals = colors[1:].sum(axis=0)
    colors /= areas
    rarity = colors @ -floored_log(totals / totals.sum(), 1e-3)
    contents = Contents(colors, textons / areas, colors @ _habitats(color_grids[1]), rarity)

    edges = {
        **_across_pixels(graph.edges),
        **_contrasts(graph.edges.centers, graph.edges.normals, color_grids, texton_grids),
        **_profiles(graph.edges, means(*look.lab, look.gradient)),
        **_between_nodes(graph, contents),
        **_placement(graph),
    }
    for name in ("gradient", "color_11", "texture_4"):
        edges[f"image_{name}"] = np.full_like(edges[name], edges[name].sum() / max(len(edges[name]), 1))
    return Cues(contents, edges)


def _scales(grid: CellGrid, middle_blur: float) -> list[CellGrid]:
    middle = grid.halved().blurred(middle_blur)
    return [grid.blurred(0.58), middle, middle.halved().blurred(0.8)]


def _habitats(grid: CellGrid) -> Floats:
    """Return a row for each color, such that the dot product of two is P(both in one cell) / (P(one)·P(other))."""
    cells = grid.cells.reshape(-1, grid.cells.shape[2])
    together = (cells.T @ cells).astype(float)
    together /= together.sum()
    alone = together.sum(axis=0) + 1e-6
    lift = together / np.outer(alone, alone)
    lift += np.diag(1e-3 * lift.diagonal() + 1e-6)  # twin colors would leave it singular
    return np.linalg.cholesky(lift).astype(np.float32)


def _across_pixels(edges: Edges) -> Named:
    spread = np.sqrt(np.maximum(edges.gradient_squared - edges.gradient**2, 0))
    return {
        "length": np.log(edges.lengths),
        "straightness": edges.straightness,
        "gradient": floored_log(edges.gradient, 0.2),
        "gradient_spread": spread / (edges.gradient + 0.2),
        "jump": floored_log(edges.jumps, 0.3),
        "lightness_1": floored_log(np.abs(edges.changes[0]), 0.3),
        "chroma_1": floored_log(_length(edges.changes[1:]), 0.3),
    }


def _contrasts(centers: Floats, normals: Floats, colors: list[CellGrid], textons: list[CellGrid]) -> Named:
    """Compare local histograms at three distances to either side."""
    distances = {}
    for reach, color, texton in zip((4, 11, 26), colors, textons, strict=True):
        sides = centers - reach * normals, centers + reach * normals
        distances[f"color_{reach}"], distances[f"texture_{reach}"] = color.contrast(*sides), texton.contrast(*sides)
    along = 11 * np.array([-normals[1], normals[0]])
    distances["color_along"] = colors[1].contrast(centers - along, centers + along)
    # Within a texture, a boundary looks just like its flanks.
    flanks = [textons[1].contrast(centers, centers + reach * normals) for reach in (-16, 16)]
    distances |= low_and_high("flank", *flanks)
    return {name: floored_log(distance, 0.05) for name, distance in distances.items()}


def _profiles(edges: Edges, sharp: CellGrid) -> Named:
    """Follow L, a, b and the gradient across the boundary. They tell a step from a line, and from clutter."""
    normals, soft = edges.normals, sharp.blurred(2.3)
    cues: Named = {}
    for reach, grid in ((4, sharp), (12, soft)):
        before, middle, after = (grid.at(edges.centers + side * normals) for side in (-reach, 0, reach))
        change = after - before
        cues |= {
            f"lightness_{reach}": floored_log(np.abs(change[0]), 1),
            f"chroma_{reach}": floored_log(_length(change[1:3]), 1),
            f"agreement_{reach}": np.tanh(change[0] * edges.changes[0] / 20),
            f"ridge_{reach}": _signed_log(middle[0] - before[0] - change[0] / 2),
            **low_and_high(f"clutter_{reach}", floored_log(before[3], 0.2), floored_log(after[3], 0.2)),
        }
    return {"surround": floored_log(middle[3], 0.2), **cues}


def _between_nodes(graph: Graph, contents: Contents) -> Named:
    nodes, ends = graph.nodes, graph.edges.ends

    def both(values: Array) -> Floats:
        return values.astype(np.float32).take(ends, axis=-1)

    def dot(rows: Floats) -> Floats:
        return np.einsum("ij,ij->i", rows.take(ends[0], axis=0), rows.take(ends[1], axis=0))

    lightness, a, b = both(nodes.lab)
    vividness = a * a + b * b + 25
    together = dot(contents.habitats)
    alone = both(np.einsum("ij,ij->i", contents.habitats, contents.habitats))
    return {
        "node_lightness": floored_log(np.abs(lightness[1] - lightness[0]), 1),
        "node_chroma": floored_log(_length([a[1] - a[0], b[1] - b[0]]), 1),
        "node_hue": (a[0] * a[1] + b[0] * b[1] + 25) / np.sqrt(vividness[0] * vividness[1]),
        "node_color": floored_log(1 - dot(np.sqrt(contents.colors)), 0.02),
        "node_texture": floored_log(1 - dot(np.sqrt(contents.textons)), 0.02),
        "together": floored_log(together, 0.02),
        "apart": floored_log(1 - together / np.sqrt(alone[0] * alone[1]), 0.02),
        "a": _signed_log((a[0] + a[1]) / 20),
        "b": _signed_log((b[0] + b[1]) / 20),
        **low_and_high("lightness", *lightness),
        **low_and_high("area", *np.log(both(nodes.areas))),
        **low_and_high("node_gradient", *floored_log(both(nodes.gradient), 0.2)),
        **low_and_high("rarity", *both(contents.rarity)),
    }


def _placement(graph: Graph) -> Named:
    (height, width), (x, y), normals = graph.ids.shape, graph.edges.centers, graph.edges.normals
    return {
        "y": y / height,
        "off_center": np.abs(x / width - 0.5),
        "to_frame": floored_log(np.minimum(np.minimum(x, width - x), np.minimum(y, height - y)), 2),
        "level": np.abs(normals[1]),
        "lighter_below": _signed_log(graph.edges.changes[0] * normals[1]),
    }


def low_and_high(name: str, first: Floats, second: Floats) -> Named:
    return {f"{name}_low": np.minimum(first, second), f"{name}_high": np.maximum(first, second)}


def _length(vectors: Floats | list[Floats]) -> Floats:
    return np.sqrt(vectors[0] ** 2 + vectors[1] ** 2)


def floored_log(values: Floats, floor: float) -> Floats:
    return np.log(values + floor)


def _signed_log(values: Floats) -> Floats:
    return np.copysign(floored_log(np.abs(values), 1), values)


# Judge each boundary twice: by its own cues, and then also by how the boundaries around it were judged.
#
# A faint piece of a long contour gains by that, and a strong edge among many others loses.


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
    sums = scattered(graph.ids.shape, edges.centers, [edges.lengths, strengths, strengths * cosine, strengths * sine])

    def strength_near(grid: CellGrid, places: Floats) -> Floats:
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
