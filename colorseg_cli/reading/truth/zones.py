"""Zones to measure in: the values of a label map, or the features of an annotation file."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...errors import InputError, naming
from ...support.arrays import Indices
from ..annotations.formats import is_annotation
from ..grid import Grid
from ..options import ReadOptions
from ..raster import Raster
from .files import open_values
from .labelmap import LabelMap
from .paired import Paired
from .values import class_name


class ZoneMap(NamedTuple):
    rows: Callable[[slice], Indices]  # each pixel's zone, from 1, or 0 for none
    names: tuple[str, ...]  # zone i is `names[i - 1]`
    listed: tuple[str, ...] = ()  # all that an annotation file has, also away from this image


def read_zones(partners: Paired, grid: Grid, options: ReadOptions) -> ZoneMap:
    """Read an image's zones onto its grid. In a label map, 0 is no zone."""
    path = partners.only("zones")
    with naming(f"zones {path}"):
        if not is_annotation(path):
            return _of_label_map(open_values(path, partners, grid, options).buffered())
        from .polygons import drawn_zones, layer_for

        drawing, names, listed = drawn_zones(layer_for(path, partners, grid), grid, options)
        return ZoneMap(drawing.rows, names, listed)


def _of_label_map(raster: Raster) -> ZoneMap:
    found = raster.map(lambda _, block: LabelMap.from_array(*block).occurring())
    values = np.setdiff1d(np.concatenate(list(found)), [0])
    if not len(values):
        raise InputError("it marks no zone in this image")

    def rows(span: slice) -> Indices:
        part = LabelMap.from_array(*raster.read(span))
        zones = np.where(part.values, values.searchsorted(part.values) + 1, 0)
        return np.append(0, zones).astype(np.int32).take(part.ids)

    return ZoneMap(rows, tuple(map(class_name, values.tolist())))
