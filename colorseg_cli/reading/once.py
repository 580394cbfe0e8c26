"""Work that is put off until a thread needs it."""

import threading
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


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
