"""Keep Python's garbage collector out of start-up: importing makes nothing worth looking for, and looking is slow."""

import gc
from collections.abc import Iterator
from typing import Any

_paused = False


def pause() -> None:
    """Only a program that owns its interpreter may call this."""
    global _paused
    _paused = True
    gc.disable()


def resuming(results: Iterator[Any]) -> Iterator[Any]:
    """Pass results on, and end a pause at the first. By then the imports are done, and what they made will live on."""
    global _paused
    for result in results:
        if _paused:
            _paused = False
            gc.freeze()
            gc.enable()
        yield result
