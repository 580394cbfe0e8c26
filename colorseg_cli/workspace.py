"""What the work on one image may use: threads, a folder for temporary files, and a progress display.

None of these can change a result, so they are set around the work and not passed through every stage. A new thread
starts with the defaults, which keeps a pass over blocks from starting threads of its own inside another's.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

Watch = Callable[[Iterator[Any], int], Iterator[Any]]  # passes on so many items, showing how far they have come


def unwatched(items: Iterator[Any], _: int) -> Iterator[Any]:
    return items


class Workspace(NamedTuple):
    threads: int = 1
    scratch: str | None = None  # by default the system's temporary folder
    watch: Watch = unwatched


_DEFAULT = Workspace()
_current = ContextVar("workspace", default=_DEFAULT)


def workspace() -> Workspace:
    return _current.get()


@contextmanager
def working(**changes: Any) -> Iterator[None]:
    """Change fields of this thread's workspace for a while."""
    token = _current.set(workspace()._replace(**changes))
    try:
        yield
    finally:
        _current.reset(token)
