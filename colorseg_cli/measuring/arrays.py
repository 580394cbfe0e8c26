"""Arrays and results in memory, in the forms that measuring takes."""

from dataclasses import replace

from ..arrays import Array, Bools
from ..errors import InputError
from ..reading.block import Block
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap, one_band
from ..reading.truth.values import class_name
from ..segmentation import Segmentation
from .classes import Names
from .labels import LabelSource
from .zones import Zones


def labels_of_array(array: Array, valid: Bools | None, names: Names) -> LabelSource:
    return LabelSource(Raster.from_array(one_band(array), valid, raw=True), names)


def labels_of_result(result: Segmentation, names: Names) -> LabelSource:
    raster = replace(result.raster, bands=1, read=lambda rows: Block(result.rows(rows)[..., None], None))
    own = dict(enumerate(result.names or [""] * len(result.pixels), 1))
    return LabelSource(raster, {**own, **names}, zero_is_class=False)


def zones_of_map(zones: LabelMap, shape: tuple[int, int]) -> Zones:
    """Each value but 0 is a zone."""
    if zones.ids.shape != shape:
        raise InputError(f"the zones have the shape {zones.ids.shape} but the labels have {shape}")
    ids = zones.without((0,)).ids
    return Zones.of_map(ids.__getitem__, [class_name(value) for value in zones.values.tolist()], shape)
