"""Segment one image, write its files into the run's staging folder, and give its cells in the tables."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ...inputs.source import Source
from ...reading.options import ReadOptions
from ...settings import Settings
from ...support.parallel import working
from .records import LABELS, checksum, fingerprint

if TYPE_CHECKING:
    from ...models.model import Model
    from ...writing.outputs import Subject, Writer


class Assignment(NamedTuple):
    source: Source
    number: int  # tells its files apart from other images' in the staging folder

    @property
    def files(self) -> tuple[str, ...]:
        return self.source.files


class Staged(NamedTuple):
    """A finished file that is not in place yet."""

    folder: str  # such as "labels/"
    ending: str
    path: str
    size: int


class Finished(NamedTuple):
    files: list[Staged]  # the label map first
    written: int  # its date
    checksum: int
    content: int  # the input's fingerprint
    image: dict[str, Any]
    clusters: dict[str, list[Any]]


@dataclass(frozen=True)
class Segmenter:
    settings: Settings
    model: "Model | None"
    reading: ReadOptions
    staging: str

    def subject(self, source: Source) -> "Subject":
        from ...features.prepared import PreparedImage
        from ...pipeline import segment
        from ...writing.outputs import Subject

        with working(scratch=self.staging):
            return Subject(segment(PreparedImage(source.open(self.reading)), self.settings, self.model), self.settings)

    def stage(self, number: int, folder: str, writers: "dict[str, Writer]") -> list[Staged]:
        staged = []
        for ending, write in writers.items():
            path = f"{self.staging}/{number}-{folder[:-1]}{ending}"
            with open(path, "w+b") as file:
                write(file)
                staged.append(Staged(folder, ending, path, file.seek(0, os.SEEK_END)))
        return staged

    def __call__(self, assignment: Assignment) -> Finished:
        """Make every output that the settings ask for."""
        from ...writing.outputs import outputs

        subject, files = self.subject(assignment.source), []
        image: dict[str, Any] = {}
        clusters: dict[str, list[Any]] = {}
        for name, output in outputs().items():
            if output.is_wanted(self.settings):
                files += self.stage(assignment.number, name, output.files(subject))
                image |= output.image_values(subject)
                clusters |= output.cluster_values(subject)
        labels = next(file.path for file in files if file.folder == LABELS)
        image = {column: value for column, value in image.items() if value not in (None, "")}
        return Finished(
            files, os.stat(labels).st_mtime_ns, checksum(labels), fingerprint(assignment.source.path), image, clusters
        )
