"""A folder's classes, and the numbers that the page sorts and filters by: their shares, ratios and scores."""

import csv
import logging
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import UsageError, some_of
from ...measuring.question import Names, Ratio, ratio_columns
from ...scoring.metrics import DIRECTIONS
from ...writing.tables import open_table, path_cell
from .items import Result
from .pictures import Drawn

SHARES, RATIOS, SCORES, OTHERS = "Shares", "Ratios", "Scores", "Other"
NOT_RATIOS = set(ratio_columns(()))
NOT_SCORES = {"image", "match", "pixels", "status", "error", "turi"}
IMAGE_COLUMNS = ("doubt", "unexplained", "turi", "clusters")
MOST_UNNAMED = 64  # labels to list that have no model behind them

Pixels = Mapping[int, int]  # of each label in one image

log = logging.getLogger(__name__)


class Column(NamedTuple):
    group: str
    name: str
    values: list[float | None]  # for each image
    percent: bool = False
    lowest_first: bool = False  # whether low values are the ones to look at
    zones: Sequence[Sequence[tuple[str, float | None]]] = ()  # for each image, the zones that its value is the most of


def names_in(result: Result) -> list[str]:
    return [str(name) for name in result.record.clusters.get("class", ()) if name]


def folder_classes(results: Sequence[Result], *, regions: bool) -> Names:
    """List the classes of the model that the current results have or, without one, the labels that occur."""
    with_labels = sorted((each for each in results if each.record.clusters), key=lambda each: bool(each.record.stale))
    if with_labels and (names := names_in(with_labels[0])):
        return dict(enumerate(names, 1))
    most = 0 if regions else max((len(each.record.clusters["label"]) for each in with_labels), default=0)
    return dict.fromkeys(range(1, min(most, MOST_UNNAMED) + 1), "")


def has_other_classes(result: Result, names: Names) -> bool:
    """Whether a result was left by another model than the folder's, so that its labels mean something else."""
    return bool(result.record.clusters) and names_in(result) != [name for name in names.values() if name]


def pixels_of(result: Result, drawn: Drawn, names: Names) -> Pixels:
    if has_other_classes(result, names):
        return {}
    if result.item.corrected:
        return dict(drawn.get("pixels") or ())
    return dict(enumerate(map(int, result.record.clusters.get("pixels", ())), 1))


def with_painted(names: Names, pixels: Sequence[Pixels]) -> Names:
    """Add the labels that a person has painted besides a model's classes."""
    painted = sorted({label for counts in pixels for label in counts} - names.keys()) if any(names.values()) else []
    return {**names, **dict.fromkeys(painted[:MOST_UNNAMED], "")}


def share_columns(names: Names, pixels: Sequence[Pixels]) -> list[Column]:
    totals = [sum(counts.values()) for counts in pixels]
    return [
        Column(
            SHARES,
            name or f"label {label}",
            [counts.get(label, 0) / total if total else None for counts, total in zip(pixels, totals, strict=True)],
            percent=True,
        )
        for label, name in names.items()
    ]


def ratio_column(ratio: Ratio, names: Names, pixels: Sequence[Pixels]) -> Column:
    return Column(RATIOS, ratio.name, list(map(ratio.resolve(names).of, pixels)), percent=True)


def measured_columns(path: str, root: str, results: Sequence[Result]) -> list[Column]:
    """Read `measure`'s ratios.csv. An image with zones goes by its highest."""
    names, images = _rows_of(path, root, results)
    columns = []
    for name in (name for name in names if name not in NOT_RATIOS):
        cells = [[(row.get("zone") or "", number(row[name])) for row in rows] for rows in images]
        highest = [max((value for _, value in zones if value is not None), default=None) for zones in cells]
        if any(zone for zones in cells for zone, _ in zones):
            columns.append(Column(RATIOS, f"{name} (highest zone)", highest, percent=True, zones=cells))
        else:
            columns.append(Column(RATIOS, name, highest, percent=True))
    return columns


def score_columns(path: str, root: str, results: Sequence[Result]) -> list[Column]:
    """Read `evaluate`'s metrics.csv."""
    names, images = _rows_of(path, root, results)
    return [
        Column(
            SCORES,
            name,
            [number(rows[0][name]) if rows else None for rows in images],
            percent=name not in DIRECTIONS,
            lowest_first=name == "scored" or DIRECTIONS.get(name, 0) > 0,
        )
        for name in names
        if name not in NOT_SCORES
    ]


def image_columns(results: Sequence[Result]) -> list[Column]:
    return [
        Column(OTHERS, name, [number(each.record.image.get(name)) for each in results], percent=name == "unexplained")
        for name in IMAGE_COLUMNS
    ]


def number(cell: Any) -> float | None:
    try:
        value = float(cell)
    except (TypeError, ValueError):
        return None
    return value if math.isfinite(value) else None


def _rows_of(path: str, root: str, results: Sequence[Result]) -> tuple[Iterable[str], list[list[dict[str, str]]]]:
    """Return a table's columns, and each result's rows unless its label map has changed since they were written."""
    by_image = defaultdict(list)
    with open_table(path) as file:
        table = csv.DictReader(file)
        if "image" not in (names := table.fieldnames or ()):
            raise UsageError(f"{path} has no column named image, so it is not as colorseg wrote it")
        for row in table:
            if row.get("status") != "stale":
                by_image[row["image"]].append(row)
    cells = [path_cell(result.record.name) for result in results]
    found = [by_image.get(cell, []) for cell in cells]
    if cells and by_image.keys().isdisjoint(cells):
        log.warning("%s has none of this folder's images", path)

    # In its own folder, `segment` removes such a table when it changes a label map.
    elsewhere, date = os.path.dirname(os.path.realpath(path)) != root, os.stat(path).st_mtime_ns
    newer = [(elsewhere or result.item.corrected) and result.written > date for result in results]
    if left_out := [each.record.name for each, rows, new in zip(results, found, newer, strict=True) if rows and new]:
        log.warning("%s is older than the label maps of %s, so its rows for them are left out", path, some_of(left_out))
    return names, [[] if new else rows for rows, new in zip(found, newer, strict=True)]
