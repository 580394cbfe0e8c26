"""Where an image's pixels lie, in the image and on the earth."""

from typing import TYPE_CHECKING, NamedTuple

from ..errors import InputError

if TYPE_CHECKING:
    from affine import Affine
    from rasterio.control import GroundControlPoint
    from rasterio.crs import CRS
    from rasterio.rpc import RPC

    from ..support.arrays import Array


class Georeference(NamedTuple):
    crs: "CRS | None"
    transform: "Affine"  # from (column, row), counted from the image's corner, to map coordinates
    gcps: "tuple[GroundControlPoint, ...]" = ()  # if these place the image, `transform` is fitted to them
    rpcs: "RPC | None" = None

    @property
    def mapped(self) -> bool:
        """Whether `transform` says anything. It does not for a raw satellite image with only a sensor model."""
        return not self.transform.is_identity

    def to_map(self, columns: "Array", rows: "Array") -> "tuple[Array, Array]":
        return _applied(self.transform, columns, rows)

    def to_pixels(self, x: "Array", y: "Array") -> "tuple[Array, Array]":
        return _applied(~self.transform, x, y)


def _applied(transform: "Affine", x: "Array", y: "Array") -> "tuple[Array, Array]":
    a, b, c, d, e, f = transform[:6]
    return a * x + b * y + c, d * x + e * y + f


class Elsewhere(InputError):
    """A mask or a truth is sound, but no part of it lies on the image."""


class NotAnnotated(Elsewhere):
    """A COCO file lists the image, but nobody has drawn on it."""


class Grid(NamedTuple):
    """What truth and masks are read onto."""

    shape: tuple[int, int]
    georeference: "Georeference | None" = None
