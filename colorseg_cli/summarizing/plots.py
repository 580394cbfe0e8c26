"""Lay out a plot of each measure: every sample as a point, with each group's mean and its standard error."""

import itertools
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from ..writing.pages.render import COLORS, round_levels
from .groups import Comparison, Group, natural_order
from .sheet import ISO_DATE

TIME = re.compile(
    r"(.*[ _])?(date|time|timepoint|year|month|week|day|hour|minute|min|h|[dhw][ap][ist])s?([ _(].*)?", re.I
)
DASHES = ("none", "6 3", "2 3")  # tell more series apart than there are colors
WIDTH, HEIGHT = 330, 220  # of the area within the axes, at least
LEFT, RIGHT, TOP, BOTTOM = 60, 16, 34, 44
SLOT = 22  # the least width for each group
LETTER, LINE = 6.4, 17  # the size of text
MAX_LETTERS = 32
DIGITS = 4
LEVELS = 5  # about so many
GOLDEN = 0.618034  # its multiples spread points evenly, however many there are


class Mark(NamedTuple):
    x: float
    y: float
    text: str = ""
    suspect: bool = False


class Mean(NamedTuple):
    x: float
    y: float
    error: float  # half the height of its bar
    text: str


class Series(NamedTuple):
    key: Mark | None  # its entry in the legend
    color: str
    dashes: str
    points: list[Mark]
    means: list[Mean]


class Plot(NamedTuple):
    measure: str
    title: str
    size: tuple[float, float]
    frame: tuple[float, float, float, float]  # left, top, right, bottom
    levels: list[Mark]
    ticks: list[Mark]
    slanted: bool  # whether the ticks' texts are, as long ones must be
    axis: Mark
    series: list[Series]
    over_time: bool  # whether lines join the means
    decimals: int  # for the table beside it


def plot(comparison: Comparison, measure: str) -> Plot:
    """Time, if a column is that, runs from left to right. Otherwise the first column does. The others give colors."""
    by, groups, unit = comparison.by, comparison.groups[measure], comparison.units[measure]
    timed = [(index, times) for index, name in enumerate(by) if (times := _times(name, _values(groups, index)))]
    across, times = timed[-1] if timed else (0, [])
    values, by_series = _values(groups, across), dict[str, list[Group]]()
    for group in groups:
        by_series.setdefault(", ".join(group.key[:across] + group.key[across + 1 :]), []).append(group)

    width = WIDTH if times else max(WIDTH, SLOT * len(values) * len(by_series))
    places, slot = _places(times or range(len(values)), width)
    longest = LETTER * max(len(_short(value)) for value in values)
    slanted = longest + 4 > slot and longest > 4 * LETTER
    slant = round(0.6 * longest) if slanted else 0
    left = max(LEFT, round(0.82 * longest - places[0]) + 4 if slanted else 0)
    xs, bottom = {value: left + place for value, place in zip(values, places, strict=True)}, TOP + HEIGHT
    heights = [0, *(point.value for group in groups for point in group.points)]  # error bars stay within these
    levels = round_levels(min(heights), max(heights), LEVELS)
    scale = HEIGHT / (max(levels) - min(levels))
    lane = min(0.8 * slot / len(by_series), 8 if times else 56)

    def y(value: float) -> float:
        return round(bottom - (value - min(levels)) * scale, 1)

    def series(index: int, name: str) -> Series:
        points, means = [], []
        for group in sorted((each for each in by_series[name] if each.points), key=lambda each: xs[each.key[across]]):
            x, row = xs[group.key[across]] + (index - (len(by_series) - 1) / 2) * lane, group.statistics()
            for number, point in enumerate(group.points):
                aside = ((number * GOLDEN + 0.5) % 1 - 0.5) * 0.7 * lane
                points.append(
                    Mark(round(x + aside, 1), y(point.value), f"{point.name}: {point.value:.4g}", point.suspect)
                )
            text = f"{', '.join(group.key)}: mean {row['mean']:.4g}, n = {row['n']}"
            means.append(Mean(round(x, 1), y(row["mean"]), round((row["sem"] or 0) * scale, 1), text))
        key = Mark(left + width + RIGHT, TOP + 6 + index * LINE, _short(name)) if name else None
        return Series(key, COLORS[index % len(COLORS)], DASHES[index // len(COLORS) % len(DASHES)], points, means)

    ticks: list[Mark] = []
    for value in sorted(values, key=xs.__getitem__):
        if not ticks or xs[value] - ticks[-1].x >= (LINE if slanted else longest):
            ticks.append(Mark(xs[value], bottom + 16, _short(value)))
    legend = round(LETTER * max(len(_short(name)) for name in by_series)) + 32 if len(by) > 1 else 0
    return Plot(
        measure=measure,
        decimals=max(0, DIGITS - math.ceil(math.log10(max(levels) - min(levels)))),
        title=f"{measure} ({unit})" if unit else measure,
        size=(left + width + RIGHT + legend, max(bottom + BOTTOM + slant, TOP + LINE * len(by_series))),
        frame=(left, TOP, left + width, bottom),
        levels=[Mark(left - 6, y(level), text) for level, text in levels.items()],
        ticks=ticks,
        slanted=slanted,
        axis=Mark(left + width / 2, bottom + BOTTOM + slant - 8, by[across]),
        series=[series(index, name) for index, name in enumerate(sorted(by_series, key=natural_order))],
        over_time=bool(times),
    )


def _values(groups: Sequence[Group], column: int) -> list[str]:
    return sorted({group.key[column] for group in groups}, key=natural_order)


def _times(column: str, values: Sequence[str]) -> list[float]:
    """Read dates, or the one number in each value of a column that is named like `day`. Anything else gives none."""
    times: list[float] = []
    dates, numbers = [*map(ISO_DATE.fullmatch, values)], [natural_order(value)[0] for value in values]
    with suppress(ValueError):
        times = [date(*map(int, each.group(1, 3, 4))).toordinal() for each in dates if each]
    if TIME.fullmatch(column) and {len(each) for each in numbers} == {3} and not times:
        times = [number for _, number, _ in numbers] if len({(each[0], each[2]) for each in numbers}) == 1 else []
    return times if len(set(times)) == len(values) > 1 else []


def _places(values: Sequence[float], width: float) -> tuple[list[float], float]:
    """Spread values over a width in proportion. Also return the least distance between two."""
    margin, ordered = width / len(values) / 2, sorted(values)
    scale = (width - 2 * margin) / (ordered[-1] - ordered[0] or 1)
    gap = min((later - earlier for earlier, later in itertools.pairwise(ordered)), default=math.inf)
    return [round(margin + (value - ordered[0]) * scale, 1) for value in values], min(gap * scale, width)


def _short(text: str) -> str:
    return text if len(text) <= MAX_LETTERS else f"{text[: MAX_LETTERS // 2]}…{text[1 - MAX_LETTERS // 2 :]}"
