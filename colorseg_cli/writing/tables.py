"""CSV text, and the way back from it."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ")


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


def path_in(cell: str) -> str:
    """Undo `path_cell`."""
    return cell.removeprefix("./")


def text_in(cell: str) -> str:
    """Undo `text_cell`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def open_table(path: str) -> TextIO:
    """Open one of colorseg's tables for the `csv` module, also after a spreadsheet has saved it."""
    return open(path, encoding="utf-8-sig", errors="surrogateescape", newline="")
