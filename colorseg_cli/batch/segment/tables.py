"""images.csv and clusters.csv, from the records."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from ...settings import Settings
from ...writing.outputs import outputs
from ...writing.tables import csv_text, path_cell, text_cell
from .records import CORRECTED_NOTE, Record

ROWS_AT_ONCE = 1024


def status_of(record: Record) -> str:
    return "failed" if not record.files else "stale" if record.stale else "ok"


def image_table(records: Sequence[Record]) -> Iterator[str]:
    columns = [column for output in outputs().values() for column in output.image_columns]
    yield csv_text([("image", "status", "error", "labels", *columns)])
    for start in range(0, len(records), ROWS_AT_ONCE):
        yield csv_text(_image_row(record, columns) for record in records[start : start + ROWS_AT_ONCE])


def cluster_table(records: Sequence[Record], settings: Settings) -> Iterator[str]:
    """An output that the settings leave out still has its columns while a result of other settings fills them."""
    filled = {column for record in records for column in record.clusters}
    columns = [
        column
        for output in outputs().values()
        if output.is_wanted(settings) or filled.intersection(output.cluster_columns)
        for column in output.cluster_columns
    ]
    yield csv_text([("image", *columns, "status")])
    for start in range(0, len(records), ROWS_AT_ONCE):
        part = records[start : start + ROWS_AT_ONCE]
        yield csv_text(chain.from_iterable(_cluster_rows(record, columns) for record in part if record.clusters))


def _image_row(record: Record, columns: list[str]) -> list[Any]:
    status = status_of(record)
    notes = (
        record.image.get("note"),
        record.stale and f"out of date: {record.stale}",
        record.corrected and CORRECTED_NOTE,
        status == "ok" and record.error and f"redoing it failed: {record.error}",
    )
    values = {**record.image, "note": text_cell("; ".join(map(str, filter(None, notes))))}
    error = "" if status == "ok" else text_cell(record.error)
    return [path_cell(record.name), status, error, record.labels, *map(values.get, columns)]


def _cluster_rows(record: Record, columns: list[str]) -> Iterator[tuple[Any, ...]]:
    values = {**record.clusters}
    for column in values.keys() & {"class", "value"}:  # the user's own words
        values[column] = [text and text_cell(str(text)) for text in values[column]]
    cells = [values.get(column, repeat(None)) for column in columns]
    return zip(repeat(path_cell(record.name)), *cells, repeat(status_of(record)), strict=False)
