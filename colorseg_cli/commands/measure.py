"""`colorseg measure`."""

import os

import click

from ..errors import UsageError
from ..measuring.question import Ratio
from . import groups, options


@click.command()
@click.argument("labels", type=options.EXISTING)
@options.label_suffix
@options.output("OUT", "The folder for the tables; it may be the segment folder.")
@options.ratios
@click.option("--objects", multiple=True, metavar="CLASSES", help="Measure the objects of these classes, or of each.")
@click.option("--zones", metavar="ZONES", help="grid:ROWSxCOLUMNS, objects:CLASSES, or label maps or polygons.")
@click.option("--zone-suffix", default="", metavar="TEXT", help="What follows the stem in zone files' names.")
@click.option("--zone-field", "--class-field", metavar="NAME", help="The polygons' field that names the zones.")
@click.option("--pixel-size", metavar="SIZE", help="A pixel's side, such as 0.05mm or 600dpi.")
@click.option("--min-size", type=click.IntRange(0), default=1, metavar="PIXELS", help="Drop smaller objects.")
@click.option("--min-zone-size", type=click.IntRange(1), metavar="PIXELS", help="The same, for objects that are zones.")
@click.option("--split", is_flag=True, help="Part round objects that touch.")
@click.option("--outlines", is_flag=True, help="Write the objects' outlines as GeoJSON.")
@click.option("--images", type=options.EXISTING, metavar="DIR", help="The images, for the objects' colors.")
@options.max_megapixels
@options.force
@click.option("--remove-missing", is_flag=True, help="Drop the rows of label maps that are gone.")
@groups.running
def measure(
    *,
    labels: str,
    label_suffix: str,
    output: str,
    ratios: tuple[Ratio, ...],
    objects: tuple[str, ...],
    zones: str | None,
    zone_suffix: str,
    zone_field: str | None,
    pixel_size: str | None,
    min_size: int,
    min_zone_size: int | None,
    split: bool,
    outlines: bool,
    images: str | None,
    max_megapixels: float,
    force: bool,
    remove_missing: bool,
    running: groups.Running,
) -> None:
    """Measure areas, ratios and objects in label maps.

    LABELS is an output folder of 'colorseg segment', or any tool's label maps. CLASSES is class names or label values
    joined by +. A second run does only what is new or changed.

    \b
      colorseg measure out -o out --ratio severity=lesion/leaf+lesion
      colorseg measure out -o out --zones objects:leaf+lesion --objects lesion --pixel-size 600dpi
      colorseg measure masks -o nuclei --objects 2 --split --min-size 20 --outlines
      colorseg measure cover -o cover --zones parcels.geojson --zone-field name
    """
    from ..batch.measure.request import Request
    from ..batch.measure.run import measure_folder
    from ..inputs.pairing import Location
    from ..measuring.question import Question, parse_pixel_size, parse_zones
    from ..reading.options import ReadOptions

    console = running.console()
    drawn = None if zones is None else parse_zones(zones)
    if zones is not None and drawn is None and not os.path.exists(Location.parse(zones).path):
        raise UsageError(f"--zones takes grid:ROWSxCOLUMNS, objects:CLASSES, or a file or folder; {zones!r} is none")
    question = Question(
        ratios=ratios,
        objects=objects,
        zones=drawn,
        pixel_size=None if pixel_size is None else parse_pixel_size(pixel_size),
        min_size=min_size,
        min_zone_size=min_zone_size,
        split=split,
        outlines=outlines,
    )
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
    )
    console.finish(measure_folder(request, console.executor()), f"tables in {output}")
