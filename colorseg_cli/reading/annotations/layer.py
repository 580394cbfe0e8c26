"""What all annotation formats are parsed into."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

AREA, LINE, POINTS = "area", "line", "points"


class Figure(NamedTuple):
    """An area with its holes, a line, or loose points."""

    kind: str
    paths: Sequence[Any]  # each is a sequence of (x, y)


class RunLengths(NamedTuple):
    """A mask as the lengths of runs down its columns, which are off and on in turn."""

    lengths: Sequence[int] | str  # as numbers, or in COCO's compressed text


class Stroke(NamedTuple):
    """A shape that is painted as labelme paints it."""

    kind: str
    points: list[tuple[float, float]]
    mask: str | None  # a PNG file in base64


class Feature(NamedTuple):
    properties: Mapping[str, Any]
    shapes: Sequence[Figure | RunLengths | Stroke]
    id: Any = None  # which GeoJSON and GeoPackages keep apart from the properties


@dataclass(frozen=True, eq=False)
class Layer:
    """The features that were drawn on one image, or on a map."""

    features: Sequence[Feature]
    class_field: str | None = None  # the property that holds the class, if the format fixes one
    exhaustive: bool = False  # whether all that is not drawn is background
    stacked: bool = False  # whether the format says that later features cover earlier ones
    in_pixels: bool = False  # whether the coordinates are known to be pixels
    crs: str | None = None  # as AUTHORITY:CODE or WKT, if the file declares one
    shape: tuple[int, int] | None = None  # of the image that it was drawn on, if the file says
    image: str = ""  # the name of that image
    listed: bool = False  # whether its file lists images, so that only this name says which one it is
    id_field: str = "id"  # what the features' ids are called
    from_qupath: bool = False
    notes: tuple[str, ...] = ()  # what the user should hear about how the file was read
    turned: "Callable[[], Layer] | None" = None  # the layer for an image whose `shape` was taken before its EXIF turn

    @cached_property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(name for feature in self.features for name in feature.properties))

    @cached_property
    def derived(self) -> dict[object, Any]:
        """Keeps what was worked out from the features, since many images may share the layer."""
        return {}
