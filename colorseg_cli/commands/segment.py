"""`colorseg segment`."""

from typing import BinaryIO

import click

from ..config import warn_of_idle_keys
from . import options

SINGLE_FILE_EXTENSIONS = (".png", ".tif", ".tiff")


@click.command()
@options.inputs
@options.output("OUT", "The output folder, or a .png or .tif file for one label map.")
@options.settings
@click.option("--model", type=options.EXISTING, metavar="FILE", help="Label by this model from 'colorseg fit'.")
@options.stack
@options.masks
@options.class_field
@click.option("--no-preview", is_flag=True, help="Write no previews.")
@options.force
@click.option(
    "--keep-missing/--remove-missing",
    default=None,
    help="Keep or remove the results of images that have left the input folder.  [default: keep]",
)
@options.running
def segment(
    *,
    paths: tuple[str, ...],
    files_from: BinaryIO | None,
    output: str,
    config: str | None,
    clusters: str | None,
    assignments: tuple[str, ...],
    model: str | None,
    stack: str | None,
    masks: str | None,
    mask_suffix: str | None,
    mask_values: str | None,
    class_field: str | None,
    no_preview: bool,
    force: bool,
    keep_missing: bool | None,
    jobs: int | None,
    scheduler: str | None,
    quiet: bool,
) -> None:
    """Write label maps, previews and area tables for images.

    INPUT is a file, or a folder that is searched recursively. A second run does only what is new or changed.

    \b
      colorseg segment photos -o out
      colorseg segment photos -o out -c colorrcp-hampel -k 4
      colorseg segment photos -o out -c regions --set preview=boundaries
      colorseg segment leaves -o out --model model.json
      colorseg segment scene.tif -o classes.tif -c landcover -k 5
    """
    from ..batch.segment.request import Request
    from ..batch.segment.run import segment_folder
    from ..batch.segment.single import segment_file
    from ..inputs.stacks import check_order, parse_endings
    from ..models.document import read_document
    from ..settings import Settings
    from .console import Console

    console = Console(quiet=quiet)
    chosen, overrides = options.read_config(config, clusters, (*assignments, *["preview=none"] * no_preview))
    model = model or chosen.files.get("model")
    if model:
        document = read_document(model)
        settings = Settings().updated(document["settings"], origin=model).for_labeling(chosen.values, overrides)
        model_stack = parse_endings(str(document.get("stack", "")))
    else:
        settings, model_stack = chosen.settings(), ()
        warn_of_idle_keys([settings])
    request = Request(
        paths=options.input_paths(paths, files_from),
        output=output,
        settings=settings,
        model_path=model,
        model_stack=model_stack,
        masks=options.mask_files(chosen, masks, mask_suffix),
        reading=options.reading(
            chosen, settings.max_megapixels, stack=stack, masks=masks, mask_values=mask_values, class_field=class_field
        ),
        force=force,
        keep_missing=keep_missing,
    )
    check_order(request.reading.stack, model_stack)
    if output.lower().endswith((".jpg", ".jpeg")):
        raise click.UsageError("JPEG would alter the labels; write a .png or .tif file.")
    run = segment_file if output.lower().endswith(SINGLE_FILE_EXTENSIONS) else segment_folder
    console.finish(run(request, console.executor(jobs, scheduler)), f"results in {output}")
