"""What a run does with each image. Nothing here changes a file or an entry's meaning.

The rule behind all of it: a result goes only when its replacement is whole, or when the user asks.
"""

import os
import unicodedata
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

from ...inputs.discovery import Input, longer_name, stem_of
from ...support.signature import stamp
from .command import Command, Intent, Job
from .folder import is_gone
from .journal import UNKNOWN, Entry, digest_of
from .ledger import Condition, Ledger, digest_like

OTHER_RECIPE = "it was made with other settings"
CHANGED = "its input has changed"
INCOMPLETE = "one of its files is missing"
EDITED = "it was edited since"
OLD = "an earlier release made it"
GONE = "its input is gone or renamed; run the command again, with --remove-missing to drop its rows"


class Case(NamedTuple):
    """What is known of an image that the run was given, or that the folder has an entry for."""

    given: bool = False  # it is among this run's jobs
    searched: bool = False  # it would have been, if it were there
    gone: bool = False  # surely gone, and not just out of reach
    has_result: bool = False
    due: bool = False  # if it is given: the result is out of date, or the run is forced
    left_behind: bool = False  # if it is not: the run changes the folder's recipe, and the result has another
    edited: bool = False  # it holds a person's work
    unwanted: bool = False  # the command has no more use for it


class Action(Enum):
    DO = auto()
    SKIP = auto()  # it was asked for, and its result is up to date
    KEEP = auto()  # leave it as it is
    REMOVE = auto()
    REFUSE = auto()  # the whole run


def decide(case: Case, intent: Intent) -> Action:
    """Say what is to become of one image."""
    if not case.has_result:
        if case.given:
            return Action.DO
        return Action.REMOVE if case.gone or case.searched or case.unwanted else Action.KEEP
    if case.unwanted or (case.gone and case.searched and intent.remove_missing):
        return Action.KEEP if case.edited and not intent.force else Action.REMOVE
    if case.given and not case.gone:
        return Action.DO if case.due else Action.SKIP
    if not case.left_behind or (case.gone and intent.keep_missing):
        return Action.KEEP
    if not intent.force:
        return Action.REFUSE
    return Action.KEEP if case.gone else Action.DO


class Step(NamedTuple):
    action: Action
    entry: Entry
    job: Job | None
    stale: str = ""  # why the result is out of date
    searched: bool = False


