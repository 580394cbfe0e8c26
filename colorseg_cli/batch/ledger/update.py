"""Bring an output folder up to date: plan, do what is due, and write the tables."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ...errors import InputError, UsageError, some_of
from ...support.layout import options_file
from ...support.parallel import working
from ...support.signature import stamp
from ..executor import Executor, Outcome, cannot_write
from ..jobs import Totals
from .command import Command, Intent, Job, Made, Task
from .dependents import pass_on
from .folder import Stage, staging
from .journal import Entry, digest, digest_of, facts
from .ledger import Condition, Ledger, protection
from .plan import Action, Plan, Step

UNREACHED = "the run was stopped before it came to this image"
MAX_NOTES = 10  # on the console

log = logging.getLogger(__name__)


def update(command: Command, jobs: Sequence[Job], intent: Intent, executor: Executor) -> Totals:
    with Ledger.holding(intent.output, command.name, command.recipe) as ledger:
        return update_held(ledger, command, jobs, intent, executor)


def update_held(ledger: Ledger, command: Command, jobs: Sequence[Job], intent: Intent, executor: Executor) -> Totals:
    if not intent.force:
        command.check(ledger)
    return _Update(ledger, command, intent, Plan(ledger, command, jobs, intent)).run(executor)


class _Work(NamedTuple):
    number: int
    files: tuple[str, ...]
    item: Any


class _Done(NamedTuple):
    made: Made
    stamps: list[int]
    digests: list[str]
    staged: dict[str, str]
    written: dict[str, list[Any]]


@dataclass(frozen=True)
class _Witnessed:
    """A task that also notes what it read and wrote. The executor sees to it that the files stay as they are."""

    task: Task
    staging: str

    def __call__(self, work: _Work) -> _Done:
        stage = Stage(f"{self.staging}/{work.number}")
        with working(scratch=self.staging):
            made = self.task(work.item, stage)
        written = {template: facts(path) for template, path in stage.files.items()}
        return _Done(made, stamp(work.files), list(map(digest, work.files)), stage.files, written)


class _Update:
    """Nothing is written before `_begin`, so a run that is refused leaves no trace."""

    def __init__(self, ledger: Ledger, command: Command, intent: Intent, plan: Plan) -> None:
        self.ledger, self.command, self.intent, self.plan = ledger, command, intent, plan
        self.steps: dict[Action, list[Step]] = defaultdict(list)
        for step in plan.steps:
            self.steps[step.action].append(step)
        self.totals, self.notes = Totals(), 0
        self.header = {**command.header(), "recipe": command.recipe, "options": intent.options}
        self.as_planned: dict[tuple[int, str], list[Any]] = {}  # the edited files of the work

    def run(self, executor: Executor) -> Totals:
        ledger, command = self.ledger, self.command
        self._refuse()
        self._report()
        if self._is_settled():
            if ledger.restamped:
                ledger.save()
            pass_on(ledger)  # others may have seen a correction that was taken back since
            return self.totals
        due, barred = self._due()
        work = [_Work(at, job.files, job.item) for at, (job, _) in enumerate(due)]
        with ExitStack() as stack:
            place = stack.enter_context(staging(ledger.state))
            finish = stack.enter_context(ExitStack())  # runs once the workers have stopped
            task = _Witnessed(command.task([job for job, _ in due]), place)
            outcomes = stack.enter_context(executor.running(task, work, [place]))
            self._begin(barred, is_all=not work)
            finish.push(lambda stopped, *_: self._finish() if command.marks_stale or not stopped else None)
            stack.enter_context(ledger.appending())
            for each, outcome in outcomes:
                self._accept(each.number, *due[each.number], outcome)
        if self.notes > MAX_NOTES:
            log.log(command.note_level, "%d more notes are %s", self.notes - MAX_NOTES, command.notes_place)
        return self.totals

    def _changes(self) -> str:
        old, new = self.ledger.header["recipe"], self.command.recipe
        return ", ".join(key for key in {**old, **new} if digest_of(old.get(key)) != digest_of(new.get(key)))

    def _refuse(self) -> None:
        if refused := [step.entry.name for step in self.steps[Action.REFUSE]]:
            can_keep = "model" in self.command.recipe and all(step.searched for step in self.steps[Action.REFUSE])
            raise UsageError(
                f"{self.intent.output} was made with other settings ({self._changes()}), and this run does not cover "
                f"{len(refused)} of its images ({some_of(refused)}); give the same options, which "
                f"{os.path.join(self.intent.output, options_file(self.command.name))} has, "
                "choose another output folder, or pass "
                + ("--keep-missing, which leaves their rows stale and keeps all corrections" if can_keep else "--force")
            )

    def _report(self) -> None:
        for step in self.steps[Action.SKIP]:
            if step.stale:
                self.totals.count(step.entry.name, step.stale)
            else:
                self.totals.unchanged += 1
        kept = [step for step in self.steps[Action.KEEP] if step.searched and step.entry.digests]
        self.totals.kept = len(kept)
        if kept:
            why = "they were edited; --force sets them aside" if self.intent.remove_missing else "see --remove-missing"
            level = logging.WARNING if not self.command.marks_stale or any(step.job for step in kept) else logging.INFO
            names = some_of([step.entry.name for step in kept])
            log.log(level, "%d input(s) are gone or left out, and their results stay (%s): %s", len(kept), why, names)

    def _is_settled(self) -> bool:
        ledger, steps, plan = self.ledger, self.steps, self.plan
        return (
            self.command.marks_stale
            and not (steps[Action.DO] or steps[Action.REMOVE] or plan.displaced or plan.followed or plan.names)
            and all(ledger.header.get(key) == value for key, value in {**self.header, "finished": True}.items())
            and all(step.stale == step.entry.stale for step in plan.steps)
            and not any(step.entry.error for step in steps[Action.SKIP])
            and all(ledger.condition(ledger.tables, name) is Condition.INTACT for name in ledger.tables.written)
        )

    def _due(self) -> tuple[list[tuple[Job, Entry]], list[tuple[Entry, str]]]:
        """List what is to be done, and what cannot be, with the reason."""
        steps = self.steps[Action.DO]
        earlier = [step.entry for step in steps if not step.job]
        recalled = zip(self.command.recall(self.ledger, earlier) if earlier else (), earlier, strict=False)
        due, barred = list[tuple[Job, Entry]](), []
        reasons = {step.entry.name: step.stale for step in steps}
        for job, entry in [*((step.job, step.entry) for step in steps if step.job), *recalled]:
            edited = self.ledger.edited(entry)
            main = next(iter(entry.written), "")
            in_the_way = main in edited and not (self.command.derived or job.adopts or self.intent.force)
            if job.problem or in_the_way:
                barred.append((entry, job.problem or f"{reasons[entry.name]}, but {protection(entry.file(main))}"))
            else:
                self.as_planned |= {(len(due), each): facts(self.ledger.file(entry, each)) for each in edited}
                due.append((job, entry))
        return due, barred

    def _begin(self, barred: Sequence[tuple[Entry, str]], *, is_all: bool) -> None:
        """Make the ledger say how things stand before any work, and the tables too, in case of a kill."""
        ledger, plan = self.ledger, self.plan
        if ledger.upgraded:  # the folder's other journals must see the label maps before those change
            pass_on(ledger)
        if plan.is_new_recipe and ledger.entries:
            log.info("the settings changed (%s), so all is redone", self._changes())
        for entry in [*plan.displaced, *(step.entry for step in self.steps[Action.REMOVE])]:
            ledger.remove(entry)
            self.totals.removed += bool(entry.digests)
        moves: dict[str, str] = {}
        for at, (name, stem) in plan.names.items():
            entry = plan.steps[at].entry
            moves |= {entry.file(each): each.replace("*", stem) for each in ledger.files_of(entry)}
            entry.name, entry.stem = name, stem
        for step in (plan.steps[at] for at in plan.followed):
            reads = [ledger.relative(path) for path in step.job.files] if step.job else step.entry.reads
            step.entry.reads = reads if len(reads) == len(step.entry.reads) else [reads[0], *step.entry.reads[1:]]
            if step.job and step.action is Action.SKIP:
                step.entry.origins = self._origins(step.job)
        for step in plan.steps:
            step.entry.stale = step.stale
            if step.action is Action.SKIP or (step.action is Action.DO and not step.entry.digests):
                step.entry.error = UNREACHED * (step.action is Action.DO)
        for entry, problem in barred:
            entry.error = problem
            self.totals.count(entry.name, problem)
        ledger.entries = {step.entry.name: step.entry for step in plan.steps if step.action is not Action.REMOVE}
        for entry in ledger.entries.values():
            ledger.strengthen(entry)
        ledger.header |= {**self.header, "finished": False}
        ledger.rename(moves)
        if self.command.marks_stale and not is_all:
            if moves or self.totals.removed or any(step.stale for step in plan.steps):
                self._write_tables()
            elif not ledger.tables.written and not os.path.exists(ledger.path(options_file(self.command.name))):
                ledger.write_tables(ledger.options)

    def _origins(self, job: Job) -> list[list[str]]:
        return [[self.ledger.relative(origin.labels), origin.version] for origin in job.origins]

    def _accept(self, number: int, job: Job, old: Entry, outcome: Outcome[_Done]) -> None:
        """Put a new result in the place of the old one or, if the attempt failed, note why."""
        error = outcome.error
        try:
            if done := outcome.value:
                new = self._entry(number, job, old, done)
                self.ledger.put(old, new, done.staged, force=self.intent.force or job.adopts)
                self.totals.count(new.name, new.error or new.stale)
                for note in self.command.tell(new):
                    self.notes += 1
                    if self.notes <= MAX_NOTES:
                        log.log(self.command.note_level, "%s: %s", new.name, note)
                return
        except InputError as problem:
            error = str(problem)
        except OSError as problem:
            error = cannot_write(problem)
        self.totals.count(old.name, error)
        self.ledger.record(replace(old, error=error))

    def _entry(self, number: int, job: Job, old: Entry, done: _Done) -> Entry:
        made, reads = done.made, [self.ledger.relative(path) for path in job.files]
        for at, path in enumerate(reads[: len(old.digests)]):
            if not done.digests[at] and path == old.reads[at]:  # it is away, and is to be known when it is back
                done.stamps[3 * at : 3 * at + 3], done.digests[at] = old.stamps[3 * at : 3 * at + 3], old.digests[at]
        kept = {each: self.as_planned.get((number, each), old.written[each]) for each in made.kept}
        order = [*(each for each in old.written if each in kept or each in done.written), *done.written]
        return Entry(
            old.name,
            old.stem,
            reads,
            done.stamps,
            done.digests,
            "" if made.error else self.plan.recipe,
            self.command.revision,
            job.details,
            self._origins(job),
            written={each: (kept | done.written)[each] for each in (order if kept else done.written)},
            edits=[*{*made.edits, *(each for each in kept if (number, each) in self.as_planned)}],
            stale=next((origin.stale for origin in job.origins if origin.stale), ""),
            error=made.error,
        ).with_values(made.values)

    def _write_tables(self) -> None:
        self.ledger.write_tables({**self.command.tables(self.ledger), **self.ledger.options})
        pass_on(self.ledger)

    def _finish(self) -> None:
        """Make the tables describe what the folder holds, also after an interruption."""
        self._write_tables()
        self.ledger.save(finished=True)
