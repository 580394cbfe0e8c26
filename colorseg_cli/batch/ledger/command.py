"""What a command must say to be resumable: a task and a table writer. All else has a default."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from ...inputs.source import Source
from ...reading.sidecars import VRT
from .folder import Stage
from .journal import Entry, Json
from .ledger import Ledger, Tables


class Origin(NamedTuple):
    """A result of `segment` that another result comes from."""

    labels: str
    version: str
    stale: str


class Job(NamedTuple):
    """One image to bring up to date."""

    name: str
    files: tuple[str, ...]  # all that the task reads, the image first
    item: Any  # what the task is given
    details: str = ""  # what else the result depends on, but for the recipe
    problem: str = ""  # why it cannot be done
    origins: tuple[Origin, ...] = ()
    identity: int = 1  # how many of the first files it takes to know the image again under another name
    adopts: bool = False  # whether it makes a person's edits the result; see `Command.adoption`

    @staticmethod
    def of(source: Source, item: Any = None) -> "Job":
        """Make the job of an image. The first bands, or the VRTs, of two scenes may be the same."""
        files = source.files
        identity = len(files) if source.path[-len(VRT) :].lower() == VRT else len(source.bands.paths) or 1
        return Job(source.name, files, item or source, source.details, source.problem, identity=identity)


class Made(NamedTuple):
    """What a task returns. Its files are on its `Stage`."""

    values: Json
    error: str = ""  # why a part is missing, which the next run tries again
    kept: Sequence[str] = ()  # the last result's files that belong to this one too
    edits: Sequence[str] = ()  # the files that hold a person's work


Task = Callable[[Any, Stage], Made]


class Intent(NamedTuple):
    """What the user asked for."""

    output: str
    paths: Sequence[str] = ()  # that were searched for the jobs
    force: bool = False
    remove_missing: bool = False
    options: str = ""  # as YAML, for the record
    keep_missing: bool = False  # also where new options leave their results stale


class Command(ABC):
    name: ClassVar[str]
    revision: ClassVar[int] = 1  # raise it when earlier results are wrong, and they are done again
    marks_stale: ClassVar[bool] = True  # whether its tables can say so; if not, only a whole run writes them
    derived: ClassVar[bool] = True  # whether results take their inputs' names, and go stale without those
    note_level: ClassVar[int] = logging.WARNING
    notes_place: ClassVar[str] = "not shown"  # where the rest are, if there are many
    recipe: Json  # the options that its results depend on

    @abstractmethod
    def task(self, jobs: Sequence[Job]) -> Task:
        """Prepare for the jobs that are due. On a cluster the task is pickled."""

    @abstractmethod
    def tables(self, ledger: Ledger) -> Tables: ...

    def header(self) -> Json:
        """What else the ledger is to remember of this run."""
        return {}

    def check(self, ledger: Ledger) -> None:  # noqa: B027
        """Refuse a run that is not forced, before it changes anything."""

    def tell(self, entry: Entry) -> Sequence[str]:
        """Take note of a new result, and return what the user should hear about it."""
        return entry.values.get("notes", ())

    def replaces(self, job: Job, paths: Sequence[str]) -> bool:
        """Whether a job takes over the entry with its name, which was made from other `paths`, the image first."""
        return True

    def drops(self, entry: Entry, path: str, *, other_recipe: bool) -> bool:
        """Whether an entry that is not among the jobs goes unasked."""
        return False

    def recall(self, ledger: Ledger, entries: Sequence[Entry]) -> list[Job]:
        """Make the jobs of earlier runs again, so that they can follow a new recipe. By default none can."""
        return []

    def is_due(self, job: Job, entry: Entry, *, outdated: bool) -> bool:
        """Whether to do a job that has a result. With `--force`, all are `outdated`."""
        return outdated

    def adoption(self, ledger: Ledger, job: Job, entry: Entry, stem: str) -> Job | None:
        """Make a job that takes a person's edits for the result, if they can be. By then the entry has this `stem`."""
        return None
