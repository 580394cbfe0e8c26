"""`colorseg review`."""

import os

import click

from ..config import Config
from ..measuring.classes import Ratio
from ..settings import Settings
from . import options

FOLDER = click.Path(exists=True, file_okay=False)


@click.command()
@click.argument("folder", metavar="OUT", type=FOLDER)
@options.ratios
@click.option("--measures", type=FOLDER, metavar="DIR", help="Where 'colorseg measure' wrote.  [default: OUT]")
@click.option("--scores", type=FOLDER, metavar="DIR", help="Where 'colorseg evaluate' wrote.  [default: OUT]")
@options.truth
@options.class_field
@options.force
@options.running
def review(
    *,
    folder: str,
    ratios: tuple[Ratio, ...],
    measures: str | None,
    scores: str | None,
    truth: str | None,
    truth_suffix: str,
    ignore: tuple[str, ...],
    outside: str | None,
    class_field: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    quiet: bool,
) -> None:
    """Write a page for checking a run by eye.

    OUT is an output folder of 'colorseg segment'. Open OUT/review.html in a browser; it needs no server or network.

    \b
      colorseg review out
      colorseg review out --ratio severity=lesion/leaf+lesion
      colorseg review out --scores scores --truth masks      # the worst scores first, with the truth's outlines
    """
    from ..batch.jobs import Companions
    from ..batch.review.page import PAGE
    from ..batch.review.run import Request, review_folder
    from .console import Console

    console = Console(quiet=quiet)
    reading = options.reading(
        Config(), Settings.max_megapixels, class_field=class_field, ignore=ignore, outside=outside
    )
    request = Request(folder, ratios, measures, scores, Companions(truth, truth_suffix), reading, force)
    totals = review_folder(request, console.executor(jobs, scheduler))
    console.finish(totals, f"open {os.path.join(folder, PAGE)}")
