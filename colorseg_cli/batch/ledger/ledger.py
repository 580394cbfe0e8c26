"""One command's entries in one output folder, and the files that they stand for.

The journal learns of a change to the files before it is made. So a run can be killed at any moment, and the next one
still tells colorseg's files from a person's.
"""

import logging
import math
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from enum import Enum, auto
from itertools import chain
from typing import BinaryIO, Self

from ...errors import InputError, UsageError
from ...reading.sidecars import is_metadata, views_of
from ...support.layout import STATE_FOLDER, TABLES, options_file
from ...support.signature import HEADER_BYTES, is_signed, stamp
from ...writing.atomic import check_replaceable, publish, remove_partials
from . import migration
from .folder import Stage, locked, move, remove_views, set_aside, staging
from .journal import FIRST_LINE, Entry, Json, digest, facts, header_line, parse

Tables = Mapping[str, Iterable[bytes | str]]  # the content of each file, by its name

MAPS = (".png", ".tif")  # which a GIS may keep views of
WAY_OUT = "to have the image done again, move that file away, or pass --force, which sets all edited files aside"

log = logging.getLogger(__name__)


class Condition(Enum):
    """How a result's file is now."""

    INTACT = auto()
    LOST = auto()  # or cut off, or still that of the result before
    EDITED = auto()


