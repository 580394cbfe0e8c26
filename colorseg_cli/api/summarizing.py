"""Compare groups of measurements."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..batch.summarize import read_samples
from ..errors import UsageError
from ..measuring.measurement import Measurement
from ..measuring.tables import Table
from ..summarizing.groups import GROUP_COLUMNS, LEFT_OUT_COLUMNS, Design, Row, compare
from ..summarizing.samples import samples_of
from .arguments import FilePath, checked


@dataclass(frozen=True)
class Summary:
    """The tables of `colorseg summarize`. Each maps a column's name to an array."""

    groups: Table
    samples: Table
    left_out: Table
    notes: tuple[str, ...]


def summarize(
    measurements: FilePath | Mapping[str, Measurement],
    *,
    by: str | Sequence[str],
    pattern: str | None = None,
    sheet: FilePath | None = None,
    per: str | Sequence[str] = (),
) -> Summary:
    """Compare groups, as the options of `colorseg summarize` with these names do. Nothing is written.

    `measurements` is an output folder of `colorseg measure`, or what `measure` returned, by each image's name.
    """
    by, per = ([names] if isinstance(names, str) else names for names in (by, per))
    design = Design.parse(by, per, pattern, None if sheet is None else os.fspath(sheet))
    if isinstance(measurements, str | os.PathLike):
        samples = read_samples(os.fspath(measurements))
    elif isinstance(measurements, Mapping):
        samples = samples_of(*(_rows(measurements, table) for table in ("ratios", "areas", "counts")))
    else:
        raise UsageError("measurements takes a folder, or a dict with each Measurement by its image's name")
    comparison = compare(*samples, design)
    return Summary(
        _table(comparison.group_rows(), [*comparison.by, *GROUP_COLUMNS]),
        _table(comparison.samples, list(comparison.samples[0])),
        _table(comparison.left_out, LEFT_OUT_COLUMNS),
        tuple(comparison.notes),
    )


def _rows(measurements: Mapping[str, Measurement], name: str) -> Iterator[dict[str, str]]:
    """Give a table's rows as its file would."""
    for image, measurement in measurements.items():
        table = getattr(checked(measurement, Measurement, f"{image}", "measure returns one"), name)
        for cells in zip(*(column.tolist() for column in table.values()), strict=True):
            texts = ("" if cell is None or cell != cell else str(cell) for cell in cells)
            yield {"image": str(image), **dict(zip(table, texts, strict=True))}


def _table(rows: Sequence[Row], columns: Sequence[str]) -> Table:
    """An undefined number becomes NaN."""
    table = {name: [row[name] for row in rows] for name in columns}
    return {
        name: np.array(
            cells, object if any(isinstance(cell, str) for cell in cells) else float if None in cells else None
        )
        for name, cells in table.items()
    }
