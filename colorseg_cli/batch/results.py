"""Read the tables of a folder that `segment` wrote. Imports nothing heavy."""

import csv
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..errors import UsageError
from ..writing.tables import open_table, path_in, text_in

Row = dict[str, str]


class ImageResult(NamedTuple):
    name: str
    labels: str  # the label map's absolute path; empty if there is none
    status: str  # ok, failed, or stale if the label map is from before its image or the settings changed
    error: str
    turi: float | None
    suspect: str  # yes or no; empty without a model
    row: Row  # all its cells

    @property
    def problem(self) -> str:
        """Why there is no current label map, if there is none."""
        if self.status == "ok":
            return ""
        if self.status == "stale":
            return f"its label map is out of date; run segment again{f' ({self.error})' if self.error else ''}"
        return f"segment failed on it: {self.error}" if self.error else "segment has not reached it; run segment again"


class ResultClass(NamedTuple):
    name: str
    value: str  # in the truth that the model was fitted to; empty if there was none


class Results(NamedTuple):
    root: str
    images: list[ImageResult]
    classes: dict[int, ResultClass]  # a model's, by label; otherwise empty

    def clusters(self) -> dict[str, list[Row]]:
        """Return the rows of clusters.csv by image."""
        rows: dict[str, list[Row]] = {}
        with _table(self.root, "clusters.csv") as table:
            for row in table:
                rows.setdefault(_name(row), []).append({**row, "class": text_in(row["class"])})
        return rows


def is_segment_folder(path: str) -> bool:
    return os.path.isfile(os.path.join(path, "images.csv")) and os.path.isdir(os.path.join(path, "labels"))


def read_results(folder: str) -> Results:
    root = os.path.realpath(folder)
    with _table(root, "images.csv") as table:
        images = [
            ImageResult(
                _name(row),
                row["labels"] and os.path.join(root, row["labels"]),
                row["status"],
                text_in(row["error"]),
                float(row["turi"]) if row["turi"] else None,
                row.get("suspect") or "",
                row,
            )
            for row in table
        ]
    return Results(root, images, _classes(root, next((image.name for image in images if not image.problem), None)))


def _classes(root: str, image: str | None) -> dict[int, ResultClass]:
    """Each current image has a row for each of the model's classes, so one image's rows are enough."""
    classes: dict[int, ResultClass] = {}
    with _table(root, "clusters.csv") as table:
        for row in table:
            if _name(row) == image and row["class"]:
                classes[int(row["label"])] = ResultClass(text_in(row["class"]), text_in(row.get("value") or ""))
            elif classes or _name(row) == image:
                break
    return classes


@contextmanager
def _table(root: str, name: str) -> Iterator[Iterator[Row]]:
    path = os.path.join(root, name)
    try:
        with open_table(path) as file:
            yield csv.DictReader(file, restval="")
    except (OSError, KeyError, ValueError, csv.Error):
        raise UsageError(f"{path} is missing or not as segment wrote it; run segment again") from None


def _name(row: Row) -> str:
    return path_in(row["image"])
