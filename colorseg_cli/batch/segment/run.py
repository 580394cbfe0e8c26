"""`colorseg segment` on the ledger: its jobs, its tables, and its rules for corrections."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import InputError, UsageError, some_of
from ...inputs.source import sources_of
from ...reading.options import ReadOptions
from ...settings import Settings
from ...support.layout import LABELS, OUTPUT_FOLDERS, options_file
from ...support.signature import is_altered
from ...writing.atomic import check_replaceable
from ...writing.tables import csv_text, path_cell, text_cell
from ..executor import Executor
from ..jobs import Totals
from ..ledger.command import Command, Intent, Job, Task
from ..ledger.folder import locked, move, remove_views, set_aside, staging
from ..ledger.journal import UNKNOWN, Entry, Json, digest_of
from ..ledger.ledger import MAPS, Condition, Ledger, Tables
from ..ledger.plan import INCOMPLETE
from ..ledger.results import Result, Results
from ..ledger.shortcut import Shortcut
from ..ledger.update import UNREACHED, update_held
from .request import Request
from .task import Correction, OneMap, Segmenter, numbered_as

if TYPE_CHECKING:
    from ...reading.raster import Raster

ROWS_AT_ONCE = 1024
FORGOTTEN = {"model": "a model", "stack": "--stack", "mosaic": "--mosaic"}  # without which results mean something else

log = logging.getLogger(__name__)


def segment_folder(request: Request, executor: Executor) -> Totals:
    """Do the inputs that are new, changed or failed, and rewrite the tables."""
    command, options = _Segment(request), "".join(request.config_lines())
    keep = bool(request.keep_missing and request.model_path)  # --force would go on too, but without the corrections
    intent = Intent(request.output, request.paths, request.force, request.keep_missing is False, options, keep)
    shortcut = Shortcut(command, intent)
    inputs = request.inputs(request.output, shortcut.inputs)
    ours = tuple(f"{os.path.realpath(request.output)}/{name}/" for name in OUTPUT_FOLDERS)
    if inside := next((file for file in inputs if file.path.startswith(ours)), None):
        raise UsageError(f"the input {inside.path} lies where the results go; choose another output folder")
    jobs = list(map(Job.of, sources_of(inputs, request.masks)))
    if shortcut.holds(jobs):
        with locked(request.output):
            return Totals(unchanged=len(jobs))
    with Ledger.holding(request.output, command.name, command.recipe) as ledger:
        totals = update_held(ledger, command, jobs, intent, executor)
        if not _warn_of_misnamed(ledger):
            shortcut.save(ledger, jobs)
    command.remarks.warn()
    return totals


def _warn_of_misnamed(ledger: Ledger) -> bool:
    """Fiji and napari save a TIFF unless told otherwise, and such a correction would pass unseen."""
    files = {ledger.file(entry, each) for entry in ledger.entries.values() for each in entry.written}
    maps = {path[:-4]: path for path in files if path.startswith(f"{ledger.root}/{LABELS}") and path.endswith(MAPS)}
    misnamed = []
    for folder in {os.path.dirname(stem) for stem in maps}:
        with suppress(OSError):
            paths = [f"{folder}/{name}" for name in os.listdir(folder) if name.lower().endswith((*MAPS, ".tiff"))]
            misnamed += [path for path in paths if path not in files and path.rpartition(".")[0] in maps]
    if misnamed:
        names = [ledger.relative(path) for path in sorted(misnamed)]
        example = ledger.relative(maps[min(misnamed).rpartition(".")[0]])
        log.warning("%s: not used; save a correction over the label map itself, such as %s", some_of(names), example)
    return bool(misnamed)


class _Results(Command):
    """The tables and the corrections of a `segment` folder."""

    name, derived = "segment", False
    note_level, notes_place = logging.INFO, "in images.csv"
    has_model = False  # whether the task can number a correction as the recipe's model does

    def __init__(self, settings: Settings, recipe: Json) -> None:
        self.settings, self.recipe = settings, recipe

    def task(self, jobs: Sequence[Job]) -> Task:
        return Segmenter(self.settings, None, ReadOptions(max_megapixels=self.settings.max_megapixels))

    def tables(self, ledger: Ledger) -> Tables:
        entries = [entry for entry in ledger.in_order() if entry.digests or entry.error != UNREACHED]
        return {"images.csv": _image_table(entries), "clusters.csv": _cluster_table(entries, self.settings)}

    def adoption(self, ledger: Ledger, job: Job, entry: Entry, stem: str) -> Job | None:
        """A corrected label map stays the result under the same settings, or under any model that has its classes."""
        result, last = Result(ledger, entry), ledger.header.get("recipe", {})
        model = self.recipe.get("model")
        same_model = entry.recipe == digest_of(self.recipe) or (
            entry.recipe == digest_of(last) and model is not None and model == last.get("model")
        )
        if not result.corrected or not (same_model or (self.has_model and result.classes)):
            return None
        source = job.item or sources_of([result.input])[0]
        files = [each for each in entry.written if ledger.condition(entry, each) is not Condition.LOST]
        labels = result.label_map._replace(path=ledger.path(files[0].replace("*", stem)))
        correction = Correction(source, labels, result.classes, same_model, result.image, files)
        return job._replace(item=correction, adopts=True)


class _Segment(_Results):
    def __init__(self, request: Request) -> None:
        super().__init__(request.settings, request.recipe())
        self.request, self.has_model, self.remarks = request, bool(request.model_path), _Remarks()

    def task(self, jobs: Sequence[Job]) -> Task:
        return Segmenter(self.settings, self.request.load_model() if jobs else None, self.request.reading)

    def check(self, ledger: Ledger) -> None:
        last = ledger.header.get("recipe", {})
        for key, words in FORGOTTEN.items() if any(entry.digests for entry in ledger.entries.values()) else ():
            if key in last and key not in self.recipe and not (key == "stack" and self.request.model_stack):
                config = os.path.join(self.request.output, options_file(self.name))
                raise UsageError(
                    f"{self.request.output} was made with other settings ({key}), and this run without {words} would "
                    f"replace its results; give -c {config}, choose another output folder, or pass --force"
                )

    def tell(self, entry: Entry) -> Sequence[str]:
        return super().tell(entry) if entry.edits else self.remarks.add(entry.name, entry.values["image"])

    def replaces(self, job: Job, paths: Sequence[str]) -> bool:
        """Namesakes are two images, unless one's path was lost, or they are one scene with another first file."""
        parts = job.item.bands.paths
        return (
            UNKNOWN in paths[0] or os.path.dirname(paths[0]) in map(os.path.dirname, parts) or bool({*parts} & {*paths})
        )

    def drops(self, entry: Entry, path: str, *, other_recipe: bool) -> bool:
        return UNKNOWN in path and entry.stale == INCOMPLETE and self.request.keep_missing is False

    def recall(self, ledger: Ledger, entries: Sequence[Entry]) -> list[Job]:
        return list(map(Job.of, sources_of([Result(ledger, entry).input for entry in entries], self.request.masks)))


