"""Bring a folder of measurements up to date with the label maps."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from ...errors import InputError, UsageError, some_of
from ...measuring.question import MAX_LISTED, class_list
from ...support.layout import DERIVED
from ...writing.atomic import check_replaceable
from ..executor import Executor, Outcome, cannot_write
from ..folder import OutputFolder, holding
from ..jobs import Totals
from ..journal import Entry, appending, stamp
from ..staging import move, remove_staging, staging
from .finding import Found, check_classes, find_label_maps
from .request import Request
from .store import Record, Store
from .task import Finished, Item, Measurer

UNREACHED = "the run was stopped before it came to this label map"
GONE = "the label map is gone or has changed; --remove-missing drops its rows"
MAX_NOTES = 10  # on the console

log = logging.getLogger(__name__)


def measure_folder(request: Request, executor: Executor) -> Totals:
    """Measure the label maps that are new or changed, and rewrite the tables."""
    found = find_label_maps(request)
    with holding(request.output, "measure", DERIVED["measure"]) as folder:
        remove_staging(folder.state)
        return _Update(request, found, folder).run(executor)


class _Update:
    """One run on one folder. A result is marked as out of date first, and goes only when its replacement is whole."""

    def __init__(self, request: Request, found: Found, folder: OutputFolder) -> None:
        self.request, self.found, self.folder = request, found, folder
        self.store, self.totals, self.tables = Store(folder), Totals(), request.question.tables()
        self.changed = False  # whether the tables no longer show the records
        self.stamps: dict[str, tuple[list[int], list[int]]] = {}  # of the items, from before they are read

    def run(self, executor: Executor) -> Totals:
        work = [item for item in self.found.items if self._is_due(item)]
        if work:
            check_classes(self.request, work[0])
        for record in self._leaving():
            self.store.remove_outlines(self.store.records.pop(record.name))
            self.totals.removed += bool(record.pack)
            self.changed = True
        if work or self.changed or self.store.header.get("tables") != self.store.tables_stamp():
            self._measure(work, executor)
        self._warn_of_absent_classes()
        return self.totals

    def _is_due(self, item: Item) -> bool:
        """Decide whether to measure a label map, and note on its record why that is not up to date."""
        record = self.store.records.setdefault(item.name, Record(item.name))
        self._check_same_image(record, item)
        self.stamps[item.name] = stamp(item.source.files), stamp(item.image_files)
        current = self._is_current(record, item)
        self._set_error(record, item.problem or (item.stale if current else UNREACHED))
        if not item.problem and (self.request.force or not current):
            return True
        if record.error:
            self.totals.count(item.name, record.error)
        self.totals.unchanged += not record.error
        return False

    def _is_current(self, record: Record, item: Item) -> bool:
        """An image that has been moved away is no reason to lose its objects' colors."""
        files, images = self.stamps[item.name]
        return (
            bool(record.pack)
            and (record.recipe, record.stamp) == (self.found.recipe(item), files)
            and (record.image_stamp == images or -1 in images)
            and (not record.outlines or os.path.exists(self.folder.path(record.outlines)))
        )

    def _has_changed(self, item: Item) -> bool:
        record = self.store.records[item.name]
        return bool(record.pack) and record.stamp != self.stamps[item.name][0]

    def _is_new(self, name: str) -> bool:
        """Whether a label map was not there at the last run. A file that is renamed keeps its size and date."""
        return self.store.records[name].stamp[:2] != self.stamps[name][0][:2]

    def _check_same_image(self, record: Record, item: Item) -> None:
        old = self._path_of(record)
        both = record.pack and os.path.isfile(old) and os.path.isfile(item.path)
        if both and not self.request.force and not os.path.samefile(old, item.path):
            raise UsageError(
                f"{self.request.output} has the rows of another {item.name}, from {old}; "
                "choose another output folder, or pass --force to replace them"
            )

    def _leaving(self) -> list[Record]:
        """Look at the records that this run does not cover, and list those that are to go."""
        leaving, refused = list[Record](), list[Record]()
        dates = {tuple(files[:2]) for name, (files, _) in self.stamps.items() if self._is_new(name)}
        own = os.path.join(os.path.realpath(self.request.labels), "")
        for record in [each for name, each in self.store.records.items() if name not in self.stamps]:
            path = self._path_of(record)
            dropped_by_segment = self.found.settings and path.startswith(own)
            gone = stamp([path]) != record.stamp[:3]
            renamed = gone and tuple(record.stamp[:2]) in dates
            if dropped_by_segment or renamed or not record.pack or (gone and self.request.remove_missing):
                leaving.append(record)
            elif self.store.header.get("options", self.found.options) != self.found.options:
                (leaving if self.request.force else refused).append(record)
            else:
                self._set_error(record, GONE if gone else "" if record.error == GONE else record.error)
                self.totals.kept += 1
        if refused:
            raise UsageError(
                f"{self.request.output} was measured with other options, and this run does not cover "
                f"{some_of([record.name for record in refused])}; choose another output folder, "
                "or pass --force to drop their rows"
            )
        return leaving

    def _measure(self, work: Sequence[Item], executor: Executor) -> None:
        with ExitStack() as stack:
            place = stack.enter_context(staging(self.folder.state))
            finish = stack.enter_context(ExitStack())  # runs once the workers have stopped
            task = Measurer(self.request.question, self.found.settings, self.request.reading, place)
            outcomes = stack.enter_context(executor.running(task, work, [place]))
            self.store.save({"options": self.found.options})
            finish.callback(self._finish)
            if any(map(self._has_changed, work)):  # a killed run must not leave their rows as `ok`
                self.store.write_tables(self.tables)
            append, told, remarks = stack.enter_context(appending(self.folder.journal)), 0, dict[str, None]()
            for item, outcome in outcomes:
                record = self._accept(item, outcome, append)
                self.totals.count(item.name, record.error)
                for note in outcome.value.notes if outcome.value else ():
                    told += 1
                    if told <= MAX_NOTES:
                        log.warning("%s: %s", item.name, note)
                remarks |= dict.fromkeys(outcome.value.remarks if outcome.value else ())
            for remark in remarks:
                log.info("%s", remark)
            if told > MAX_NOTES:
                log.warning("%d more notes are in measured.csv", told - MAX_NOTES)

    def _accept(self, item: Item, outcome: Outcome[Finished], append: Callable[[Entry], object]) -> Record:
        record = replace(self.store.records[item.name], error=outcome.error)
        try:
            if outcome.value:
                record = self._replace(record, item, outcome.value, append)
        except InputError as problem:
            record.error = str(problem)
        except OSError as problem:
            record.error = cannot_write(problem)
        append(record.entry())
        self.store.records[item.name] = record
        return record

    def _replace(self, old: Record, item: Item, made: Finished, append: Callable[[Entry], object]) -> Record:
        files, images = self.stamps[item.name]
        new = Record(
            item.name,
            os.path.relpath(item.path, self.folder.root),
            *self.store.packs.add(made.rows),
            outlines=f"outlines/{item.stem}.geojson" if made.outlines else "",
            recipe=self.found.recipe(item),
            stamp=files,
            image_stamp=images,
            labels=made.labels,
            notes=made.notes,
            error=item.stale,
        )
        if made.outlines:
            target, new.outline_bytes = self.folder.path(new.outlines), os.path.getsize(made.outlines)
            if old.outlines != new.outlines or old.outline_bytes < 0:
                check_replaceable(target)
            elif self.store.has_edited_outlines(old) and not self.request.force:
                raise InputError(f"{old.outlines} was edited; move it away, or pass --force to overwrite it")
            if old.outlines:  # if a kill comes now, the old rows must not count as going with the new outlines
                append(replace(old, recipe=-1, outline_bytes=-1, error=UNREACHED).entry())
            move(made.outlines, target)
        if old.outlines != new.outlines:
            self.store.remove_outlines(old)
        return new

    def _finish(self) -> None:
        """Make the tables describe what the folder holds, also after an interruption."""
        self.store.write_tables(self.tables)
        self.store.save({"options": self.found.options, "tables": self.store.tables_stamp()})
        self.store.packs.keep_only({record.pack for record in self.store.records.values()})

    def _warn_of_absent_classes(self) -> None:
        """Without a list of classes, a mistyped value looks like one that happens not to occur."""
        records = self.store.records.values()
        if self.totals.done and not self.found.settings and all(len(each.labels) <= MAX_LISTED for each in records):
            seen = {label for record in records for label in record.labels}
            with suppress(UsageError):  # names, which were checked
                if absent := self.request.question.look_up({}).labels - seen:
                    log.warning("no label map has %s; they have %s", class_list(absent), class_list(seen))

    def _set_error(self, record: Record, error: str) -> None:
        self.changed |= record.error != error
        record.error = error

    def _path_of(self, record: Record) -> str:
        return os.path.normpath(os.path.join(self.folder.root, record.source))
