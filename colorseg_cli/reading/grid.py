"""Where an image's pixels lie."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .georeference import Georeference


class Grid(NamedTuple):
    """What truth and masks are read onto."""

    shape: tuple[int, int]
    georeference: "Georeference | None" = None
