"""What a `sweep` run was asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...inputs.pairing import Location
from ...reading.options import ReadOptions
from ...settings import Settings


@dataclass(frozen=True, kw_only=True)
class Request:
    paths: Sequence[str]
    output: str
    grid: Sequence[Settings]
    keys: Sequence[str]
    presets: Sequence[str]  # for each setting, if `preset` is among the keys
    masks: tuple[Location, ...]
    truth: tuple[Location, ...]
    match: str
    boundaries: bool
    reading: ReadOptions
    rank: str
    subset: bool
    force: bool
    keep_missing: bool
    full_size: bool
    options: str