def store_correction(root: str, name: str, labels: "Raster", classes: Sequence[Json]) -> None:
    """Make `labels` the corrected result of the image `name` in a `segment` folder, and update the tables.

    They are one band that counts `classes` from 1. Those go by their names, and any new ones come after the folder's.
    """
    with Ledger.holding(root, "segment") as ledger:
        results = Results(ledger)
        result = next(each for each in results.images if each.name == name)
        labels, classes = numbered_as(results.model_classes(), labels, classes)
        correction = Correction(sources_of([result.input])[0], labels, classes, True, result.image, ())
        job = Job(name, result.files, correction, ledger.entries[name].details, adopts=True)
        config = Path(ledger.path(options_file("segment")))
        intent = Intent(root, options=config.read_text("utf-8", "surrogateescape") if config.exists() else "")
        if update_held(ledger, _Results(results.settings, results.recipe), [job], intent, Executor(1)).failed:
            raise InputError(ledger.entries[name].error or "the folder has a correction that cannot be read")


def segment_file(request: Request, executor: Executor) -> Totals:
    """Write one input's label map to a path that the user chose, and nothing else."""
    inputs = request.inputs(None)
    if len(inputs) != 1:
        raise UsageError(f"{request.output} can hold one label map, but there are {len(inputs)} inputs; give a folder")
    (source,), target = sources_of(inputs, request.masks), os.path.abspath(request.output)
    if os.path.realpath(target) in map(os.path.realpath, source.files):
        raise UsageError(f"{request.output} is an input; choose another output")
    check_replaceable(target)
    if not request.force and is_altered(target):
        raise UsageError(f"{request.output} was corrected after colorseg wrote it; --force sets it aside")

    totals, (parent, name) = Totals(), os.path.split(target)
    segmenter = Segmenter(request.settings, request.load_model(), request.reading)
    os.makedirs(parent, exist_ok=True)
    with staging(parent, name) as folder:
        with executor.running(OneMap(segmenter, folder, name.lower().endswith(".png")), [source], [folder]) as outcomes:
            ((_, outcome),) = outcomes
        totals.count(source.name, outcome.error)
        if outcome.value:
            files, values = outcome.value
            if is_altered(target):
                set_aside(parent, name)
            remove_views(target)
            for ending, path in files.items():
                move(path, target + ending)
            remarks = _Remarks()
            for note in remarks.add(source.name, values):
                log.info("%s: %s", source.name, note)
            remarks.warn()
    return totals


