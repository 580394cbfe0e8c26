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
from colorseg_cli.parallel import available_cores
from colorseg_cli.reading.raster import Raster
from colorseg_cli.reading.truth import read_truths
from colorseg_cli.spatial.regions.constants import Costs, Cues
from colorseg_cli.spatial.regions.hierarchy import Hierarchy
from colorseg_cli.spatial.regions.merging import merge

STOPS = (-0.25, 0.0, 0.25)
WORTH = np.array([2.0, -0.2, 1.0])  # of PRI, VOI and covering
FIXED = ("boundary", "superpixel_size")  # the first sets the costs' scale, the second the time taken
SIGNED = {"stop": 0.6, "level": 1.0, "margin": 1.0, "clutter": 2.0, "interior": 1.5, "chroma": 0.6, "lightness": 0.6}
POPULATION, PARENTS = 16, 5


def load(root):
    """Yield each training image and its mirror image, with their ground truths."""
    for path in sorted((root / "images" / "train").glob("*.jpg")):
        pixels = read(path).whole().pixels
        truths = read_truths([str(root / "groundTruth" / "train" / f"{path.stem}.mat")], (), 1)
        for step in (1, -1):
            yield Raster.from_array(pixels[:, ::step]), [truth.ids[:, ::step].astype(np.uint8) for truth in truths]


def prepare(raster, truths, cues):
    """Return an image's graph, and for each truth its overlaps with the superpixels as rows of (id, class, pixels)."""
    settings = Settings(regions=True)
    hierarchy = Hierarchy(raster, fit_space(draw_sample(raster, 4096), "uint8", settings), settings, cues)
    ids, graph = hierarchy.graph(hierarchy.superpixel_size)
    overlaps = []
    for truth in truths:
        classes = int(truth.max()) + 1
        counts = np.bincount((ids * classes + truth).ravel())
        cells = np.flatnonzero(counts)
        overlaps.append((np.array([*divmod(cells, classes), counts[cells]]), classes))
    return graph, overlaps


def score(prepared, costs):
    graph, overlaps = prepared
    tree, scores = merge(graph, costs), np.zeros(3)
    for offset in STOPS:
        regions, count = tree.cut(tree.steps_below(costs.stop + offset))
        for cells, classes in overlaps:
            _add_scores(cells, regions, np.zeros((classes + 1, count + 2)), scores)
    return scores / (len(STOPS) * len(overlaps))


@kernel
def _add_scores(cells, regions, table, scores):
    """PRI, VOI and covering as in `partition_scores`, which would take most of the search's time. Margins come last."""
    for i in range(cells.shape[1]):
        row, column = cells[1, i], regions[cells[0, i]]
        for y in (row, -1):
            table[y, column] += cells[2, i]
            table[y, -1] += cells[2, i]
    total = table[-1, -1]
    scores[0] += 1
    for row in range(len(table) - 1):
        best = 0.0
        for column in range(table.shape[1] - 1):
            cell, area, size = table[row, column], table[row, -1], table[-1, column]
            if cell:
                scores[0] -= cell * (area + size - 2 * cell) / total**2
                scores[1] += cell * np.log2(area * size / cell**2) / total
                best = max(best, area * cell / (area + size - cell))
        scores[2] += best / total


def varied(start, steps):
    """Move signed constants by addition, and all others by a factor."""
    values = {
        name: value + step * SIGNED[name] if name in SIGNED else value * np.exp(step)
        for (name, value), step in zip(start._asdict().items(), steps, strict=True)
    }
    return start._replace(**{name: float(value) for name, value in values.items() if name not in FIXED})


def search(start, measure, generations, spread):
    random = np.random.default_rng(0)
    center, spreads = np.zeros(len(start)), np.full(len(start), spread)
    shares = np.log(PARENTS + 0.5) - np.log(np.arange(1, PARENTS + 1))
    shares /= shares.sum()
    for generation in range(generations):
        draws = random.standard_normal((POPULATION // 2, len(start)))
        draws = np.vstack([draws, -draws])
        best = draws[np.argsort([-measure(varied(start, center + spreads * draw)) @ WORTH for draw in draws])[:PARENTS]]
        center += spreads * (shares @ best)
        spreads *= np.sqrt(0.85 + 0.15 * shares @ best**2)
        current = varied(start, center)
        values = ", ".join(f"{name}={value:.3g}" for name, value in current._asdict().items())
        print(generation, measure(current).round(4), values, flush=True)


@click.command(help=__doc__)
@click.argument("bsds", type=click.Path(exists=True, path_type=Path))
@click.argument("group", type=click.Choice(["costs", "cues"]))
@click.option("--generations", default=30)
@click.option("--spread", default=0.2)
def main(bsds, group, generations, spread):
    images = list(load(bsds))
    with ThreadPoolExecutor(available_cores()) as pool:

        def mean(function, items):
            return np.mean(list(pool.map(function, items)), axis=0)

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
