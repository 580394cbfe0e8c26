"""Put samples into groups, and give each measure's mean and error in each."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..errors import UsageError, some_of
from .samples import NO_ROW, Measure, Pattern, Sample, join
from .sheet import plain, read_sheet

GROUP_COLUMNS = ("measure", "n", "mean", "sd", "sem", "median", "unit", "n_counts", "images", "suspect")
LEFT_OUT_COLUMNS = ("image", "zone", "sheet_row", "reason")
# Values whose spelling tells them apart: genotypes such as Aa and AA, and numbers of plots such as 1.1 and 1.10.
EXACT = re.compile(r"(([a-z])\2)+|\d+\.\d*[1-9]0+", re.IGNORECASE)

Row = dict[str, Any]


class Design(NamedTuple):
    """How an experiment's samples belong together."""

    by: tuple[str, ...]
    per: tuple[str, ...]  # samples of a group that agree in these columns are averaged, and count as one
    pattern: Pattern | None
    sheet: str | None

    @staticmethod
    def parse(by: Iterable[str], per: Iterable[str], pattern: str | None, sheet: str | None) -> "Design":
        """Each text of `by` and `per` may list several columns, with commas."""
        by, per = (tuple(name.strip() for text in texts for name in text.split(",")) for texts in (by, per))
        if not by or len(set(map(plain, by))) < len(by):
            raise UsageError("name each column to group by once, as in --by treatment,day")
        if taken := set(by) & set(GROUP_COLUMNS):
            raise UsageError(f"{min(taken)} is a column of groups.csv already; give yours another name")
        return Design(by, per, None if pattern is None else Pattern(pattern), sheet)


class Point(NamedTuple):
    """What `n` counts."""

    name: str
    value: float
    suspect: bool


class Group(NamedTuple):
    """One measure in the samples that agree in the columns `by`."""

    key: tuple[str, ...]
    points: list[Point]
    images: int

    def statistics(self) -> Row:
        values, n = [point.value for point in self.points], len(self.points)
        mean = statistics.fmean(values) if values else math.nan
        sd = math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (n - 1)) if n > 1 else None
        return {
            "n": n,
            "mean": mean if values else None,
            "sd": sd,
            "sem": None if sd is None else sd / math.sqrt(n),
            "median": statistics.median(values) if values else None,
            "images": self.images,
            "suspect": sum(point.suspect for point in self.points),
        }


class Comparison(NamedTuple):
    by: tuple[str, ...]
    n_counts: str  # such as "images"
    units: dict[str, str]  # of each measure
    groups: dict[str, list[Group]]  # by measure
    samples: list[Row]
    left_out: list[Row]
    notes: list[str]

    def group_rows(self) -> list[Row]:
        return [
            dict(zip(self.by, group.key, strict=True))
            | dict.fromkeys(GROUP_COLUMNS)
            | {"measure": measure, "unit": self.units[measure], "n_counts": self.n_counts, **group.statistics()}
            for measure, groups in self.groups.items()
            for group in groups
        ]


def compare(samples: Sequence[Sample], measures: Sequence[Measure], design: Design) -> Comparison:
    """Samples that come with a `problem`, such as a stale result, are only reported."""
    current = [sample for sample in samples if not sample.problem]
    columns, lone_rows, notes = _add_columns(samples, design)
    by, per = (tuple(_column(name, columns) for name in names) for names in (design.by, design.per))
    for name in (*by, *per):
        notes += _spell_alike([sample for sample in current if not sample.problem], name)
    members: dict[tuple[str, ...], list[Sample]] = {}
    for sample in current:
        if empty := [name for name in (*by, *per) if not sample.columns.get(name)]:
            sample.problem = sample.problem or f"its {empty[0]} is empty"
        if not sample.problem:
            members.setdefault(tuple(sample.columns[name] for name in by), []).append(sample)
    left_out = [{**sample.columns, "sheet_row": None, "reason": sample.problem} for sample in samples if sample.problem]
    left_out = [{name: row.get(name) for name in LEFT_OUT_COLUMNS} for row in (*left_out, *lone_rows)]
    notes += _left_out_notes(samples, lone_rows)
    if not members:
        raise UsageError(f"no sample is in any group; {'; '.join(notes) or 'the tables have no rows'}")

    grouped = [sample for each in members.values() for sample in each]
    if len(units := sorted({sample.unit for sample in grouped})) > 1:
        notes.append(f"areas are not compared, since they are in {' and '.join(units)}; measure with --pixel-size")
    compared = {each.name: each.unit.format(units[0]) for each in measures if len(units) == 1 or not each.unit}
    keys = sorted(members, key=lambda key: [natural_order(value) for value in key])
    groups = {name: [_group(key, members[key], name, per) for key in keys] for name in compared}

    n_counts = "zones" if any(sample.columns["zone"] for sample in grouped) else "images"
    if per:
        n_counts = "images" if per == ("image",) else f"means per {' and '.join(per)}"
    elif any(len({sample.columns["image"] for sample in each}) < len(each) for each in members.values()):
        notes.append("n counts zones; if those of one image are not independent samples, pass --per image")
    if suspects := list(dict.fromkeys(sample.columns["image"] for sample in grouped if sample.suspect)):
        notes.append(f"{len(suspects)} suspect image(s) are in the groups, and marked: {some_of(suspects)}")
    return Comparison(by, n_counts, compared, groups, _wide(current, columns, measures), left_out, notes)


