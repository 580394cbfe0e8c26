"""Write a file so that it is never seen half written, and never in place of somebody else's."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ..errors import ColorsegError, UsageError
from ..support.signature import is_signed

PARTIAL = ".colorseg-partial"


@contextmanager
def publishing(path: str) -> Iterator[BinaryIO]:
    """Open a hidden file beside `path`, which takes that name once it is complete."""
    folder = os.path.dirname(path)
    partial = os.path.join(folder, f".{os.urandom(8).hex()}{PARTIAL}")
    try:
        try:
            file = open(partial, "xb")  # noqa: SIM115
        except FileNotFoundError:
            os.makedirs(folder, exist_ok=True)
            file = open(partial, "xb")  # noqa: SIM115
        with file:
            yield file
        os.replace(partial, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError) and error.filename in (None, partial):
            error.filename = path
        raise


def publish(path: str, chunks: Iterable[bytes]) -> None:
    with publishing(path) as file:
        file.writelines(chunks)


def publish_text(path: str, chunks: Iterable[str]) -> None:
    """Write UTF-8. A file name that is not UTF-8 keeps its bytes, so that it still works as a path."""
    publish(path, (chunk.encode(errors="surrogateescape") for chunk in chunks))


def publish_durably(path: str, text: str) -> None:
    """Return only once the file would survive a loss of power. It is for work that cannot be computed again."""
    with publishing(path) as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    folder = os.open(os.path.dirname(path) or ".", os.O_RDONLY)
    with suppress(OSError):  # some file systems cannot do this for a folder
        os.fsync(folder)
    os.close(folder)


def check_replaceable(path: str, refusal: type[ColorsegError] = UsageError) -> None:
    """Refuse a path that holds anything but a file that colorseg wrote, or an empty file."""
    if os.path.lexists(path) and (not os.path.isfile(path) or (os.path.getsize(path) and not is_signed(path))):
        raise refusal(f"{path} is in the way, and colorseg did not write it")


def remove_own(path: str) -> None:
    """Delete a file, if it is there and colorseg wrote it."""
    if os.path.isfile(path) and is_signed(path):
        os.unlink(path)


def remove_partials(folder: str) -> None:
    """Delete what a killed run left behind."""
    for name in os.listdir(folder):
        if name.endswith(PARTIAL):
            os.unlink(os.path.join(folder, name))
