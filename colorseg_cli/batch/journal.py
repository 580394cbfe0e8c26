"""The record of finished work that lets a run resume: a header, then one line of JSON for each entry."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

from ..errors import UsageError
from ..writing.atomic import publish_text

VERSION = 1

Entry = dict[str, Any]


def read_journal(path: str) -> tuple[Entry, list[Entry]]:
    """Return the header and the entries. A line that a kill or a full disk cut short is left out."""
    try:
        with open(path, "rb") as file:
            lines = file.read().splitlines()
    except FileNotFoundError:
        return {}, []
    try:
        entries = json.loads(b"[" + b",".join(lines) + b"]")  # faster than line by line
    except ValueError:
        entries = []
        for line in lines:
            with suppress(ValueError):
                entries.append(json.loads(line))
    header = entries[0] if entries else {"version": VERSION}
    if not isinstance(header, dict) or header.get("version") != VERSION:
        raise UsageError(f"{path} is damaged or from a newer colorseg; upgrade, or choose another output folder")
    return header, entries[1:]


def write_journal(path: str, header: Entry, entries: Iterable[Entry] = ()) -> None:
    publish_text(path, map(_line, chain([{"version": VERSION, **header}], entries)))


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


def _line(entry: Entry) -> str:
    return json.dumps(entry, separators=(",", ":")) + "\n"
