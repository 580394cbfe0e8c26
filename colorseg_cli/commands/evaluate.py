"""`colorseg evaluate`."""

import click

from ..config import Config
from ..scoring.metrics import DIRECTIONS
from ..settings import Settings
from . import options

MAX_PRINTED_CLASSES = 12


@click.command()
@click.argument("labels", type=options.EXISTING)
@options.output("OUT", "The folder for the scores.")
@options.truth
@options.class_field
@click.option(
    "--images", type=options.EXISTING, metavar="DIR", help="The images, for Turi's index of another tool's labels."
)
@options.match
@options.subset
@click.option(
    "--max-megapixels",
    type=click.FloatRange(0, min_open=True),
    default=Settings.max_megapixels,
    metavar="N",
    help="Refuse larger files.",
    show_default=True,
)
@options.running
def evaluate(
    *,
    labels: str,
    output: str,
    truth: str | None,
    truth_suffix: str,
    ignore: tuple[str, ...],
    outside: str | None,
    class_field: str | None,
    images: str | None,
    match: str,
    subset: bool,
    max_megapixels: float,
    jobs: int | None,
    scheduler: str | None,
    quiet: bool,
) -> None:
    """Score label maps against ground truth.

    LABELS is an output folder of 'colorseg segment', or a folder of label maps from any tool.

    \b
      colorseg evaluate out --truth BSDS500/data/groundTruth/val -o scores
      colorseg evaluate out --truth masks --truth-suffix _mask --match none -o scores
      colorseg evaluate slic_labels --images photos -o scores
    """
    from ..batch.evaluate import Request, evaluate_files
    from ..batch.jobs import Companions
    from .console import Console

    console = Console(quiet=quiet)
    reading = options.reading(Config(), max_megapixels, class_field=class_field, ignore=ignore, outside=outside)
    request = Request(labels, output, Companions(truth, truth_suffix), images, match, reading, subset)
    totals, summary, classes = evaluate_files(request, console.executor(jobs, scheduler))
    columns = [column for column in ("images", *DIRECTIONS, "pooled_kappa", "match") if summary[column] is not None]
    console.table([columns, [summary[column] for column in columns]])
    if 0 < len(classes) <= MAX_PRINTED_CLASSES:
        columns = ["class", "pixels", "precision", "recall", "iou"]
        console.table([columns, *([row[column] for column in columns] for row in classes)])
    console.finish(totals, f"scores in {output}")
