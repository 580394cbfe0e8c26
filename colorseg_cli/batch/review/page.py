"""review.html: each result's classes, shares, ratios and scores, as data for `writing/pages/scripts/review.js`."""

import logging
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from ...errors import UsageError, some_of
from ...inputs.source import Source
from ...measuring.question import Names, Ratio, ratio_columns
from ...scoring.metrics import DIRECTIONS
from ...writing.pages.pyramid import Pyramid
from ...writing.pages.render import render
from ...writing.tables import table_rows
from ..ledger.dependents import refreshed
from ..ledger.ledger import has_ledger
from ..ledger.results import Result
from .pictures import PICTURES, Card, Drawn

SHARES, RATIOS, SCORES, OTHERS = "Shares", "Ratios", "Scores", "Other"
NOT_RATIOS = set(ratio_columns(()))
NOT_SCORES = {"image", "match", "pixels", "status", "error", "turi"}
OBJECT_COUNTS, OBJECT_F1 = ("objects_true", "objects_found"), "object_f1"  # a class may come before each
IMAGE_COLUMNS = ("doubt", "unexplained", "turi", "clusters")
MOST_UNNAMED = 64  # labels to list that have no model behind them

Pixels = Mapping[int, int]  # of each label in one image

PAGE = "review.html"
DOUBTS = ("failed", "suspect", "stale")  # the gravest first
FLAGS = (*DOUBTS, "corrected", "gone")
SHOWN_BY_BROWSERS = (".jpg", ".jpeg", ".png", ".webp", ".avif", ".gif", ".bmp")
MOST_CAPTIONED = 2

log = logging.getLogger(__name__)


class Column(NamedTuple):
    group: str
    name: str
    values: list[float | None]  # for each image
    percent: bool = False
    lowest_first: bool = False  # whether low values are the ones to look at
    zones: Sequence[Sequence[tuple[str, float | None]]] = ()  # for each image, the zones that its value is the most of


def review_page(
    root: str,
    shown: Sequence[tuple[Result, Card, Drawn]],
    names: Names,
    ratios: Sequence[Ratio],
    from_tables: Sequence[Column],
) -> str:
    results, pixels = [result for result, *_ in shown], [pixels_of(result, drawn, names) for result, _, drawn in shown]
    names, has_model = with_painted(names, pixels), any(names.values())
    asked = [ratio_column(ratio, names, pixels) for ratio in ratios if any(pixels)]
    columns = [*share_columns(names, pixels), *asked, *from_tables, *image_columns(results)]
    columns = [column for column in columns if any(value is not None for value in column.values)]
    images = [_described(root, *each, names) for each in shown]
    for index, image in enumerate(images):
        image.update(_sizes(results[index], pixels[index]))
        image["values"] = [_rounded(column.values[index]) for column in columns]
        image["zones"] = [
            (place, zone, _rounded(value))
            for place, column in enumerate(columns)
            for zone, value in (column.zones[index] if column.zones else ())
        ]
    telling = _telling_column(columns, has_model=has_model)
    images.sort(key=lambda image: _doubt(image, columns, telling))

    flags = Counter(flag for image in images for flag in image["flags"])
    aspects = sorted(each["width"] / each["height"] for image in images if (each := image["pyramid"])) or [1.5]
    data = {
        "folder": PICTURES,
        "aspect": aspects[len(aspects) // 2],
        "classes": {label: name or f"label {label}" for label, name in names.items()},
        "hasTruth": any(item.truth for _, item, _ in shown),
        "columns": [
            {"group": column.group, "name": column.name, "percent": column.percent, "lowestFirst": column.lowest_first}
            for column in columns
        ],
        "captioned": _captioned(columns, telling, has_model=has_model),
        "images": images,
    }
    return render(
        PAGE,
        title=os.path.basename(root),
        data=data,
        flags={flag: flags[flag] for flag in FLAGS if flags[flag]},
        unnamed=any(pixels) and not has_model,
        reduced=sum(item.step > 1 for _, item, _ in shown),
    )


def _described(root: str, result: Result, item: Card, drawn: Drawn, names: Names) -> dict[str, Any]:
    path, suspect, gone = item.source.path, result.suspect == "yes", not item.present
    flags = {
        "failed": bool(result.error or drawn["problems"]),
        "suspect": suspect,
        "stale": bool(result.stale),
        "corrected": result.corrected,
        "gone": gone,
    }
    notes = [
        result.error and f"it could not be segmented: {result.error}",
        *drawn["problems"],
        suspect and "it or its labels are unlike what the model was fitted to",
        result.stale and f"the result is out of date: {result.stale}",
        has_other_classes(result, names) and f"its labels are not the legend's, but {_listed(names_in(result))}",
        result.corrected and "the label map was corrected, and the shares are counted from it",
        gone and "the input is not where it was",
        result.image.get("note"),
    ]
    linked = item.present and not item.source.bands.paths and path.lower().endswith(SHOWN_BY_BROWSERS)
    return {
        "name": result.name,
        "flags": [flag for flag in FLAGS if flags[flag]],
        "notes": [f"{note[0].upper()}{note[1:]}." for note in notes if note],
        "original": quote(os.fsencode(os.path.relpath(path, root))) if linked else "",
        "key": drawn["key"] if drawn.get("pyramid") else "",
        "pyramid": Pyramid(*drawn["pyramid"])._asdict() if drawn.get("pyramid") else None,
        "bands": drawn.get("bands", []),
    }


def _sizes(result: Result, pixels: Pixels) -> dict[str, Any]:
    """Each label's pixels and hectares. In a corrected map, a pixel counts as much ground as the average one."""
    clusters = result.clusters
    hectares = {label: number(cell) or 0 for label, cell in enumerate(clusters.get("hectares", ()), 1)}
    if not result.counted and (total := sum(hectares.values())):
        hectares = {label: count * total / sum(map(int, clusters["pixels"])) for label, count in pixels.items()}
    placed = any(hectares.values())
    return {"pixels": pixels, "hectares": {label: _rounded(hectares[label]) for label in pixels if placed}}


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) or "those of a run without a model"


