"""Redo the ColorRcP paper's Table 1 and the rough-set paper's Figure 2, and print them as Markdown."""

import csv
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import click

CONFIGS = Path(__file__).parent.parent / "configs" / "paper"
IMAGES = (35070, 42049, 67079, 80099, 113044, 118035, 124084, 135069, 196073, 198023, 208001, 210088)
METRICS = ("pri", "voi", "gce", "bde")
PUBLISHED = {
    "simple-cut": (0.795, 1.984, 0.174, 4.093),
    "hampel": (0.813, 1.901, 0.169, 3.983),
    "geman-mcclure": (0.798, 2.066, 0.172, 4.095),
    "asad": (0.808, 1.982, 0.194, 4.085),
    "insha": (0.810, 1.924, 0.176, 4.012),
}


def find(root, name):
    path = next(root.rglob(name), None)
    if path is None:
        raise click.UsageError(f"found no {name} under {root}; run make paper BSDS=<the BSDS500 folder>")
    return path


def sweep(name, images, output, *options):
    command = [sys.executable, "-m", "colorseg_cli", "sweep", *images, "-c", CONFIGS / f"{name}.yaml", *options]
    subprocess.run([*command, "-q", "-o", output / name], check=True)
    with (output / name / "results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def grouped(rows, *keys):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def with_best_counts(rows):
    """Average the metrics, taking for each image the one count with the highest PRI."""
    best = [max(image, key=lambda row: float(row["pri"])) for image in grouped(rows, "image").values()]
    return [fmean(float(row[metric]) for row in best) for metric in METRICS]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


@click.command(help=__doc__)
@click.argument("bsds", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
def main(bsds, output):
    data = find(bsds, "groundTruth").parent
    images = [find(data / "images", f"{number}.jpg") for number in IMAGES]
    truth = "--truth", data / "groundTruth", "--subset"

    rows = [
        [
            name,
            *(
                f"{ours:.3f} ({theirs:.3f})"
                for ours, theirs in zip(with_best_counts(group), PUBLISHED[name], strict=True)
            ),
        ]
        for (name,), group in grouped(sweep("table1", images, output, *truth), "estimator").items()
    ]
    rows.append(["regions", *(f"{value:.3f}" for value in with_best_counts(sweep("regions", images, output, *truth)))])
    print_table(["Measured (published)", *map(str.upper, METRICS)], rows)

    curves = defaultdict(dict)
    for (algorithm, count), group in grouped(sweep("figure2", images, output), "algorithm", "clusters").items():
        curves[algorithm][count] = f"{fmean(float(row['turi']) for row in group):.2f}"
    print_table(["Turi's index at", *curves["kmeans"]], ([name, *curve.values()] for name, curve in curves.items()))
    print(f"The plot is in {output / 'figure2' / 'report.html'}")


if __name__ == "__main__":
    main()