class ByContent:
    """Finds the entries that were made from a file's content."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._kinds: dict[int, dict[str, str]] = defaultdict(dict)  # by size: a digest of each kind, to make its like
        self._entries: dict[str, dict[str, Entry]] = defaultdict(OrderedDict)  # which stays fast as its first ones go
        for entry in entries:
            for known in entry.digests[:1]:
                self._kinds[entry.stamps[0]][known.rpartition(":")[0]] = known
                self._entries[known][entry.name] = entry

    def like(self, path: str) -> Iterator[dict[str, Entry]]:
        """Yield entries by their names. The file is read only if one of them has its size."""
        for known in self._kinds.get(stamp([path])[0], {}).values() if self._kinds else ():
            yield self._entries.get(digest_like(known, path), {})


class Plan:
    """Pairs jobs with entries, and decides on each."""

    def __init__(self, ledger: Ledger, command: Command, jobs: Sequence[Job], intent: Intent) -> None:
        self._ledger, self._command, self._jobs, self._intent = ledger, command, jobs, intent
        self.recipe = digest_of(command.recipe)
        self.is_new_recipe = digest_of(ledger.header.get("recipe", command.recipe)) != self.recipe
        self.displaced: list[Entry] = []  # whose place another entry of the same image takes
        self.names: dict[int, tuple[str, str]] = {}  # the new name and stem of a job's entry, by the job's index
        self._searched = {os.path.join(os.path.realpath(path), "") for path in intent.paths if os.path.isdir(path)}

        by_path = {entry.reads[0]: entry for entry in ledger.entries.values()}
        self._entries = [by_path.pop(ledger.relative(job.files[0]), None) for job in jobs]
        self._changed = [self._has_changed(*pair) for pair in zip(self._entries, jobs, strict=True)]
        self._others = {entry.name: entry for entry in by_path.values()}
        self.followed = [  # the jobs whose entries were made from other paths
            at
            for at, (entry, job) in enumerate(zip(self._entries, jobs, strict=True))
            if entry and self._changed[at] is False and entry.reads[1:] != [*map(ledger.relative, job.files[1:])]
        ]
        self._follow()
        self.steps = [*map(self._of_job, range(len(jobs)))]
        self.steps += (self._of_other(entry, None) for entry in self._others.values())

    @cached_property
    def _beside(self) -> set[str]:
        """The jobs' folders, since a list of files leaves out those that are gone."""
        return {os.path.dirname(job.files[0]) for job in self._jobs}

    def _has_changed(self, entry: Entry | None, job: Job) -> bool | None:
        return self._ledger.has_changed(entry, job.files) if entry and entry.digests else True

    # Which entry is whose.

    def _follow(self) -> None:
        """Let results follow their images to other paths, and name the entries of new ones."""
        ledger, jobs, entries = self._ledger, self._jobs, self._entries
        loose = {
            at: jobs[at]
            for at, entry in enumerate(entries)
            if self._changed[at] is not False
            and not (entry and entry.digests and ledger.has_changed(entry, jobs[at].files, first=1) is False)
        }
        moved = self._moved(loose) if loose else {}
        taken = {entry.name for entry in moved.values()}
        for at in loose:
            if entry := entries[at]:
                self.displaced += [entry] * (at in moved and entry.name not in taken)
                entries[at] = None if entry.name in taken else entry
        for at, entry in moved.items():
            self._take(at, entry)
        for at, entry in self._linked() if self._others else ():
            self.displaced += [entries[at]] if entries[at] else []  # type: ignore[list-item]
            self._take(at, entry)
        for at, job in loose.items():
            namesake = None if entries[at] else self._others.get(job.name)
            if namesake and (not namesake.digests or self._command.replaces(job, [*map(ledger.path, namesake.reads)])):
                self._take(at, namesake)
        derived = self._command.derived
        self._name(
            [
                at
                for at, entry in enumerate(entries)
                if not entry or (entry.name != jobs[at].name and (derived or at in moved))
            ]
        )

    def _take(self, at: int, entry: Entry) -> None:
        self._others.pop(entry.name, None)
        self._entries[at], self._changed[at] = entry, self._has_changed(entry, self._jobs[at])
        self.followed.append(at)
        left = self._ledger.path(entry.reads[0]).removesuffix(entry.name)
        if self._searched and left.endswith("/") and not os.path.exists(left):
            self._searched.add(left)  # a whole input folder was renamed

    def _moved(self, loose: dict[int, Job]) -> dict[int, Entry]:
        """Find the jobs whose content is that of an entry whose own file is gone, or has other content now."""
        ledger, found = self._ledger, dict[int, Entry]()
        gone = (entry for entry in self._others.values() if is_gone(ledger.path(entry.reads[0])))
        by_content = ByContent(chain(gone, filter(None, (self._entries[at] for at in loose))))
        for namesakes_only in (True, False):
            for at, job in loose.items():
                for twins in by_content.like(job.files[0]) if at not in found else ():
                    for twin in [twins.get(job.name)] if namesakes_only else twins.values():
                        if twin and not ledger.has_changed(twin, job.files, first=job.identity):
                            found[at] = twins.pop(twin.name)
                            break
        return found

    def _linked(self) -> Iterator[tuple[int, Entry]]:
        """Find the jobs whose file an entry knows by another link."""
        by_stamp = {tuple(stamp(job.files[:1])): at for at, job in enumerate(self._jobs)}
        for entry in list(self._others.values()):
            path = self._ledger.path(entry.reads[0])
            with suppress(OSError, KeyError):
                at = by_stamp[key := tuple(stamp([path]))]
                own = self._entries[at]
                if os.path.samefile(path, self._jobs[at].files[0]) and not (own and self._ledger.edited(own)):
                    del by_stamp[key]
                    yield at, entry

    def _name(self, indices: list[int]) -> None:
        """Give entries names and stems that no other has."""
        if not indices:
            return
        jobs, naming = self._jobs, set(indices)
        if self._command.derived:
            self.displaced += filter(None, (self._others.pop(jobs[at].name, None) for at in indices))
        staying = [
            *self._others.values(),
            *(each for at, each in enumerate(self._entries) if each and at not in naming),
        ]
        names, stems = {entry.name for entry in staying}, {_folded(entry.stem) for entry in staying}
        wanted = Counter(_folded(stem_of(jobs[at].name)) for at in indices)
        leaving = filter(None, [*self.displaced, *(self._entries[at] for at in indices)])
        freed = {_folded(entry.file(each)) for entry in leaving for each in self._ledger.files_of(entry)}

        def is_free(stem: str, entry: Entry | None) -> bool:
            files = [each.replace("*", stem) for each in self._ledger.files_of(entry)] if entry else []
            taken = any(_folded(file) not in freed and os.path.lexists(self._ledger.path(file)) for file in files)
            return _folded(stem) not in stems and not taken

        for at in indices:
            file = Input(jobs[at].name, jobs[at].files[0])
            while file.name in names and (longer := longer_name(file)) != file:
                file = longer
            name = next(name for name in _variants(file.name) if name not in names)
            plain = [stem_of(name)] if wanted[_folded(stem_of(name))] <= 1 else []
            stem = next(stem for stem in chain(plain, _variants(name)) if is_free(stem, self._entries[at]))
            names.add(name)
            stems.add(_folded(stem))
            self.names[at] = name, stem

    # What to do with each.

    def _of_job(self, at: int) -> Step:
        ledger, command, job, changed = self._ledger, self._command, self._jobs[at], self._changed[at]
        entry = self._entries[at] or Entry("", reads=[ledger.relative(job.files[0])])
        if not entry.digests:
            return Step(Action.DO, entry, job)
        conditions = [ledger.condition(entry, template) for template in entry.written]
        if entry.recipe != self.recipe:
            stale = OTHER_RECIPE
        elif changed is not False or job.problem or (job.details, _versions(job)) != (entry.details, _versions(entry)):
            stale = CHANGED
        elif Condition.LOST in conditions:
            stale = INCOMPLETE
        else:
            stale = OLD if entry.revision < command.revision else ""
        due = job.adopts or command.is_due(job, entry, outdated=bool(stale) or self._intent.force)
        gone = not (job.problem or job.adopts) and is_gone(job.files[0])
        if gone and not command.drops(entry, job.files[0], other_recipe=entry.recipe != self.recipe):
            return self._of_other(entry, job)
        edited = ledger.edited(entry) if entry.edits or Condition.EDITED in conditions else []
        if edited and self._intent.force:
            stale = stale or EDITED
        elif edited and not (changed or job.adopts) and (due or Condition.EDITED in conditions):
            adoption = command.adoption(ledger, job, entry, self.names.get(at, ("", entry.stem))[1])
            job, due, stale = (adoption, True, stale or EDITED) if adoption else (job, due, stale)
        action = decide(Case(given=True, has_result=True, due=due), self._intent)
        return Step(
            action, entry, job, (stale if due else "") or next((it.stale for it in job.origins if it.stale), "")
        )

    def _of_other(self, entry: Entry, job: Job | None) -> Step:
        ledger, command = self._ledger, self._command
        gone, other_recipe = is_gone(path := ledger.path(entry.reads[0])), entry.recipe != self.recipe
        searched = bool(job) or path.startswith(tuple(self._searched))
        searched |= gone and (os.path.dirname(path) in self._beside or (command.derived and UNKNOWN in path))
        case = Case(
            searched=searched,
            gone=gone,
            has_result=bool(entry.digests),
            left_behind=self.is_new_recipe and other_recipe,
            edited=bool(edited := ledger.edited(entry)),
            unwanted=command.drops(entry, path, other_recipe=other_recipe),
        )
        stale = why_stale(ledger, entry, self.recipe, derived=command.derived) if entry.digests else ""
        action = decide(case, self._intent)
        if edited and action in (Action.KEEP, Action.REFUSE) and self._awaits_adoption(entry, edited):
            again = Job(entry.name, tuple(map(ledger.path, entry.reads)), None, entry.details)
            if adoption := command.adoption(ledger, again, entry, entry.stem):
                return Step(Action.DO, entry, adoption, stale or EDITED)
        return Step(action, entry, job, stale, searched)

    def _awaits_adoption(self, entry: Entry, edited: Sequence[str]) -> bool:
        """A correction needs no image. One that a recipe has failed to adopt waits for the next recipe."""
        if entry.stale == CHANGED or self._ledger.has_changed(entry):
            return False
        if entry.recipe != self.recipe:
            return self.is_new_recipe or not entry.error
        return any(self._ledger.condition(entry, template) is Condition.EDITED for template in edited)


def why_stale(ledger: Ledger, entry: Entry, recipe: str, *, derived: bool) -> str:
    """Judge a result by the files that it was made from, wherever those were."""
    if entry.recipe not in (recipe, ""):
        return OTHER_RECIPE
    changed, gone = ledger.has_changed(entry), not os.path.exists(ledger.path(entry.reads[0]))
    if changed or (changed is None and derived) or (gone and entry.stale == CHANGED):
        return CHANGED
    if entry.written and ledger.condition(entry, next(iter(entry.written))) is Condition.LOST:
        return INCOMPLETE
    return GONE if gone and derived else ""


def _versions(of: Job | Entry) -> list[str]:
    return [origin[1] for origin in of.origins]


def _variants(name: str) -> Iterator[str]:
    return chain([name], (f"{name}~{number}" for number in count(2)))


def _folded(stem: str) -> str:
    """Some file systems ignore case and the form of accents."""
    return unicodedata.normalize("NFC", stem).casefold()
