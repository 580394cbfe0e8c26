"""CSV text from rows or from columns, and the way back from it. Imports nothing heavy."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..support.arrays import Array

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ")

ROWS_AT_ONCE = 1 << 14
NEEDS_QUOTES = re.compile('[,"\r\n]')


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    """Format rows. None is an empty cell, and floats have ten significant digits."""
    text = io.StringIO()
    csv.writer(text).writerows([f"{cell:.10g}" if isinstance(cell, float) else cell for cell in row] for row in rows)
    return text.getvalue()


def table_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    return csv_text([columns, *([row.get(column) for column in columns] for row in rows)])


def path_cell(path: str) -> str:
    """Keep a spreadsheet from running a file name as a formula, in a way that leaves it a valid path."""
    return f"./{path}" if path.startswith(FORMULA_STARTS) else path


def text_cell(text: str) -> str:
    """Keep a spreadsheet from running other text as a formula."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) and not text[1:].isdigit() else text


def text_in(cell: str) -> str:
    """Undo `text_cell`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def table_rows(path: str) -> Iterator[dict[str, str]]:
    """Read one of colorseg's tables, also after a spreadsheet has saved it. Names are as they were given."""
    with open(path, encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        for row in csv.DictReader(file, restval=""):
            row["image"] = row["image"].removeprefix("./")
            yield row | {name: text_in(row[name]) for name in ("zone", "class") if name in row}


def column_text(columns: "Sequence[Array | str]") -> Iterator[str]:
    """Format rows as `csv_text` does, with NaN as an empty cell, flags as yes or no, and text made safe.

    For long tables it is several times as fast. A string is a finished cell that all rows have.
    """
    rows = max(len(column) for column in columns if not isinstance(column, str))
    for start in range(0, rows, ROWS_AT_ONCE):
        span = slice(start, start + ROWS_AT_ONCE)
        formats, cells = zip(*[_prepared(column, span) for column in columns], strict=True)
        line = ",".join(formats) + "\r\n"
        yield "".join(map(line.__mod__, zip(*filter(None, cells), strict=True)))


def _prepared(column: "Array | str", span: slice) -> tuple[str, list[Any] | None]:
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
