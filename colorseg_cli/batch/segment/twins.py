"""Know an input again after it was linked, renamed, or copied and deleted."""

import functools
import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from ...inputs.source import Source
from ..journal import stamp
from .records import Record, fingerprint

# A fingerprint only samples a large file. In these formats any change shows all over it, and in its size.
PACKED_EXTENSIONS = (".png", ".jpg", ".jpeg", ".webp", ".avif", ".heic", ".jp2")
MAX_TWINS = 64  # inputs of one size and date to compare with a record
SECOND = 10**9


class Twins:
    """Finds a record's file among the inputs. Both they and the records are by their `Record.source`."""

    def __init__(self, given: Mapping[str, Source], records: Mapping[str, Record]) -> None:
        self._given, self._records = given, records
        self._dates = {key: tuple(stamp([source.path])[:2]) for key, source in given.items()}
        self._content = functools.cache(lambda key: _content(given[key].path))
        self._by_date, self._by_size = defaultdict(list), defaultdict(list)
        for key, date in self._dates.items():
            self._by_date[date].append(key)
            self._by_size[date[0]].append(key)
        self._new_by_content = functools.cache(self._index)

    def linked(self, record: Record, path: str) -> str | None:
        """Find another name of a record's input, which is still at `path`."""
        for key in self._by_date.get(tuple(record.stamp[:2]), [])[:MAX_TWINS]:
            with suppress(OSError):
                if os.path.samefile(path, self._given[key].path):
                    return key
        return None

    def moved(self, record: Record, namesake: str | None) -> str | None:
        """Find what has become of a record's input, which is gone. `namesake` has its name in the tables."""
        if not (date := tuple(record.stamp[:2])):
            return None
        if record.content is None:  # from release 1.0; but two files hardly share a date to the nanosecond
            dated = self._by_date.get(date, [])
            name, exact = os.path.basename(record.source), len(dated) == 1 and date[1] % SECOND
            twins = [key for key in dated if exact or key.endswith(f"/{name}")]
        else:
            same = self._new_by_content(date[0]).get(record.content, ())
            twins = [key for key in same if self._dates[key] == date or _is_copy(self._given[key], key == namesake)]
        return min(filter(self._is_new, twins), key=lambda key: key != namesake, default=None)

    def _index(self, size: int) -> dict[int, list[str]]:
        """List the new inputs of one size by their fingerprints."""
        keys = defaultdict(list)
        for key in filter(self._is_new, self._by_size.get(size, ())):
            keys[self._content(key)].append(key)
        return keys

    def _is_new(self, key: str) -> bool:
        """Whether an input has no record, or has taken the place of the file that its record is of."""
        record = self._records.get(key)
        if record is None:
            return True
        return tuple(record.stamp[:2]) != self._dates[key] and record.content != self._content(key)


def is_only_touched(record: Record, source: Source, now: list[int]) -> bool:
    """Whether an input with a new stamp is as it was, as after a copy of the project or a change of its owner."""
    same_sizes, same_dates = (record.stamp[start::3] == now[start::3] for start in (0, 1))
    packed = len(source.files) == 1 and source.path.lower().endswith(PACKED_EXTENSIONS)
    return same_sizes and (same_dates or packed) and _content(source.path) == record.content


def _is_copy(source: Source, same_name: bool) -> bool:
    """Whether a fingerprint is proof without a date. The VRTs, or the first bands, of two scenes may be the same."""
    return not (source.sidecars or source.bands.paths) and (
        same_name or source.path.lower().endswith(PACKED_EXTENSIONS)
    )


def _content(path: str) -> int:
    try:
        return fingerprint(path)
    except OSError:
        return -1