def natural_order(text: str) -> list[Any]:
    """Sort numbers by their size, also within text, so that d2 goes before d10."""
    parts: list[Any] = re.split(r"((?:^-)?\d+(?:\.\d+)?)", text.casefold())
    parts[1::2] = map(float, parts[1::2])
    return [parts, text]


def _add_columns(samples: Sequence[Sample], design: Design) -> tuple[list[str], list[Row], list[str]]:
    """Apply the pattern and the sheet. Return all columns, the sheet's rows that are for no sample, and notes."""
    pattern, problems = design.pattern, [sample.problem for sample in samples]
    for sample in samples:
        sample.problem = ""  # the row of a stale image has its partner all the same
    columns, lone_rows = ["image", "zone", *(pattern.columns if pattern else ())], []
    notes = pattern.apply(samples) if pattern else []
    if design.sheet:
        zoned = any(sample.columns["zone"] for sample in samples)
        sheet = read_sheet(design.sheet, [name for name in columns if zoned or name != "zone"], design.by + design.per)
        for number in join(samples, sheet):
            row = sheet.rows[number]
            cells = ", ".join(f"{name} {row[name] or '(empty)'}" for name in sheet.keys)
            lone_rows.append({"sheet_row": number, "reason": f"no sample has {cells}", "cells": cells})
        lone = next((sample.columns for sample in samples if sample.problem == NO_ROW), None)
        if lone and lone_rows and pattern and (taken := [name for name in pattern.columns if name in sheet.keys]):
            reading = ", ".join(f"{name} {lone[name]!r}" for name in taken)
            notes.append(f"the pattern reads {lone['image']} as {reading}")
        columns += [name for name in sheet.others if name not in columns]
    for sample, problem in zip(samples, problems, strict=True):
        sample.problem = problem or sample.problem
    return columns, lone_rows, notes


def _column(name: str, columns: Sequence[str]) -> str:
    for column in sorted(columns, key=name.__ne__):
        if plain(column) == plain(name):
            return column
    raise UsageError(f"there is no column {name!r}, only {', '.join(columns)}; --pattern and --sheet add columns")


def _spell_alike(samples: Sequence[Sample], column: str) -> list[str]:
    """Give values that differ only as `Control` and `control` do, or `03` and `3`, their commonest spelling."""
    usual, spellings = dict[str, str](), dict[str, str]()
    for value, _ in Counter(sample.columns[column] for sample in samples if column != "image").most_common():
        spellings[value] = value if EXACT.fullmatch(value) else usual.setdefault(plain(value), value)
    for sample in samples if spellings else ():
        sample.columns[column] = spellings[sample.columns[column]]
    changed = [f"{value} as {spelling}" for value, spelling in spellings.items() if value != spelling]
    return [f"{column} is spelled in several ways; took {some_of(changed)}"] if changed else []


def _group(key: tuple[str, ...], samples: Iterable[Sample], measure: str, per: tuple[str, ...]) -> Group:
    valued = [(sample, value) for sample in samples if (value := sample.measures.get(measure)) is not None]
    images = len({sample.columns["image"] for sample, _ in valued})
    if not per:
        return Group(key, [Point(sample.name, value, sample.suspect) for sample, value in valued], images)
    parts: dict[str, list[tuple[float, bool]]] = {}
    for sample, value in valued:
        parts.setdefault(", ".join(sample.columns[column] for column in per), []).append((value, sample.suspect))
    points = [
        Point(name, statistics.fmean(value for value, _ in part), any(suspect for _, suspect in part))
        for name, part in parts.items()
    ]
    return Group(key, points, images)


def _left_out_notes(samples: Iterable[Sample], lone_rows: Sequence[Row]) -> list[str]:
    names: dict[str, list[str]] = {}
    for sample in samples:
        if sample.problem:
            names.setdefault(sample.problem, []).append(sample.name)
    notes = [f"left out {len(each)} sample(s): {some_of(each)} ({problem})" for problem, each in names.items()]
    if rows := [f"row {row['sheet_row']} ({row['cells']})" for row in lone_rows]:
        notes.append(f"{len(rows)} row(s) of the sheet are for no sample: {some_of(rows)}")
    return notes


def _wide(samples: Iterable[Sample], columns: Sequence[str], measures: Sequence[Measure]) -> list[Row]:
    """A column of the user's that is named like one of ours, such as a severity that was judged by eye, makes way."""
    taken = {"unit", "suspect", "corrected", *(each.name for each in measures)}
    return [
        {f"given_{name}" if name in taken else name: sample.columns.get(name, "") for name in columns}
        | {each.name: sample.measures.get(each.name) for each in measures}
        | {"unit": sample.unit, "suspect": "yes" if sample.suspect else "no", "corrected": sample.corrected}
        for sample in samples
    ]
