"""Bring an output folder up to date with its inputs."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress

from ...errors import InputError, UsageError, some_of
from ...inputs.source import sources_of
from ...reading.sidecars import views_of
from ...support.layout import OUTPUT_FOLDERS
from ...writing.atomic import check_replaceable, remove_own
from ..executor import Executor, Outcome, cannot_write
from ..folder import OutputFolder, holding
from ..jobs import Totals
from ..journal import Entry, appending, stamp
from ..staging import remove_staging, staging
from .inventory import Inventory
from .pixels import has_other_counts
from .plan import Action, Intent, decide
from .records import Record
from .request import Request
from .survey import Finding, FolderSurvey, changes_by_user
from .task import Assignment, Finished, Segmenter
from .telling import Teller

TABLES = ("images.csv", "clusters.csv", "config.yaml")
CORRECTED = "its label map was corrected after colorseg wrote it; pass --force to overwrite that"

log = logging.getLogger(__name__)


def segment_folder(request: Request, executor: Executor) -> Totals:
    """Do the inputs that are new, changed or failed, and rewrite the tables."""
    inputs = request.inputs(request.output)
    ours = tuple(f"{os.path.realpath(request.output)}/{name}/" for name in OUTPUT_FOLDERS)
    if inside := next((file for file in inputs if file.path.startswith(ours)), None):
        raise UsageError(f"the input {inside.path} lies where the results go; choose another output folder")
    with holding(request.output, "segment", TABLES) as folder:
        inventory = Inventory(folder)
        with suppress(OSError):
            inventory.make_moves()
        remove_staging(folder.state)
        update = _Update(request, folder, inventory)
        update.plan(FolderSurvey(inventory, update.recipe, request.folders).findings(sources_of(inputs, request.masks)))
        return update.run(executor)


class _Update:
    """One run on one folder. `plan` changes only the records in memory, so a run that is refused leaves no trace."""

    def __init__(self, request: Request, folder: OutputFolder, inventory: Inventory) -> None:
        self.request, self.folder, self.inventory = request, folder, inventory
        self.totals, self.recipe = Totals(), request.recipe()
        self.changes = changes_by_user(inventory.current, self.recipe) if inventory.current else []
        if self.recipe not in inventory.recipes:
            inventory.recipes.append(self.recipe)
        self.recipe_number = inventory.recipes.index(self.recipe)
        self.findings: dict[Action, list[Finding]] = defaultdict(list)
        self.corrections: list[Record] = []  # that no earlier run has seen

    def plan(self, findings: list[Finding]) -> None:
        intent = Intent(self.request.force, self.request.keep_missing is False, bool(self.changes))
        for finding in findings:
            record, action = finding.record, decide(finding.case, intent)
            self.findings[action].append(finding)
            if finding.case.corrected and not record.corrected:
                self.corrections.append(record)
            error = {Action.PROTECT: CORRECTED, Action.SKIP: ""}.get(action, record.error)
            if (record.stale, record.corrected, record.error) != (finding.stale, finding.case.corrected, error):
                record.stale, record.corrected, record.error = finding.stale, finding.case.corrected, error
                self.inventory.tables = None
        if refused := [finding.record.name for finding in self.findings[Action.REFUSE]]:
            keys = ", ".join(self.changes or ["stack"])
            raise UsageError(
                f"{self.request.output} was made with other settings ({keys}), and this run does "
                f"not cover {len(refused)} of its images ({some_of(refused)}); give the same settings "
                f"(-c {os.path.join(self.request.output, 'config.yaml')}), choose another output folder, "
                "or pass --force to redo them"
            )

    def run(self, executor: Executor) -> Totals:
        self._report()
        work, request = self._work(), self.request
        if not (work or self.findings[Action.REMOVE] or self.changes) and self.inventory.tables == self._tables():
            return self.totals

        model = request.load_model() if work else None
        with ExitStack() as stack:
            place = stack.enter_context(staging(self.folder.state))
            finish = stack.enter_context(ExitStack())  # runs once the workers have stopped
            assignments = [Assignment(finding.source, at) for at, finding in enumerate(work) if finding.source]
            task = Segmenter(request.settings, model, request.reading, place)
            outcomes = stack.enter_context(executor.running(task, assignments, [place]))
            self._begin()
            finish.callback(self._finish)
            append, teller = stack.enter_context(appending(self.folder.journal)), stack.enter_context(Teller())
            for assignment, outcome in outcomes:
                record = self._accept(work[assignment.number], outcome, append)
                self.totals.count(record.name, record.error)
                if not record.error:
                    teller.tell(record.name, record.image)
        return self.totals

    def _report(self) -> None:
        self.totals.unchanged = len(self.findings[Action.SKIP])
        for finding in self.findings[Action.PROTECT]:
            self.totals.count(finding.record.name, CORRECTED)
        for finding in self.findings[Action.KEEP]:
            self.totals.kept += finding.case.has_result and finding.case.searched
            if finding.source:
                log.warning("%s: the file is gone; its result stays", finding.record.name)

    def _work(self) -> list[Finding]:
        """List what is to be done, with sources also for the inputs of earlier runs."""
        work = [finding for finding in self.findings[Action.DO] if finding.source]
        if earlier := [finding for finding in self.findings[Action.DO] if not finding.source]:
            sources = sources_of([self.inventory.input_of(each.record) for each in earlier], self.request.masks)
            work += (
                finding._replace(source=source, stamp=stamp(source.files))
                for finding, source in zip(earlier, sources, strict=True)
            )
        return work

    def _begin(self) -> None:
        inventory, removed = self.inventory, [finding.record for finding in self.findings[Action.REMOVE]]
        if self.changes:
            log.info("the settings changed (%s), so all is redone", ", ".join(self.changes))
        if inventory.unmade or any(record.files for record in removed):
            self.folder.remove_derived()
        for record in self.corrections:
            self.folder.remove_derived(before=stamp([self.folder.path(record.labels)])[1])
        for record in removed:
            self._delete_views(record)
            self._delete(record, keep=())
            del inventory.records[record.source]
            self.totals.removed += bool(record.files)
        inventory.tables = None
        inventory.save(self.recipe_number)
        if inventory.unmade:
            inventory.make_moves()
            inventory.save(self.recipe_number)
        self.folder.write("config.yaml", self.request.config_lines())
        if any(record.stale for record in inventory.records.values()):  # a killed run must not leave them as `ok`
            self._write_tables()

    def _accept(self, finding: Finding, outcome: Outcome[Finished], append: Callable[[Entry], object]) -> Record:
        """Put a new result in the place of the old one or, if the attempt failed, note why."""
        record, error = finding.record, outcome.error
        try:
            if outcome.value:
                return self._replace(finding, outcome.value, append)
        except InputError as problem:
            error = str(problem)
        except OSError as problem:
            error = cannot_write(problem)
        record.error, self.inventory.records[record.source] = error, record
        append(record.entry())
        return record

    def _replace(self, finding: Finding, made: Finished, append: Callable[[Entry], object]) -> Record:
        old, bands = finding.record, finding.source.bands.paths if finding.source else ()
        files = {f"{file.folder}{old.stem}{file.ending}": file for file in made.files}
        self._check_way(old, files)
        new = Record(
            old.source,
            old.name,
            old.stem,
            bands=list(map(self.inventory.source_of, bands)),
            tiles=(finding.source.tiles if finding.source else 0) or None,
            recipe=self.recipe_number,
            stamp=list(finding.stamp),
            content=made.content,
            files={name: file.size for name, file in files.items()},
            written=made.written,
            checksum=made.checksum,
            image=made.image,
            clusters=made.clusters,
        )
        if old.corrected or (new.checksum, new.recipe) != (old.checksum, old.recipe):
            self.folder.remove_derived()
            self._delete_views(old, keep=files)
        moves = [(file.path.removeprefix(self.folder.path("")), name) for name, file in files.items()]
        self.inventory.records[new.source], self.inventory.unmade = new, moves
        append({**new.entry(), "moves": moves})
        self.inventory.make_moves()
        self._delete(old, keep=files)
        return new

    def _check_way(self, old: Record, names: Collection[str]) -> None:
        """Refuse to replace somebody else's picture, or a label map that was corrected while the run was going on."""
        for name in names:
            if name != old.labels and not name.endswith(".xml"):
                check_replaceable(self.folder.path(name))
        if not old.files or self.request.force:
            return
        if self.inventory.inspect(old).corrected:
            raise InputError(CORRECTED)
        if old.checksum is None and has_other_counts(self.folder.path(old.labels), old):
            old.files[old.labels], old.corrected = 0, True  # a GIS can edit a TIFF without changing its size
            raise InputError(CORRECTED)

    def _delete(self, record: Record, keep: Collection[str]) -> None:
        for name in record.files.keys() - set(keep):
            with suppress(FileNotFoundError):
                (os.unlink if name.startswith(record.labels) else remove_own)(self.folder.path(name))

    def _delete_views(self, record: Record, keep: Collection[str] = ()) -> None:
        """Delete what would make a GIS go on showing a label map that is about to go."""
        for name in views_of(record.labels) if record.labels else ():
            if name not in keep:
                with suppress(FileNotFoundError):
                    os.unlink(self.folder.path(name))

    def _finish(self) -> None:
        """Make the tables describe what the folder holds, also after an interruption."""
        self.inventory.make_moves()
        self._write_tables()
        self.inventory.tables = self._tables()
        self.inventory.save(self.recipe_number)

    def _write_tables(self) -> None:
        from .tables import cluster_table, image_table

        records = self.inventory.in_order()
        self.folder.write("images.csv", image_table(records))
        self.folder.write("clusters.csv", cluster_table(records, self.request.settings))

    def _tables(self) -> list[int]:
        return stamp(map(self.folder.path, TABLES))
