"""What a `sweep` run was asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...reading.options import ReadOptions
from ...settings import Settings
from ..jobs import Companions


@dataclass(frozen=True, kw_only=True)
class Request:
    paths: Sequence[str]
    output: str
    grid: Sequence[Settings]
    keys: Sequence[str]
    presets: Sequence[str]  # for each setting, if `preset` is among the keys
    masks: Companions
    truth: Companions
    match: str
    boundaries: bool
    reading: ReadOptions
    rank: str
    subset: bool
    force: bool
    keep_missing: bool
