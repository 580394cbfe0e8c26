"""What `paint` was asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..inputs.discovery import Input
from ..inputs.source import Source
from ..measuring.question import Ratio
from ..reading.options import ReadOptions
from ..settings import Settings

if TYPE_CHECKING:
    from .correcting import Run


@dataclass(frozen=True, kw_only=True)
class Job:
    sources: Sequence[Source]  # with the truth that the user gave; an image's number is its place here
    settings: Settings
    reading: ReadOptions
    names: Sequence[str]
    ratios: Sequence[Ratio]
    output: str | None  # None while the results of a model that is not ours to replace are corrected
    strokes: str
    force: bool
    run: "Run | None"  # the `segment` folder, if one was opened
    commands: Sequence[tuple[str, str]]  # what to run next, each with its purpose

    @property
    def images(self) -> list[Input]:
        return [Input(source.name, source.path) for source in self.sources]

    @property
    def has_truth(self) -> bool:
        return any(source.truth for source in self.sources)
