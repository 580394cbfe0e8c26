"""`colorseg summarize`."""

import logging

import click

from . import options

MAX_PRINTED_GROUPS = 30

log = logging.getLogger(__name__)


@click.command()
@click.argument("out", type=click.Path(exists=True, file_okay=False))
@click.option("--by", required=True, multiple=True, metavar="COLUMNS", help="The columns that make a group.")
@click.option("--pattern", metavar="PATTERN", help="Take columns from the images' paths, as '{plant}_d{day}' does.")
@click.option("--sheet", type=options.EXISTING, metavar="FILE", help="A CSV table with more columns.")
@click.option("--per", multiple=True, metavar="COLUMNS", help="Average the samples of each image or plant first.")
@options.quiet
def summarize(
    *, out: str, by: tuple[str, ...], pattern: str | None, sheet: str | None, per: tuple[str, ...], quiet: bool
) -> None:
    """Compare groups, such as treatments: means, errors and plots.

    OUT is an output folder of 'colorseg measure'. The sheet is joined by the columns that it shares with the
    pattern, or by image and zone. This writes groups.csv, samples.csv and groups.html into OUT.

    \b
      colorseg summarize out --pattern '{treatment}/*' --by treatment
      colorseg summarize out --pattern '{plant}_d{day}' --sheet plants.csv --by treatment,day
      colorseg summarize out --sheet photos.csv --by treatment --per image
    """
    from ..batch.summarize import summarize_folder
    from ..summarizing.groups import Design
    from .console import Console

    console = Console(None, None, quiet=quiet)
    comparison = summarize_folder(out, Design.parse(by, per, pattern, sheet), options.recorded())
    columns, rows = [*comparison.by, "measure", "n", "mean", "sd", "sem", "median"], comparison.group_rows()
    rows = [row for row in rows if row["measure"] == rows[0]["measure"]]
    if len(rows) <= MAX_PRINTED_GROUPS:
        console.table([columns, *([row[column] for column in columns] for row in rows)])
    for note in comparison.notes:
        log.warning("%s", note)
    left_out = f"; {len(comparison.left_out)} left out, see left_out.csv" if comparison.left_out else ""
    log.info(
        "%d group(s), in which n counts %s%s; tables and plots in %s", len(rows), comparison.n_counts, left_out, out
    )
