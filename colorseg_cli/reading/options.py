"""What the user said about how to read images and their truth and masks. Imports nothing heavy."""

from dataclasses import dataclass

from ..settings import Settings


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    max_megapixels: float = Settings.max_megapixels
    ignore: tuple[int, ...] = ()  # truth values that mean unlabeled
