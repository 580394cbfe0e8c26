"""Threads: what the work on one image may use, and how it is spread over them."""

import functools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol, TypeVar

# What the work on one image may use: threads, a folder for temporary files, and a progress display.
#
# None of these can change a result, so they are set around the work and not passed through every stage. A new thread
# starts with the defaults, which keeps a pass over blocks from starting threads of its own inside another's.

Watch = Callable[[Iterator[Any], int], Iterator[Any]]  # passes on so many items, showing how far they have come


class Cancelled(Exception):
    """Ends work that nobody waits for any more. A `Watch` may raise it."""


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


OWN_GROUPS, GROUPS = "/proc/self/cgroup", "/sys/fs/cgroup"

Item = TypeVar("Item")
Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)


class Pending(Protocol[Result_co]):
    def result(self) -> Result_co: ...


def available_cores() -> int:
    """Count the cores that this process may run on, and that its container's quota pays for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *map(math.ceil, _quotas())])


def _quotas() -> Iterator[float]:
    """Yield the limit in cores of this process's control group, and of each group above it."""
    with suppress(OSError, ValueError):
        for _, controllers, group in (line.split(":", 2) for line in _words(OWN_GROUPS)):
            names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)  # version 1, or 2
            parts = group.split("/") if not controllers or "cpu" in controllers.split(",") else []
            for depth in range(len(parts)):
                folder = "/".join([GROUPS, controllers, *parts[: depth + 1]])
                with suppress(OSError, ValueError):
                    quota, period = (int(word) for name in names for word in _words(f"{folder}/{name}"))
                    if quota > 0:
                        yield quota / period


def _words(path: str) -> list[str]:
    with open(path, encoding="utf-8") as file:
        return file.read().split()


def in_order(submit: Callable[[Item], Pending[Result]], items: Iterable[Item], in_flight: int) -> Iterator[Result]:
    """Submit each item and yield the results in the items' order, with at most `in_flight` outstanding."""
    pending: deque[Pending[Result]] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= in_flight:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int, hurry: Callable[[], None] = lambda: None
) -> Generator[Result, None, None]:
    """Like `map`, on up to `threads` threads. If it ends early, it calls `hurry` and waits for the running calls."""
    if threads == 1 or len(items) <= 1:
        yield from map(function, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        yield from in_order(lambda item: pool.submit(function, item), items, 4 * threads)
    finally:
        hurry()
        pool.shutdown(cancel_futures=True)


def once(compute: Callable[[], Result]) -> Callable[[], Result]:
    """Compute on the first call. Other threads wait for that, where `functools.cache` would have them all compute."""
    lock = threading.Lock()
    results: list[Result] = []

    def get() -> Result:
        with lock:
            if not results:
                results.append(compute())
            return results[0]

    return get


def shared_cache(compute: Callable[[Any], Result], size: int) -> Callable[[Any], Result]:
    """Keep the last results, as `functools.lru_cache` does, but compute each `once`."""
    pending = functools.lru_cache(size)(lambda item: once(lambda: compute(item)))
    return lambda item: pending(item)()
