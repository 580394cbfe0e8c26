"""CSV text from whole columns. For long tables it is several times as fast as going cell by cell."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..support.arrays import Array, spans
from .tables import csv_text, text_cell

ROWS_AT_ONCE = 1 << 14
NEEDS_QUOTES = re.compile('[,"\r\n]')


def column_text(columns: Sequence[Array | str]) -> Iterator[str]:
    """Format rows as `csv_text` does, with NaN as an empty cell, flags as yes or no, and text made safe.

    A string is a finished cell that all rows have.
    """
    rows = max(len(column) for column in columns if not isinstance(column, str))
    for span in spans(rows, ROWS_AT_ONCE):
        formats, cells = zip(*[_prepared(column, span) for column in columns], strict=True)
        line = ",".join(formats) + "\r\n"
        yield "".join(map(line.__mod__, zip(*filter(None, cells), strict=True)))


def _prepared(column: Array | str, span: slice) -> tuple[str, list[Any] | None]:
    """Return a column's place in the line's format, and the values that go there."""
    if isinstance(column, str):
        return _quoted(column).replace("%", "%%"), None
    values, kind = column[span].tolist(), column.dtype.kind
    if kind in "iu":
        return "%d", values
    if kind != "f":
        cells = {False: "no", True: "yes"} if kind == "b" else {value: _cell(value) for value in set(values)}
        return "%s", list(map(cells.get, values))
    if math.isnan(sum(values)):
        return "%s", ["" if math.isnan(value) else f"{value:.10g}" for value in values]
    return "%.10g", values


def _cell(value: str | int | None) -> str:
    return "" if value is None else _quoted(text_cell(str(value)))


def _quoted(text: str) -> str:
    return csv_text([[text]])[:-2] if NEEDS_QUOTES.search(text) else text
