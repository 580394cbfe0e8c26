"""`colorseg review`."""

import os

import click

from ..measuring.question import Ratio
from ..reading.options import ReadOptions
from . import options

FOLDER = click.Path(exists=True, file_okay=False)


@options.command(usual="ratios truth scores")
@click.argument("folder", metavar="OUT", type=FOLDER)
@options.ratios
@click.option("--measures", type=FOLDER, metavar="DIR", help="Where 'colorseg measure' wrote.  [default: OUT]")
@click.option("--scores", type=FOLDER, metavar="DIR", help="Where 'colorseg evaluate' wrote.  [default: OUT]")
@options.truth
@options.class_field
@options.full_size
@options.force
@options.running
def review(
    *,
    folder: str,
    ratios: tuple[Ratio, ...],
    measures: str | None,
    scores: str | None,
    truth: options.Truth,
    class_field: str | None,
    full_size: bool,
    force: bool,
    running: options.Running,
) -> None:
    """Write a page for checking a run by eye.

    OUT is an output folder of 'colorseg segment'. Open OUT/review.html in a browser; it needs no server or network.

    \b
      colorseg review out
      colorseg review out --ratio severity=lesion/leaf+lesion
      colorseg review out --scores scores --truth masks      # the worst scores first, with the truth's outlines
    """
    from ..batch.review.page import PAGE
    from ..batch.review.run import Request, review_folder

    console = running.console()
    reading = truth.added_to(ReadOptions(class_field=class_field))
    request = Request(folder, ratios, measures, scores, truth.files(of_label_maps=True), reading, force, full_size)
    totals = review_folder(request, console.executor())
    console.finish(totals, f"open {os.path.join(folder, PAGE)}")
