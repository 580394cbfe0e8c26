"""Packs are the files that keep measured rows, so that a rerun neither measures nor formats one again.

A pack holds small CSV tables one after another, each with its own header. Each run appends to one pack of its own,
since thousands of tiny files are slow on many disks.
"""

import csv
import functools
import io
import os
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import BinaryIO, NamedTuple

from ...writing.tables import csv_text
from ..staging import move

PIECE_BYTES = 1 << 20
ROWS_AT_ONCE = 4096

Spans = dict[str, list[int]]  # the start and the stop of each table, in bytes


class Packed(NamedTuple):
    """One image's tables, as a worker hands them over."""

    content: bytes | str  # or, if they are large, the path of a file in the staging folder
    spans: Spans


class Packs:
    def __init__(self, folder: str) -> None:
        self.folder, self._own = folder, new_name()
        os.makedirs(folder, exist_ok=True)
        self._sizes = {entry.name: entry.stat().st_size for entry in os.scandir(folder)}

    def holds(self, name: str, spans: Spans) -> bool:
        """Whether tables of an earlier run are still there."""
        return name in self._sizes and all(stop <= self._sizes[name] for _, stop in spans.values())

    def add(self, packed: Packed) -> tuple[str, Spans]:
        if isinstance(packed.content, str):
            name = os.path.basename(packed.content)
            move(packed.content, f"{self.folder}/{name}")
            return name, packed.spans
        with open(f"{self.folder}/{self._own}", "ab") as file:
            offset = file.tell()
            file.write(packed.content)
        return self._own, {table: [offset + start, offset + stop] for table, (start, stop) in packed.spans.items()}

    def columns(self, name: str, span: Sequence[int]) -> list[str]:
        with open(f"{self.folder}/{name}", "rb") as file:
            file.seek(span[0])
            return next(csv.reader([file.readline().decode()]))

    def rows(self, name: str, span: Sequence[int], columns: Sequence[str], status: str) -> Iterator[bytes]:
        """Give a table's rows with these columns and this status, copying them if they are stored so."""
        start, stop = span
        with open(f"{self.folder}/{name}", "rb") as file:
            file.seek(start)
            header = file.readline()
            if header == _header(tuple(columns)) and status == "ok":
                yield from (file.read(min(PIECE_BYTES, stop - at)) for at in range(file.tell(), stop, PIECE_BYTES))
            else:
                file.seek(start)
                yield from _rewritten(csv.reader(_lines(file, stop)), columns, status)

    def keep_only(self, names: Collection[str]) -> None:
        for name in os.listdir(self.folder):
            if name not in names:
                os.unlink(f"{self.folder}/{name}")


def new_name() -> str:
    return os.urandom(8).hex()


def is_spans(spans: Spans) -> bool:
    """Whether a journal's entry has the right form."""
    return all(isinstance(span, list) and list(map(type, span)) == [int, int] for span in spans.values())


@functools.cache
def _header(columns: tuple[str, ...]) -> bytes:
    return csv_text([columns]).encode()


def _lines(file: BinaryIO, stop: int) -> Iterator[str]:
    while file.tell() < stop and (line := file.readline()):
        yield line.decode(errors="surrogateescape")


def _rewritten(rows: Iterator[list[str]], columns: Sequence[str], status: str) -> Iterator[bytes]:
    """Find each column by its name. One that the rows do not have stays empty."""
    places = {column: place for place, column in enumerate(next(rows))} | {"status": -1}
    pick = itemgetter(*(places.get(column, -2) for column in columns))
    while batch := [pick([*row, "", status]) for row in islice(rows, ROWS_AT_ONCE)]:
        text = io.StringIO()
        csv.writer(text).writerows(batch)
        yield text.getvalue().encode(errors="surrogateescape")
