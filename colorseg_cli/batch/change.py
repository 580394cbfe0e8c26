"""`colorseg change`: pair the label maps of two dates, and write a map and a table of what changed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from ..errors import CLUSTERED_ALONE, FITTED_APART, InputError, UsageError, some_of
from ..inputs.discovery import Input
from ..inputs.pairing import Location, Match, pair_by_name
from ..inputs.source import Source, sources_of
from ..measuring.question import Cells, Names
from ..reading.class_tables import CLASSES_KEY, StoredClass, classes_text
from ..reading.options import ReadOptions
from ..reading.scale import SIZE_KEY, PixelSize
from ..support.layout import LABELS
from ..writing.tables import column_text, csv_text
from .executor import Executor
from .jobs import Totals, find_maps, zones_for
from .ledger.command import Intent, Job, Made, Task
from .ledger.folder import Stage
from .ledger.journal import IMAGE, STATUS, Entry
from .ledger.results import LabelFile, Result, Results, is_segment_folder, segment_folder_of
from .ledger.rows import RowCommand, stage_rows
from .ledger.update import update

if TYPE_CHECKING:
    from ..measuring.change import ChangeMap

MEASURED = "zone", "from", "to", "pixels", "area", "unit", "hectares", "observed", "label"
COLUMNS = "image", *MEASURED, "suspect", "corrected", "status"
GRAYS = 160, 235  # of the classes that stay, so that the changes stand out


@dataclass(frozen=True, kw_only=True)
class Request:
    before: str
    after: str
    output: str
    zones: Location | Cells | None
    pixel_size: PixelSize | None
    reading: ReadOptions
    force: bool
    remove_missing: bool
    options: str


class Date(NamedTuple):
    """The label maps of one date."""

    maps: list[Input]
    results: dict[str, Result]  # by the maps' names, if `segment` made them
    names: Names | None  # likewise
    clusters: tuple[str, ...] = ()  # the prototypes of a model whose classes are only numbered clusters


class MapPair(NamedTuple):
    before: Source  # with the zones
    after: Source
    labels: tuple[LabelFile, LabelFile]
    by_place: bool  # whether only a georeference can show that the two belong together
    suspect: str


@dataclass(frozen=True)
class ChangeTask:
    names: tuple[Names | None, Names | None]  # of both dates
    cells: Cells | None
    pixel_size: PixelSize | None
    reading: ReadOptions

    def __call__(self, item: MapPair, stage: Stage) -> Made:
        from ..measuring.change import compare, open_map
        from ..measuring.zones import Zones, zones_of

        for labels in filter(lambda each: each.corrected, item.labels):
            labels.open(self.reading.max_megapixels)  # refuses one of another size
        before = open_map(item.before.path, self.reading, self.names[0], decode=item.labels[0].decoded)
        after = open_map(item.after.path, self.reading, self.names[1], before.raster.grid, item.labels[1].decoded)
        if item.by_place and not (before.raster.georeference and after.raster.georeference):
            raise InputError(f"{item.after.name} has another name and no georeference; if it is meant, give the files")
        grid = before.placed_as(after.raster).raster.grid
        zones = self.cells and Zones.of_cells(self.cells, grid.shape)
        zones = zones_of(item.before.zones, grid, self.reading) if item.before.zones.get() else zones
        found, _ = compare(before, after, lambda found: _write_map(found, stage))
        table, corrected = found.table(zones, self.pixel_size), any(each.corrected for each in item.labels)
        cells = IMAGE, *(table[name] for name in MEASURED), item.suspect, "yes" if corrected else "no", STATUS
        rows = chain([csv_text([COLUMNS])], column_text(cells))
        return Made({**stage_rows(stage, "change", {"changes": rows}), "notes": found.notes})


class _Change(RowCommand):
    name, overview = "change", ("compared.csv", "changes")
    notes_place = "in compared.csv"

    def __init__(self, request: Request, before: Date, after: Date) -> None:
        cells = request.zones if isinstance(request.zones, Cells) else None
        self._task = ChangeTask((before.names, after.names), cells, request.pixel_size, request.reading)
        asked = {"zones": cells or bool(request.zones), "zone field": request.reading.class_field}
        self.recipe = {key: repr(value) for key, value in {**asked, "pixel size": request.pixel_size}.items() if value}
        self.columns = {"changes": COLUMNS}
        self._before, self._force = os.path.realpath(request.before), request.force

    def task(self, jobs: Sequence[Job]) -> Task:
        return self._task

    def drops(self, entry: Entry, path: str, *, other_recipe: bool) -> bool:
        left_segment = is_segment_folder(self._before) and path.startswith(f"{self._before}/{LABELS}")
        return left_segment or (other_recipe and self._force)


def change_folder(request: Request, executor: Executor) -> Totals:
    before, after = (_date(path, request) for path in (request.before, request.after))
    if before.clusters != after.clusters and before.clusters and after.clusters:
        raise UsageError(FITTED_APART)
    intent = Intent(request.output, [request.before], request.force, request.remove_missing, request.options)
    return update(_Change(request, before, after), _jobs(before, after, request), intent, executor)


def _date(path: str, request: Request) -> Date:
    """`path` is a `segment` folder, some of its label maps, or any tool's."""
    results = Results.of(root) if (root := segment_folder_of(path)) else None
    if results and is_segment_folder(path):
        maps = [Input(each.name, each.labels or f"{results.root}/{each.name}") for each in results.images]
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
    if not (classes := results.model_classes()):
        raise UsageError(f"{path}: {CLUSTERED_ALONE}")
    numbered = all(each["name"].isdecimal() and not each["value"] for each in classes)
    clusters = tuple(min(current, key=lambda each: each.corrected).clusters["prototype"]) if numbered else ()
    return Date(maps, made, {label: each["name"] for label, each in enumerate(classes, 1)}, clusters)


