"""Run a task on many files, on this machine's cores or on a Dask cluster."""

import errno
import functools
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Generic, Protocol, TypeVar

from ..errors import ColorsegError, InputError
from ..support.parallel import Watch, available_cores, thread_map, unwatched, working
from ..support.signature import stamp

BATCH_FILES = 16  # small files go to a worker together, which spares hand-overs
BATCH_BYTES = 2 << 20
FORK_FROM = 64  # files
OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT)


class HasFiles(Protocol):
    @property
    def files(self) -> Sequence[str]:
        """All that is read for it, the image first."""


Item = TypeVar("Item", bound=HasFiles)
Value = TypeVar("Value")


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    value: Value | None = None
    error: str = ""


Task = Callable[[Item], Value]


@dataclass(frozen=True)
class Executor:
    """Where work runs, and who watches it."""

    workers: int = field(default_factory=available_cores)
    scheduler: str | None = None
    watch_files: Watch = unwatched
    watch_blocks: Watch = unwatched  # for passes over a streamed image

    @contextmanager
    def running(
        self, task: Task[Item, Value], jobs: Sequence[Item], shared: Iterable[str] = ()
    ) -> Iterator[Iterator[tuple[Item, Outcome[Value]]]]:
        """Give each job with its outcome, in order. Work starts with the first one taken, and has ended on leaving.

        On a cluster, `task` is pickled, and workers must see the jobs' files and the paths in `shared`.
        """
        if self.scheduler is None or not jobs:
            with closing(self._locally(task, jobs)) as outcomes:
                yield self.watch_files(zip(jobs, outcomes, strict=True), len(jobs))
        else:
            from .remote import connect

            with connect(self.scheduler, [*shared, *_one_per_folder(jobs)]) as cluster:
                results = cluster.map(run_batch, task, batches(jobs, cluster.threads))
                yield self.watch_files(zip(jobs, chain.from_iterable(results), strict=True), len(jobs))

    def _locally(self, task: Task[Item, Value], jobs: Sequence[Item]) -> Generator[Outcome[Value], None, None]:
        """Many small files go to forks. Large ones spend their time outside the GIL, and can share threads."""
        groups = batches(jobs, self.workers)
        if sys.platform == "linux" and self.workers > 1 and len(jobs) >= max(FORK_FROM, 1.5 * len(groups)):
            from .forks import fork_map

            yield from run_batch(task, groups[0])  # loads the kernels for all
            results = fork_map(functools.partial(run_batch, task), groups[1:], self.workers)
        else:
            results = self._on_threads(task, groups, max(1, self.workers // max(len(jobs), 1)))
        with closing(results):
            for outcomes in results:
                yield from outcomes

    def _on_threads(
        self, task: Task[Item, Value], groups: list[list[Item]], threads_each: int
    ) -> Generator[list[Outcome[Value]], None, None]:
        stopping = threading.Event()

        def watch(blocks: Iterator[Any], total: int) -> Iterator[Any]:
            for block in self.watch_blocks(blocks, total):
                if stopping.is_set():
                    raise KeyboardInterrupt
                yield block

        def run(batch: Sequence[Item]) -> list[Outcome[Value]]:
            with working(threads=threads_each, watch=watch):
                return [attempt(task, job) for job in batch if not stopping.is_set()]

        return thread_map(run, groups, self.workers, stopping.set)


def attempt(task: Task[Item, Value], job: Item) -> Outcome[Value]:
    """Run one job. Any failure is the job's own, except those that would fail all the rest too."""
    try:
        with _unchanged(job.files):
            return Outcome(task(job))
    except InputError as error:
        return Outcome(error=str(error))
    except ColorsegError:
        raise
    except MemoryError:
        return Outcome(error="out of memory; try fewer workers with -j")
    except OSError as error:
        return Outcome(error=cannot_write(error))
    except Exception as error:
        return Outcome(error=f"internal error, please report it: {error!r}")


@contextmanager
def _unchanged(files: Sequence[str]) -> Iterator[None]:
    """Fail if a file is replaced meanwhile: several passes over a streamed image would each see another one."""
    before = stamp(files)
    yield
    if stamp(files) != before:
        raise InputError("a file changed while it was being read; the next run will try it again")


def cannot_write(error: OSError) -> str:
    """Describe a failure to write one result. A full disk is raised again."""
    if error.errno in OUT_OF_SPACE:
        raise error
    return f"cannot write {error.filename2 or error.filename or 'a result'}: {error.strerror}"


def run_batch(task: Task[Item, Value], batch: Sequence[Item]) -> list[Outcome[Value]]:
    return [attempt(task, job) for job in batch]


def batches(jobs: Sequence[Item], workers: int) -> list[list[Item]]:
    """Group consecutive jobs, with small groups at both ends so that all workers start and finish together."""
    groups: list[list[Item]] = []
    weight = BATCH_BYTES
    for done, job in enumerate(jobs):
        most = min(BATCH_FILES, 1 + done, (len(jobs) - done) // (4 * workers))
        if weight >= BATCH_BYTES or len(groups[-1]) >= most:
            groups.append([])
            weight = 0
        groups[-1].append(job)
        with suppress(OSError):
            weight += os.path.getsize(job.files[0])
    return groups


def _one_per_folder(jobs: Sequence[HasFiles]) -> list[str]:
    paths = (job.files[0] for job in jobs)
    return list({os.path.dirname(path): path for path in paths if os.path.exists(path)}.values())
