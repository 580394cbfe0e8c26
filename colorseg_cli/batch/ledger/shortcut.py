"""Know that a run has nothing to do without reading the ledger, which for many images takes longer than all else.

After a run that leaves every result current, a file lists all paths that were read and written, and sums up the
request and their sizes and dates. Any difference leads to the usual way, which then goes by content.
"""

import marshal
import os
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import chain

from ...support.layout import STATE_FOLDER, TABLES
from ...support.signature import stamp
from ...writing.atomic import publish
from .command import Command, Intent, Job
from .ledger import Ledger


class Shortcut:
    def __init__(self, command: Command, intent: Intent) -> None:
        self._root, self._intent = os.path.realpath(intent.output), intent
        self._path = f"{self._root}/{STATE_FOLDER}/{command.name}.settled"
        self._asked = repr((command.recipe, command.revision, intent.options))
        self._sum, read, written = "", "", ""
        with suppress(OSError, ValueError), open(self._path, "rb") as file:
            self._sum, read, written = os.fsdecode(file.read()).split("\0\0")
        self.inputs, self._written = set(read.split("\0")), written.split("\0")

    def holds(self, jobs: Sequence[Job]) -> bool:
        if self._intent.force or len(jobs) != len(self.inputs):
            return False
        written = stamp([f"{self._root}/{name}" for name in self._written])
        del written[2::3]
        return self._sum == self._summed(jobs, stamp(chain.from_iterable([job.files for job in jobs])), written)

    def save(self, ledger: Ledger, jobs: Sequence[Job]) -> None:
        """Go by the stamps that the ledger has checked, since a file may have changed in the meantime."""
        by_path = {entry.reads[0]: entry for entry in ledger.entries.values() if not (entry.stale or entry.error)}
        entries = [by_path[key] for job in jobs if (key := ledger.relative(job.files[0])) in by_path]
        if not 0 < len(jobs) == len(entries) == len(ledger.entries):
            return
        written = {
            entry.file(each): known for entry in (*entries, ledger.tables) for each, known in entry.written.items()
        }
        journals = (f"{STATE_FOLDER}/{command}.jsonl" for command in TABLES)  # the others follow this one
        folders = {name.rpartition("/")[0] for name in written} - {""}  # a person may add files
        written |= {name: stamp([ledger.path(name)]) for name in (*journals, *folders)}
        read = list(chain.from_iterable(entry.stamps for entry in entries))
        summed = self._summed(jobs, read, list(chain.from_iterable(known[:2] for known in written.values())))
        parts = summed, "\0".join(job.files[0] for job in jobs), "\0".join(written)
        with suppress(OSError):  # the results are whole without it
            publish(self._path, [os.fsencode("\0\0".join(parts))])

    def _summed(self, jobs: Sequence[Job], read: list[int], written: list[int]) -> str:
        given = [(job.name, job.files, job.details, job.problem) for job in jobs]
        return sha256(marshal.dumps((self._asked, given, read, written), 2)).hexdigest()
