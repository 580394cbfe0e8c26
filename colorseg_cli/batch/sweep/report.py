"""report.html: one page that needs no other file and no script."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...scoring.metrics import DIRECTIONS, mean
from ...writing.pages.render import render
from .plots import COLORS, Plot, line_plot
from .ranking import Ranking, Row

MAX_RANKED = 200
MAX_PICTURED_SETTINGS = 40


class Section(NamedTuple):
    """Every metric against one key of the grid."""

    key: str
    legend: list[tuple[str, str]]  # each line's color and name
    averaged: list[str]  # the keys that are neither the axis nor the lines
    plots: list[Plot]


def report_page(ranking: Ranking, match: str | None, pictures: Mapping[str, Sequence[str]]) -> str:
    options = {key: list(dict.fromkeys(row[key] for row in ranking.rows)) for key in ranking.keys}
    errors = {name: row["error"] for name, image in ranking.scores.items() for row in image if "error" in row}
    return render(
        "report.html",
        ranking=ranking,
        match=match,
        failures=list(errors.items()),
        ranked=ranking.ranked[:MAX_RANKED],
        scored=any(row.get("scored") is not None for row in ranking.rows),
        titles={metric: _titled(metric) for metric in ranking.metrics},
        optima={row["metric"]: row for row in ranking.optima()},
        sections=[_section(ranking, key, options) for key in options if len(options[key]) > 1],
        pictures=pictures,
        pictured=ranking.ranked[:MAX_PICTURED_SETTINGS],
    )


def _titled(metric: str) -> str:
    return f"{metric.replace('_', ' ')} {'↑' if DIRECTIONS[metric] > 0 else '↓'}"


def _section(ranking: Ranking, key: str, options: Mapping[str, list[Any]]) -> Section:
    """Plot each metric against one key, with a line for each value of another key that has few."""
    split = next(
        (name for name in options if name not in (key, "seed") and 1 < len(options[name]) <= len(COLORS)), None
    )
    groups: dict[str, dict[Any, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in ranking.rows:
        groups[f"{split}={row[split]}" if split else "mean"][row[key]].append(row)

    def plot(metric: str) -> Plot:
        lines = {
            name: [mean(row[metric] for row in group[option]) for option in options[key]]
            for name, group in groups.items()
        }
        return line_plot(_titled(metric), key, [str(option) for option in options[key]], lines)

    return Section(
        key=key,
        legend=list(zip(COLORS, groups, strict=False)) if split else [],
        averaged=[name for name in options if name not in (key, split)],
        plots=[plot(metric) for metric in ranking.metrics],
    )
