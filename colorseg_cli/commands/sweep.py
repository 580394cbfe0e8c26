"""`colorseg sweep`."""

import os
from typing import BinaryIO

import click

from ..config import parse_assignments
from ..errors import UsageError
from ..scoring.metrics import DIRECTIONS
from . import options

MAX_PRINTED_SETTINGS = 5


@click.command()
@options.inputs
@options.output("OUT", "The folder for the tables, best.yaml and report.html.")
@options.settings
@click.option("--grid", multiple=True, metavar="KEY=VALUES", help="Values to try, as a,b,c or 2..8.")
@options.stack
@options.masks
@options.truth
@options.class_field
@options.match
@options.subset
@click.option(
    "--rank",
    type=click.Choice(tuple(DIRECTIONS)),
    metavar="METRIC",
    help=f"One of {', '.join(DIRECTIONS)}.  [default: pri; turi without truth]",
)
@options.force
@options.running
def sweep(
    *,
    paths: tuple[str, ...],
    files_from: BinaryIO | None,
    output: str,
    config: str | None,
    clusters: str | None,
    assignments: tuple[str, ...],
    grid: tuple[str, ...],
    stack: str | None,
    masks: str | None,
    mask_suffix: str | None,
    mask_values: str | None,
    truth: str | None,
    truth_suffix: str,
    ignore: tuple[str, ...],
    outside: str | None,
    class_field: str | None,
    match: str,
    subset: bool,
    rank: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    quiet: bool,
) -> None:
    """Try a grid of settings and rank them.

    An interrupted sweep goes on where it stopped.

    \b
      colorseg sweep photos --grid clusters=2..8 -o sweep
      colorseg sweep photos --truth masks --grid algorithm=colorrcp,kmeans --grid seed=0..4 -o sweep
      colorseg segment photos -c sweep/best.yaml -o out
    """
    from ..batch.jobs import Companions
    from ..batch.sweep.run import Request, sweep_files
    from .console import Console

    console = Console(quiet=quiet)
    chosen, _ = options.read_config(config, clusters, assignments)
    chosen = chosen.with_grid(parse_assignments(grid, "--grid", add_up=True), "--grid")
    if "model" in chosen.files:
        raise UsageError(f"{config}: a sweep clusters each image anew, so it takes no model")
    if not truth and rank not in (None, "turi"):
        raise UsageError(f"--rank {rank} needs --truth")
    grid_settings = chosen.grid_settings()
    limit = max(settings.max_megapixels for settings in grid_settings)
    request = Request(
        paths=options.input_paths(paths, files_from),
        output=output,
        grid=grid_settings,
        keys=list(chosen.grid),
        masks=options.mask_files(chosen, masks, mask_suffix),
        truth=Companions(truth, truth_suffix),
        match=match,
        reading=options.reading(
            chosen,
            limit,
            stack=stack,
            masks=masks,
            mask_values=mask_values,
            class_field=class_field,
            ignore=ignore,
            outside=outside,
        ),
        rank=rank or ("pri" if truth else "turi"),
        subset=subset,
        force=force,
    )
    totals, ranking = sweep_files(request, console.executor(jobs, scheduler))
    columns = ["rank", *ranking.keys, *ranking.metrics]
    console.table([columns, *([row[column] for column in columns] for row in ranking.ranked[:MAX_PRINTED_SETTINGS])])
    if optima := ranking.optima():
        console.table(
            [["", *ranking.metrics], *([name.upper(), *(row[name] for row in optima)] for name in ("ods", "ois"))]
        )
    console.finish(totals, f"report in {os.path.join(output, 'report.html')}")
