"""Tables that are all images' rows, one after another. Rows are formatted once, by the task that measured them."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import ClassVar

from ...support.layout import STATE_FOLDER
from ...writing.tables import csv_text, path_cell, text_cell
from .command import Command
from .folder import Stage
from .journal import IMAGE, STATUS, Entry, Json
from .ledger import Condition, Ledger, Tables

MOST_IN_JOURNAL = 4096  # characters of one table; more go to a file, since each run reads the journal
LINES_AT_ONCE = 4096


class RowCommand(Command):
    """A command whose task gives rows through `stage_rows`, and may give `notes`."""

    overview: ClassVar[tuple[str, str]]  # the table with a row for each image, and the folder of the images' files
    columns: Mapping[str, Sequence[str]]  # of each table, by its name without `.csv`

    def header(self) -> Json:
        return {"overview": list(self.overview), "columns": {name: list(each) for name, each in self.columns.items()}}

    def tables(self, ledger: Ledger) -> Tables:
        return row_tables(ledger)


def stage_rows(stage: Stage, command: str, tables: Mapping[str, Iterable[str]]) -> Json:
    """Keep each table's CSV text, which starts with its header. Return the values that lead to it."""
    small = {}
    for table, chunks in tables.items():
        text, rest = "", iter(chunks)
        while len(text) <= MOST_IN_JOURNAL and (chunk := next(rest, None)) is not None:
            text += chunk
        if len(text) <= MOST_IN_JOURNAL:
            small[table] = text
        else:
            stage.write(_template(command, table), chain([text], rest))
    return {"rows": small}


def row_tables(ledger: Ledger) -> Tables:
    """This needs nothing but the ledger, so any command can mark rows as stale."""
    entries, (overview, folder) = ledger.in_order(), ledger.header["overview"]

    def joined(table: str, columns: list[str]) -> Iterator[str]:
        start = csv_text([columns])
        own = {next(_lines(ledger, entry, table), start) for entry in entries}  # there may be columns for each band
        yield (header := max([start, *(each for each in own if each.startswith(f"{start[:-2]},"))], key=len))
        for entry in entries:
            name, lines = csv_text([[path_cell(entry.name)]])[:-2], _lines(ledger, entry, table)
            if (first := next(lines, header)) != header:
                lines = _rearranged(chain([first], lines), header)
            while text := "".join(islice(lines, LINES_AT_ONCE)):
                yield text.replace(IMAGE, name).replace(STATUS, entry.status)
        if "observed" in columns and (names := unreached_zones(ledger)):
            cells, every = {"pixels": 0, "zone_pixels": 0, "status": "ok", "observed": 0}, next(csv.reader([header]))
            yield csv_text([text_cell(name) if each == "zone" else cells.get(each) for each in every] for name in names)

    def row(entry: Entry) -> tuple[str, ...]:
        file = next((entry.file(each) for each in entry.written if each.startswith(f"{folder}/")), "")
        notes = "; ".join(entry.values.get("notes", ()))
        return path_cell(entry.name), entry.status, text_cell(entry.error or entry.stale), file, text_cell(notes)

    tables = {f"{table}.csv": joined(table, columns) for table, columns in ledger.header["columns"].items()}
    return {**tables, overview: [csv_text([("image", "status", "error", folder, "note"), *map(row, entries)])]}


def unreached_zones(ledger: Ledger) -> list[str]:
    """Where tiles share a file of zones, each lists those that reach it, and one also the rest."""
    values = [entry.values for entry in ledger.in_order()]
    reached = {name for each in values for name in each.get("zones", ())}
    return list({name: None for each in values for name in each.get("zones elsewhere", ()) if name not in reached})


def _template(command: str, table: str) -> str:
    return f"{STATE_FOLDER}/{command}.rows/*.{table}"


def _lines(ledger: Ledger, entry: Entry, table: str) -> Iterator[str]:
    template = _template(ledger.command, table)
    if template not in entry.written:
        yield from io.StringIO(entry.values.get("rows", {}).get(table, ""), newline="")
    elif ledger.condition(entry, template) is Condition.INTACT:
        with open(ledger.file(entry, template), encoding="utf-8", errors="surrogateescape", newline="") as file:
            yield from file


def _rearranged(lines: Iterable[str], header: str) -> Iterator[str]:
    """Find each column by its name, in rows that answer another question. One that they lack stays empty."""
    columns = next(csv.reader([header]))
    return (csv_text([[row.get(column) for column in columns]]) for row in csv.DictReader(lines))
