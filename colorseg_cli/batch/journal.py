"""The record of finished work that lets a run resume: a header, then one line of JSON for each entry."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

from ..errors import UsageError
from ..writing.atomic import publish_text

VERSION = 2  # 1 stored the rows of `segment` as CSV text, where 2 stores named values

Entry = dict[str, Any]
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)


def read_journal(path: str, fields: Mapping[str, type] | None = None) -> tuple[Entry, list[Entry]]:
    """Return the header, which has the `version`, and the entries that have `fields` of these types.

    A line that is damaged, as by a kill or a full disk, is left out. If that is the header, it is empty.
    """
    try:
        with open(path, "rb") as file:
            lines = file.read().splitlines()
    except FileNotFoundError:
        return {}, []
    try:
        entries = json.loads(b"[" + b",".join(lines) + b"]")  # faster than line by line
    except (ValueError, RecursionError):
        entries = []
        for line in lines:
            with suppress(ValueError, RecursionError):
                entries.append(json.loads(line))
    entries = [entry for entry in entries if isinstance(entry, dict)]
    header = entries.pop(0) if entries and isinstance(entries[0].get("version"), int) else {}
    if header.get("version", VERSION) > VERSION:
        raise UsageError(f"{path} is from a newer colorseg; upgrade, or choose another output folder")
    for name, kind in (fields or {}).items():
        entries = [entry for entry in entries if isinstance(entry.get(name), kind)]
    return header, entries


def write_journal(path: str, header: Entry, entries: Iterable[Entry] = ()) -> None:
    publish_text(path, map(_line, chain([{**header, "version": VERSION}], entries)))


@contextmanager
def appending(path: str) -> Iterator[Callable[[Entry], object]]:
    """Give a function that adds an entry. It is unbuffered, so that the entry outlives a kill."""
    with open(path, "ab", buffering=0) as file:
        yield lambda entry: file.write(_line(entry).encode())


def stamp(paths: Iterable[str]) -> list[int]:
    """Return numbers that change when any of the files does. The first two are the first file's size and date."""
    numbers: list[int] = []
    for path in paths:
        try:
            status = os.stat(path)
            numbers += status.st_size, status.st_mtime_ns, status.st_ctime_ns
        except OSError:
            numbers += -1, -1, -1
    return numbers


def stays_inside(path: str) -> bool:
    """Whether a path from an entry leads to a place below the output folder, where files may be moved or deleted."""
    return "/../" not in f"/{path}/" and "\0" not in path


def _line(entry: Entry) -> str:
    return _ENCODER.encode(entry) + "\n"
