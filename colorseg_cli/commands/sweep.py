"""`colorseg sweep`."""

import os

import click

from ..config import PRESET, parse_assignments, warn_of_idle_keys
from ..errors import UsageError
from ..scoring.metrics import BOUNDARY_METRICS, DIRECTIONS
from . import options

MAX_PRINTED_SETTINGS = 5


@options.command(usual="output grid truth rank config")
@options.inputs
@options.output("OUT", "The folder for the tables, best.yaml and report.html.")
@options.keys
@click.option(
    "--grid", multiple=True, metavar="KEY=VALUES", help="Values to try, as a,b,c or 2..8. The key may also be preset."
)
@options.pixels
@options.truth
@options.class_field
@options.match
@options.boundaries
@options.subset
@click.option(
    "--rank",
    type=click.Choice(tuple(DIRECTIONS)),
    metavar="METRIC",
    help=f"One of {', '.join(DIRECTIONS)}.  [default: pri; turi without truth]",
)
@options.full_size
@options.force
@click.option(
    "--keep-missing/--remove-missing",
    default=True,
    help="Keep or remove the scores of images that have left the input folder.  [default: keep]",
)
@options.running
def sweep(
    *,
    inputs: options.Inputs,
    output: str,
    keys: options.Keys,
    grid: tuple[str, ...],
    pixels: options.Pixels,
    truth: options.Truth,
    class_field: str | None,
    match: str,
    boundaries: bool,
    subset: bool,
    rank: str | None,
    full_size: bool,
    force: bool,
    keep_missing: bool,
    running: options.Running,
) -> None:
    """Try a grid of settings and rank them.

    An interrupted sweep goes on where it stopped.

    \b
      colorseg sweep photos --grid clusters=2..8 -o sweep
      colorseg sweep photos --truth masks --grid algorithm=colorrcp,kmeans --grid seed=0..4 -o sweep
      colorseg sweep photos --truth masks --grid preset=colorrcp-hampel,kmeans,regions --rank boundary_f -o sweep
      colorseg segment photos -c sweep/best.yaml -o out
    """
    from ..batch.sweep.run import sweep_files
    from ..batch.sweep.task import Request

    console = running.console()
    chosen, _ = keys.read()
    chosen = chosen.with_grid(parse_assignments(grid, "--grid", add_up=True), "--grid")
    if "model" in chosen.files:
        raise UsageError(f"{keys.config}: a sweep clusters each image anew, so it takes no model")
    if not truth.given and rank not in (None, "turi"):
        raise UsageError(f"--rank {rank} needs --truth")
    if not truth.given and boundaries:
        raise UsageError("--boundaries needs --truth")
    grid_settings = chosen.grid_settings()
    warn_of_idle_keys(grid_settings)
    limit = max(settings.max_megapixels for settings in grid_settings)
    request = Request(
        paths=inputs.read(),
        output=output,
        grid=grid_settings,
        keys=list(chosen.grid),
        presets=[point[PRESET] for point in chosen.grid_points() if PRESET in point],
        masks=pixels.mask_files(chosen),
        truth=truth.files(),
        match="one-to-one" if match == "auto" else match,
        boundaries=boundaries or rank in BOUNDARY_METRICS,
        reading=truth.added_to(pixels.reading(chosen, limit, class_field)),
        rank=rank or ("pri" if truth.given else "turi"),
        subset=subset,
        force=force,
        keep_missing=keep_missing,
        full_size=full_size,
        options=options.recorded(),
    )
    totals, ranking = sweep_files(request, console.executor())
    columns = ["rank", *ranking.keys, *ranking.metrics]
    columns += ["scored"] * any(row["scored"] not in (None, 1) for row in ranking.rows)
    rows = ({**row, **{key: str(row[key]) for key in ranking.keys}} for row in ranking.ranked[:MAX_PRINTED_SETTINGS])
    console.table([columns, *([row[column] for column in columns] for row in rows)])
    if optima := ranking.optima():
        console.table(
            [["", *ranking.metrics], *([name.upper(), *(row[name] for row in optima)] for name in ("ods", "ois"))]
        )
    console.finish(totals, f"report in {os.path.join(output, 'report.html')}")
