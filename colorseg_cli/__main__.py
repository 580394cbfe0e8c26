"""The `colorseg` process: what only a program that owns its interpreter may do."""

import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from .commands import collector

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's mallopt


def keep_freed_memory() -> None:
    """Stop glibc from returning each image's arrays to the system, only to fault them in again for the next."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 16 << 20)
        mallopt(M_TRIM_THRESHOLD, 48 << 20)


def main() -> NoReturn:
    collector.pause()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores go to images, not to tiny matrix products
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    keep_freed_memory()
    code: object = 0
    try:
        from .commands.main import cli

        cli(prog_name="colorseg")
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    except SystemExit as stop:
        code = stop.code
    with suppress(OSError, AttributeError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(code if isinstance(code, int) else int(code is not None))  # skips the slow teardown of Numba


if __name__ == "__main__":
    main()
