"""`colorseg measure`."""

import os
from typing import Any

import click

from ..errors import UsageError
from ..measuring.question import STAINS, Question
from ..reading.options import ReadOptions
from . import options


@options.command(usual="output ratios objects zones pixel_size min_size split shape intensity outlines")
@click.argument("labels", type=options.EXISTING)
@options.output("OUT", "The folder for the tables.  [default: LABELS, if segment wrote it]", required=False)
@options.ratios
@click.option("--objects", multiple=True, metavar="CLASSES", help="Measure the objects of these classes, or of each.")
@click.option("--zones", metavar="ZONES", help="grid:ROWSxCOLUMNS, objects:CLASSES, or label maps or polygons.")
@click.option("--pixel-size", metavar="SIZE", help="A pixel's side, such as 0.05mm or 600dpi.")
@click.option("--scale", metavar="CLASS=AREA", help="Take the pixel size from an object, as in coin=4.15cm2.")
@click.option("--min-size", metavar="SIZE", help="Drop smaller objects: pixels, or 0.5mm2.  [default: the model's]")
@click.option("--split", is_flag=True, help="Part round objects that touch.")
@click.option("--fill-holes", is_flag=True, help="Count an object's holes as part of it.")
@click.option("--drop-edge", is_flag=True, help="Drop the objects that the image's edge cuts.")
@click.option("--shape", is_flag=True, help="Add the length with all branches, Feret diameters and solidity.")
@click.option("--intensity", is_flag=True, help="Add each band's mean, least and greatest value.")
@click.option("--stains", type=click.Choice(tuple(STAINS)), help="Add the optical densities of H&E or H-DAB.")
@click.option("--positive", metavar="'COLUMN>NUMBER'", help="Count the objects beyond a limit, as in 'dab>0.2'.")
@click.option("--outlines", is_flag=True, help="Write the objects' outlines as GeoJSON.")
@click.option("--images", type=options.EXISTING, metavar="DIR", help="The images, for colors, intensities and stains.")
@click.option("--zone-field", "--class-field", metavar="NAME", help="The polygons' field that names the zones.")
@click.option("--zone-suffix", default="", metavar="TEXT", help="What follows the stem in zone files' names.")
@click.option("--min-zone-size", metavar="SIZE", help="Like --min-size, for objects that are zones.")
@options.label_suffix
@options.max_megapixels
@options.force
@options.remove_missing
@options.running
def measure(
    *,
    labels: str,
    label_suffix: str,
    output: str | None,
    zones: str | None,
    zone_suffix: str,
    zone_field: str | None,
    images: str | None,
    max_megapixels: float,
    force: bool,
    remove_missing: bool,
    running: options.Running,
    **asked: Any,
) -> None:
    """Measure areas, ratios and objects in label maps.

    LABELS is an output folder of 'colorseg segment', or any tool's label maps. CLASSES is class names or label values
    joined by +. A second run does only what is new or changed.

    \b
      colorseg measure out --ratio severity=lesion/leaf+lesion
      colorseg measure out --zones objects:leaf+lesion --objects lesion --pixel-size 600dpi
      colorseg measure masks -o nuclei --objects 2 --split --min-size 20 --outlines
      colorseg measure cover --zones parcels.geojson --zone-field name
    """
    from ..batch.ledger.results import is_segment_folder
    from ..batch.measure.run import Request, measure_folder
    from ..inputs.pairing import Location

    console = running.console()
    if output is None and not is_segment_folder(labels):
        raise UsageError(f"{labels} is no output folder of segment, so name a folder for the tables with -o")
    output = output or labels
    question = Question.parse(zones=zones, **asked)
    drawn = question.zones
    if zones is not None and drawn is None and not os.path.exists(Location.parse(zones).path):
        raise UsageError(f"--zones takes grid:ROWSxCOLUMNS, objects:CLASSES, or a file or folder; {zones!r} is none")
    request = Request(
        labels=labels,
        label_suffix=label_suffix,
        output=output,
        question=question,
        zones=Location.parse(zones, zone_suffix) if zones and drawn is None else None,
        images=images,
        reading=ReadOptions(max_megapixels=max_megapixels, class_field=zone_field),
        force=force,
        remove_missing=remove_missing,
        options=options.recorded(),
    )
    console.finish(measure_folder(request, console.executor()), f"tables in {output}")
