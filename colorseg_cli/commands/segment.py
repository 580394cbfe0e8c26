"""`colorseg segment`."""

import click

from ..config import warn_of_idle_keys
from ..inputs.stacks import check_order, parse_endings
from ..settings import Settings
from . import options

SINGLE_FILE_EXTENSIONS = (".png", ".tif", ".tiff")


@options.command(usual="output model config clusters assignments masks force")
@options.inputs
@options.output("OUT", "The output folder, or a .png or .tif file for one label map.")
@options.keys
@click.option("--model", type=options.EXISTING, metavar="FILE", help="Label by this model from 'colorseg fit'.")
@options.pixels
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
    inputs: options.Inputs,
    output: str,
    keys: options.Keys,
    model: str | None,
    pixels: options.Pixels,
    class_field: str | None,
    no_preview: bool,
    force: bool,
    keep_missing: bool | None,
    running: options.Running,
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
    from ..batch.segment.run import segment_file, segment_folder
    from ..models.document import masks_of, read_document, warn_of_missing_masks

    console = running.console()
    chosen, overrides = keys.read(*["preview=none"] * no_preview)
    model = model or chosen.files.get("model")
    if model:
        document = read_document(model)
        settings = Settings().updated(document["settings"], origin=model).for_labeling(chosen.values, overrides)
        model_stack = parse_endings(str(document.get("stack", "")))
    else:
        settings, model_stack = chosen.settings(), ()
        warn_of_idle_keys([settings])
    request = Request(
        paths=inputs.read(),
        output=output,
        settings=settings,
        model_path=model,
        model_stack=model_stack,
        masks=pixels.mask_files(chosen),
        reading=pixels.reading(chosen, settings.max_megapixels, class_field),
        force=force,
        keep_missing=keep_missing,
    )
    check_order(request.reading.stack, model_stack)
    if model:
        warn_of_missing_masks(masks_of(document), request.reading.values_of_masks(len(request.masks)))
    if output.lower().endswith((".jpg", ".jpeg")):
        raise click.UsageError("JPEG would alter the labels; write a .png or .tif file.")
    run = segment_file if output.lower().endswith(SINGLE_FILE_EXTENSIONS) else segment_folder
    console.finish(run(request, console.executor()), f"results in {output}")
