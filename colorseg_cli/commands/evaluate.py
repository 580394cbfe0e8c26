"""`colorseg evaluate`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ..measuring.question import Ratio
from ..reading.options import ReadOptions
from ..scoring.metrics import BOUNDARY_METRICS, DIRECTIONS, UNLABELED_RULES
from . import options

if TYPE_CHECKING:
    from ..batch.score_tables import Report

MAX_PRINTED_CLASSES = 12


@options.command(usual="output truth ratios objects boundaries subset")
@click.argument("labels", type=options.EXISTING)
@options.label_suffix
@options.output("OUT", "The folder for the scores.")
@options.truth
@options.ratios
@click.option("--objects", multiple=True, metavar="CLASSES", help="Score the count and the objects of these classes.")
@click.option(
    "--min-size", type=click.IntRange(0), metavar="PIXELS", help="Drop smaller objects.  [default: the model's]"
)
@click.option("--split", is_flag=True, help="Part round objects that touch, as measure does.")
@options.class_field
@click.option(
    "--images", type=options.EXISTING, metavar="DIR", help="The images, for Turi's index of another tool's labels."
)
@options.match
@click.option(
    "--unlabeled",
    type=click.Choice(UNLABELED_RULES),
    default="auto",
    help="How pixels without a label count.  [default: wrong, unless the image has no data there]",
)
@options.boundaries
@options.subset
@options.max_megapixels
@options.running
def evaluate(
    *,
    labels: str,
    label_suffix: str,
    output: str,
    truth: options.Truth,
    class_field: str | None,
    images: str | None,
    match: str,
    unlabeled: str,
    boundaries: bool,
    ratios: tuple[Ratio, ...],
    objects: tuple[str, ...],
    min_size: int | None,
    split: bool,
    subset: bool,
    max_megapixels: float,
    running: options.Running,
) -> None:
    """Score label maps against ground truth.

    LABELS is an output folder of 'colorseg segment', or a folder of label maps from any tool.

    \b
      colorseg evaluate out --truth BSDS500/data/groundTruth/val -o scores
      colorseg evaluate out --truth masks --ratio severity=lesion/leaf+lesion --objects lesion -o scores
      colorseg evaluate out --truth fields.shp --class-field crop -o scores
      colorseg evaluate slic_labels --images photos -o scores
    """
    from ..batch.evaluate import Request, evaluate_files

    console = running.console()
    request = Request(
        labels=labels,
        label_suffix=label_suffix,
        output=output,
        truth=truth.files(of_label_maps=True),
        images=images,
        match=match,
        unlabeled=unlabeled,
        boundaries=boundaries,
        ratios=ratios,
        objects=objects,
        min_size=min_size,
        split=split,
        reading=truth.added_to(ReadOptions(max_megapixels=max_megapixels, class_field=class_field)),
        subset=subset,
        options=options.recorded(),
    )
    totals, report, has_classes, problem = evaluate_files(request, console.executor())
    for table in _class_scores(report) if has_classes and report.classes else _all_scores(report):
        console.table(table)
    if ratios:
        rows = ([name, *map(report.summary.get, columns)] for name, columns in report.ratios.items())
        console.table([["ratio", "true", "predicted", "mean error"], *rows])
    if report.objects:
        rows = ([name, *scores.values()] for name, scores in report.objects.items())
        console.table([["objects", "true", "found", "f1"], *rows])
    if problem:
        raise InputError(f"classes cannot be compared: {problem}")
    console.finish(totals, f"scores in {output}")


def _class_scores(report: "Report") -> Iterator[list[list[Any]]]:
    """Lead with the scores of all pixels together, which the matrix bears out."""
    summary, metrics = report.summary, ("accuracy", "kappa", "miou")
    more = _defined(summary, "images", *BOUNDARY_METRICS, "match", "scored")
    yield [
        ["", *metrics, *more],
        ["pooled", *(summary[f"pooled_{metric}"] for metric in metrics), *map(summary.get, more)],
        *[["mean of images", *map(summary.get, metrics), *[""] * len(more)]] * (summary["images"] > 1),
    ]
    if len(report.classes) <= MAX_PRINTED_CLASSES and (matrix := report.matrix()):
        yield matrix


def _all_scores(report: "Report") -> Iterator[list[list[Any]]]:
    columns = _defined(report.summary, "images", *DIRECTIONS, "pooled_kappa", "match", "scored")
    yield [columns, [report.summary[column] for column in columns]]
    if 0 < len(report.classes) <= MAX_PRINTED_CLASSES:
        columns = ["class", "pixels", "precision", "recall", "iou"]
        columns += ["name"] * any(row["name"] for row in report.classes)
        yield [columns, *([row[column] for column in columns] for row in report.classes)]


def _defined(summary: dict[str, Any], *columns: str) -> list[str]:
    return [name for name in columns if summary.get(name) is not None and (name, summary[name]) != ("scored", 1)]
