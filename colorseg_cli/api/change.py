"""Compare two dates."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import CLUSTERED_ALONE, FITTED_APART, UsageError
from ..measuring.change import ChangeMap, compare, open_map
from ..measuring.labels import LabelSource, label_rows
from ..measuring.question import parse_pixel_size
from ..measuring.tables import Table
from ..reading.grid import Grid
from ..reading.options import ReadOptions
from ..segmentation import Segmentation
from ..support.arrays import Array, spans
from .arguments import FilePath, array_of, unmasked
from .measuring import labels_of_array, labels_of_result, zones_from

Labels = Array | Segmentation | FilePath


@dataclass(frozen=True)
class Change:
    """What `colorseg change` writes for one pair of label maps."""

    table: Table  # maps each column of changes.csv to an array
    labels: Array  # (height, width): the kind of change from 1, or 0 where either date has no data
    names: tuple[str, ...]  # of the kinds
    notes: tuple[str, ...]


def change(
    before: Labels,
    after: Labels,
    *,
    names: Mapping[int, str] | None = None,
    zones: Array | FilePath | None = None,
    zone_field: str | None = None,
    pixel_size: str | None = None,
) -> Change:
    """Find what became of each class, as `colorseg change` does.

    Parameters
    ----------
    before, after
        A model's results, arrays (height, width) or label maps' files. Only a file is moved onto the grid of `before`.
    names
        Every class's name by its label, for a date that has none of its own.
    zones
        `"grid:4x6"`, a file of polygons or of zones' numbers, or an array in which each value but 0 is a zone.
    """
    if isinstance(before, Segmentation) and isinstance(after, Segmentation):
        numbered = all(each.name.isdecimal() and not each.value for each in (*before.classes, *after.classes))
        if numbered and before.classes and after.classes and not np.array_equal(before.prototypes, after.prototypes):
            raise UsageError(FITTED_APART)
    options = ReadOptions(class_field=zone_field)
    earlier = _source(before, names or {}, options, None)
    found, labels = compare(earlier, _source(after, names or {}, options, earlier.raster.grid), _whole)
    size = None if pixel_size is None else parse_pixel_size(str(pixel_size))
    table = found.table(zones_from(zones, found.place.grid, options), size)
    return Change(table, labels, tuple(found.names), tuple(found.notes))


def _whole(found: ChangeMap) -> Array:
    height, width = found.place.shape
    return np.concatenate(list(map(found.rows, spans(height, label_rows(width)))))


def _source(labels: Labels, names: Mapping[int, str], options: ReadOptions, onto: Grid | None) -> LabelSource:
    if isinstance(labels, Segmentation):
        if not labels.classes:
            raise UsageError(CLUSTERED_ALONE)
        places = [each[:2] for each in (labels.raster.georeference, onto and onto.georeference) if each]
        if places[1:] and places[0] != places[1]:
            raise UsageError("the dates lie on different grids; give the files of their label maps")
        return labels_of_result(labels, {})
    if isinstance(labels, str | os.PathLike):
        source = open_map(os.fspath(labels), options, onto=onto)
        return source._replace(names=source.names or names)
    return labels_of_array(array_of(labels), unmasked(labels), names)