def _jobs(before: Date, after: Date, request: Request) -> list[Job]:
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
    jobs = []
    for one, other, match in zip(earlier, later, matches, strict=True):
        dates = (one, before.results.get(one.name)), (other, after.results.get(other.name))
        results = [result for _, result in dates if result]
        problem = match.problem or ("" if match.files else f"{request.after} has no map of this name")
        problem = problem or next(filter(None, (each.problem for each in results)), "")
        first, second = (result.label_map if result else LabelFile(source.path) for source, result in dates)
        item = MapPair(one, other, (first, second), by_place, max((each.suspect for each in results), default=""))
        files, origins = (*one.files, *other.files), tuple(each.origin for each in results)
        jobs.append(Job(one.name, files, item, one.details, problem, origins, len(files)))
    missing = f"{request.before} has no map of this name"
    return jobs + [Job(file.name, (file.path,), None, problem=missing) for file in unpaired]


def _write_map(found: "ChangeMap", stage: Stage) -> None:
    import numpy as np

    from ..reading.raster import block_rows
    from ..support.arrays import spans
    from ..writing.class_colors import class_palette
    from ..writing.geotiff import class_table, write_labels
    from ..writing.png import compressed_rows, png_file

    classes = classes_text([StoredClass(name, None, None) for name in found.names], [0] * len(found.kinds))
    place = found.place
    if place.georeference:
        colors = np.frombuffer(class_palette(len(found.kinds)), np.uint8).reshape(-1, 3)[(~found.unchanged).cumsum()]
        colors[found.unchanged] = np.linspace(*GRAYS, found.unchanged.sum())[:, None]
        with open(stage.path("changes/*.tif"), "w+b") as file:
            write_labels(file, place, found.rows, found.dtype, colors, found.names, classes)
        stage.write("changes/*.tif.aux.xml", [class_table(colors, found.names)])
        return
    texts = {CLASSES_KEY: classes} | ({SIZE_KEY: str(place.pixel_size)} if place.pixel_size else {})
    rows = compressed_rows(map(found.rows, spans(place.height, block_rows(place.width))))
    stage.write("changes/*.png", png_file(place.shape, rows, bits=8 * found.dtype.itemsize, texts=texts))
