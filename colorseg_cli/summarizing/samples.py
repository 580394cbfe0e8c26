"""One sample for each image and zone: its measures, and what its name and the sheet say about it."""

import functools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import UsageError
from ..inputs.discovery import LABEL_EXTENSIONS
from .sheet import Sheet, plain

MAX_CLASSES = 64  # more labels than this number objects or regions, whose areas mean nothing across images
COUNTED = ("objects", "positive", "positive_fraction", "skeleton_length")  # of counts.csv
UNITS = {"area": "{}²", "skeleton_length": "{}"}
OWN_COLUMNS = ("image", "zone", "suspect")  # of ratios.csv, before the ratios
NO_ROW = "the sheet has no row for it"

Row = Mapping[str, str]


@dataclass
class Sample:
    columns: dict[str, str]  # `image`, `zone`, and those from the pattern and the sheet
    measures: dict[str, float | None] = field(default_factory=dict)
    unit: str = ""
    suspect: bool = False
    corrected: str = ""  # yes or no, for a result of `segment`
    problem: str = ""  # why it is in no group

    @property
    def name(self) -> str:
        return ", zone ".join(filter(None, (self.columns["image"], self.columns["zone"])))


class Measure(NamedTuple):
    name: str
    unit: str = ""  # with a place for the unit of length


def samples_of(
    ratios: Iterable[Row], areas: Iterable[Row], counts: Iterable[Row]
) -> tuple[list[Sample], list[Measure]]:
    """Join the rows of `measure`'s tables. A class that has no row in a zone with data has an area and a count of 0."""
    samples: dict[tuple[str, str], Sample] = {}
    with_data, names = [], list[str]()
    for row in ratios:
        names = names or [name for name in list(row)[: list(row).index("zone_pixels")] if name not in OWN_COLUMNS]
        sample = samples[row["image"], row["zone"]] = Sample(
            {"image": row["image"], "zone": row["zone"]},
            {name: _number(row[name]) for name in names},
            row["unit"],
            row.get("suspect") == "yes",
            row.get("corrected", ""),
        )
        if _number(row["zone_area"]):
            with_data.append(sample)

    def gather(rows: Iterable[Row], columns: Sequence[str]) -> list[Measure]:
        found: dict[str, str] = {}
        for row in (row for row in rows if row["class"]):  # a zone on no image has no classes
            values = samples[row["image"], row["zone"]].measures
            for column in (column for column in columns if column in row):
                name = f"{row['class']}_{'count' if column == 'objects' else column}"
                name += "_" * (name in names)  # a ratio keeps its name
                found[name], value = column, _number(row[column])
                values[name] = None if value is None else value + (values.get(name) or 0)  # labels may share a name
        additive = [name for name, column in found.items() if column != "positive_fraction"]
        for sample in with_data if len(found) <= MAX_CLASSES else ():
            sample.measures = dict.fromkeys(additive, 0.0) | sample.measures
        return [Measure(name, UNITS.get(column, "")) for name, column in found.items()]

    sized, counted = gather(areas, ["area"]), gather(counts, COUNTED)
    return list(samples.values()), [*map(Measure, names), *(sized if len(sized) <= MAX_CLASSES else ()), *counted]


def _number(cell: str) -> float | None:
    return float(cell) if cell else None


