"""The results that a `measure` folder holds.

Each image's rows lie in small tables of their own, which the folder's tables are put together from. So the journal
stays short, and a rerun neither measures nor formats a row again.
"""

import csv
import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter

from ...writing.atomic import publish, remove_own
from ...writing.tables import csv_text, path_cell, text_cell
from ..folder import OutputFolder
from ..journal import Entry, read_journal, stamp, write_journal

OVERVIEW = "measured.csv"
OVERVIEW_COLUMNS = ("image", "status", "error", "outlines", "note")
TABLES = ("areas", "ratios", "counts", "objects")
PIECE_BYTES = 1 << 20
ROWS_AT_ONCE = 4096

FIELDS: dict[str, type] = {
    **dict.fromkeys(("name", "source", "key", "outlines", "error"), str),
    **dict.fromkeys(("stamp", "image_stamp", "notes", "labels"), list),
    **dict.fromkeys(("recipe", "outline_bytes"), int),
    "sizes": dict,
}


@dataclass
class Record:
    """One image's last good result, if it has one."""

    name: str
    source: str = ""  # the label map, relative to the output folder
    key: str = ""  # names the files of its rows
    sizes: dict[str, int] = field(default_factory=dict)  # of those, by table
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
        return "ok" if not self.error else "stale" if self.key else "failed"

    def entry(self) -> Entry:
        return vars(self)


class Store:
    def __init__(self, folder: OutputFolder) -> None:
        self.folder, self.parts = folder, f"{folder.state}/measure"
        self.header, entries = read_journal(folder.journal, FIELDS)
        records = (Record(**{name: entry[name] for name in FIELDS}) for entry in entries)
        self.records = {each.name: each for each in records if "/../" not in f"/{each.outlines}/{each.key}/"}

    def part(self, record: Record, table: str) -> str:
        return f"{self.parts}/{record.key}.{table}.csv"

    def has_rows(self, record: Record) -> bool:
        sizes = stamp(self.part(record, table) for table in record.sizes)[::3]
        return bool(record.key) and sizes == list(record.sizes.values())

    def has_edited_outlines(self, record: Record) -> bool:
        return record.outline_bytes >= 0 and stamp([self.folder.path(record.outlines)])[0] not in (
            -1,
            record.outline_bytes,
        )

    def remove_outlines(self, record: Record) -> None:
        if record.outlines and not self.has_edited_outlines(record):
            remove_own(self.folder.path(record.outlines))

    def tables_stamp(self) -> list[int]:
        return stamp(map(self.folder.path, (OVERVIEW, *(f"{table}.csv" for table in TABLES))))

    def save(self, header: Entry) -> None:
        self.header = header
        write_journal(self.folder.journal, header, map(Record.entry, self.records.values()))

    def write_tables(self, tables: Mapping[str, Sequence[str]]) -> None:
        records = [record for _, record in sorted(self.records.items()) if record.key or record.error]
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

    def remove_unused_parts(self) -> None:
        keys = {record.key for record in self.records.values()}
        with suppress(FileNotFoundError):
            for name in os.listdir(self.parts):
                if name.partition(".")[0] not in keys:
                    os.unlink(f"{self.parts}/{name}")

    def _joined(self, table: str, columns: Sequence[str], records: Sequence[Record]) -> Iterator[bytes]:
        header = csv_text([columns]).encode()
        yield header
        for record in records:
            if table in record.sizes:
                with open(self.part(record, table), "rb") as file:
                    if file.readline() == header and not record.error:
                        yield from iter(lambda: file.read(PIECE_BYTES), b"")
                    else:
                        yield from self._by_name(record, table, columns)

    def _by_name(self, record: Record, table: str, columns: Sequence[str]) -> Iterator[bytes]:
        """Rewrite rows that have other columns, or another status."""
        with open(self.part(record, table), encoding="utf-8", errors="surrogateescape", newline="") as file:
            rows = csv.reader(file)
            places = {column: place for place, column in enumerate(next(rows))} | {"status": -1}
            pick = itemgetter(*(places.get(column, -2) for column in columns))
            while batch := [pick([*row, "", record.status]) for row in islice(rows, ROWS_AT_ONCE)]:
                text = io.StringIO()
                csv.writer(text).writerows(batch)
                yield text.getvalue().encode(errors="surrogateescape")
