"""Bring an output folder up to date with its inputs."""

import json
import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from ...config import path_lines
from ...errors import InputError, UsageError
from ...inputs.discovery import PRODUCT_FOLDERS, Input
from ...models.document import read_raw_document
from ...settings import Settings
from ...writing.atomic import check_replaceable, remove_partials
from ...writing.tables import csv_text
from ..executor import Executor, Outcome
from ..folder import OutputFolder, holding
from ..jobs import Companions, Totals, find_images, with_companions
from ..journal import Entry, appending, read_journal, stamp, write_journal
from .ledger import Ledger, Record, pending
from .task import IMAGE_COLUMNS, NO_DATA, Assignment, FileTask, Finished, FolderTask, cluster_columns, failure_row

if TYPE_CHECKING:
    from ...models.model import Model

TABLES = ("images.csv", "clusters.csv", "config.yaml")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    paths: Sequence[str]
    output: str
    settings: Settings
    model_path: str | None = None
    masks: Companions = Companions()  # noqa: RUF009 (it is immutable)
    force: bool = False
    keep_missing: bool = False

    def load_model(self) -> "Model | None":
        if self.model_path is None:
            return None
        from ...models.model import Model

        return Model.load(self.model_path)


def segment_file(request: Request, executor: Executor) -> Totals:
    """Write one input's label map to the output path, and nothing else."""
    inputs = find_images(request.paths, None, request.masks)
    if len(inputs) != 1:
        raise UsageError(f"{request.output} can hold one label map, but there are {len(inputs)} inputs; give a folder")
    (job,), target = with_companions(inputs, request.masks), os.path.abspath(request.output)
    if os.path.realpath(target) in map(os.path.realpath, job.files):
        raise UsageError(f"{request.output} is an input; choose another output")
    try:
        check_replaceable(target)
    except InputError as error:
        raise UsageError(str(error)) from None
    totals = Totals()
    with executor.running(FileTask(request.settings, request.load_model(), target), [job]) as outcomes:
        for _, outcome in outcomes:
            totals.count(job.name, outcome.error)
            _tell(job.name, outcome.value or ())
    return totals


def segment_folder(request: Request, executor: Executor) -> Totals:
    """Do the inputs that are new, changed or failed, and rewrite the tables."""
    inputs = find_images(request.paths, request.output, request.masks, required=not request.keep_missing)
    products = tuple(f"{os.path.realpath(request.output)}/{name}/" for name in PRODUCT_FOLDERS)
    if inside := next((file for file in inputs if file.path.startswith(products)), None):
        raise UsageError(f"the input {inside.path} lies where the results go; choose another output folder")
    with holding(request.output, "segment", TABLES) as folder:
        return _Update(request, folder).run(inputs, executor)


