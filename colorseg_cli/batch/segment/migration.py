"""Records from CSV rows: those that a version 1 journal stored, or the tables' own where a journal is damaged."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from ...support.layout import STATE_FOLDER
from ...support.signature import is_signed
from ...writing.tables import open_table, path_in
from ..journal import Entry
from .records import CORRECTED_NOTE, LABELS, Recipe, Record

V1_IMAGE_COLUMNS = ("image", "status", "error", "labels", "width", "height", "clusters", "turi", "unexplained", "note")
V1_CLUSTER_COLUMNS = (
    *("image", "label", "class", "pixels", "fraction", "area", "color", "prototype"),
    *("x", "y", "left", "top", "right", "bottom"),
)
# Defaults and presets that have changed since, as (old value, new value). The user changed nothing.
V1_RENEWED: dict[str, tuple[object, object]] = {
    "algorithm": ("colorrcp", "mixture"),
    "scaling": ("common", "auto"),
    "smoothing": (1, 2),
    "learner": (None, "prototypes"),
}
RECORD_COLUMNS = ("image", "status", "error", "labels")  # these come from the record, not from an output
UNKNOWN = f"{STATE_FOLDER}/unknown/"  # stands for the folder of an input whose record was lost

Row = dict[str, str]


def from_version_1(header: Entry, entries: Iterable[Entry]) -> tuple[Recipe, list[Entry]]:
    """Return the recipe of all results, and the entries in today's form. Cells keep their text."""
    recipe = {**header["settings"], "model": header["model"], "masked": header["masked"], "version": 1}
    migrated = []
    for entry in {entry.get("source"): entry for entry in entries}.values():
        with suppress(KeyError, TypeError, IndexError, csv.Error):
            record = Record(entry["source"], entry["name"], entry["stem"], [], 0, entry["stamp"], None, entry["files"])
            _fill(
                record, _rows(entry["image_row"], V1_IMAGE_COLUMNS)[0], _rows(entry["cluster_rows"], V1_CLUSTER_COLUMNS)
            )
            migrated.append(record.entry())
    return recipe, migrated


def from_tables(root: str, known: Collection[str]) -> Iterator[Record]:
    """Yield a record for each result in a folder's tables whose label map is not among the `known`."""
    with suppress(OSError, KeyError, AttributeError, csv.Error):
        clusters = defaultdict(list)
        for row in _table(f"{root}/clusters.csv"):
            clusters[row["image"]].append(row)
        for row in _table(f"{root}/images.csv"):
            name, labels = path_in(row["image"]), row["labels"]
            if labels.startswith(LABELS) and labels not in known and os.path.isfile(f"{root}/{labels}"):
                stem = os.path.splitext(labels.removeprefix(LABELS))[0]
                record = Record(UNKNOWN + name, name, stem, files={labels: _written_size(root, row)})
                record.stale = "it was so before the journal was damaged" if row["status"] == "stale" else ""
                if record.stale or CORRECTED_NOTE in row["note"]:  # the tables add these notes themselves
                    row["note"] = ""
                _fill(record, row, clusters[row["image"]])
                yield record


def _written_size(root: str, row: Row) -> int:
    """Return the size that a label map was written with, or 0 if a person seems to have corrected it since."""
    status = os.stat(path := f"{root}/{row['labels']}")
    later = status.st_mtime_ns > os.stat(f"{root}/images.csv").st_mtime_ns
    return 0 if later or CORRECTED_NOTE in row["note"] or not is_signed(path) else status.st_size


def _fill(record: Record, image: Row, clusters: list[Row]) -> None:
    record.error = image["error"]
    record.image = {column: cell for column, cell in image.items() if cell and column not in RECORD_COLUMNS}
    columns = [column for column in clusters[0] if column not in RECORD_COLUMNS] if clusters else []
    record.clusters = {column: [row[column] for row in clusters] for column in columns}


def _rows(text: str, columns: tuple[str, ...]) -> list[Row]:
    return [dict(zip(columns, cells, strict=False)) for cells in csv.reader(io.StringIO(text, newline=""))]


def _table(path: str) -> list[Row]:
    with open_table(path) as file:
        return list(csv.DictReader(file))
