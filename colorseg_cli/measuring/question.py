"""What the user wants measured, and the columns of the answer. Imports nothing heavy."""

import math
import operator
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import UsageError, some_of
from ..reading.scale import UNITS, PixelSize
from ..reading.truth.values import class_name, class_values, is_value

Names = Mapping[int, str]  # every class by its label, with "" for no name; empty if the classes are not known

EACH = "each"  # in place of CLASSES: the objects of every label but 0, one label at a time
ALL = "all"  # in a ratio: every class
ANY_LABEL = -(1 << 62)  # stands for `ALL` among labels
MAX_LISTED = 30
FEW_CLASSES = 64  # more labels than this number objects or regions
MAX_GRID_CELLS = 10_000_000
NUMBER = r"([0-9]*\.?[0-9]+(?:e[-+]?[0-9]+)?)"
METERS = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3, "in": 0.0254}
COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
STAINS = {"he": ("hematoxylin", "eosin"), "hdab": ("hematoxylin", "dab")}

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
    *("major_axis", "minor_axis"),
)
SHAPE_COLUMNS = ("feret_max", "feret_min", "solidity", "skeleton_length", "mean_width", "tips")
NO_MEASURES = ("image", "object", "class", "zone", "touches_edge", "color", "unit", "status", "positive")


def ratio_columns(ratios: Iterable[str]) -> tuple[str, ...]:
    return "image", "zone", "suspect", *ratios, "zone_pixels", "zone_area", "unit", "status", *ZONE_COLUMNS


def band_columns(bands: int) -> tuple[str, ...]:
    return tuple(f"{kind}_{band}" for band in range(1, bands + 1) for kind in ("mean", "min", "max"))


class Shares(NamedTuple):
    """A ratio whose classes have been looked up."""

    part: frozenset[int]
    whole: frozenset[int]

    def of(self, pixels: Mapping[int, int]) -> float | None:
        """Divide, given each label's pixel count. A ratio over nothing is None."""
        part, whole = (
            sum(pixels.values()) if ANY_LABEL in labels else sum(pixels.get(label, 0) for label in labels)
            for labels in self
        )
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
                return Shares(_side_of(part, names), _side_of(whole, names))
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


def _side_of(classes: str, names: Names) -> frozenset[int]:
    return frozenset([ANY_LABEL]) if classes.strip() == ALL and ALL not in names.values() else labels_of(classes, names)


def _by_value(term: str, names: Names) -> set[int]:
    values = class_values(term) if is_value(term) else ()
    if labels := names.keys() & values if names else set(values[-1:]):  # a gray's last value is its level
        return labels
    if names:
        raise UsageError(f"there is no class {term!r}; the classes are {class_list(names, names)}")
    raise UsageError(f"there is no class {term!r}; these label maps have no names, so give values such as 2+3")


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


class Area(NamedTuple):
    value: float
    unit: str  # of length, whose square is meant; or "px"

    def __str__(self) -> str:
        return f"{self.value:g}{self.unit}2"


class Reference(NamedTuple):
    """An object of known size that each image shows."""

    classes: str
    area: Area


class Limit(NamedTuple):
    """What makes an object positive."""

    column: str
    comparison: str  # a key of `COMPARISONS`
    value: float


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
    reference: Group | None

    @property
    def labels(self) -> frozenset[int]:
        """All that were named."""
        named = [group.labels for group in (*self.groups, self.zones, self.reference) if group and group.labels]
        return frozenset().union(*named, *(side for shares in self.ratios.values() for side in shares)) - {ANY_LABEL}