class _Update:
    """One run on one folder.

    The journal lists every planned output as pending before any is written, so whatever ends the run, the next one
    knows which files are its own.
    """

    def __init__(self, request: Request, folder: OutputFolder) -> None:
        self.request, self.folder, self.totals = request, folder, Totals()
        self.old_header, entries = read_journal(folder.journal)
        self.ledger = Ledger(folder.root, cast(list[Record], entries))
        self.header: Entry = {
            "settings": request.settings.as_dict(),
            "model": _model_digest(request.model_path),
            "masked": bool(request.masks.folder),
        }
        old_settings = {**Settings().as_dict(), **self.old_header.get("settings", {})}
        new, old = {**self.header["settings"], **self.header}, {**old_settings, **self.old_header}
        self.changed_keys = [key for key in new if key != "settings" and new[key] != old.get(key)]

    def run(self, inputs: list[Input], executor: Executor) -> Totals:
        inputs = [file for file in inputs if not self._outlived(file)]
        dropped = self._dropped(inputs)
        for record in dropped:
            del self.ledger.records[record["source"]]
        known = set(self.ledger.records)
        self.ledger.admit([file for file in inputs if self.ledger.source_of(file.path) not in known])
        work = self._outdated(inputs)
        if not work and not dropped and not self.changed_keys and self.old_header.get("tables") == self._tables():
            return self.totals

        task = FolderTask(self.request.settings, self.request.load_model() if work else None, self.folder.root)
        with ExitStack() as stack:
            finish = stack.enter_context(ExitStack())  # runs last, once the workers have stopped
            outcomes = stack.enter_context(executor.running(task, work, [self.folder.state]))
            self._begin(work, dropped)
            finish.callback(self._finish)
            append = stack.enter_context(appending(self.folder.journal))
            for assignment, outcome in outcomes:
                record = self._record(assignment, outcome)
                if record["source"] in known or dropped or outcome.error:
                    self.ledger.clear_stale_files(record)
                append(cast(Entry, record))
                self.ledger.records[record["source"]] = record
        return self.totals

    def _outlived(self, file: Input) -> bool:
        """Whether a list names a file that is gone but has a result, which a failed attempt would destroy."""
        if os.access(file.path, os.F_OK):
            return False
        record = self.ledger.records.get(self.ledger.source_of(file.path))
        if outlived := record is not None and record["status"] == "ok":
            log.warning("%s: the file is gone; its result stays", file.name)
        return outlived

    def _dropped(self, inputs: list[Input]) -> list[Record]:
        """List the records to forget: of inputs that have left a searched folder, or that left without a result."""
        request, ledger = self.request, self.ledger
        sources = {ledger.source_of(file.path): file for file in inputs}
        if not ledger.records.keys() - sources:
            return []
        renamed = ledger.follow_moves([file for source, file in sources.items() if source not in ledger.records])
        searched = tuple(os.path.join(os.path.realpath(path), "") for path in request.paths if os.path.isdir(path))
        searched += tuple(renamed) if searched else ()
        dropped = []
        for record in [record for source, record in ledger.records.items() if source not in sources]:
            in_searched_folder, gone = ledger.path_of(record).startswith(searched), ledger.is_gone(record)
            if record["status"] != "ok":
                drop = gone or in_searched_folder
            elif gone and (request.keep_missing or not in_searched_folder):
                if self.changed_keys and not request.force:
                    raise UsageError(
                        f"the settings changed, but the input of {record['name']} is gone, so its result cannot be "
                        "redone; choose another output folder, or discard such results with --force"
                    )
                drop = bool(self.changed_keys)
            else:
                drop = gone
            if drop:
                dropped.append(record)
        return dropped

    def _outdated(self, inputs: list[Input]) -> list[Assignment]:
        """Plan the work. It includes earlier runs' inputs where the folder would otherwise mix two settings."""
        ledger, sources = self.ledger, {self.ledger.source_of(file.path) for file in inputs}
        earlier = [
            Input(record["name"], ledger.path_of(record))
            for source, record in ledger.records.items()
            if source not in sources and (self.changed_keys or record["status"] == "pending")
        ]
        work = []
        for job in with_companions(inputs + earlier, self.request.masks):
            record, now = ledger.records[ledger.source_of(job.path)], stamp(job.files)
            if self.request.force or self.changed_keys or job.mask.problem or not ledger.is_current(record, now):
                work.append(Assignment(job._replace(name=record["name"]), record["stem"], now))
            else:
                self.totals.unchanged += 1
        return work

    def _begin(self, work: list[Assignment], dropped: list[Record]) -> None:
        if self.changed_keys and self.old_header:
            log.info("the settings changed (%s), so all is redone", ", ".join(self.changed_keys))
        for record in dropped:
            self.ledger.clear_stale_files(pending(record["source"], record["name"], record["stem"]))
        self.totals.removed = len(dropped)
        for job, stem, _ in work:
            source = self.ledger.source_of(job.path)
            self.ledger.records[source] = pending(source, job.name, stem)
        self._save(self.header)
        for name in TABLES[:2] if self.changed_keys else ():
            with suppress(FileNotFoundError):
                os.unlink(self.folder.path(name))
        self.folder.write("config.yaml", self._config_lines())

    def _record(self, assignment: Assignment, outcome: Outcome[Finished]) -> Record:
        job, stem, before = assignment
        self.totals.count(job.name, outcome.error)
        record = pending(self.ledger.source_of(job.path), job.name, stem)
        if outcome.value is None:
            record.update({"status": "failed", "image_row": failure_row(job.name, outcome.error)})
        else:
            files, image_row, cluster_rows, notes = outcome.value
            record.update(
                {"status": "ok", "stamp": before, "files": files, "image_row": image_row, "cluster_rows": cluster_rows}
            )
            _tell(job.name, notes)
        return record

    def _finish(self) -> None:
        """Make the tables describe what the folder holds, also after an interruption."""
        for name in PRODUCT_FOLDERS:
            remove_partials(self.folder.path(name), recursive=True)
        records = self.ledger.in_order()
        for record in records:
            if record["status"] == "pending":
                self.ledger.clear_stale_files(record)
        columns = cluster_columns(self.request.settings)
        self.folder.write("images.csv", [csv_text([IMAGE_COLUMNS]), *(record["image_row"] for record in records)])
        self.folder.write("clusters.csv", [csv_text([columns]), *(record["cluster_rows"] for record in records)])
        self._save({**self.header, "tables": self._tables()})

    def _save(self, header: Entry) -> None:
        write_journal(self.folder.journal, header, cast(list[Entry], self.ledger.in_order()))

    def _tables(self) -> list[int]:
        return stamp(map(self.folder.path, TABLES))

    def _config_lines(self) -> list[str]:
        return [self.request.settings.to_yaml(), *path_lines(self.request.model_path, *self.request.masks)]


def _model_digest(path: str | None) -> str | None:
    if path is None:
        return None
    from hashlib import sha256

    return sha256(json.dumps(read_raw_document(path), sort_keys=True).encode()).hexdigest()


def _tell(name: str, notes: Sequence[str]) -> None:
    for note in notes:
        log.log(logging.WARNING if note == NO_DATA else logging.INFO, "%s: %s", name, note)
