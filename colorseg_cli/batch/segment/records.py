"""What the journal says about an output folder: the recipes that its results were made by, and a record per image."""

import os
from dataclasses import dataclass, field
from typing import Any

from ...settings import STAGES, Settings, Stage
from ..journal import Entry, stays_inside

LABELS = "labels/"
CORRECTED_NOTE = "the label map was corrected; these figures are from before"
PIECE, PIECES = 1 << 16, 16

Recipe = dict[str, Any]  # all that a result depends on, but for the files that it reads


@dataclass(slots=True)
class Record:
    """One image's last good result, if it has one, and what has happened since."""

    source: str  # relative to the output folder, so that the two can move together
    name: str  # in the tables
    stem: str  # of its files
    bands: list[str] = field(default_factory=list)  # the files of a stack, relative as `source` is
    recipe: int = -1  # an index into the journal's recipes
    stamp: list[int] = field(default_factory=list)  # of all that was read, from before it was
    content: int | None = None  # the input's `fingerprint`, by which it is known under a new name
    files: dict[str, int] = field(default_factory=dict)  # the size of each, by its path below the output folder
    written: int | None = None  # the label map's date...
    checksum: int | None = None  # ...and CRC, which tell when a person has changed it
    image: dict[str, Any] = field(default_factory=dict)  # by column
    clusters: dict[str, list[Any]] = field(default_factory=dict)
    corrected: bool = False
    stale: str = ""  # why the result is out of date
    error: str = ""  # of the last attempt
    tiles: int | None = None  # of a mosaic, which `bands` are the files of

    @property
    def labels(self) -> str:
        """The path of the label map; empty without a result."""
        return next((name for name in self.files if name.startswith(LABELS)), "")

    def entry(self) -> Entry:
        return {name: value for name in self.__slots__ if (value := getattr(self, name)) or value == 0}

    @staticmethod
    def of(entry: Entry) -> "Record | None":
        """Return None for an entry that is damaged."""
        try:
            sound = all(isinstance(value, _TYPES[name]) for name, value in entry.items())
            record = Record(**entry)
            sound = sound and len({len(column) for column in record.clusters.values()}) <= 1
        except (KeyError, TypeError):
            return None
        return record if sound and all(map(stays_inside, (record.stem, *record.files))) else None


_TYPES: dict[str, type] = {
    **dict.fromkeys(("source", "name", "stem", "stale", "error"), str),
    **dict.fromkeys(("tiles", "recipe", "content", "written", "checksum", "corrected"), int),
    **dict.fromkeys(("bands", "stamp"), list),
    **dict.fromkeys(("files", "image", "clusters"), dict),
}


def recipe_of(settings: Settings, **more: Any) -> Recipe:
    return {**{key: value for key, value in settings.as_dict().items() if STAGES[key] != Stage.LIMIT}, **more}


def differences(old: Recipe, new: Recipe) -> list[str]:
    """List the keys whose values differ. A key that an older release did not have had its default there."""
    defaults = Settings().as_dict()
    if old.get("version") == 1 and (old.get("preview"), new["preview"]) == ("mean", "classes"):
        # A model's previews changed their default colors, which is no reason to redo them.
        old = {**old, "preview": "classes"}
    return [key for key, value in new.items() if (value or None) != (old.get(key, defaults.get(key)) or None)]


def checksum(path: str) -> int:
    return _crc(path, 0)


def fingerprint(path: str) -> int:
    """Sum up a file's content: all of a small one, and evenly spaced pieces of a large one."""
    return _crc(path, PIECES)


def _crc(path: str, pieces: int) -> int:
    """Sum up about so many pieces of a file or, with 0, all of it."""
    from isal import isal_zlib

    value, descriptor = 0, os.open(path, os.O_RDONLY)
    try:
        size = os.fstat(descriptor).st_size
        for at in range(0, size, max(PIECE, size // pieces if pieces else 0)):
            value = isal_zlib.crc32(os.pread(descriptor, PIECE, at), value)
    finally:
        os.close(descriptor)
    return value
