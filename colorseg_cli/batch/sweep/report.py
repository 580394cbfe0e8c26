"""report.html: what a sweep ran, how each setting scored, and pictures to check that by. It needs no other file."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ... import __version__
from ...config import PRESET
from ...errors import some_of
from ...scoring.metrics import DIRECTIONS, MEANINGS, mean
from ...settings import KEYS_THROUGH, Settings, Stage
from ...writing.pages.render import COLORS, render, round_levels
from .pictures import are_reduced
from .ranking import Ranking, Row, cell
from .task import Request

WIDTH, HEIGHT, RIGHT, TOP, BOTTOM = 300, 200, 10, 30, 26
LEVELS = 4  # about so many
MAX_TICKS = 9
MAX_SLANTED_TICKS = 20
MAX_LETTERS = 26
LETTER = 6.4  # pixels of width
MAX_LANE = 9  # between the points of different series that no line joins
MAX_DOTTED = 40  # points on a line

MAX_RANKED = 200
MAX_PICTURED_SETTINGS = 40
UNORDERED = ("seed", "nodata")  # numbers that only name something
ONLY_FOR_FIT = ("learner", "pretrained")
MATCHES = {
    "one-to-one": "In each image, labels are matched with classes one to one.",
    "majority": "In each image, a label stands for its most common class.",
    "none": "Labels are compared with the truth's values as they are.",
}


class Mark(NamedTuple):
    x: float
    y: float
    text: str


class Series(NamedTuple):
    color: str
    lines: list[list[Mark]]
    points: list[Mark]


class Plot(NamedTuple):
    title: str
    width: int
    height: int
    left: int  # the ends of the level lines
    right: int
    levels: list[Mark]
    ticks: list[Mark]
    slanted: bool  # whether the ticks are, as long names must be
    series: list[Series]


class Section(NamedTuple):
    """Every metric against one key of the grid."""

    key: str
    legend: list[tuple[str, str]]  # each series' color and name
    averaged: list[str]  # the keys that are neither the axis nor the series
    plots: list[Plot]


class Failure(NamedTuple):
    image: str
    error: str
    settings: list[Row]  # under which it failed in this way


def report_page(request: Request, ranking: Ranking, pictures: Mapping[str, Sequence[Any]]) -> str:
    options = {key: sorted(dict.fromkeys(row[key] for row in ranking.rows), key=_numbers_last) for key in ranking.keys}
    metrics = sorted(ranking.metrics, key=lambda metric: metric != ranking.metric)
    pictured = [row for row in ranking.ranked[:MAX_PICTURED_SETTINGS] if row["images"]]
    varied = [key for key in options if len(options[key]) > 1]
    fixed, by_preset = _other_settings(request, varied)
    return render(
        "report.html",
        title=os.path.basename(os.path.abspath(request.output)),
        version=__version__,
        ranking=ranking,
        inputs=_inputs(request),
        has_truth=bool(request.truth),
        match=MATCHES[request.match],
        options=options,
        varied=varied,
        fixed=fixed,
        changed=_changed(fixed),
        by_preset=by_preset,
        failures=_failures(ranking),
        ranked=ranking.ranked[:MAX_RANKED],
        scored=any(row["scored"] not in (None, 1) for row in ranking.rows),
        titles={metric: _titled(metric) for metric in metrics},
        meanings=MEANINGS,
        optima={row["metric"]: row for row in ranking.optima()},
        sections=[_section(ranking, metrics, key, options) for key in varied],
        pictured=pictured,
        sheet={
            name: {place: each[place] for place in (0, *(row["setting"] for row in pictured))}
            for name, each in pictures.items()
        },
        reduced=any(map(are_reduced, pictures.values())),
    )


def _numbers_last(option: Any) -> tuple[bool, float]:
    """Words keep the order in which they were given."""
    return (False, 0) if isinstance(option, str) else (True, option)


def _titled(metric: str) -> str:
    return f"{metric.replace('_', ' ')} {'↑' if DIRECTIONS[metric] > 0 else '↓'}"


def _inputs(request: Request) -> dict[str, str]:
    """Say what was read, and how."""
    reading = request.reading
    facts: dict[str, Sequence[Any]] = {
        "Images": request.paths,
        "Band files": reading.stack,
        "Masks": request.masks,
        "Mask values": [values for values in reading.mask_values if values],
        "Truth": request.truth,
        "Ignored truth": reading.ignore,
    }
    return {name: some_of(list(map(str, given))) for name, given in facts.items() if given}


def _cells(settings: Settings) -> Row:
    return {key: cell(getattr(settings, key)) for key in KEYS_THROUGH[Stage.TIDYING] if key not in ONLY_FOR_FIT}


def _changed(cells: Row) -> Row:
    defaults = _cells(Settings())
    return {key: value for key, value in cells.items() if value != defaults[key]}


def _other_settings(request: Request, varied: Sequence[str]) -> tuple[Row, dict[str, Row]]:
    """Of the keys that the grid does not vary, return those that all settings share, and what each preset changes."""
    grid = [{key: value for key, value in _cells(each).items() if key not in varied} for each in request.grid]
    fixed = {key: value for key, value in grid[0].items() if all(each[key] == value for each in grid)}
    others = (_changed({key: value for key, value in each.items() if key not in fixed}) for each in grid)
    return fixed, dict(zip(request.presets, others, strict=False))


def _failures(ranking: Ranking) -> list[Failure]:
    settings = defaultdict(list)
    for name, image in ranking.scores.items():
        for row, scores in zip(ranking.rows, image, strict=True):
            if "error" in scores:
                settings[name, scores["error"]].append(row)
    return [Failure(name, error, rows) for (name, error), rows in settings.items()]


def _section(ranking: Ranking, metrics: Sequence[str], key: str, options: Mapping[str, list[Any]]) -> Section:
    """Plot each metric against one key, with a series for each value of another key that has few."""
    varied = [name for name in options if name != key and len(options[name]) > 1]
    few = [name for name in varied if name != "seed" and len(options[name]) <= len(COLORS)]
    split = PRESET if PRESET in few else next(iter(few), None)
    groups: dict[str, dict[Any, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in ranking.rows:
        groups[f"{split}={row[split]}" if split else "mean"][row[key]].append(row)

    def plot(metric: str) -> Plot:
        scores = {
            name: [mean(row[metric] for row in group[option]) for option in options[key]]
            for name, group in groups.items()
        }
        return score_plot(_titled(metric), [str(each) if key in UNORDERED else each for each in options[key]], scores)

    return Section(
        key=key,
        legend=list(zip(COLORS, groups, strict=False)) if split else [],
        averaged=[name for name in varied if name != split],
        plots=[plot(metric) for metric in metrics],
    )


def score_plot(title: str, options: Sequence[Any], scores: Mapping[str, Sequence[float | None]]) -> Plot:
    """Plot each series of scores against evenly spaced options. Lines join only those that are numbers."""
    values = [value for each in scores.values() for value in each if value is not None]
    levels = round_levels(min(values, default=0), max(values, default=0), LEVELS)
    low, high = min(levels), max(levels)
    ticks = [text if len(text) <= MAX_LETTERS else f"…{text[1 - MAX_LETTERS :]}" for text in map(str, options)]
    left, right = round(LETTER * max(map(len, levels.values()))) + 10, WIDTH - RIGHT
    longest = LETTER * max(map(len, ticks))
    slanted = (longest + 6) * min(len(ticks), MAX_TICKS) > right - left
    if slanted:
        left = max(left, round(0.82 * longest - (right - left) / len(ticks) / 3))
    slot = (right - left) / len(ticks)
    lane = 0 if any(not isinstance(option, str) for option in options) else min(0.7 * slot / len(scores), MAX_LANE)

    def x(index: int, aside: float = 0) -> float:
        return round(left + (index + 0.5) * slot + aside * lane, 1)

    def y(value: float) -> float:
        return round(HEIGHT - BOTTOM - (value - low) / (high - low) * (HEIGHT - TOP - BOTTOM), 1)

    def series(place: int, name: str) -> Series:
        marks = {
            index: Mark(x(index, place - (len(scores) - 1) / 2), y(value), f"{options[index]}, {name}: {value:.6g}")
            for index, value in enumerate(scores[name])
            if value is not None
        }
        runs = groupby(range(len(options)), lambda index: index in marks and not isinstance(options[index], str))
        lines = [line for joined, run in runs if joined and len(line := [marks[index] for index in run]) > 1]
        undotted = {mark for line in lines if len(line) > MAX_DOTTED for mark in line}
        return Series(COLORS[place], lines, [mark for mark in marks.values() if mark not in undotted])

    named = range(0, len(ticks), -(-len(ticks) // (MAX_SLANTED_TICKS if slanted else MAX_TICKS)))
    return Plot(
        title=title,
        width=WIDTH,
        height=HEIGHT + (round(0.57 * longest) if slanted else 0),
        left=left,
        right=right,
        levels=[Mark(left - 5, y(level), text) for level, text in levels.items()],
        ticks=[Mark(x(index), HEIGHT - BOTTOM + 16, ticks[index]) for index in named],
        slanted=slanted,
        series=[series(place, name) for place, name in enumerate(scores)],
    )
