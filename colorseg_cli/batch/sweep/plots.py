"""Lay out plots of a score against a setting, small enough to inline by the dozen. `report.html` draws them."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ...writing.pages.axes import COLORS, round_levels

WIDTH, HEIGHT, RIGHT, TOP, BOTTOM = 300, 200, 10, 30, 26
LEVELS = 4  # about so many
MAX_TICKS = 9
MAX_SLANTED_TICKS = 20
MAX_LETTERS = 26
LETTER = 6.4  # pixels of width
MAX_LANE = 9  # between the points of different series that no line joins
MAX_DOTTED = 40  # points on a line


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
