"""`colorseg change`: pair the label maps of two dates, and write a map and a table of what changed."""

import logging
import os
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ..errors import CLUSTERED_ALONE, FITTED_APART, InputError, UsageError, some_of
from ..inputs.discovery import Input, stem_of
from ..inputs.pairing import Location, Match, pair_by_name
from ..inputs.source import Source, sources_of
from ..measuring.question import Cells, Names
from ..reading.options import ReadOptions
from ..reading.scale import SIZE_KEY, PixelSize
from ..support.layout import DERIVED
from ..writing.atomic import publishing
from ..writing.tables import csv_text, path_cell
from .executor import Executor
from .folder import holding
from .jobs import Totals
from .journal import write_journal
from .label_maps import find_maps, segment_folder_of, zones_for
from .results import ImageResult, is_segment_folder, read_results

if TYPE_CHECKING:
    from ..measuring.change import ChangeMap

COLUMNS = ("image", "zone", "from", "to", "pixels", "area", "unit", "hectares", "observed", "label", "suspect")
GRAYS = 160, 235  # of the classes that stay, so that the changes stand out

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Request:
    before: str
    after: str
    output: str
    zones: Location | Cells | None
    pixel_size: PixelSize | None
    reading: ReadOptions
    force: bool


class Date(NamedTuple):
    """The label maps of one date."""

    maps: list[Input]
    results: dict[str, ImageResult]  # by the maps' names, if `segment` made them
    names: Names | None  # likewise
    clusters: tuple[str, ...] = ()  # the prototypes of a model whose classes are only numbered clusters


class Item(NamedTuple):
    before: Source  # with the zones
    after: Source
    stem: str  # of the map of changes
    by_place: bool  # whether only a georeference can show that the two belong together
    suspect: str
    problem: str

    @property
    def files(self) -> tuple[str, ...]:
        return *self.before.files, *self.after.files


@dataclass(frozen=True)
class ChangeTask:
    names: tuple[Names | None, Names | None]  # of both dates
    cells: Cells | None
    pixel_size: PixelSize | None
    reading: ReadOptions
    folder: str

    def __call__(self, item: Item) -> tuple[str, list[str]]:
        from ..measuring.change import compare, open_map
        from ..measuring.zones import Zones, zones_of
        from ..writing.columns import column_text

        if item.problem:
            raise InputError(item.problem)
        before = open_map(item.before.path, self.reading, self.names[0])
        grid = before.raster.grid
        after = open_map(item.after.path, self.reading, self.names[1], grid)
        if item.by_place and not (grid.georeference and after.raster.georeference):
            raise InputError(f"{item.after.name} has another name and no georeference; if it is meant, give the files")
        zones = self.cells and Zones.of_cells(self.cells, grid.shape)
        zones = zones_of(item.before.zones, grid, self.reading) if item.before.zones.get() else zones
        found, _ = compare(before, after, lambda found: _write_map(found, f"{self.folder}/changes/{item.stem}"))
        cells = {"image": path_cell(item.before.name), "suspect": item.suspect, **found.table(zones, self.pixel_size)}
        return "".join(column_text([cells[column] for column in COLUMNS])), found.notes


def change_folder(request: Request, executor: Executor) -> Totals:
    before, after = (_date(path, request) for path in (request.before, request.after))
    if before.clusters != after.clusters and before.clusters and after.clusters:
        raise UsageError(FITTED_APART)
    items, totals, rows = _items(before, after, request), Totals(), [csv_text([COLUMNS])]
    cells = request.zones if isinstance(request.zones, Cells) else None
    with holding(request.output, "change", DERIVED["change"]) as folder:
        write_journal(folder.journal, {})
        task = ChangeTask((before.names, after.names), cells, request.pixel_size, request.reading, folder.root)
        with executor.running(task, items, [folder.root]) as outcomes:
            for item, outcome in outcomes:
                totals.count(item.before.name, outcome.error)
                text, notes = outcome.value or ("", [])
                rows.append(text)
                for note in notes:
                    log.warning("%s: %s", item.before.name, note)
        folder.write("changes.csv", rows)
    return totals


