"""`colorseg review`."""

import os

import click

from ..measuring.classes import Ratio
from . import options

FOLDER = click.Path(exists=True, file_okay=False)


@click.command()
@click.argument("folder", metavar="OUT", type=FOLDER)
@options.ratios
@click.option("--measures", type=FOLDER, metavar="DIR", help="Where 'colorseg measure' wrote.  [default: OUT]")
@click.option("--scores", type=FOLDER, metavar="DIR", help="Where 'colorseg evaluate' wrote.  [default: OUT]")
@options.force
@options.running
def review(
    *,
    folder: str,
    ratios: tuple[Ratio, ...],
    measures: str | None,
    scores: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    quiet: bool,
) -> None:
    """Write a page for checking a run by eye.

    OUT is an output folder of 'colorseg segment'. Open OUT/review.html in a browser; it needs no server or network.

    \b
      colorseg review out
      colorseg review out --ratio severity=lesion/leaf+lesion --scores scores
    """
    from ..batch.review.page import PAGE
    from ..batch.review.run import Request, review_folder
    from .console import Console

    console = Console(quiet=quiet)
    totals = review_folder(Request(folder, ratios, measures, scores, force), console.executor(jobs, scheduler))
    console.finish(totals, f"open {os.path.join(folder, PAGE)}")
