"""What the user sees while a command runs: messages and progress bars, all on stderr."""

import functools
import logging
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

import click

from ..batch.executor import Executor
from ..batch.jobs import Totals
from ..support.parallel import available_cores
from . import collector

NOISY_LIBRARIES = ("tifffile", "imagecodecs", "PIL", "py.warnings")  # their complaints name no file

log = logging.getLogger("colorseg_cli")


class Console(logging.Handler):
    def __init__(self, jobs: int | None, scheduler: str | None, *, quiet: bool) -> None:
        super().__init__()
        self._jobs, self._scheduler = jobs, scheduler
        self._started = time.perf_counter()
        self._bars = not quiet and sys.stderr is not None and sys.stderr.isatty()
        log.handlers, log.propagate = [self], False
        log.setLevel(logging.WARNING if quiet else logging.INFO)
        logging.captureWarnings(True)
        for name in NOISY_LIBRARIES:
            logging.getLogger(name).setLevel(logging.CRITICAL)

    def emit(self, record: logging.LogRecord) -> None:
        kind = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        line = f"colorseg: {kind}{record.getMessage()}"
        line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)  # names can hold anything
        if self._bars:
            from tqdm import tqdm

            tqdm.write(line, file=sys.stderr)
        else:
            click.echo(line, err=True)

    def executor(self) -> Executor:
        return Executor(
            self._jobs or available_cores(),
            self._scheduler,
            watch_files=lambda results, total: self._bar("image", collector.resuming(results), total),
            watch_blocks=functools.partial(self._bar, "block"),
        )

    def watch_steps(self, steps: Iterator[Any], total: int) -> Iterator[Any]:
        return self._bar("step", steps, total)

    def table(self, rows: Sequence[Sequence[Any]]) -> None:
        """Print a result on stdout, unless the user asked for quiet."""
        if log.isEnabledFor(logging.INFO):
            cells = [list(map(_printed, row)) for row in rows]
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            click.echo("".join("  ".join(map(str.rjust, row, widths)) + "\n" for row in cells))

    def finish(self, totals: Totals, where: str) -> None:
        """Sum up in one line, and exit with 1 if any input failed."""
        level = logging.WARNING if totals.failed else logging.INFO
        log.log(level, "%s in %.1f s; %s", totals, time.perf_counter() - self._started, where)
        click.get_current_context().exit(1 if totals.failed else 0)

    def _bar(self, unit: str, items: Iterator[Any], total: int) -> Iterator[Any]:
        if not self._bars or total < 2:
            return items
        from tqdm import tqdm

        return iter(tqdm(items, total=total, unit=unit, leave=False))


def _printed(cell: Any) -> str:
    if not isinstance(cell, float):
        return "-" if cell is None else str(cell)
    return f"{cell:.2g}" if 0 < abs(cell) < 0.001 else f"{cell:.4f}"
