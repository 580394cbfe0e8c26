"""Train the networks of the regions stage on the `train` split of BSDS500, and write their weights.

BSDS is the folder that holds `images` and `groundTruth`.
"""

import json
from pathlib import Path

import click
import numpy as np
from regions_examples import examples, prepare, read_photos
from regions_fitting import Lessons, fit

from colorseg_cli import Settings
from colorseg_cli.labelers.regions.cues import WEIGHTS, Network, Networks, with_context
from colorseg_cli.labelers.regions.merging import FEWER, PAIR_INPUTS, Trace, merge
from colorseg_cli.scoring.overlap import Overlap, overlap_scores

CREDIT = (
    "Trained on the train split of BSDS500: P. Arbeláez, M. Maire, C. Fowlkes and J. Malik, Contour Detection and "
    "Hierarchical Image Segmentation, IEEE TPAMI 33(5), 2011. It holds none of the data set's images or labels."
)
EDGES_PER_IMAGE = 1000
ROUNDS = 2
TRACE_ROWS = 20_000
STOPS = np.linspace(-0.6, 1.2, 19)  # log odds at which merging might end
WORTH = {"pri": 3.0, "voi": -0.2, "covering": 1.0}  # in choosing among them


def partition_scores(table: np.ndarray) -> dict[str, float | None]:
    """Score a whole table of pixels by class and label."""
    rows, columns = table.nonzero()
    return overlap_scores(Overlap.of(rows, columns, table[rows, columns], np.ones(len(rows), bool)))


def edge_lessons(example, random, edge_network=None):
    """Draw boundaries by length. The target is the share of people who draw them. Given a network, add the context."""
    graph, cues, overlaps, weight = example
    chosen = random.choice(len(graph.edges.lengths), EDGES_PER_IMAGE, p=graph.edges.lengths / graph.edges.lengths.sum())
    sides = np.array([overlap.argmax(axis=1)[graph.edges.ends[:, chosen]] for overlap in overlaps])
    inputs = with_context(graph, cues, edge_network) if edge_network else np.array(list(cues.edges.values()))
    return Lessons(inputs[:, chosen].T, (sides[:, 0] != sides[:, 1]).mean(axis=0), np.full(len(chosen), weight))


def pair_lessons(example, networks, random):
    """Merge with `networks`, and learn from the pairs that come up.

    The target is the chance that a pixel from each region lies in a different true segment, which is what the Rand
    index counts. Pairs of large regions matter most, so they weigh more and are drawn more often.
    """
    trace = Trace.empty(TRACE_ROWS)
    tree = merge(example.graph, example.cues, networks, trace)
    pairs = trace.pairs[trace.pairs[:, 0] >= 0]
    first, second = overlaps_when_priced(np.hstack(example.overlaps), tree, pairs)
    truths = len(example.overlaps)
    a, b = first.sum(axis=1) / truths, second.sum(axis=1) / truths
    stakes = (a * np.log1p(b / a) + b * np.log1p(a / b)) / tree.areas[1:].sum()  # the entropy that the merge removes
    chances = np.minimum(20 * stakes, 1)
    drawn = np.flatnonzero(random.random(len(pairs)) < chances)
    together = np.einsum("ij,ij->i", first, second) / (truths * a * b)
    return Lessons(trace.inputs[drawn], 1 - together[drawn], example.weight * (stakes**0.75 / chances)[drawn])


def overlaps_when_priced(table, tree, pairs):
    """Replay the merges on the rows of `table`. Return both regions' rows for each (merges before, node, node)."""
    found, done = np.empty((2, len(pairs), table.shape[1])), 0
    for step, start, count in zip(*np.unique(pairs[:, 0], return_index=True, return_counts=True), strict=True):
        for stays, joins in tree.merges[done:step].tolist():
            table[stays] += table[joins]
        found[:, start : start + count], done = table[pairs[start : start + count, 1:].T], step
    return found


