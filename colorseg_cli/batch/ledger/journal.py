"""The ledger on disk, and the stamps and digests by which it knows files.

A journal's first line has its version. Each later line is a JSON list: a checksum, then either the header or an entry
and its values. A later line about the same thing replaces an earlier one, so a run only has to append.
"""

import functools
import json
import os
import stat
import zlib
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from ...reading.sidecars import is_metadata, substance_of
from ...settings import STAGES, Settings, Stage
from ...support.layout import STATE_FOLDER
from ...support.signature import stamp

VERSION = 3
FIRST_LINE = b'{"version":%d}\n' % VERSION
PIECE_BYTES = 1 << 20
UNKNOWN = f"{STATE_FOLDER}/unknown/"  # stands for the folder of a file whose path is lost
IMAGE, STATUS = "\0i", "\0s"  # stand in stored rows for the two cells that can change later

Json = dict[str, Any]
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@dataclass(slots=True)
class Entry:
    """One image's last good result, if it has one, and what has happened since. Paths are relative to the folder."""

    name: str  # in the tables
    stem: str = ""  # stands for `*` in the paths of its files
    reads: list[str] = field(default_factory=list)  # all that it was made from, the image first
    stamps: list[int] = field(default_factory=list)  # of those files, and...
    digests: list[str] = field(default_factory=list)  # ...of their content; empty without a result
    recipe: str = ""  # the digest of the options; empty if they are unknown
    revision: int = 0  # of the command
    details: str = ""  # what else it depends on
    origins: list[list[str]] = field(default_factory=list)  # the results that it came from: label map and version
    written: dict[str, list[Any]] = field(default_factory=dict)  # each file's size, date and digest, the main one first
    edits: list[str] = field(default_factory=list)  # those of them that hold a person's work
    previous: list[str] = field(default_factory=list)  # digests of the files that these are about to replace
    stale: str = ""  # why the result is out of date
    error: str = ""  # of the last attempt
    text: bytes = b"{}"  # the values, which a run with nothing to do never parses
    _values: Json | None = None

    @property
    def values(self) -> Json:
        """What the command needs to write the entry's rows."""
        if self._values is None:
            self._values = json.loads(self.text)
        return self._values

    def with_values(self, values: Json) -> "Entry":
        self.text, self._values = _encode(values).encode(), values
        return self

    @property
    def status(self) -> str:
        return "failed" if not self.digests else "stale" if self.stale else "ok"

    def file(self, template: str) -> str:
        return template.replace("*", self.stem)

    def line(self) -> bytes:
        return _line(_encode([getattr(self, name) for name in self.__slots__[:-2]]).encode() + b",\t" + self.text)


def header_line(header: Json) -> bytes:
    return _line(_encode(header).encode())


def _line(body: bytes) -> bytes:
    return b"[%10d,%b]\n" % (zlib.crc32(body), body)


def parse(data: bytes) -> tuple[Json, list[Entry]]:
    """Return the header and the entries. A line that is damaged, as by a kill or a full disk, is left out."""
    header, fields, texts = {}, list[bytes](), list[Any]()
    for line in data.split(b"\n")[1:]:
        if line[:12] == b"[%10d," % zlib.crc32(body := line[12:-1]):
            start, is_entry, text = body.partition(b",\t")
            if is_entry:
                fields.append(start)
                texts.append(text)
            else:
                header = json.loads(body)
    rows = json.loads(b"[%b]" % b",".join(fields))  # faster than line by line
    return header, [Entry(*[*row, text]) for row, text in zip(rows, texts, strict=True)]


def recipe_of(settings: Settings, **more: Any) -> Json:
    """List the options that results depend on. Defaults are left out, so that a new key outdates nothing."""
    defaults = Settings().as_dict()
    keys = {key: value for key, value in settings.as_dict().items() if STAGES[key] != Stage.LIMIT}
    return {key: value for key, value in (keys | more).items() if (value != defaults[key] if key in keys else value)}


def digest_of(value: object) -> str:
    """Sum up plain data. Anything else counts by its `repr`."""
    return sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:16]


def digest(path: str) -> str:
    """Sum up a file's content. One that cannot be read gives an empty digest."""
    try:
        status = os.stat(path)
        known = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return _digest(path, known) if stat.S_ISREG(status.st_mode) else ""
    except OSError:
        return ""


@functools.lru_cache(1 << 16)  # many images may share one large file of truth or zones
def _digest(path: str, _: object) -> str:
    from xxhash import xxh3_64

    if is_metadata(path):
        return xxh3_64(substance_of(path)).hexdigest()
    content = xxh3_64()
    with open(path, "rb", buffering=0) as file:
        while piece := file.read(PIECE_BYTES):
            content.update(piece)
    return content.hexdigest()


def facts(path: str) -> list[Any]:
    """Describe a file for `Entry.written`."""
    return [*stamp([path])[:2], digest(path)]
