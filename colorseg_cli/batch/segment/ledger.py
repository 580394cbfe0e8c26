"""What an output folder holds: which input each output belongs to, and whether it is still good."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import TypedDict

from ...inputs.discovery import Input, longer_name, stem_of
from ...writing.atomic import remove_own
from ..journal import stamp
from .task import possible_files


class Record(TypedDict):
    """One input's line in the journal."""

    source: str  # relative to the output folder, so that the two can move together
    name: str  # in the tables
    stem: str  # of its outputs
    status: str  # "pending", "ok" or "failed"
    stamp: list[int]  # of the input and its mask, taken before they were read
    files: dict[str, int]
    image_row: str
    cluster_rows: str


def pending(source: str, name: str, stem: str) -> Record:
    return Record(
        source=source, name=name, stem=stem, status="pending", stamp=[], files={}, image_row="", cluster_rows=""
    )


class Ledger:
    def __init__(self, root: str, records: Iterable[Record]) -> None:
        self.root = root
        self.records = {record["source"]: record for record in records}
        self._relative_folders: dict[str, str] = {}

    def source_of(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        if folder not in self._relative_folders:
            self._relative_folders[folder] = os.path.relpath(folder or "/", self.root)
        return f"{self._relative_folders[folder]}/{name}"

    def path_of(self, record: Record) -> str:
        return os.path.normpath(os.path.join(self.root, record["source"]))

    def is_gone(self, record: Record) -> bool:
        """Whether the input is surely gone, and not just out of reach."""
        try:
            os.lstat(self.path_of(record))
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)
        return False

    def is_current(self, record: Record, now: list[int]) -> bool:
        """Whether the input is unchanged and its outputs are all there."""
        if record["status"] != "ok" or record["stamp"] != now:
            return False
        try:
            return all(os.stat(f"{self.root}/{name}").st_size == size for name, size in record["files"].items())
        except OSError:
            return False

    def follow_moves(self, new: Sequence[Input]) -> set[str]:
        """Hand a record to a new input with its name, size and date, if the old input is gone.

        Returns the folders that have gone with them.
        """
        left = set()
        by_name = {record["name"]: record for record in self.records.values()}
        for file in new:
            record = by_name.get(file.name)
            if record and self.is_gone(record) and record["stamp"][:2] in ([], stamp([file.path])[:2]):
                left.add(self.path_of(record).removesuffix(file.name))
                del self.records[record["source"]]
                record["source"] = self.source_of(file.path)
                self.records[record["source"]] = record
        return {folder for folder in left if not os.path.exists(folder)}

    def admit(self, new: Sequence[Input]) -> None:
        """Give new inputs names and output stems that no other input has, or has been given in an earlier run."""
        names = {record["name"] for record in self.records.values()}
        stems = {_folded(record["stem"]) for record in self.records.values()}
        wanted = Counter(_folded(stem_of(file.name)) for file in new)
        for file in new:
            while file.name in names and (longer := longer_name(file)) != file:
                file = longer
            name = next(name for name in _variants(file.name) if name not in names)
            plain = [stem_of(name)] if wanted[_folded(stem_of(name))] <= 1 else []
            stem = next(stem for stem in chain(plain, _variants(name)) if _folded(stem) not in stems)
            names.add(name)
            stems.add(_folded(stem))
            source = self.source_of(file.path)
            self.records[source] = pending(source, name, stem)

    def clear_stale_files(self, record: Record) -> None:
        """Delete the pictures under a record's stem that it does not list."""
        for name in possible_files(record["stem"]):
            if name not in record["files"]:
                remove_own(f"{self.root}/{name}")

    def in_order(self) -> list[Record]:
        return sorted(self.records.values(), key=lambda record: record["name"])


def _variants(name: str) -> Iterator[str]:
    return chain([name], (f"{name}~{number}" for number in count(2)))


def _folded(stem: str) -> str:
    """Some file systems ignore case and the form of accents."""
    return unicodedata.normalize("NFC", stem).casefold()
