"""Tune the regions stage's constants on BSDS500's training images, and print them for `constants.py`.

    python scripts/tune_regions.py BSDS500/data costs    # quick: reuses each image's graph
    python scripts/tune_regions.py BSDS500/data cues

The search is an evolution strategy with a diagonal covariance, started from the current values. Each image is also
used mirrored, and scores are averaged over nearby stopping costs; both keep it from fitting noise.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import numpy as np

from colorseg_cli import Settings, read
from colorseg_cli.features.sample import draw_sample
from colorseg_cli.features.space import fit_space
from colorseg_cli.jit import kernel
from colorseg_cli.labelers.regions.constants import Costs, Cues
from colorseg_cli.labelers.regions.hierarchy import Hierarchy
from colorseg_cli.labelers.regions.merging import merge
from colorseg_cli.parallel import available_cores
from colorseg_cli.reading.raster import Raster
from colorseg_cli.reading.truth.files import read_truths

STOPS = np.linspace(-2, 2, 17)  # around `Costs.stop`; the search takes the best, averaged with its neighbors
NEIGHBORS = 3
WORTH = np.array([2.0, -0.2, 1.0])  # of PRI, VOI and covering
FIXED = ("size", "stop", "superpixel_size")  # the scale of the costs; see STOPS; the time taken
POPULATION, PARENTS = 16, 5


def load(root):
    """Yield each training image and its mirror image, with their ground truths."""
    for path in sorted((root / "images" / "train").glob("*.jpg")):
        pixels = read(path).whole().pixels
        truths = read_truths([str(root / "groundTruth" / "train" / f"{path.stem}.mat")], (), 1)
        for step in (1, -1):
            yield Raster.from_array(pixels[:, ::step]), [truth.ids[:, ::step].astype(np.uint8) for truth in truths]


def prepare(raster, truths, cues):
    """Return an image's graph, and its superpixels' overlaps with the classes of all its truths, numbered through."""
    settings = Settings(regions=True)
    hierarchy = Hierarchy(raster, fit_space(draw_sample(raster, 4096), "uint8", settings), settings, cues)
    ids, graph = hierarchy.graph(hierarchy.superpixel_size)
    cells, classes = [], 0
    for truth in truths:
        size = int(truth.max()) + 1
        counts = np.bincount((ids * size + truth).ravel())
        at = np.flatnonzero(counts)
        cells.append([at // size, at % size + classes, counts[at]])
        classes += size
    return graph, (np.hstack(cells), classes, len(truths))


def score(prepared, costs):
    """Return PRI, VOI and covering for each stopping cost."""
    graph, (cells, classes, truths) = prepared
    tree = merge(graph, costs)
    steps = np.maximum.accumulate(tree.costs).searchsorted(costs.stop + STOPS, side="right")
    regions, count = tree.cut(int(steps[0]))
    table = np.bincount(cells[1] * (count + 1) + regions[cells[0]], cells[2], classes * (count + 1)).reshape(
        classes, -1
    )
    scores = np.zeros((len(STOPS), 3))
    _score_cuts(
        table, regions[tree.merges[steps[0] :]], steps - steps[0], np.bincount(regions, graph.sums[:, 0]), scores
    )
    scores /= truths
    scores[:, 0] += 1
    return scores


@kernel
def _score_cuts(table, merges, steps, sizes, scores):
    """Merge the columns step by step, and score as `partition_scores` does, which would take most of the time."""
    total, done = sizes.sum(), 0
    for cut in range(len(steps)):
        for a, b in merges[done : steps[cut]]:
            sizes[a] += sizes[b]
            for row in table:
                row[a], row[b] = row[a] + row[b], 0
        done = steps[cut]
        for row in table:
            area, best = row.sum(), 0.0
            for column in range(len(row)):
                cell, size = row[column], sizes[column]
                if cell:
                    scores[cut, 0] -= cell * (area + size - 2 * cell) / total**2
                    scores[cut, 1] += cell * np.log2(area * size / cell**2) / total
                    best = max(best, area * cell / (area + size - cell))
            scores[cut, 2] += best / total


def at_best_stop(curve):
    """Return the mean scores around the best stopping cost, and its offset."""
    smooth = np.lib.stride_tricks.sliding_window_view(curve, NEIGHBORS, axis=0).mean(axis=2)
    best = np.argmax(smooth @ WORTH)
    return smooth[best], STOPS[best + NEIGHBORS // 2]


def varied(start, steps):
    changes = zip(start._fields, np.multiply(start, np.exp(steps)).tolist(), strict=True)
    return start._replace(**{name: value for name, value in changes if name not in FIXED})


def search(start, measure, generations, spread):
    random = np.random.default_rng(0)
    center, spreads = np.zeros(len(start)), np.full(len(start), spread)
    shares = np.log(PARENTS + 0.5) - np.log(np.arange(1, PARENTS + 1))
    shares /= shares.sum()
    for generation in range(generations):
        draws = random.standard_normal((POPULATION // 2, len(start)))
        draws = np.vstack([draws, -draws])
        best = draws[
            np.argsort([-measure(varied(start, center + spreads * draw))[0] @ WORTH for draw in draws])[:PARENTS]
        ]
        center += spreads * (shares @ best)
        spreads *= np.sqrt(0.85 + 0.15 * shares @ best**2)
        current = varied(start, center)
        values = ", ".join(f"{name}={value:.3g}" for name, value in current._asdict().items() if name not in FIXED)
        scores, offset = measure(current)
        print(generation, scores.round(4), values, f"stop={Costs().stop + offset:.3g}", flush=True)


@click.command(help=__doc__)
@click.argument("bsds", type=click.Path(exists=True, path_type=Path))
@click.argument("group", type=click.Choice(["costs", "cues"]))
@click.option("--generations", default=30)
@click.option("--spread", default=0.2)
def main(bsds, group, generations, spread):
    images = list(load(bsds))
    with ThreadPoolExecutor(available_cores()) as pool:

        def mean(function, items):
            return at_best_stop(np.mean(list(pool.map(function, items)), axis=0))

        if group == "costs":
            graphs = list(pool.map(lambda image: prepare(*image, Cues()), images))
            search(Costs(), lambda costs: mean(lambda graph: score(graph, costs), graphs), generations, spread)
        else:
            search(
                Cues(),
                lambda cues: mean(lambda image: score(prepare(*image, cues), Costs()), images),
                generations,
                spread,
            )


if __name__ == "__main__":
    main()
