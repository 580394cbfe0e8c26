"""`colorseg change`."""

import os

import click

from ..errors import UsageError
from ..measuring.question import Cells, parse_pixel_size, parse_zones
from ..reading.options import ReadOptions
from . import options


@options.command(usual="output zones zone_field")
@click.argument("before", type=options.EXISTING)
@click.argument("after", type=options.EXISTING)
@options.output("OUT", "The folder for changes.csv and the maps.")
@click.option("--zones", metavar="ZONES", help="Polygons, label maps, or grid:ROWSxCOLUMNS.")
@click.option("--zone-field", metavar="NAME", help="The polygons' field that names the zones.")
@click.option("--pixel-size", metavar="SIZE", help="A pixel's side, such as 0.05mm, if the maps have no scale.")
@options.max_megapixels
@options.force
@options.remove_missing
@options.running
def change(
    *,
    before: str,
    after: str,
    output: str,
    zones: str | None,
    zone_field: str | None,
    pixel_size: str | None,
    max_megapixels: float,
    force: bool,
    remove_missing: bool,
    running: options.Running,
) -> None:
    """Find what became of each class between two dates.

    BEFORE and AFTER are label maps, or output folders of 'colorseg segment --model' that pair by name. Only pixels
    that both dates show count. A second run does only what is new or changed.

    \b
      colorseg change 2020 2024 -o loss --zones parcels.geojson --zone-field name
      colorseg change cover/labels/june.tif cover/labels/july.tif -o loss
    """
    from ..batch.change import Request, change_folder
    from ..inputs.pairing import Location

    console = running.console()
    where: Location | Cells | None = None
    if zones is not None:
        where = cells if isinstance(cells := parse_zones(zones), Cells) else Location.parse(zones)
    if isinstance(where, Location) and not os.path.exists(where.path):
        raise UsageError(f"--zones takes grid:ROWSxCOLUMNS, or a file or folder; {zones!r} is none")
    if zone_field and not isinstance(where, Location):
        raise UsageError("--zone-field needs polygons as --zones")
    request = Request(
        before=before,
        after=after,
        output=output,
        zones=where,
        pixel_size=None if pixel_size is None else parse_pixel_size(pixel_size),
        reading=ReadOptions(max_megapixels=max_megapixels, class_field=zone_field),
        force=force,
        remove_missing=remove_missing,
        options=options.recorded(),
    )
    console.finish(change_folder(request, console.executor()), f"changes in {output}")
