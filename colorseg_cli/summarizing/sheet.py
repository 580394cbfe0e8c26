"""The user's own table of treatments, read as spreadsheets save it."""

import csv
import functools
import io
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from ..errors import UsageError, some_of
from ..writing.tables import text_in

MAX_TITLE_ROWS = 1000
DELIMITERS = ",;\t|"
DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%d/%m/%y", "%m/%d/%Y", "%m/%d/%y"),
    *("%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
NUMBER_STYLES = ((",", "."), (".", ","), (" '", ".,"))  # what may part the thousands, and the decimals
EXPONENT = re.compile(r"-?\d([.,]\d+)?[eE][-+]\d\d?")  # with a sign, since 1E5 may be a well
MISSING = re.compile(r"#?n/a|nan|#\S+[!?]", re.IGNORECASE)  # the last are formulas' errors, such as #REF!
MIDNIGHT = re.compile(r"[ T]0?0:00(:00(\.0+)?)?Z?$")
ISO_DATE = re.compile(r"((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)")
NUMBER = re.compile(r"([-+]?)0*(\d+?)(?:[.,](\d*?)0*)?")


class Sheet(NamedTuple):
    keys: list[str]  # the columns that say which samples a row is for
    others: list[str]
    rows: dict[int, dict[str, str]]  # by the number that a spreadsheet shows beside each


@functools.lru_cache(1 << 16)
def plain(text: str) -> str:
    """Reduce a name or a value to what stays when people type it and spreadsheets save it: 007 is 7, and A is a."""
    text = _tidy(unicodedata.normalize("NFKC", text)).casefold()
    if date := ISO_DATE.fullmatch(text):
        return "".join(date.group(1, 3, 4))
    if number := NUMBER.fullmatch(text):
        return f"{number[1].strip('+')}{number[2]}.{number[3] or ''}".removesuffix(".")
    return text


def read_sheet(path: str, keys: Collection[str], wanted: Collection[str]) -> Sheet:
    """Read the table whose header has at least one of `keys`. Those, and the `wanted` columns, are spelled as given."""
    spellings = {plain(name): name for name in (*wanted, *keys)}
    tables = _tables(path)
    fits = {
        (delimiter, index): len(found & spellings.keys())
        for delimiter, lines in tables.items()
        for index, line in enumerate(lines[:MAX_TITLE_ROWS])
        if len(found := {plain(cell) for cell in line if cell}) > 1 and not found.isdisjoint(map(plain, keys))
    }
    if not fits:
        widest = max((line for lines in tables.values() for line in lines), key=lambda line: sum(map(bool, line)))
        raise UsageError(
            f"{path} needs a column named {' or '.join(keys)} to say which images each row is for, and one more; "
            f"it has {some_of([cell for cell in widest if cell], 10) or 'none'}"
        )
    delimiter, top = max(fits, key=fits.__getitem__)
    header = tables[delimiter][top]
    names = [spellings.get(plain(cell), cell) for cell in header]
    for name in spellings.values():
        if names.count(name) > 1:
            raise UsageError(f"{path} has two columns named {name}")

    lines = {number: line for number, line in enumerate(tables[delimiter], 1) if number > top and any(line)}
    lines = {number: line for number, line in lines.items() if line != header}
    for number, line in lines.items():
        if any(line[len(header) :]) or any("\n" in cell and cell.count(delimiter) >= len(header) for cell in line):
            raise UsageError(f"{path}: row {number} has more cells than the header; is a quotation mark missing?")
    columns = {}
    for index, name in enumerate(names):
        if name and name not in columns:
            cells = [_tidy(line[index]) if index < len(line) else "" for line in lines.values()]
            cells = _with_points(["" if MISSING.fullmatch(cell) else cell for cell in cells])
            columns[name] = _with_iso_dates(cells, f"{path}: {name}") if name in spellings.values() else cells
    rows = {number: {name: cells[at] for name, cells in columns.items()} for at, number in enumerate(lines)}
    return Sheet([name for name in columns if name in keys], [name for name in columns if name not in keys], rows)


def _tables(path: str) -> dict[str, list[list[str]]]:
    """Cut the file into cells at each of the delimiters."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not text in UTF-8; in your spreadsheet, save it as CSV UTF-8") from None
    tables: dict[str, list[list[str]]] = {"": [[]]}
    for delimiter in DELIMITERS:
        with suppress(csv.Error):  # with the wrong delimiter, a quotation mark may open a cell that never ends
            lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            tables[delimiter] = [[text_in(cell).strip() for cell in line] for line in lines]
    return tables


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _with_points(cells: Sequence[str]) -> list[str]:
    """Rewrite a column of numbers as 1250.5. One that can be read in two ways, as 1,250 can, stays as it is."""
    cells = [_without_exponent(cell) if EXPONENT.fullmatch(cell) else cell for cell in cells]
    readings = set()
    for thousands, point in NUMBER_STYLES:
        number = re.compile(rf"([-+]?(\d+|[1-9]\d?\d?([{thousands}]\d{{3}})+)([{point}]\d+)?)?")
        if all(map(number.fullmatch, cells)):
            readings.add(tuple(re.sub(f"[{thousands}]", "", cell).replace(",", ".") for cell in cells))
    return list(readings.pop() if len(readings) == 1 else cells)


def _without_exponent(cell: str) -> str:
    return format(Decimal(cell.replace(",", ".")).normalize(), "f")


def _with_iso_dates(cells: Sequence[str], column: str) -> list[str]:
    """Rewrite a column of dates as 2024-05-31, by the one format that fits all of them."""
    dated = sorted({cell for cell in cells if re.search(r"\d", cell)})
    readings = set()
    for form in DATE_FORMATS:
        with suppress(ValueError):
            readings.add(tuple(datetime.strptime(MIDNIGHT.sub("", cell), form).date().isoformat() for cell in dated))
    if len(readings) > 1:
        cell, one, other = next(each[:3] for each in zip(dated, *sorted(readings), strict=True) if each[1] != each[2])
        raise UsageError(f"{column} has the date {cell}, which may be {one} or {other}; write dates like these")
    dates = dict(zip(dated, readings.pop(), strict=True)) if readings else {}
    return [dates.get(cell, cell) for cell in cells]