class Pattern:
    """Takes columns from the end of an image's path, as `{treatment}/{plant}_d{day}` does. `*` is any other text."""

    def __init__(self, text: str) -> None:
        parts = re.split(r"(\{[^{}]*\}|\*)", text)
        self.text, self.columns = text, [part[1:-1].strip() for part in parts[1::2] if part != "*"]
        names = [*map(plain, self.columns), "image", "zone", ""]
        if not self.columns or len(set(names)) < len(names) or re.search("[{}]", "".join(parts[::2])):
            raise UsageError(
                f"a pattern has a different name in each pair of braces, other than image and zone, as in "
                f"'{{plant}}_d{{day}}'; {text!r} does not"
            )
        fields = [_field("".join(parts[:at]), parts[at], "".join(parts[at + 1 :])) for at in range(1, len(parts), 2)]
        parts[::2] = map(re.escape, parts[::2])
        self._readings = []
        for restraint in ("", "?"):
            parts[1::2] = [each.format(restraint) for each in fields]
            self._readings.append(re.compile(rf"(?:^|/){''.join(parts)}$", re.IGNORECASE))

    def apply(self, samples: Iterable[Sample]) -> list[str]:
        """Return a note on the first name that can be cut in several ways, if there is one."""
        notes: list[str] = []
        for sample in samples:
            image = sample.columns["image"]
            found, other = (each.search(_stem(image)) or each.search(image) for each in self._readings)
            if not found or not other:
                sample.problem = f"its name does not fit the pattern {self.text}"
                continue
            columns = dict(zip(self.columns, found.groups(), strict=True))
            sample.columns |= columns
            if not notes and found.groups() != other.groups():
                reading = ", ".join(f"{name} {value}" for name, value in columns.items())
                notes.append(f"the pattern fits {image} in several ways; it is read as {reading}")
        return notes


def _field(before: str, part: str, after: str) -> str:
    """Return a part's expression, with a place for `?` if it may be read as short or as long.

    A `*` takes all it can of its name, from the columns that some text parts it from.
    """
    if part == "*":
        return "[^/]*"
    beside_star = before.endswith("*") or after.startswith("*")
    return (
        "([^/]+?)" if "*" in before.rpartition("/")[2] + after.partition("/")[0] and not beside_star else "([^/]+{0})"
    )


def join(samples: Sequence[Sample], sheet: Sheet) -> list[int]:
    """Give each sample the cells of its row. Return the numbers of the rows that are for no sample."""
    candidates: dict[tuple[str, ...], list[int]] = {}
    for number, row in sheet.rows.items():
        candidates.setdefault(_key(row, sheet.keys), []).append(number)
    images: dict[int, str] = {}  # by the rows that were used
    for sample in (sample for sample in samples if not sample.problem):
        numbers = _closest(sample, sheet, candidates.get(_key(sample.columns, sheet.keys), []))
        if not numbers:
            sample.problem = NO_ROW
        for number in numbers:
            row, image = sheet.rows[number], sample.columns["image"]
            other = images.setdefault(number, image)
            if "image" in sheet.keys and _path(other)[:-1] != _path(image)[:-1]:
                raise UsageError(f"row {number} of the sheet fits both {other} and {image}; write its folder too")
            if numbers[1:] and any(row[name] != sheet.rows[numbers[0]][name] for name in sheet.others):
                raise UsageError(
                    f"rows {numbers[0]} and {number} of the sheet are both for {sample.name}, and differ; "
                    f"rows are joined by {', '.join(sheet.keys)}"
                )
            sample.columns |= {name: row[name] for name in sheet.others}
    return [number for number in sheet.rows if number not in images]


def _closest(sample: Sample, sheet: Sheet, numbers: list[int]) -> list[int]:
    """Of the rows whose keys are alike, keep those that agree in their folders, and then in their spelling."""
    path, fits = _path(sample.columns["image"])[::-1], {}
    for number in numbers:
        row = sheet.rows[number]
        pairs = list(zip(path, _path(row["image"])[::-1], strict=False)) if "image" in sheet.keys else []
        if all(own == theirs for own, theirs in pairs):
            fits[number] = len(pairs), sum(row[name] == sample.columns[name] for name in sheet.keys)
    best = max(fits.values(), default=None)
    return [number for number, fit in fits.items() if fit == best]


def _key(row: Row, keys: Iterable[str]) -> tuple[str, ...]:
    return tuple(_path(row[name])[-1] if name == "image" else plain(row[name]) for name in keys)


@functools.lru_cache(1 << 16)
def _path(image: str) -> tuple[str, ...]:
    """The folders and the stem, since a sheet may name the photo where the tables name its label map."""
    return tuple(map(plain, _stem(image).replace("\\", "/").removeprefix("./").split("/")))


def _stem(image: str) -> str:
    stem, extension = os.path.splitext(image)
    return stem if extension.lower() in LABEL_EXTENSIONS else image
