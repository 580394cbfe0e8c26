"""`colorseg summarize`: compare groups by the tables that `measure` wrote into a folder."""

import csv
import os
from collections.abc import Iterable, Sequence

from ..errors import UsageError
from ..summarizing.groups import GROUP_COLUMNS, LEFT_OUT_COLUMNS, Comparison, Design, Row, compare
from ..summarizing.plots import plot
from ..summarizing.samples import Measure, Sample, samples_of
from ..summarizing.sheet import NUMBER
from ..support.layout import TABLES
from ..writing.pages.render import render
from ..writing.tables import csv_text, path_cell, table_rows, text_cell
from .ledger.dependents import record_tables, refreshed
from .ledger.ledger import Ledger

MOST_NAMED = 2000  # points of a series that the page names, one by one
PROBLEMS = {"stale": "its rows are stale; run segment and measure again", "failed": "measure failed on it"}


def summarize_folder(root: str, design: Design, options: str) -> Comparison:
    _check_measured(root)
    if design.sheet and os.path.realpath(design.sheet) in [
        os.path.join(os.path.realpath(root), name) for name in TABLES["summarize"]
    ]:
        raise UsageError(f"summarize writes {design.sheet}; give your sheet another name")
    with Ledger.holding(root, "summarize") as ledger:
        comparison = compare(*read_samples(root, held=True), design)
        rows = comparison.group_rows()
        page = render(
            "groups.html",
            **comparison._asdict(),
            rows=rows,
            plots=[plot(comparison, measure) for measure in comparison.groups],
            most_named=MOST_NAMED,
        )
        tables = {
            "groups.csv": [_table(rows, [*comparison.by, *GROUP_COLUMNS])],
            "samples.csv": [_table(comparison.samples, list(comparison.samples[0]))],
            "left_out.csv": [_table(comparison.left_out, LEFT_OUT_COLUMNS)],
            "groups.html": [page],
        }
        read = {name: [ledger.path(name)] for name in TABLES["measure"] if os.path.exists(ledger.path(name))}
        record_tables(ledger, tables, read, options)
    return comparison


def read_samples(root: str, *, held: bool = False) -> tuple[list[Sample], list[Measure]]:
    """An image without current rows gives samples that say so."""
    _check_measured(root)
    stale = {name: "stale" for name, each in refreshed(root, "measure", held=held).entries.items() if each.stale}
    try:
        samples, measures = samples_of(*(_rows(root, table) for table in ("ratios", "areas", "counts")))
        statuses = {row["image"]: row["status"] for row in _rows(root, "measured")} | stale
    except (KeyError, ValueError, csv.Error):
        raise UsageError(f"the tables in {root} are not as measure wrote them; run measure again") from None
    measured = {sample.columns["image"] for sample in samples}
    samples += [Sample({"image": image, "zone": ""}) for image in statuses if image not in measured]
    for sample in samples:
        image = sample.columns["image"]
        sample.problem = PROBLEMS.get(statuses.get(image, "stale"), "" if image in measured else "it has no zone")
        sample.problem = sample.problem if image else "it lies on no image"
    return samples, measures


def _check_measured(root: str) -> None:
    if not all(os.path.isfile(os.path.join(root, f"{name}.csv")) for name in ("ratios", "areas", "measured")):
        raise UsageError(f"{root} has no tables of measure; first run: colorseg measure LABELS -o {root}")


def _rows(root: str, table: str) -> Iterable[dict[str, str]]:
    return table_rows(path) if os.path.isfile(path := os.path.join(root, f"{table}.csv")) else ()


def _table(rows: Sequence[Row], columns: Sequence[str]) -> str:
    def cell(column: str, value: object) -> object:
        if not isinstance(value, str) or NUMBER.fullmatch(value):
            return value
        return path_cell(value) if column == "image" else text_cell(value)

    return csv_text([[*map(text_cell, columns)], *([cell(name, row[name]) for name in columns] for row in rows)])
