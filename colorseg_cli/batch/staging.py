"""Workers write files into a folder of the run's own, and only the run itself moves them into place.

So a result replaces the last one only when all of its files are whole, and a worker that outlives its run, as one on
a cluster can, has nowhere to write.
"""

import errno
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

PREFIX = ".colorseg-staging-"


@contextmanager
def staging(parent: str, owner: str = "") -> Iterator[str]:
    """Make a staging folder, and delete it with whatever is left in it. Runs that share `parent` name an `owner`."""
    folder = os.path.join(parent, _prefix(owner) + os.urandom(6).hex())
    os.mkdir(folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_staging(parent: str, owner: str = "") -> None:
    """Delete what killed runs left behind."""
    for name in os.listdir(parent):
        if name.startswith(_prefix(owner)):
            shutil.rmtree(os.path.join(parent, name), ignore_errors=True)


def _prefix(owner: str) -> str:
    return f"{PREFIX}{zlib.crc32(os.fsencode(owner)):08x}-" if owner else PREFIX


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
        from ..writing.atomic import publishing

        with open(source, "rb") as old, publishing(target) as new:
            shutil.copyfileobj(old, new)
        os.unlink(source)