@dataclass(frozen=True, kw_only=True)
class Question:
    ratios: tuple[Ratio, ...] = ()
    objects: tuple[str, ...] = ()  # CLASSES
    zones: Cells | str | None = None  # or the CLASSES whose objects are zones
    pixel_size: PixelSize | None = None
    scale: Reference | None = None
    min_size: Area | None = None  # by default what a model has learned
    min_zone_size: Area | None = None  # by default `min_size`
    fill_holes: bool = False
    drop_edge: bool = False
    split: bool = False
    shape: bool = False
    intensity: bool = False
    stains: str = ""  # a key of `STAINS`
    positive: Limit | None = None
    outlines: bool = False

    @staticmethod
    def parse(**options: Any) -> "Question":
        """Take the fields as users write them. `zones` that are no grid and no objects are left to the caller."""
        parsers: dict[str, Callable[[str], Any]] = {
            **dict.fromkeys(("min_size", "min_zone_size"), parse_area),
            **{"zones": parse_zones, "pixel_size": parse_pixel_size, "scale": parse_reference, "positive": parse_limit},
        }
        given = {name: value for name, value in options.items() if value is not None}
        return Question(**given | {name: parse(str(given[name])) for name, parse in parsers.items() if name in given})

    def __post_init__(self) -> None:
        for ratio in self.ratios:
            if ratio.name in ratio_columns(()):
                raise UsageError(f"{ratio.name} is a column of ratios.csv already; give the ratio another name")
        if self.min_zone_size is not None and not isinstance(self.zones, str):
            raise UsageError("a least size of zones applies only to zones of the form objects:CLASSES")
        if self.scale and self.pixel_size:
            raise UsageError("give either a pixel size or a reference object for the scale, not both")
        if self.stains and self.stains not in STAINS:
            raise UsageError(f"the stains are {' or '.join(STAINS)}, not {self.stains!r}")
        if self.positive:
            self._check_column(self.positive.column)

    def _check_column(self, column: str) -> None:
        numbers = [name for name in self.object_columns() if name not in NO_MEASURES]
        of_band = re.fullmatch(r"(mean|min|max)_[1-9][0-9]*", column)
        if column not in numbers and not (of_band and self.intensity):
            options = {f"--stains {name}": columns for name, columns in STAINS.items()} | {"--shape": SHAPE_COLUMNS}
            needed = ["--intensity"] if of_band else [option for option, names in options.items() if column in names]
            advice = f"add {' or '.join(needed)}" if needed else f"there are {', '.join(numbers)}"
            raise UsageError(f"objects have no number {column!r} to be positive by; {advice}")

    @property
    def wanted_objects(self) -> tuple[str, ...]:
        """Options that only objects can use ask for those of each class, unless some are named."""
        described = self.outlines or self.shape or self.needs_image or self.positive
        cleaned = self.split or self.fill_holes or self.drop_edge or self.min_size not in (None, (0, "px"), (1, "px"))
        return self.objects or ((EACH,) if described or (cleaned and not isinstance(self.zones, str)) else ())

    @property
    def needs_image(self) -> bool:
        """Whether the question has no answer without the image."""
        return bool(self.intensity or self.stains)

    def tables(self, bands: int = 0) -> dict[str, tuple[str, ...]]:
        """The columns of each file that the question leads to, for images of this many bands."""
        tables = {"areas": AREA_COLUMNS, "ratios": ratio_columns(ratio.name for ratio in self.ratios)}
        if self.wanted_objects:
            asked = ("positive", "positive_fraction") * bool(self.positive) + ("skeleton_length",) * self.shape
            tables["counts"] = COUNT_COLUMNS + asked
            tables["objects"] = self.object_columns(bands)
        return tables

    def object_columns(self, bands: int = 0) -> tuple[str, ...]:
        asked = SHAPE_COLUMNS * self.shape + STAINS.get(self.stains, ()) + ("positive",) * bool(self.positive)
        return OBJECT_COLUMNS + asked + band_columns(bands * self.intensity)

    def look_up(self, names: Names) -> Lookup:
        """Raises `UsageError` for a class that is not among `names`."""
        groups: list[Group] = []
        for classes in self.wanted_objects:
            group = _group(classes, names)
            if group.labels is None and any(names.values()) and len(names) <= FEW_CLASSES:
                groups += (_group_of(frozenset([label]), names) for label in sorted(names) if label)
            else:
                groups.append(group)
        return Lookup(
            {ratio.name: ratio.resolve(names) for ratio in self.ratios},
            list({group.labels: group for group in groups}.values()),
            _group(self.zones, names) if isinstance(self.zones, str) else None,
            _group(self.scale.classes, names) if self.scale else None,
        )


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
                return PixelSize(25.4 / width, 25.4 / height, "mm")
            if name := _unit_named(unit):
                return PixelSize(width, height, name)
    raise UsageError(
        f"a pixel size is like 0.05mm, 0.5x0.25um or 600dpi, not {text!r}; the units are {', '.join(UNITS)}"
    )


def parse_area(text: str) -> Area:
    """Read a number of pixels, or an area such as `0.5mm2` or `2ha`."""
    found = re.fullmatch(rf"\s*{NUMBER}\s*(?:(px|pixels?|ha)|([^\W\d²]+)\^?[2²])?\s*", text.lower())
    if found and math.isfinite(value := float(found[1])):
        if found[2] == "ha":
            return Area(value * 10_000, "m")
        if unit := _unit_named(found[3]) if found[3] else "px":
            return Area(value, unit)
    units = ", ".join(f"{unit}2" for unit in UNITS)
    raise UsageError(f"a size is a number of pixels or an area like 0.5mm2, not {text!r}; the units are {units} and ha")


def parse_reference(text: str) -> Reference:
    """Read `coin=4.15cm2`."""
    classes, _, size = (part.strip() for part in text.rpartition("="))
    if not classes or (area := parse_area(size)).unit == "px" or not area.value:
        raise UsageError(f"a scale is CLASS=AREA, such as coin=4.15cm2, not {text!r}")
    return Reference(classes, area)


def parse_limit(text: str) -> Limit:
    """Read `dab>0.2`."""
    if found := re.fullmatch(rf"\s*(\w+)\s*({'|'.join(COMPARISONS)})\s*(-?{NUMBER})\s*", text.lower()):
        return Limit(found[1], found[2], float(found[3]))
    raise UsageError(f"a limit is like 'dab>0.2', in quotes so that the shell leaves it alone, not {text!r}")


def _unit_named(text: str) -> str | None:
    return next((name for name, others in UNITS.items() if text == name or text.removesuffix("s") in others), None)


def _group(classes: str, names: Names) -> Group:
    if classes == EACH and EACH not in names.values():
        return Group(EACH, None)
    labels = labels_of(classes, names)
    return _group_of(labels, names) if len(labels) == 1 and names else Group(classes.strip(), labels)


def _group_of(labels: frozenset[int], names: Names) -> Group:
    (label,) = labels
    return Group(names.get(label) or str(label), labels)
