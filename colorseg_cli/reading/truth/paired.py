"""The files that hold one image's truth, mask or zones. Imports nothing heavy."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ...errors import InputError
from ..class_tables import StoredClass

if TYPE_CHECKING:
    from ..raster import Raster


class Paired(NamedTuple):
    """The files that belong to one input, or why it has none."""

    paths: tuple[str, ...] = ()
    problem: str = ""
    shared: bool = False  # whether the file may serve other inputs too
    entry: int = 0  # which of a COCO file's images it is
    layer: str = ""  # the layer of a GeoPackage that was chosen
    by_place: bool = False  # whether only a georeference can show that the file belongs to this input
    tiles: "tuple[Paired, ...]" = ()  # the masks of a mosaic's tiles, if each has its own
    optional: bool = False  # whether it may well lie elsewhere, as when polygons were drawn on a few of many tiles
    needed: bool = False  # whether the input fails if this and all its other truth lie elsewhere
    classes: tuple[StoredClass, ...] = ()  # of the labels from 1, if it is a map of ours that may no longer name them
    decode: "Callable[[Raster], Raster] | None" = None  # gives its labels, if an editor may have saved it in colors

    @property
    def found(self) -> bool:
        """Whether there are files, or there is something to say about them."""
        return bool(self.paths or self.problem)

    def get(self) -> tuple[str, ...]:
        if self.problem:
            raise InputError(self.problem)
        return self.paths

    def only(self, role: str) -> str:
        path, *others = self.get()
        if others:
            raise InputError(f"ambiguous pairing: its {role} could be any of {', '.join(self.paths)}")
        return path