class Ledger:
    """The header has the last run's `recipe`, and says whether that run `finished` its tables."""

    def __init__(self, root: str, command: str, recipe: Json | None = None) -> None:
        """Read a ledger. `recipe` is that of a run that is about to write to it."""
        self.root, self.command = os.path.realpath(root), command
        self.state = f"{self.root}/{STATE_FOLDER}"
        self.journal = f"{self.state}/{command}.jsonl"  # it also marks the command's tables as colorseg's
        self._relative_folders: dict[str, str] = {}
        self._appending: BinaryIO | None = None
        data = b""
        with suppress(FileNotFoundError, NotADirectoryError), open(self.journal, "rb") as file:
            data = file.read()
        is_current = data.startswith(FIRST_LINE) or b'"version":' not in data.partition(b"\n")[0]
        self.header, entries = parse(data) if is_current else migration.upgraded(self, data, recipe)
        self.upgraded = not is_current
        self.restamped = self.upgraded  # whether saving would spare the next run some reading
        self.entries: dict[str, Entry] = {entry.name: entry for entry in entries if _stays_inside(entry)}
        self.tables = self.entries.pop("", Entry(""))  # these files are tracked as a result's are
        if command == "segment" and len(self.entries) < self.header.get("entries", math.inf):
            self.entries |= migration.recovered(self)
            self.header["finished"] = False

    @classmethod
    @contextmanager
    def holding(cls, root: str, command: str, recipe: Json | None = None) -> Iterator[Self]:
        """Lock a folder, and read a ledger in order to change it."""
        # The journal is made before any table, so looking for it last cannot mistake a running job's for foreign.
        in_the_way = [name for name in TABLES[command] if os.path.lexists(os.path.join(root, name))]
        if in_the_way and not has_ledger(root, command):
            raise UsageError(
                f"{os.path.join(root, in_the_way[0])} is in the way, and colorseg {command} has no record of it; "
                f"choose another output folder or, if this one is a copy, copy its hidden folder {STATE_FOLDER} too"
            )
        with locked(root):
            ledger = cls(root, command, recipe)
            remove_partials(ledger.state)
            ledger._finish_moves()
            yield ledger

    def path(self, relative: str) -> str:
        return os.path.normpath(os.path.join(self.root, relative))

    def file(self, entry: Entry, template: str) -> str:
        return f"{self.root}/{template.replace('*', entry.stem)}"

    def relative(self, path: str) -> str:
        """Paths are stored relative to the output folder, so that a project can move as a whole."""
        folder, _, name = path.rpartition("/")
        if folder not in self._relative_folders:
            self._relative_folders[folder] = f"{os.path.relpath(folder or '/', self.root)}/".removeprefix("./")
        return self._relative_folders[folder] + name

    @property
    def options(self) -> Tables:
        """The file that records the last run's options, if it had any."""
        return {options_file(self.command): [self.header["options"]]} if self.header.get("options") else {}

    def in_order(self) -> list[Entry]:
        return [self.entries[name] for name in sorted(self.entries)]

    # What has changed.

    def has_changed(self, entry: Entry, files: Sequence[str] | None = None, *, first: int | None = None) -> bool | None:
        """Whether the content of what a result was made from has changed, or None if that cannot be told.

        `files` are by default where they were, and `first` limits how many count. A file that is away has not changed.
        """
        files = list(map(self.path, entry.reads)) if files is None else files
        now = stamp(files[:first])
        if now == entry.stamps:
            return False
        if len(now) != len(entry.stamps[: first and 3 * first]):
            return True
        found = {
            _differs(path, entry.digests[at], entry.stamps[3 * at], now[3 * at])
            for at, path in enumerate(files[:first])
            if now[3 * at] >= 0 and now[3 * at : 3 * at + 3] != entry.stamps[3 * at : 3 * at + 3]
        }
        if found == {False} and first is None:
            for at, path in enumerate(files):
                if now[3 * at] >= 0:
                    entry.stamps[3 * at : 3 * at + 3], entry.digests[at] = now[3 * at : 3 * at + 3], digest(path)
            self.restamped = True
        return True if True in found else None if None in found else False

    def strengthen(self, entry: Entry) -> None:
        """Replace an earlier release's marks by digests while the dates still hold, since a copy loses those."""
        for at, known in enumerate(entry.digests):
            path = self.path(entry.reads[at])
            if migration.is_weak(known) and stamp([path]) == entry.stamps[3 * at : 3 * at + 3]:
                entry.digests[at], self.restamped = digest(path) or known, True

    def condition(self, entry: Entry, template: str) -> Condition:
        size, date, known = entry.written[template]
        try:
            status = os.stat(path := self.file(entry, template))
        except OSError:
            return Condition.LOST
        if status.st_size != size or status.st_mtime_ns != date:
            if _differs(path, known, size, status.st_size) is False:
                entry.written[template], self.restamped = facts(path), True
            elif is_metadata(template):  # a GIS rewrites it unasked
                return Condition.INTACT
            else:
                is_ours = template.startswith(STATE_FOLDER) or digest(path) in entry.previous
                is_cut = not status.st_size or (status.st_size < size and _is_cut_off(path))
                return Condition.LOST if is_ours or is_cut else Condition.EDITED
        return Condition.INTACT

    def edited(self, entry: Entry) -> list[str]:
        """List the files that hold a person's work, whether it is new or known."""
        conditions = {template: self.condition(entry, template) for template in entry.written}
        return [
            template
            for template, condition in conditions.items()
            if condition is Condition.EDITED or (condition is Condition.INTACT and template in entry.edits)
        ]

    # Changing the folder.

    def save(self, **header: object) -> None:
        self.header |= {**header, "entries": len(self.entries)}
        lines = map(Entry.line, [self.tables, *self.in_order()])
        publish(self.journal, chain([FIRST_LINE, header_line(self.header)], lines))

    @contextmanager
    def appending(self) -> Iterator[None]:
        """Keep the journal open for many calls of `record`. It is unbuffered, so that an entry outlives a kill."""
        with open(self.journal, "ab", buffering=0) as self._appending:
            yield

    def record(self, entry: Entry) -> None:
        assert self._appending
        line = entry.line()
        while line:  # on a full disk, only the write after a short one fails
            line = line[self._appending.write(line) :]
        if entry.name:
            self.entries[entry.name] = entry
        else:
            self.tables = entry

    def put(self, old: Entry, new: Entry, staged: Mapping[str, str], *, force: bool) -> None:
        """Replace a result. `new.written` describes the `staged` files, and any of the old ones that stay."""
        edited, staged = self.edited(old), dict(staged)
        for template in () if force else [each for each in edited if each in staged]:
            if new.written[template][2] != old.written[template][2]:
                raise InputError(protection(old.file(template)))
            new.written[template] = old.written[template]  # it is what the person has edited, so the edit still holds
            del staged[template]
        for template in staged:
            path, name = self.file(new, template), new.file(template)
            if template in edited:
                set_aside(self.root, name)
            elif template not in old.written and os.path.lexists(path) and not is_metadata(template):
                if new.name and not template.startswith(STATE_FOLDER):
                    check_replaceable(path, InputError)
                if digest(path) != new.written[template][2]:  # it is of a lost entry, and may have been edited
                    set_aside(self.root, name)
        for template in edited:
            if template not in new.written:  # no longer a part of the result, but still not ours to delete
                new.written[template], new.edits = facts(self.file(old, template)), [*new.edits, template]
        replaced = {template: digest(self.file(old, template)) for template in staged if template in old.written}
        new.previous = list(replaced.values())
        self.record(new)
        for template, before in replaced.items():
            if template.endswith(MAPS) and before != new.written[template][2]:
                remove_views(self.file(old, template))
        for template, path in staged.items():
            move(path, self.file(new, template))
        new.previous = []
        self._delete(old, [template for template in old.written if template not in new.written])

    def remove(self, entry: Entry) -> None:
        """Delete a result's files. Those that a person has edited are set aside."""
        for template in self.edited(entry):
            set_aside(self.root, entry.file(template))
        self._delete(entry, entry.written)

    def _delete(self, entry: Entry, templates: Iterable[str]) -> None:
        for template in templates:
            with suppress(FileNotFoundError):
                os.unlink(self.file(entry, template))
            if template.endswith(MAPS):
                remove_views(self.file(entry, template))

    def write_tables(self, tables: Tables, why_not: str = "this run makes no such table") -> None:
        """Replace all of the command's tables, and remove any others that it wrote before."""
        if not os.path.exists(self.journal) or self.header.get("finished", True):
            self.save(finished=False)
        with staging(self.state, self.command) as folder, self.appending():
            stage = Stage(f"{folder}/table")
            for name, chunks in tables.items():
                stage.write(name, chunks)
            old, new = self.tables, Entry("", written={name: facts(path) for name, path in stage.files.items()})
            dropped = {name: known for name, known in old.written.items() if name not in tables}
            if names := [name for name in dropped if os.path.exists(self.path(name))]:
                log.warning("%s %s removed, since %s", ", ".join(names), "are" if names[1:] else "is", why_not)
            self.remove(replace(old, written=dropped))
            self.put(old, new, stage.files, force=True)

    def files_of(self, entry: Entry) -> list[str]:
        """Name the templates of all that goes along when a result is renamed."""
        views = (view for template in entry.written if template.endswith(MAPS) for view in views_of(template))
        return [each for each in {*entry.written, *views} if "*" in each and os.path.exists(self.file(entry, each))]

    def rename(self, moves: Mapping[str, str]) -> None:
        """Move files as the entries already say. They may trade places, so all go to a parking folder first."""
        self.save(moves=moves)
        self._finish_moves()

    def _finish_moves(self) -> None:
        parking = f"{self.state}/{self.command}.moving"
        if moves := self.header.pop("moves", None):
            for old, new in moves.items():
                if _is_below(old) and _is_below(new) and not os.path.exists(f"{parking}/{new}"):
                    with suppress(FileNotFoundError):
                        move(f"{self.root}/{old}", f"{parking}/{new}")
            self.save()
        for folder, _, names in os.walk(parking):
            for name in names:
                move(f"{folder}/{name}", f"{self.root}{folder.removeprefix(parking)}/{name}")
        shutil.rmtree(parking, ignore_errors=True)


