"""Work that is put off until a thread needs it."""

import functools
import threading
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def once(compute: Callable[[], Result]) -> Callable[[], Result]:
    """Compute on the first call. Other threads wait for that, where `functools.cache` would have them all compute."""
    lock, remembered = threading.Lock(), functools.cache(compute)

    def get() -> Result:
        with lock:
            return remembered()

    return get
