"""An output folder: its lock, and which of its files are a command's to write."""

import fcntl
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from ..errors import BusyError, UsageError
from ..inputs.discovery import STATE_FOLDER
from ..writing.atomic import publish_text, remove_partials


class OutputFolder:
    def __init__(self, root: str, command: str) -> None:
        self.root = os.path.realpath(root)
        self.state = os.path.join(self.root, STATE_FOLDER)
        self.journal = os.path.join(self.state, f"{command}.jsonl")  # it also marks the command's files as colorseg's

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def write(self, name: str, chunks: Iterable[str]) -> None:
        publish_text(self.path(name), chunks)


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
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(f"another colorseg run is writing to {root}") from None
        for place in (folder.root, folder.state):
            remove_partials(place, recursive=False)
        yield folder
    finally:
        os.close(lock)
