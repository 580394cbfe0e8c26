"""review.html: all that is known of each result, as data for `writing/pages/scripts/review.js`."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from ...measuring.question import Names, Ratio
from ...writing.pages.pyramid import Pyramid
from ...writing.pages.render import render
from ..ledger.results import Result
from .columns import (
    OTHERS,
    RATIOS,
    SCORES,
    SHARES,
    Column,
    Pixels,
    has_other_classes,
    image_columns,
    names_in,
    number,
    pixels_of,
    ratio_column,
    share_columns,
    with_painted,
)
from .pictures import PICTURES, Drawn, Item

PAGE = "review.html"
DOUBTS = ("failed", "suspect", "stale")  # the gravest first
FLAGS = (*DOUBTS, "corrected", "gone")
SHOWN_BY_BROWSERS = (".jpg", ".jpeg", ".png", ".webp", ".avif", ".gif", ".bmp")
MOST_CAPTIONED = 2


def review_page(
    root: str,
    shown: Sequence[tuple[Result, Item, Drawn]],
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


def _described(root: str, result: Result, item: Item, drawn: Drawn, names: Names) -> dict[str, Any]:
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
