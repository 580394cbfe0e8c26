"""review.html: all that is known of each result, as data for the scripts in `writing/pages/review`."""

import os
import statistics
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from ...measuring.question import Names
from ...writing.class_colors import class_color, class_palette
from ...writing.pages.render import render
from .classes import has_other_classes, names_in
from .columns import OTHERS, RATIOS, SCORES, SHARES, Column, number
from .items import Result
from .pictures import Drawn

PAGE, PICTURES = "review.html", "review_files"
DOUBTS = ("failed", "suspect", "stale")  # the gravest first
FLAGS = (*DOUBTS, "corrected", "gone")
SHOWN_BY_BROWSERS = (".jpg", ".jpeg", ".png", ".webp", ".avif", ".gif", ".bmp")
MOST_CAPTIONED = 2


def review_page(
    root: str, results: Sequence[Result], drawn: Sequence[Drawn], names: Names, columns: Sequence[Column]
) -> str:
    columns = [column for column in columns if any(value is not None for value in column.values)]
    has_model = any(names.values())
    images = [_described(root, *each, names) for each in zip(results, drawn, strict=True)]
    for index, image in enumerate(images):
        image["values"] = [_rounded(column.values[index]) for column in columns]
        image["zones"] = [
            (place, zone, _rounded(value))
            for place, column in enumerate(columns)
            for zone, value in (column.zones[index] if column.zones else ())
        ]
    telling = _telling_column(columns, has_model=has_model)
    images.sort(key=lambda image: _doubt(image, columns, telling))

    flags = Counter(flag for image in images for flag in image["flags"])
    sizes = [image["size"] for image in images if image["size"]]
    highest = max([*names, *(each.get("highest", 0) for each in drawn)], default=0)
    data = {
        "folder": PICTURES,
        "palette": b64encode(class_palette(highest)).decode(),
        "aspect": statistics.median([width / height for width, height in sizes] or [1]),
        "classes": [
            {"label": label, "name": name or f"label {label}", "color": f"#{class_color(label).hex()}"}
            for label, name in names.items()
        ],
        "columns": [
            {key: value for key, value in column._asdict().items() if key not in ("values", "zones")}
            for column in columns
        ],
        "captioned": _captioned(columns, telling, has_model=has_model),
        "images": images,
    }
    counts = {flag: flags[flag] for flag in FLAGS if flags[flag]}
    has_truth = any(result.item.truth for result in results)
    return render(PAGE, title=os.path.basename(root), data=data, flags=counts, has_model=has_model, has_truth=has_truth)


def _described(root: str, result: Result, drawn: Drawn, names: Names) -> dict[str, Any]:
    record, path = result.record, result.item.source.path
    suspect, gone = record.image.get("suspect") == "yes", not result.item.present
    flags = {
        "failed": bool(record.error or drawn["problems"]),
        "suspect": suspect,
        "stale": bool(result.stale),
        "corrected": result.item.corrected,
        "gone": gone,
    }
    notes = [
        record.error and f"segment failed on it: {record.error}",
        *drawn["problems"],
        suspect and "it is unlike the images that the model was fitted to",
        result.stale and f"the result is out of date: {result.stale}",
        has_other_classes(result, names) and f"its labels are not the legend's, but {_listed(names_in(result))}",
        result.item.corrected and "the label map was corrected, and the shares are counted from it",
        gone and "the input is not where it was",
        record.image.get("note"),
    ]
    size = [number(record.image.get(key)) for key in ("width", "height")]
    linked = result.item.present and not result.item.source.bands.paths and path.lower().endswith(SHOWN_BY_BROWSERS)
    files = drawn["files"] or [""]
    return {
        "name": record.name,
        "flags": [flag for flag in FLAGS if flags[flag]],
        "notes": [f"{note[0].upper()}{note[1:]}." for note in notes if note],
        "size": size if all(size) else None,
        "original": quote(os.fsencode(os.path.relpath(path, root))) if linked else "",
        "large": files[0],
        "small": files[-1],
    }


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) or "those of a run without a model"


def _rounded(value: float | None) -> float | None:
    return float(f"{value:.6g}") if value else value


def _telling_column(columns: Sequence[Column], *, has_model: bool) -> int | None:
    """Choose the column that says most about whether a result is right."""
    places = {(column.group, column.name): place for place, column in enumerate(columns)}
    errors = [(group, name) for group, name in places if group == SCORES and name.endswith("_error")]  # of a ratio
    wanted = *errors, (SCORES, "miou" if has_model else "covering"), (OTHERS, "unexplained")
    return next((places[key] for key in wanted if key in places), None)


def _doubt(image: dict[str, Any], columns: Sequence[Column], telling: int | None) -> tuple[Any, ...]:
    unflagged = [flag not in image["flags"] for flag in DOUBTS]
    if telling is None or (value := image["values"][telling]) is None:
        return unflagged, True, 0
    return unflagged, False, value if columns[telling].lowest_first else -value


def _captioned(columns: Sequence[Column], telling: int | None, *, has_model: bool) -> list[int]:
    """Choose what the cards show unasked: ratios or else the rarest classes' shares, and a score."""
    ratios = [place for place, column in enumerate(columns) if column.group == RATIOS]
    shares = [place for place, column in enumerate(columns) if column.group == SHARES and has_model]
    shares.sort(key=lambda place: sum(filter(None, columns[place].values)))
    score = [telling] if telling is not None and columns[telling].group == SCORES else []
    return (ratios or shares)[: MOST_CAPTIONED - len(score)] + score