def _rounded(value: float | None) -> float | None:
    return float(f"{value:.6g}") if value else value


def _telling_column(columns: Sequence[Column], *, has_model: bool) -> int | None:
    """Choose the column that says most about whether a result is right."""
    places = {(column.group, column.name): place for place, column in enumerate(columns)}
    errors = [(group, name) for group, name in places if group == SCORES and name.endswith("_error")]  # of a ratio
    wanted = *errors, (SCORES, "miou" if has_model else "covering"), (OTHERS, "doubt"), (OTHERS, "unexplained")
    return next((places[key] for key in wanted if key in places), None)


def _doubt(image: dict[str, Any], columns: Sequence[Column], telling: int | None) -> tuple[Any, ...]:
    """Somebody has seen to a corrected image, so it comes last."""
    flags = image["flags"]
    unflagged = ["failed" not in flags, "corrected" in flags, *(flag not in flags for flag in DOUBTS)]
    if telling is None or (value := image["values"][telling]) is None:
        return unflagged, True, 0
    return unflagged, False, value if columns[telling].lowest_first else -value


def _captioned(columns: Sequence[Column], telling: int | None, *, has_model: bool) -> list[int]:
    """Choose what the cards show unasked: ratios or else the rarest classes' shares, and what they are sorted by."""
    ratios = [place for place, column in enumerate(columns) if column.group == RATIOS]
    shares = [place for place, column in enumerate(columns) if column.group == SHARES and has_model]
    shares.sort(key=lambda place: sum(filter(None, columns[place].values)))
    score = [telling] if telling is not None and columns[telling].name != "unexplained" else []
    return (ratios[:MOST_CAPTIONED] or shares[: MOST_CAPTIONED - len(score)]) + score


# The columns: a folder's classes, and the numbers that the page sorts and filters by.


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
    try:
        rows = list(table_rows(path))
    except KeyError:
        raise UsageError(f"{path} has no column named image, so it is not as colorseg wrote it") from None
    for row in rows:
        by_image[row["image"]].append(row)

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
    return [name for row in rows[:1] for name in row if name], found
