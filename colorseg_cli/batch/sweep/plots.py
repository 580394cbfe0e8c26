"""Lay out line plots, small enough to inline by the dozen. The report's template draws them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 300, 220, 52, 14, 26, 48
MAX_TICKS = 9
MAX_SLANTED_TICKS = 20
LEVEL_LETTERS = 30  # that fit side by side below a plot
SLANTED_LETTER = 3.6  # pixels of height, and about as many of width
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#777777")


class Mark(NamedTuple):
    x: float
    y: float
    text: str


class Plot(NamedTuple):
    title: str
    width: int
    height: int
    left: int  # the ends of the level lines
    right: int
    axis: Mark
    levels: list[Mark]
    ticks: list[Mark]
    slanted: bool  # whether the ticks are, as long names must be
    lines: list[tuple[str, list[Mark]]]  # each with its color


def line_plot(title: str, axis: str, ticks: Sequence[str], lines: Mapping[str, Sequence[float | None]]) -> Plot:
    """Plot each line's values against evenly spaced ticks."""
    values = [value for line in lines.values() for value in line if value is not None]
    low, high = min(values, default=0), max(values, default=0)
    longest = max(map(len, ticks))
    slanted = longest * min(len(ticks), MAX_TICKS) > LEVEL_LETTERS
    room = round(SLANTED_LETTER * longest) if slanted else 0
    left, right, height = max(LEFT, room), WIDTH - RIGHT, HEIGHT + room

    def x(index: int) -> float:
        return round(left + (index + 0.5) * (right - left) / len(ticks), 1)

    def y(value: float) -> float:
        return round(HEIGHT - BOTTOM - (value - low) / (high - low or 1) * (HEIGHT - TOP - BOTTOM), 1)

    def points(name: str) -> list[Mark]:
        defined = ((index, value) for index, value in enumerate(lines[name]) if value is not None)
        return [Mark(x(index), y(value), f"{name} {value:.4f}") for index, value in defined]

    named = range(0, len(ticks), -(-len(ticks) // (MAX_SLANTED_TICKS if slanted else MAX_TICKS)))
    return Plot(
        title=title,
        width=WIDTH,
        height=height,
        left=left,
        right=right,
        axis=Mark((left + right) / 2, height - 12, axis),
        levels=[Mark(left - 5, y(level), f"{level:.3g}") for level in dict.fromkeys((low, (low + high) / 2, high))],
        ticks=[Mark(x(index), HEIGHT - BOTTOM + 16, ticks[index]) for index in named],
        slanted=slanted,
        lines=list(zip(COLORS, map(points, lines), strict=False)),
    )