def first_guess():
    """A pair network for the first round. It adds the logarithms of strength, size, and color and texture distance."""
    weights = np.zeros((1, PAIR_INPUTS), np.float32)
    weights[0, [0, 1, 4, 5]] = 1.5, 0.5, 0.25, 0.25
    return Network(weights, *np.float32([[100], [1], [-100]]))  # the bias keeps the one unit from being cut off


def scores_at_stops(example, networks):
    """Return (stops, 4): the number of regions, and the scores of `WORTH`."""
    tree, rows = merge(example.graph, example.cues, networks), []
    finest = tree.cut(tree.steps_up_to(STOPS[0]))[0]
    _, members = np.unique(finest, return_index=True)
    tables = [np.eye(len(members))[finest].T @ overlap for overlap in example.overlaps]
    for stop in STOPS:
        regions, count = tree.cut(tree.steps_up_to(stop))
        joined = (np.eye(count + 1)[regions[members]].T @ table for table in tables)
        scores = [partition_scores(table[1:, table[1:].any(axis=0)].T) for table in joined]
        rows.append([count, *(np.mean([each[name] for each in scores]) for name in WORTH)])
    return rows


def calibrated(networks, plain):
    """Scale the pair network's output, so that 0 is the best stop and each unit gives a third fewer regions."""
    curve = np.mean([scores_at_stops(example, networks) for example in plain], axis=0)
    best = np.polynomial.Polynomial.fit(STOPS, curve[:, 1:] @ list(WORTH.values()), 4)(STOPS).argmax()
    stop, (regions, pri, voi, covering) = STOPS[best], curve[best]
    slope = np.polyfit(STOPS, np.log(curve[:, 0]), 1)[0]
    unit = np.log(FEWER) / max(-slope, 0.1)  # very plain images have the same regions at every stop
    click.echo(
        f"stop {stop:.2f}: {regions:.1f} regions, PRI {pri:.3f}, VOI {voi:.3f}, covering {covering:.3f} on train"
    )
    pair = networks.pair
    return networks._replace(pair=pair._replace(votes=pair.votes / unit, offset=(pair.offset - stop) / unit))


def train(fresh_examples, random):
    """Each stage learns from the ones before it, on new copies of the images."""

    def fit_to_edges(units, edge_network=None):
        lessons = Lessons.pooled(edge_lessons(example, random, edge_network) for example in fresh_examples())
        click.echo(f"learning from {len(lessons.targets):,} boundaries")
        return fit(lessons, random, units=units, epochs=6, decay=0.1)

    edge = fit_to_edges(16)
    networks, parts = Networks(edge, fit_to_edges(32, edge), first_guess()), []
    for _ in range(ROUNDS):
        parts += [pair_lessons(example, networks, random) for example in fresh_examples()]
        lessons = Lessons.pooled(parts)
        click.echo(f"learning from {len(lessons.targets):,} pairs")
        networks = networks._replace(pair=fit(lessons, random, units=32, epochs=8, decay=0.4, noise=0.3))
    return networks


def document(networks, cue_names):
    """Lay the weights out as JSON, with a line for each array and five digits for each number."""
    rounded = np.vectorize(lambda number: float(f"{number:.5g}"))
    entries = [f'"credit": {json.dumps(CREDIT)}', f'"cues": {json.dumps(cue_names)}']
    for name, network in networks._asdict().items():
        arrays = (f'"{part}": {json.dumps(rounded(array).tolist())}' for part, array in network._asdict().items())
        entries.append(f'"{name}": {{\n' + ",\n".join(arrays) + "\n}")
    return "{\n" + ",\n".join(entries) + "\n}\n"


@click.command(help=__doc__)
@click.argument("bsds", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=WEIGHTS)
@click.option("--seed", default=0)
def main(bsds, output, seed):
    photos = list(read_photos(bsds, "train"))
    if not photos:
        raise click.UsageError(f"{bsds / 'images/train'} holds no photos")
    random = np.random.default_rng(seed)
    networks = train(lambda: examples(photos, random), random)
    networks = calibrated(networks, (prepare(photo, Settings()) for photo in photos))
    output.write_text(document(networks, list(prepare(photos[0], Settings()).cues.edges)))


if __name__ == "__main__":
    main()
