"""What a `measure` run was asked to do."""

from dataclasses import dataclass

from ...inputs.pairing import Location
from ...measuring.question import Question
from ...reading.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class Request:
    labels: str
    label_suffix: str
    output: str
    question: Question
    zones: Location | None  # label maps or polygons
    images: str | None
    reading: ReadOptions
    force: bool
    remove_missing: bool
