"""What the user wants measured, and the columns of the answer. Imports nothing heavy."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import UsageError, some_of
from ..reading.scale import UNITS, PixelSize
from ..reading.truth.values import class_name, class_values, is_value

# How users name classes, `leaf+lesion`, and ratios of them, `severity=lesion/leaf+lesion`.

Names = Mapping[int, str]  # every class by its label, with "" for no name; empty if the classes are not known

MAX_LISTED = 30


class Shares(NamedTuple):
    """A ratio whose classes have been looked up."""

    part: frozenset[int]
    whole: frozenset[int]

    def of(self, pixels: Mapping[int, int]) -> float | None:
        """Divide, given each label's pixel count. A ratio over nothing is None."""
        part, whole = (sum(pixels.get(label, 0) for label in labels) for labels in self)
        return part / whole if whole else None


class Ratio(NamedTuple):
    name: str
    formula: str  # CLASSES/CLASSES

    def resolve(self, names: Names) -> Shares:
        """Look the classes up. A name may itself hold a slash, so each slash is tried as the divider."""
        problem = UsageError(f"the ratio {self.name} divides nothing")
        for slash in re.finditer("/", self.formula):
            part, whole = self.formula[: slash.start()], self.formula[slash.end() :]
            try:
                return Shares(labels_of(part, names), labels_of(whole, names))
            except UsageError as error:
                problem = error
        raise problem


def parse_ratios(texts: Iterable[str]) -> tuple[Ratio, ...]:
    """Check the form of each NAME=CLASSES/CLASSES. The classes are checked by `Ratio.resolve`."""
    ratios: dict[str, Ratio] = {}
    for text in texts:
        name, _, formula = (part.strip() for part in text.partition("="))
        if not re.fullmatch(r"\w[\w .%-]*", name) or "/" not in formula[1:-1]:
            raise UsageError(f"a ratio is NAME=CLASSES/CLASSES, such as severity=lesion/leaf+lesion, not {text!r}")
        if name in ratios:
            raise UsageError(f"two ratios are named {name}")
        ratios[name] = Ratio(name, formula)
    return tuple(ratios.values())


def labels_of(classes: str, names: Names) -> frozenset[int]:
    """Look up names or labels joined by `+`. A name goes before a label, and may hold a plus, as `CD3+` does."""
    by_name: dict[str, set[int]] = {}
    for label, name in names.items():
        if name:
            by_name.setdefault(_plain(name), set()).add(label)
    terms, labels = classes.split("+"), set[int]()
    while terms:
        count = next((n for n in range(len(terms), 1, -1) if _plain("+".join(terms[:n])) in by_name), 1)
        term, terms = _plain("+".join(terms[:count])), terms[count:]
        labels |= by_name.get(term) or _by_value(term, names)
    return frozenset(labels)


def class_list(labels: Collection[int], names: Names | None = None) -> str:
    """Write the first few classes out for a message."""
    named = [(class_name(label), (names or {}).get(label)) for label in sorted(labels)[: MAX_LISTED + 1]]
    return some_of([f"{name} ({label})" if name else label for label, name in named], MAX_LISTED)


def _by_value(term: str, names: Names) -> set[int]:
    values = class_values(term) if is_value(term) else ()
    if labels := names.keys() & values if names else set(values[-1:]):  # a gray's last value is its level
        return labels
    if names:
        raise UsageError(f"there is no class {term!r}; the classes are {class_list(names, names)}")
    raise UsageError(f"there is no class {term!r}; these label maps have no names, so give values such as 2+3")


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


# The columns of the files. New ones go at the end.

BATCH_COLUMNS = ("image", "status", "suspect", "corrected")  # which a `Measurement` knows nothing of
ZONE_COLUMNS = ("corrected", "observed", "touches_edge")
AREA_COLUMNS = (
    *("image", "zone", "label", "class", "pixels", "fraction", "area", "unit", "hectares", "status"),
    *("suspect", *ZONE_COLUMNS),
)
COUNT_COLUMNS = (
    *("image", "zone", "class", "objects", "pixels", "area", "mean_area", "unit", "status"),
    *("suspect", *ZONE_COLUMNS),
)
OBJECT_COLUMNS = (
    *("image", "object", "class", "zone", "pixels", "area", "perimeter", "length", "width", "circularity"),
    *("x", "y", "left", "top", "right", "bottom", "touches_edge", "color", "unit", "status"),
)


def ratio_columns(ratios: Iterable[str]) -> tuple[str, ...]:
    return "image", "zone", "suspect", *ratios, "zone_pixels", "zone_area", "unit", "status", *ZONE_COLUMNS


# What the user wants measured, checked as far as that can be done without a label map.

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
            if ratio.name in ratio_columns(()):
                raise UsageError(f"{ratio.name} is a column of ratios.csv already; give the ratio another name")
        if self.min_zone_size is not None and not isinstance(self.zones, str):
            raise UsageError("a least size of zones applies only to zones of the form objects:CLASSES")

    @property
    def wanted_objects(self) -> tuple[str, ...]:
        """Options that only objects can use ask for those of each class, unless some are named."""
        shaped = (self.split or self.min_size > 1) and not isinstance(self.zones, str)
        return self.objects or ((EACH,) if self.outlines or shaped else ())

    @property
    def needs_image(self) -> bool:
        """Whether the question has no answer without the image."""
        return False

    def tables(self, bands: int = 0) -> dict[str, tuple[str, ...]]:
        """The columns of each file that the question leads to, for images of this many bands."""
        tables = {"areas": AREA_COLUMNS, "ratios": ratio_columns(ratio.name for ratio in self.ratios)}
        return tables | ({"counts": COUNT_COLUMNS, "objects": OBJECT_COLUMNS} if self.wanted_objects else {})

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
