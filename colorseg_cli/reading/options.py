"""What the user said about how to read images and their truth and masks. Imports nothing heavy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..settings import Settings

if TYPE_CHECKING:
    from .truth.values import NamedClass

OUTSIDE = ("background", "ignore")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    max_megapixels: float = Settings.max_megapixels
    stack: tuple[str, ...] = ()  # the endings of the files that are one scene's bands
    mosaic: bool = False  # whether all inputs are the tiles of one scene
    ignore: tuple[int | str, ...] = ()  # truth values or class names that mean unlabeled
    mask_values: tuple[str, ...] = ()  # for each mask in turn, as `--mask-values` takes them; empty for the default
    class_field: str | None = None  # the attribute of a polygon that holds its class
    outside: str | None = None  # what undrawn parts of the truth are; by default its format decides
    classes: "tuple[NamedClass, ...]" = ()  # of all truth files, if any has names; see `truth.numbering`
    one_class: bool = False  # whether those files have only one class between them

    def values_of_masks(self, masks: int) -> tuple[str, ...]:
        return (self.mask_values + ("",) * masks)[:masks]
