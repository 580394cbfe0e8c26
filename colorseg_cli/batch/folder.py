"""An output folder: its lock, and which of its files are a command's to write."""

import fcntl
import logging
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ..errors import BusyError, UsageError
from ..support.layout import DERIVED, STATE_FOLDER
from ..writing.atomic import publish_text, remove_own, remove_partials

log = logging.getLogger(__name__)


class OutputFolder:
    def __init__(self, root: str, command: str) -> None:
        self.root = os.path.realpath(root)
        self.state = os.path.join(self.root, STATE_FOLDER)
        self.journal = os.path.join(self.state, f"{command}.jsonl")  # it also marks the command's files as colorseg's
        self._has_derived = True

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def write(self, name: str, chunks: Iterable[str]) -> None:
        publish_text(self.path(name), chunks)

    def remove_derived(self, before: float = math.inf) -> None:
        """Delete what other commands made of this folder's label maps, as far as it is older than a date."""
        for command, names in DERIVED.items() if self._has_derived else ():
            if os.path.exists(OutputFolder(self.root, command).journal):
                self._remove(names, before)
        self._has_derived &= before < math.inf

    def _remove(self, names: Sequence[str], before: float) -> None:
        paths = [path for path in map(self.path, names) if os.path.exists(path)]
        if paths and max(os.stat(path).st_mtime_ns for path in paths) < before:
            log.info("label maps change, so %s no longer hold and are removed", ", ".join(names))
            for path in paths:
                if path.endswith("/"):
                    _remove_own_below(path)
                else:  # a table has no place for a signature
                    (os.unlink if path.endswith(".csv") else remove_own)(path)


def _remove_own_below(folder: str) -> None:
    """Delete the files that colorseg wrote, and the folders that this leaves empty."""
    for parent, _, names in os.walk(folder, topdown=False):
        for name in names:
            remove_own(os.path.join(parent, name))
        with suppress(OSError):
            os.rmdir(parent)


@contextmanager
def holding(root: str, command: str, names: Sequence[str]) -> Iterator[OutputFolder]:
    """Lock a folder for a command that writes the files `names`. The lock dies with the process, however that ends."""
    folder = OutputFolder(root, command)
    # The journal is made before any of the files, so looking for it last cannot mistake a running job's for foreign.
    in_the_way = [name for name in names if os.path.lexists(folder.path(name))]
    if in_the_way and not os.path.exists(folder.journal):
        raise UsageError(
            f"{os.path.join(root, in_the_way[0])} is in the way, and colorseg {command} did not write it; "
            "choose another output folder"
        )
    try:
        os.makedirs(folder.state, exist_ok=True)
        lock = os.open(os.path.join(folder.state, "lock"), os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise UsageError(f"cannot use {root} as the output folder: {error.strerror}") from None
    try:
        with suppress(OSError):  # some network file systems have no locks
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BusyError(f"another colorseg run is writing to {root}") from None
        for place in (folder.root, folder.state):
            remove_partials(place)
        yield folder
    finally:
        os.close(lock)