class _Remarks:
    """Gathers what is said once of all images."""

    def __init__(self) -> None:
        self._suspects: list[str] = []
        self._empty: dict[str, list[str]] = {}  # the images without any label, by the reason

    def add(self, name: str, cells: Mapping[str, Any]) -> list[str]:
        """Return what remains to be said of this image alone."""
        self._suspects += [name] * (cells.get("suspect") == "yes")
        if (note := cells.get("note")) and not cells["clusters"]:
            self._empty.setdefault(note, []).append(name)
        return [note] if note and cells["clusters"] else []

    def warn(self) -> None:
        for note, names in self._empty.items():
            log.warning("%s: %s", some_of(names), note)
        if self._suspects:
            log.warning(
                "%d image(s) are suspect, since they or their labels are unlike what the model was fitted to: %s",
                len(self._suspects),
                some_of(self._suspects, 20),
            )


def _image_table(entries: Sequence[Entry]) -> Iterator[str]:
    from ...writing.outputs import OUTPUTS

    def row(entry: Entry) -> list[Any]:
        values, labels, is_ok = entry.values.get("image", {}), next(iter(entry.written), ""), entry.status == "ok"
        notes = (
            values.get("note"),
            entry.stale and f"out of date: {entry.stale}",
            f"redoing it failed: {entry.error}" if is_ok and entry.error else "",
        )
        cells = {**values, "note": text_cell("; ".join(filter(None, notes)))}
        cells["corrected"] = labels and ("yes" if labels in entry.edits else "no")
        error = "" if is_ok else text_cell(entry.error)
        return [path_cell(entry.name), entry.status, error, entry.file(labels), *map(cells.get, columns)]

    columns = [column for output in OUTPUTS.values() for column in output.image_columns]
    yield csv_text([("image", "status", "error", "labels", *columns)])
    for start in range(0, len(entries), ROWS_AT_ONCE):
        yield csv_text(map(row, entries[start : start + ROWS_AT_ONCE]))


def _cluster_table(entries: Sequence[Entry], settings: Settings) -> Iterator[str]:
    """An output that the settings leave out still has its columns while a result of other settings fills them."""
    from ...writing.outputs import OUTPUTS

    def rows(entry: Entry) -> Iterator[tuple[Any, ...]]:
        values = {**entry.values.get("clusters", {})}
        for column in values.keys() & {"class", "value"}:  # the user's own words
            values[column] = [text and text_cell(str(text)) for text in values[column]]
        name, status = path_cell(entry.name), entry.status
        return ((name, *cells, status) for cells in zip_longest(*(values.get(column, ()) for column in columns)))

    filled = {column for entry in entries for column in entry.values.get("clusters", ())}
    columns = [
        column
        for output in OUTPUTS.values()
        if output.is_wanted(settings) or filled.intersection(output.cluster_columns)
        for column in output.cluster_columns
    ]
    yield csv_text([("image", *columns, "status")])
    for start in range(0, len(entries), ROWS_AT_ONCE):
        yield csv_text(chain.from_iterable(map(rows, entries[start : start + ROWS_AT_ONCE])))