def _date(path: str, request: Request) -> Date:
    """`path` is a `segment` folder, some of its label maps, or any tool's."""
    results = read_results(root) if (root := segment_folder_of(path)) else None
    if results and is_segment_folder(path):
        maps = [Input(each.name, each.labels or results.root) for each in results.images]
        made = {each.name: each for each in results.images}
    else:
        zones = request.zones.path if isinstance(request.zones, Location) else None
        maps = find_maps(path, "", [f"{request.output}/changes", zones])
        by_path = {each.labels: each for each in results.images} if results else {}
        made = {file.name: by_path[file.path] for file in maps if file.path in by_path}
    if not maps:
        raise UsageError(f"found no label maps in {path}")
    if not results or not (current := [each for each in made.values() if not each.problem]):
        return Date(maps, made, None)
    if not results.classes:
        raise UsageError(f"{path}: {CLUSTERED_ALONE}")
    numbered = all(name.isdecimal() and not value for name, value in results.classes.values())
    clusters = tuple(row["prototype"] for row in results.clusters()[current[0].name]) if numbered else ()
    return Date(maps, made, {label: each.name for label, each in results.classes.items()}, clusters)


def _items(before: Date, after: Date, request: Request) -> list[Item]:
    """Maps pair by name. If each date has only one, those two do, since a scene's name often holds its date."""
    matches = pair_by_name(before.maps, after.maps, "later map")
    unpaired = sorted({*after.maps} - {file for match in matches for file in match.files})
    lone = len(before.maps) == len(after.maps) == 1 and bool(unpaired)
    by_place = lone and os.path.isdir(request.before) and os.path.isdir(request.after)
    if lone:
        matches, unpaired = [Match(after.maps)], []
    elif len(unpaired) == len(after.maps):
        names = (some_of([file.name for file in date.maps]) for date in (before, after))
        raise UsageError("maps pair by name, but one date has {}, and the other {}".format(*names))
    zones = zones_for(before.maps, request.zones) if isinstance(request.zones, Location) else ()
    earlier = sources_of(before.maps, zones=zones)
    later = sources_of([(*match.files, own)[0] for own, match in zip(before.maps, matches, strict=True)])
    stems, items = Counter(stem_of(file.name).casefold() for file in before.maps), []
    for one, other, match in zip(earlier, later, matches, strict=True):
        results = [each for each in (before.results.get(one.name), after.results.get(other.name)) if each]
        problem = match.problem or ("" if match.files else f"{request.after} has no map of this name")
        problem = problem or next(filter(None, (each.problem for each in results)), "")
        stem = stem_of(one.name) if stems[stem_of(one.name).casefold()] == 1 else one.name
        items.append(Item(one, other, stem, by_place, max((each.suspect for each in results), default=""), problem))
    missing = f"{request.before} has no map of this name"
    return items + [Item(source, source, "", False, "", missing) for source in sources_of(unpaired)]


def _write_map(found: "ChangeMap", stem: str) -> None:
    import numpy as np

    from ..reading.class_tables import CLASSES_KEY, StoredClass, classes_text
    from ..reading.raster import block_rows
    from ..support.arrays import spans
    from ..writing.class_colors import class_palette
    from ..writing.geotiff import class_table, write_labels
    from ..writing.png import compressed_rows, png_file

    place, classes = (
        found.place,
        classes_text([StoredClass(name, None, None) for name in found.names], [0] * len(found.kinds)),
    )
    if place.georeference:
        colors = np.frombuffer(class_palette(len(found.kinds)), np.uint8).reshape(-1, 3)[(~found.unchanged).cumsum()]
        colors[found.unchanged] = np.linspace(*GRAYS, found.unchanged.sum())[:, None]
        with publishing(f"{stem}.tif") as file:
            write_labels(file, place, found.rows, found.dtype, colors, found.names, classes)
        with publishing(f"{stem}.tif.aux.xml") as file:
            file.write(class_table(colors, found.names))
        return
    texts = {CLASSES_KEY: classes} | ({SIZE_KEY: str(place.pixel_size)} if place.pixel_size else {})
    rows = compressed_rows(map(found.rows, spans(place.height, block_rows(place.width))))
    with publishing(f"{stem}.png") as file:
        file.writelines(png_file(place.shape, rows, bits=8 * found.dtype.itemsize, texts=texts))
