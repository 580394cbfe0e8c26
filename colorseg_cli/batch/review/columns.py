"""A folder's classes, and the numbers that the page sorts and filters by: their shares, ratios and scores."""

import csv
import logging
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import UsageError, some_of
from ...inputs.source import Source
from ...measuring.question import Names, Ratio, ratio_columns
from ...scoring.metrics import DIRECTIONS
from ...writing.tables import open_table, path_in
from ..ledger.dependents import refreshed
from ..ledger.ledger import has_ledger
from ..ledger.results import Result
from .pictures import Drawn

SHARES, RATIOS, SCORES, OTHERS = "Shares", "Ratios", "Scores", "Other"
NOT_RATIOS = set(ratio_columns(()))
NOT_SCORES = {"image", "match", "pixels", "status", "error", "turi"}
OBJECT_COUNTS, OBJECT_F1 = ("objects_true", "objects_found"), "object_f1"  # a class may come before each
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
    return [str(name) for name in result.clusters.get("class", ()) if name]


def folder_classes(results: Sequence[Result], *, regions: bool) -> Names:
    """List the classes of the model that the current results have or, without one, the labels that occur."""
    with_labels = sorted((each for each in results if each.clusters), key=lambda each: bool(each.stale))
    if with_labels and (names := names_in(with_labels[0])):
        return dict(enumerate(names, 1))
    most = 0 if regions else max((len(each.clusters["label"]) for each in with_labels), default=0)
    return dict.fromkeys(range(1, min(most, MOST_UNNAMED) + 1), "")


def has_other_classes(result: Result, names: Names) -> bool:
    """Whether a result was left by another model than the folder's, so that its labels mean something else."""
    return bool(result.clusters) and names_in(result) != [name for name in names.values() if name]


def pixels_of(result: Result, drawn: Drawn, names: Names) -> Pixels:
    if has_other_classes(result, names):
        return {}
    if not result.counted:
        return dict(drawn.get("pixels") or ())
    return dict(enumerate(map(int, result.clusters.get("pixels", ())), 1))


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


def measured_columns(folder: str | None, root: str, results: Sequence[Result]) -> list[Column]:
    """Read `measure`'s ratios.csv. An image with zones goes by its highest."""
    names, images = _rows_of(folder, root, "measure", "ratios.csv", [(each.name, each.labels) for each in results])
    columns = []
    for name in (name for name in names if name not in NOT_RATIOS):
        cells = [[(row.get("zone") or "", number(row[name])) for row in rows] for rows in images]
        highest = [max((value for _, value in zones if value is not None), default=None) for zones in cells]
        if any(zone for zones in cells for zone, _ in zones):
            columns.append(Column(RATIOS, f"{name} (highest zone)", highest, percent=True, zones=cells))
        else:
            columns.append(Column(RATIOS, name, highest, percent=True))
    return columns


def score_columns(
    folder: str | None, root: str, results: Sequence[Result], truths: Sequence[Source | None]
) -> list[Column]:
    """Read `evaluate`'s metrics.csv. Where the page shows a truth, the score must be against that."""
    files = [
        (each.name, *(truth.files if truth else [each.labels])) for each, truth in zip(results, truths, strict=True)
    ]
    names, images = _rows_of(folder, root, "evaluate", "metrics.csv", files)
    return [
        Column(
            SCORES,
            name,
            [number(rows[0][name]) if rows else None for rows in images],
            percent=name not in DIRECTIONS and not name.endswith((*OBJECT_COUNTS, OBJECT_F1)),
            lowest_first=name == "scored" or name.endswith(OBJECT_F1) or DIRECTIONS.get(name, 0) > 0,
        )
        for name in names
        if name not in NOT_SCORES
    ]


def image_columns(results: Sequence[Result]) -> list[Column]:
    return [
        Column(OTHERS, name, [number(each.image.get(name)) for each in results], percent=name == "unexplained")
        for name in IMAGE_COLUMNS
    ]


def number(cell: Any) -> float | None:
    try:
        value = float(cell)
    except (TypeError, ValueError):
        return None
    return value if math.isfinite(value) else None


def _rows_of(
    given: str | None, root: str, command: str, table: str, made_from: Sequence[tuple[str, ...]]
) -> tuple[Iterable[str], list[list[dict[str, str]]]]:
    """Return a table's columns, and each result's rows if they hold and are of the files that it is `made_from`."""
    path, by_image = os.path.join(given or root, table), defaultdict(list)
    if not (os.path.isfile(path) and has_ledger(given or root, command)):
        if given:
            raise UsageError(f"there is no {path} that colorseg wrote; give the output folder of colorseg {command}")
        return (), []
    ledger = refreshed(given or root, command, held=os.path.realpath(given or root) == root)
    with open_table(path) as file:
        rows = csv.DictReader(file)
        if "image" not in (names := rows.fieldnames or ()):
            raise UsageError(f"{path} has no column named image, so it is not as colorseg wrote it")
        for row in rows:
            by_image[path_in(row["image"])].append(row)

    by_path = {ledger.path(entry.reads[0]): entry for entry in ledger.entries.values()}
    found, left_out = list[list[dict[str, str]]](), []
    for name, *files in made_from:
        entry = by_path.get(files[0]) or ledger.entries.get(name)
        holds = entry and entry.status == "ok" and ledger.has_changed(entry, files, first=len(files)) is False
        found.append(by_image[entry.name] if entry and holds else [])
        left_out += [name] * bool(files[0] and not holds and by_image[entry.name if entry else name])
    if left_out:
        log.warning("the rows of %s in %s are not of these files; run %s again", some_of(left_out), path, command)
    elif made_from and not any(found):
        log.warning("%s has none of this folder's images", path)
    return names, found
