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


def resume() -> None:
    """End a pause, once the imports are done. What they made will live on."""
    global _paused
    if _paused:
        _paused = False
        gc.freeze()
        gc.enable()


def resuming(results: Iterator[Any]) -> Iterator[Any]:
    """Pass results on, and `resume` at the first."""
    for result in results:
        resume()
        yield result
