"""What the user wants measured, checked as far as that can be done without a label map. Imports nothing heavy."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import UsageError
from ..reading.scale import UNITS, PixelSize
from .classes import Names, Ratio, Shares, labels_of
from .columns import ratio_columns

EACH = "each"  # in place of CLASSES: the objects of every label but 0, one label at a time
MAX_GRID_CELLS = 10_000_000
MILLIMETERS_PER_INCH = 25.4
NUMBER = r"([0-9]*\.?[0-9]+(?:e[-+]?[0-9]+)?)"


class Cells(NamedTuple):
    """Zones that cut an image into equal parts."""

    rows: int
    columns: int


class Group(NamedTuple):
    """The classes that objects are made of."""

    name: str
    labels: frozenset[int] | None  # None stands for `EACH`


class Lookup(NamedTuple):
    """A question's classes as labels."""

    ratios: dict[str, Shares]
    groups: list[Group]
    zones: Group | None

    @property
    def labels(self) -> frozenset[int]:
        """All that were named."""
        named = [group.labels for group in (*self.groups, self.zones) if group and group.labels]
        return frozenset().union(*named, *(side for shares in self.ratios.values() for side in shares))


@dataclass(frozen=True, kw_only=True)
class Question:
    ratios: tuple[Ratio, ...] = ()
    objects: tuple[str, ...] = ()  # CLASSES
    zones: Cells | str | None = None  # or the CLASSES whose objects are zones
    pixel_size: PixelSize | None = None
    min_size: int = 1
    min_zone_size: int | None = None  # by default `min_size`
    split: bool = False
    outlines: bool = False

    def __post_init__(self) -> None:
        for ratio in self.ratios:
            if ratio.name in ("image", *ratio_columns(()), "status"):
                raise UsageError(f"{ratio.name} is a column of ratios.csv already; give the ratio another name")
        if self.min_zone_size is not None and not isinstance(self.zones, str):
            raise UsageError("a least size of zones applies only to zones of the form objects:CLASSES")

    @property
    def wanted_objects(self) -> tuple[str, ...]:
        """Options that only objects can use ask for those of each class, unless some are named."""
        shaped = (self.split or self.min_size > 1) and not isinstance(self.zones, str)
        return self.objects or ((EACH,) if self.outlines or shaped else ())

    def look_up(self, names: Names) -> Lookup:
        """Raises `UsageError` for a class that is not among `names`."""
        groups: list[Group] = []
        for classes in self.wanted_objects:
            group = _group(classes, names)
            if group.labels is None and any(names.values()):
                groups += (_group_of(frozenset([label]), names) for label in sorted(names))
            else:
                groups.append(group)
        distinct = {group.labels: group for group in groups}
        zones = _group(self.zones, names) if isinstance(self.zones, str) else None
        return Lookup({ratio.name: ratio.resolve(names) for ratio in self.ratios}, list(distinct.values()), zones)


def parse_zones(text: str) -> Cells | str | None:
    """Read `grid:ROWSxCOLUMNS` or `objects:CLASSES`. Anything else gives None, and may be a path."""
    kind, colon, rest = text.partition(":")
    if colon and kind == "grid":
        found = re.fullmatch(r"\s*([0-9]{1,8})\s*[xX×]\s*([0-9]{1,8})\s*", rest)
        if not found or not 0 < int(found[1]) * int(found[2]) <= MAX_GRID_CELLS:
            raise UsageError(f"a grid is grid:ROWSxCOLUMNS, such as grid:4x6, of up to {MAX_GRID_CELLS:,} cells")
        return Cells(int(found[1]), int(found[2]))
    return rest if colon and kind == "objects" else None


def parse_pixel_size(text: str) -> PixelSize:
    """Read `0.05mm`, `600dpi`, or width and height as in `0.5x0.25um`."""
    if found := re.fullmatch(rf"\s*{NUMBER}(?:\s*[x×]\s*{NUMBER})?\s*([^\W\d]+)\s*", text.lower()):
        width, height, unit = float(found[1]), float(found[2] or found[1]), found[3]
        if min(width, height) > 0 and math.isfinite(width * height):
            if unit in ("dpi", "ppi"):
                return PixelSize(MILLIMETERS_PER_INCH / width, MILLIMETERS_PER_INCH / height, "mm")
            for name, spellings in UNITS.items():
                if unit == name or unit.removesuffix("s") in spellings:
                    return PixelSize(width, height, name)
    raise UsageError(
        f"a pixel size is like 0.05mm, 0.5x0.25um or 600dpi, not {text!r}; the units are {', '.join(UNITS)}"
    )


def _group(classes: str, names: Names) -> Group:
    if classes == EACH and EACH not in names.values():
        return Group(EACH, None)
    labels = labels_of(classes, names)
    return _group_of(labels, names) if len(labels) == 1 and names else Group(classes.strip(), labels)


def _group_of(labels: frozenset[int], names: Names) -> Group:
    (label,) = labels
    return Group(names.get(label) or str(label), labels)
