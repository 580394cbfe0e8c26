"""What an output folder holds, kept in step with its journal."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, count
from typing import NamedTuple

from ...inputs.discovery import Input, longer_name, stem_of
from ...inputs.source import Source
from ...reading.sidecars import views_of
from ..folder import OutputFolder
from ..journal import Entry, read_journal, stamp, stays_inside, write_journal
from ..staging import move
from .migration import from_tables, from_version_1
from .pixels import is_cut_off
from .records import Recipe, Record, checksum

Moves = list[tuple[str, str]]  # below the output folder


class Condition(NamedTuple):
    whole: bool  # all of a result's files are there
    corrected: bool  # its label map is no longer as it was written


class Inventory:
    """The journal's header has the `recipes`, the index of the `current` one, and a stamp of the `tables`.

    An entry may list `moves` that put its files in place. It is written before they are made, so a run that is
    killed between the two leaves enough for the next to finish.
    """

    def __init__(self, folder: OutputFolder) -> None:
        self.folder, self.root = folder, folder.root
        self._relative_folders: dict[str, str] = {}
        self._renamed: dict[str, Moves] = {}  # by source
        header, entries = read_journal(folder.journal)
        if header.get("version") == 1:
            with suppress(KeyError, TypeError):
                recipe, entries = from_version_1(header, entries)
                header = {"recipes": [recipe], "current": 0}
        try:
            self.recipes: list[Recipe] = [dict(recipe) for recipe in header["recipes"]]
            self.current: Recipe | None = self.recipes[header["current"]]
        except (KeyError, TypeError, ValueError, IndexError):
            self.recipes, self.current = [], None
        self.tables: list[int] | None = header.get("tables")  # None unless the last run ended in order
        self.unmade: Moves = [pair for entry in entries for pair in _moves_in(entry)]
        self.records = {record.source: record for record in map(Record.of, entries) if record}
        for record in self.records.values():
            if record.recipe >= len(self.recipes):  # it is lost, and the next recipe must not pass for it
                record.recipe = -1
        if self.tables is None or len(self.records) != header.get("records"):
            known = {record.labels for record in self.records.values()}
            self.records.update((record.source, record) for record in from_tables(self.root, known))
            self.tables = None

    def source_of(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        if folder not in self._relative_folders:
            self._relative_folders[folder] = os.path.relpath(folder or "/", self.root)
        return f"{self._relative_folders[folder]}/{name}"

    def path_of(self, source: str) -> str:
        return os.path.normpath(os.path.join(self.root, source))

    def input_of(self, record: Record) -> Input:
        bands = tuple(map(self.path_of, record.bands))
        return Input(record.name, self.path_of(record.source), bands, tiles=record.tiles or 0)

    def admit(self, new: Sequence[Source]) -> list[Record]:
        """Give new inputs records, with names and stems that no other input has."""
        if not new:
            return []
        names = {record.name for record in self.records.values()}
        stems = {_folded(record.stem) for record in self.records.values()}
        wanted = Counter(_folded(stem_of(source.name)) for source in new)
        admitted = []
        for source in new:
            file = Input(source.name, source.path)
            while file.name in names and (longer := longer_name(file)) != file:
                file = longer
            name = next(name for name in _variants(file.name) if name not in names)
            plain = [stem_of(name)] if wanted[_folded(stem_of(name))] <= 1 else []
            stem = next(stem for stem in chain(plain, _variants(name)) if _folded(stem) not in stems)
            names.add(name)
            stems.add(_folded(stem))
            admitted.append(Record(self.source_of(file.path), name, stem))
        self.records.update((record.source, record) for record in admitted)
        return admitted

    def hand_over(self, record: Record, source: Source, *, rename: bool) -> None:
        """Let a result follow its input to another path and, with `rename`, take its new name."""
        del self.records[record.source]
        if replaced := self.records.get(self.source_of(source.path)):
            self._rename(record, replaced)
        elif rename and source.name != record.name:
            (fresh,) = self.admit([source])
            moves = self._moves(record, fresh.stem).items()
            if not any(os.path.lexists(f"{self.root}/{new}") for old, new in moves if new != old):
                self._rename(record, fresh)
        now = stamp(source.files)
        if now[:2] + now[3:] == record.stamp[:2] + record.stamp[3:]:  # renaming a file sets its third number
            record.stamp = now
        record.source = self.source_of(source.path)
        if record.stamp == now:
            record.bands = list(map(self.source_of, source.bands.paths))
        self.records[record.source], self.tables = record, None

    def can_replace(self, record: Record, other: Record) -> bool:
        """Whether a result, once renamed, would cover all of another's files, and no person's work."""
        covered = set(self._moves(record, other.stem).values()) >= self._moves(other, other.stem).keys()
        return covered and bool(other.files) and self.inspect(record).whole and not self.inspect(other).corrected

    def _moves(self, record: Record, stem: str) -> dict[str, str]:
        views = [name for name in views_of(record.labels) if os.path.exists(f"{self.root}/{name}")]
        return {old: old.replace(f"/{record.stem}", f"/{stem}", 1) for old in (*record.files, *views)}

    def _rename(self, record: Record, like: Record) -> None:
        paths = self._moves(record, like.stem)
        self._renamed[like.source] = list(paths.items())
        record.name, record.stem = like.name, like.stem
        record.files = {paths[old]: size for old, size in record.files.items()}
        self.unmade += paths.items()

    def inspect(self, record: Record) -> Condition:
        whole, corrected, labels = True, False, record.labels
        places = {new: old for old, new in self._renamed.get(record.source, ())} if self.unmade else {}
        for name, size in record.files.items():
            path = f"{self.root}/{places.get(name, name)}"
            try:
                status = os.stat(path)
                if not status.st_size or (name == labels and status.st_size < size and is_cut_off(path)):
                    whole = False
                elif name == labels and status.st_size != size:
                    corrected = True
                elif name == labels and status.st_mtime_ns != record.written and record.checksum is not None:
                    corrected = checksum(path) != record.checksum
            except OSError:
                whole = False
        return Condition(whole, corrected)

    def make_moves(self) -> None:
        """Make the moves that the journal lists. Doing so twice is harmless."""
        try:
            for old, new in self.unmade:
                with suppress(FileNotFoundError):
                    move(f"{self.root}/{old}", f"{self.root}/{new}")
        except OSError:
            self.unmade = []  # trying again would not help
            raise
        self.unmade = []

    def in_order(self) -> list[Record]:
        """List the records that have a result or an error."""
        return sorted((each for each in self.records.values() if each.files or each.error), key=lambda each: each.name)

    def save(self, current: int) -> None:
        records = self.in_order()
        header = {"recipes": self.recipes, "current": current, "records": len(records), "tables": self.tables}
        entries = chain(map(Record.entry, records), [{"moves": self.unmade}] if self.unmade else [])
        write_journal(self.folder.journal, header, entries)


def _moves_in(entry: Entry) -> Moves:
    """Take the moves out of an entry."""
    try:
        return [(old, new) for old, new in entry.pop("moves", ()) if stays_inside("/".join((old, new)))]
    except (TypeError, ValueError):
        return []


def _variants(name: str) -> Iterator[str]:
    return chain([name], (f"{name}~{number}" for number in count(2)))


def _folded(stem: str) -> str:
    """Some file systems ignore case and the form of accents."""
    return unicodedata.normalize("NFC", stem).casefold()
