"""An output folder's lock, and the way that files get into it.

Workers write into a staging folder, and only the run itself moves files into place. So a result replaces the last one
only when all of its files are whole, and a worker that outlives its run, as on a cluster, has nowhere to write.
"""

import errno
import fcntl
import logging
import os
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count

from ...errors import BusyError, UsageError
from ...reading.sidecars import views_of
from ...support.layout import ASIDE_FOLDER, STATE_FOLDER
from ...writing.atomic import publishing

STAGING = ".colorseg-staging-"

log = logging.getLogger(__name__)


@contextmanager
def locked(root: str) -> Iterator[None]:
    """The lock dies with the process, however that ends."""
    try:
        os.makedirs(f"{root}/{STATE_FOLDER}", exist_ok=True)
        lock = os.open(f"{root}/{STATE_FOLDER}/lock", os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise UsageError(f"cannot use {root} as the output folder: {error.strerror}") from None
    try:
        with suppress(OSError):  # some network file systems have no locks
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BusyError(f"another colorseg run is writing to {root}") from None
        yield
    finally:
        os.close(lock)


@dataclass
class Stage:
    """Where a task writes its files."""

    prefix: str
    files: dict[str, str] = field(default_factory=dict)  # the path of each, by its place in the output folder

    def path(self, place: str) -> str:
        """Make room for a file such as `labels/*.png`, where `*` stands for the image's stem."""
        return self.files.setdefault(place, f"{self.prefix}-{len(self.files)}{os.path.splitext(place)[1]}")

    def write(self, place: str, chunks: Iterable[bytes | str]) -> None:
        """Text is UTF-8. A file name that is not keeps its bytes, so that it still works as a path."""
        with open(self.path(place), "wb") as file:
            file.writelines(each.encode(errors="surrogateescape") if isinstance(each, str) else each for each in chunks)


@contextmanager
def staging(parent: str, owner: str = "") -> Iterator[str]:
    """Make a staging folder, and delete it and any that `owner`'s killed runs left."""
    prefix = f"{STAGING}{zlib.crc32(os.fsencode(owner)):08x}-" if owner else STAGING
    for name in os.listdir(parent):
        if name.startswith(prefix):
            shutil.rmtree(f"{parent}/{name}", ignore_errors=True)
    os.mkdir(folder := f"{parent}/{prefix}{os.urandom(6).hex()}")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def move(source: str, target: str) -> None:
    """Rename a file, making the folders that it needs."""
    try:
        os.replace(source, target)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # a subfolder may be a link to another disk
            raise
        with open(source, "rb") as old, publishing(target) as new:
            shutil.copyfileobj(old, new)
        os.unlink(source)


def set_aside(root: str, name: str) -> None:
    """Keep a copy of a person's work before it is replaced or removed, and say where."""
    now = time.strftime("%Y-%m-%d_%H%M%S")
    places = (f"{root}/{ASIDE_FOLDER}/{now}{f'_{number}' * (number > 1)}/{name}" for number in count(1))
    place = next(place for place in places if not os.path.lexists(place))
    with open(f"{root}/{name}", "rb") as old, publishing(place) as new:
        shutil.copyfileobj(old, new)
    log.warning("%s is not as colorseg wrote it, so it is kept as %s", name, os.path.relpath(place))


def remove_views(path: str) -> None:
    """Delete what would make a GIS go on showing a map that has changed."""
    for view in views_of(path):
        with suppress(FileNotFoundError):
            os.unlink(view)


def is_gone(path: str) -> bool:
    """Whether a file is surely gone. Behind a link that leads nowhere, it may be on a share that is away."""
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        while not os.path.lexists(path):
            path = os.path.dirname(path)
        return os.path.exists(path)
    except OSError:
        pass
    return False
