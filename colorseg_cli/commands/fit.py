"""`colorseg fit`."""

from typing import BinaryIO

import click

from . import options

POOR_RECALL = 0.3


@click.command()
@options.inputs
@options.output("MODEL.json", "The model file. A swatch picture is written beside it.")
@options.settings
@options.masks
@options.truth
@options.class_field
@click.option("--names", metavar="A,B,...", help="Class names, in the order of their truth values or as VALUE=NAME.")
@click.option("--force", is_flag=True, help="Replace a model whose classes were edited by hand.")
@options.running
def fit(
    *,
    paths: tuple[str, ...],
    files_from: BinaryIO | None,
    output: str,
    config: str | None,
    clusters: str | None,
    assignments: tuple[str, ...],
    masks: str | None,
    mask_suffix: str | None,
    mask_values: str | None,
    truth: str | None,
    truth_suffix: str,
    ignore: tuple[str, ...],
    outside: str | None,
    class_field: str | None,
    names: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    quiet: bool,
) -> None:
    """Fit one model, so that a label means the same in every image.

    With --truth for some of the images, clusters are merged into its classes. Without it, look at the swatch and
    merge them by editing "classes" in the model file.

    \b
      colorseg fit leaves --truth masks --names background,leaf,lesion -o model.json
      colorseg fit leaves --truth strokes --ignore 0 -o model.json
      colorseg fit scenes -c landcover -k 12 -o model.json
    """
    chosen, _ = options.read_config(config, clusters, assignments)
    settings = chosen.settings().for_fitting()
    inputs = options.input_paths(paths, files_from)

    from ..batch.fit import Request, fit_files
    from ..batch.jobs import Companions
    from .console import Console, log

    console = Console(quiet=quiet)
    request = Request(
        paths=inputs,
        output=output,
        settings=settings,
        masks=options.mask_files(chosen, masks, mask_suffix),
        truth=Companions(truth, truth_suffix),
        reading=options.reading(
            chosen,
            settings.max_megapixels,
            masks=masks,
            mask_values=mask_values,
            class_field=class_field,
            ignore=ignore,
            outside=outside,
        ),
        names=[name.strip() for name in names.split(",")] if names else [],
        force=force,
    )
    totals, (model, classes) = fit_files(request, console.executor(jobs, scheduler))
    rows = [(index + 1, model.names[index], *facts) for index, facts in enumerate(classes)]
    if rows:
        console.table([("label", "class", "truth", "recall"), *rows])
    if missed := [name for _, name, _, recall in rows if recall < POOR_RECALL]:
        hint = "; if 0 means unlabeled, pass --ignore 0" if classes[0][0] == "0" else ""
        log.warning("color does not tell these classes from the others: %s%s", ", ".join(missed), hint)
    console.finish(totals, f"{len(model.names)} classes in {output}")