def has_ledger(root: str, command: str) -> bool:
    return os.path.exists(f"{root}/{STATE_FOLDER}/{command}.jsonl")


def protection(name: str) -> str:
    return f"{name} was edited or corrected after colorseg wrote it; {WAY_OUT}"


def digest_like(known: str, path: str) -> str:
    """Sum up a file in the way that `known` was made."""
    return migration.digest_like(known, path) if ":" in known else digest(path)


def _differs(path: str, known: str, old_size: int, size: int) -> bool | None:
    """None means that it cannot be told. An `.aux.xml` file grows by statistics, which do not count."""
    if size != old_size and not is_metadata(path):
        return True
    if digest_like(known, path) == known:
        return False
    return None if migration.is_weak(known) else True


def _is_cut_off(path: str) -> bool:
    """Whether a picture is the start of the one that was written, as a broken copy leaves it, and no correction."""
    if not path.endswith(MAPS) or (not is_signed(path) and os.path.getsize(path) >= HEADER_BYTES):
        return False
    from ...reading.image import read_image

    try:
        raster = read_image(path, math.inf, raw=True)
        raster.read(slice(raster.height - 1, raster.height))
    except InputError:
        return True
    return False


def _stays_inside(entry: Entry) -> bool:
    return _is_below("/".join([entry.stem, *entry.written]))


def _is_below(path: str) -> bool:
    """Whether a path from a journal leads to a place in the output folder, where files may be moved or deleted."""
    return "/../" not in f"/{path}/" and "\0" not in path
