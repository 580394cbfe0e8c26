"""The one place that sets Numba's compiler options and looks after its disk cache.

Numba does not notice when a callee or a constant in another file changes, so a kernel keeps both in its own file.
Nor does it notice a change to `OPTIONS`: run `make clean` after one.

`_nrt`, `_cache`, `compile` and the compiler's lock are not in Numba's documented interface, hence its upper bound.
"""

import fcntl
import functools
import logging
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {
    "nogil": True,
    "error_model": "numpy",  # otherwise a division does not vectorize
    "fastmath": {"reassoc", "contract", "nsz"},  # lets sums vectorize, and keeps NaN and infinity
    "no_cfunc_wrapper": True,
    "_nrt": False,  # callers allocate all arrays, so a view need not cost two atomic reference counts
}

log = logging.getLogger(__name__)
_locked_folders: set[str] = set()


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, release the GIL while it runs, and cache it on disk."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(**OPTIONS)(function)
    if _enable_caching(dispatcher):
        _load_without_compiler(dispatcher._cache)
        dispatcher.compile = _cache_lock(dispatcher.stats.cache_path)(dispatcher.compile)  # which also loads
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as part of them."""
    return cast(Function, numba.njit(**OPTIONS, no_cpython_wrapper=True, forceinline=True)(function))


def _load_without_compiler(cache: Any) -> None:
    """Load cached code without first setting up the compiler and its runtime, which is a third of a short run.

    Kernels call nothing in that runtime, as a test checks. Code that is not in the cache still gets the compiler.
    """
    cache.load_overload = cache._guard_against_spurious_io_errors()(cache._load_overload)


def _enable_caching(dispatcher: Any) -> bool:
    """Cache where Numba would or, on a read-only install with no home folder, in a private temporary folder."""
    with suppress(RuntimeError):
        dispatcher.enable_caching()
        return True
    with suppress(OSError, RuntimeError):
        folder = os.path.join(tempfile.gettempdir(), f"colorseg-cache-{os.getuid()}")
        os.makedirs(folder, mode=0o700, exist_ok=True)
        status = os.lstat(folder)
        if status.st_uid == os.getuid() and status.st_mode == stat.S_IFDIR | 0o700:  # cached code gets executed
            usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
            try:
                dispatcher.enable_caching()
            finally:
                numba.config.CACHE_DIR = usual  # the host program's own kernels are not ours to move
            return True
    return False


@contextmanager
def _cache_lock(folder: str) -> Iterator[None]:
    """Let one process at a time use a cache folder.

    Numba's cache has no lock: parallel jobs would all compile, and could file code under another signature's name.
    """
    with global_compiler_lock, event.install_listener("numba:compile", _CompileNotice()), ExitStack() as stack:
        if folder not in _locked_folders:  # a kernel that calls another holds the lock already
            _locked_folders.add(folder)
            stack.callback(_locked_folders.remove, folder)
            with suppress(OSError):  # some network file systems cannot lock a folder
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@functools.cache
def _say_compiling() -> None:
    log.info("compiling kernels, which is needed once for each kind of job")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        _say_compiling()

    def on_end(self, _: Any) -> None:
        pass
