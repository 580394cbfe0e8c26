"""Where an image's pixels lie."""

from typing import TYPE_CHECKING, NamedTuple

from ..errors import InputError

if TYPE_CHECKING:
    from .georeference import Georeference


class Elsewhere(InputError):
    """A mask or a truth is sound, but no part of it lies on the image."""


class Grid(NamedTuple):
    """What truth and masks are read onto."""

    shape: tuple[int, int]
    georeference: "Georeference | None" = None
