"""Run a task on many files, on this machine's threads or on a Dask cluster."""

import errno
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from ..errors import InputError
from ..parallel import available_cores, thread_map

Watch = Callable[[Iterator[Any], int], Iterator[Any]]

BATCH_FILES = 16  # small files go to a worker together, which spares hand-overs
BATCH_BYTES = 1 << 20
OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT)


class HasPath(Protocol):
    @property
    def path(self) -> str: ...


Job = TypeVar("Job", bound=HasPath)
Value = TypeVar("Value")


class Worker(NamedTuple):
    """What a task may use while it works on one file."""

    threads: int = 1
    watch: Watch | None = None


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    value: Value | None = None
    error: str = ""


Task = Callable[[Job, Worker], Value]


def _unwatched(items: Iterator[Any], _: int) -> Iterator[Any]:
    return items


@dataclass(frozen=True)
class Executor:
    """Where work runs, and who watches it."""

    workers: int = field(default_factory=available_cores)
    scheduler: str | None = None
    watch_files: Watch = _unwatched
    watch_blocks: Watch = _unwatched  # for passes over a streamed image

    @contextmanager
    def running(
        self, task: Task[Job, Value], jobs: Sequence[Job], shared: Iterable[str] = ()
    ) -> Iterator[Iterator[tuple[Job, Outcome[Value]]]]:
        """Give each job with its outcome, in order. Work starts with the first one taken, and has ended on leaving.

        On a cluster, `task` is pickled, and workers must see the jobs' files and the paths in `shared`.
        """
        if self.scheduler is None or not jobs:
            with closing(self._on_threads(task, jobs)) as outcomes:
                yield self.watch_files(zip(jobs, outcomes, strict=True), len(jobs))
        else:
            from .cluster import connect

            with connect(self.scheduler, [*shared, *_one_per_folder(jobs)]) as cluster:
                results = cluster.map(run_batch, task, batches(jobs, cluster.threads))
                yield self.watch_files(zip(jobs, chain.from_iterable(results), strict=True), len(jobs))

    def _on_threads(self, task: Task[Job, Value], jobs: Sequence[Job]) -> Generator[Outcome[Value], None, None]:
        stopping = threading.Event()

        def watch(blocks: Iterator[Any], total: int) -> Iterator[Any]:
            for block in self.watch_blocks(blocks, total):
                if stopping.is_set():
                    raise KeyboardInterrupt
                yield block

        def run(batch: Sequence[Job]) -> list[Outcome[Value]]:
            return [attempt(task, job, worker) for job in batch if not stopping.is_set()]

        worker = Worker(max(1, self.workers // max(len(jobs), 1)), watch)
        with closing(thread_map(run, batches(jobs, self.workers), self.workers, stopping.set)) as results:
            for outcomes in results:
                yield from outcomes


def attempt(task: Task[Job, Value], job: Job, worker: Worker) -> Outcome[Value]:
    """Run one job. Any failure is the job's own, except a full disk, which would fail all the rest too."""
    try:
        return Outcome(task(job, worker))
    except InputError as error:
        return Outcome(error=str(error))
    except MemoryError:
        return Outcome(error="out of memory; try fewer workers with -j")
    except OSError as error:
        if error.errno in OUT_OF_SPACE:
            raise
        return Outcome(error=f"cannot write {error.filename or 'a result'}: {error.strerror}")
    except Exception as error:
        return Outcome(error=f"internal error, please report it: {error!r}")


def run_batch(task: Task[Job, Value], batch: Sequence[Job]) -> list[Outcome[Value]]:
    return [attempt(task, job, Worker()) for job in batch]


def batches(jobs: Sequence[Job], workers: int) -> list[list[Job]]:
    """Group consecutive jobs, keeping the groups small enough for all workers to finish together."""
    groups: list[list[Job]] = []
    weight = BATCH_BYTES
    for done, job in enumerate(jobs):
        if weight >= BATCH_BYTES or len(groups[-1]) >= min(BATCH_FILES, (len(jobs) - done) // (8 * workers)):
            groups.append([])
            weight = 0
        groups[-1].append(job)
        with suppress(OSError):
            weight += os.path.getsize(job.path)
    return groups


def _one_per_folder(jobs: Sequence[HasPath]) -> list[str]:
    return list({os.path.dirname(job.path): job.path for job in jobs if os.path.exists(job.path)}.values())
