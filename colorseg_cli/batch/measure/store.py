"""The results that a `measure` folder holds. The journal says where each image's rows are, and so stays short."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ...writing.atomic import publish, remove_own
from ...writing.tables import csv_text, path_cell, text_cell
from ..folder import OutputFolder
from ..journal import Entry, read_journal, stamp, stays_inside, write_journal
from .packs import Packs, Spans, is_spans

OVERVIEW = "measured.csv"
OVERVIEW_COLUMNS = ("image", "status", "error", "outlines", "note")
TABLES = ("areas", "ratios", "counts", "objects")

FIELDS: dict[str, type] = {
    **dict.fromkeys(("name", "source", "pack", "outlines", "error"), str),
    **dict.fromkeys(("stamp", "image_stamp", "notes", "labels"), list),
    **dict.fromkeys(("recipe", "outline_bytes"), int),
    "spans": dict,
}


@dataclass
class Record:
    """One image's last good result, if it has one."""

    name: str
    source: str = ""  # the label map, relative to the output folder
    pack: str = ""  # the file that holds its rows
    spans: Spans = field(default_factory=dict)
    outlines: str = ""  # their path below the output folder
    outline_bytes: int = -1
    recipe: int = -1  # a checksum of all that the result depends on, but for the files that it reads
    stamp: list[int] = field(default_factory=list)  # of the label map and the zones, from before they were read
    image_stamp: list[int] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)  # the first few that occur
    notes: list[str] = field(default_factory=list)
    error: str = ""  # why the result is out of date, or why there is none

    @property
    def status(self) -> str:
        return "ok" if not self.error else "stale" if self.pack else "failed"

    def entry(self) -> Entry:
        return vars(self)


class Store:
    def __init__(self, folder: OutputFolder) -> None:
        self.folder, self.packs = folder, Packs(f"{folder.state}/measure")
        self.header, entries = read_journal(folder.journal, FIELDS)
        records = (Record(**{name: entry[name] for name in FIELDS}) for entry in entries)
        self.records = {each.name: each for each in records if stays_inside(each.outlines)}
        for record in self.records.values():
            if not (is_spans(record.spans) and self.packs.holds(record.pack, record.spans)):
                record.pack, record.spans = "", {}

    def has_edited_outlines(self, record: Record) -> bool:
        if record.outline_bytes < 0:
            return False
        size, *_ = stamp([self.folder.path(record.outlines)])
        return size >= 0 and size != record.outline_bytes

    def remove_outlines(self, record: Record) -> None:
        if record.outlines and not self.has_edited_outlines(record):
            remove_own(self.folder.path(record.outlines))

    def tables_stamp(self) -> list[int]:
        return stamp(map(self.folder.path, (OVERVIEW, *(f"{table}.csv" for table in TABLES))))

    def save(self, header: Entry) -> None:
        self.header = header
        write_journal(self.folder.journal, header, map(Record.entry, self.records.values()))

    def write_tables(self, tables: Mapping[str, Sequence[str]]) -> None:
        records = [record for _, record in sorted(self.records.items()) if record.pack or record.error]
        for table in TABLES:
            path = self.folder.path(f"{table}.csv")
            if table in tables:
                publish(path, self._joined(table, tables[table], records))
            else:
                with suppress(FileNotFoundError):
                    os.unlink(path)
        rows = (
            (path_cell(each.name), each.status, text_cell(each.error), each.outlines, text_cell("; ".join(each.notes)))
            for each in records
        )
        self.folder.write(OVERVIEW, [csv_text([OVERVIEW_COLUMNS, *rows])])

    def _joined(self, table: str, columns: Sequence[str], records: Sequence[Record]) -> Iterator[bytes]:
        if table == "objects":  # has columns for each band, of which images may have different numbers
            own = (self.packs.columns(each.pack, each.spans[table]) for each in records if table in each.spans)
            columns = max([columns, *(each for each in own if each[: len(columns)] == list(columns))], key=len)
        yield csv_text([columns]).encode()
        for record in records:
            if table in record.spans:
                yield from self.packs.rows(record.pack, record.spans[table], columns, record.status)
