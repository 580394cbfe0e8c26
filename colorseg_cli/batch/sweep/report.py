"""report.html: what a sweep ran, how each setting scored, and pictures to check that by. It needs no other file."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ... import __version__
from ...config import PRESET
from ...errors import some_of
from ...scoring.metrics import DIRECTIONS, MEANINGS, mean
from ...settings import KEYS_THROUGH, Settings, Stage
from ...writing.pages.axes import COLORS
from ...writing.pages.render import render
from .pictures import are_reduced, thumbnail_picture
from .plots import Plot, score_plot
from .ranking import Ranking, Row, cell
from .request import Request

MAX_RANKED = 200
MAX_PICTURED_SETTINGS = 40
UNORDERED = ("seed", "nodata")  # numbers that only name something
ONLY_FOR_FIT = ("learner", "pretrained")
MATCHES = {
    "one-to-one": "In each image, labels are matched with classes one to one.",
    "majority": "In each image, a label stands for its most common class.",
    "none": "Labels are compared with the truth's values as they are.",
}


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
            name: {place: _upgraded(each[place]) for place in (0, *(row["setting"] for row in pictured))}
            for name, each in pictures.items()
        },
        reduced=any(map(are_reduced, pictures.values())),
    )


def _upgraded(picture: Any) -> Any:
    return thumbnail_picture(picture) if picture and isinstance(picture, str) else picture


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
