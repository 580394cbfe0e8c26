"""Everything that colorseg uses of Numba beyond its documented interface. A release that drops any of it is named."""

import pkgutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numba

from ..errors import UsageError

TESTED_UP_TO = (0, 68)


def _needed(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        raise UsageError(
            f"Numba {numba.__version__} no longer has {name}; "
            f"upgrade colorseg, or run pip install 'numba=={TESTED_UP_TO[0]}.{TESTED_UP_TO[1]}.*'"
        ) from None


_needed("numba.core.cpu:CPUTargetOptions._nrt")
_needed("numba.core.dispatcher:Dispatcher.compile")

WITHOUT_REFERENCE_COUNTS = {"_nrt": False}
compiler_lock: AbstractContextManager[None] = _needed("numba.core.compiler_lock:global_compiler_lock")


def wrap_compiling(dispatcher: Any, decorator: Callable[[Any], Any]) -> None:
    """Decorate the method that loads a signature from the cache, or else compiles and stores it."""
    dispatcher.compile = decorator(dispatcher.compile)


def load_without_compiler(dispatcher: Any) -> None:
    """Load cached code without first setting up the compiler and its runtime, which is a fifth of a short run.

    Kernels call nothing in that runtime, as a test checks; a later Numba's might, and so takes the usual way.
    Code that is not in the cache still gets the compiler, which sets itself up.
    """
    if numba.version_info.short <= TESTED_UP_TO:
        cache = dispatcher._cache
        cache.load_overload = cache._guard_against_spurious_io_errors()(cache._load_overload)
