"""An ordered map over threads that keeps a bounded number of results in memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)


class Pending(Protocol[Result_co]):
    def result(self) -> Result_co: ...


def available_cores() -> int:
    """Count the cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
