"""Measure a result or a label map."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError, UsageError
from ..measuring.labels import LabelSource
from ..measuring.measurement import Measurement, Picture, measure_labels
from ..measuring.question import Names, Question, parse_ratios
from ..measuring.zones import Zones
from ..reading.block import Block
from ..reading.raster import Raster
from ..reading.truth.labelmap import one_band
from ..segmentation import Segmentation
from ..settings import Settings
from ..support.arrays import Array, Bools
from .arguments import array_of, raster_of, unmasked


def labels_of_array(array: Array, valid: Bools | None, names: Names) -> LabelSource:
    return LabelSource(Raster.from_array(one_band(array), valid, raw=True), names)


def labels_of_result(result: Segmentation, names: Names) -> LabelSource:
    raster = replace(result.raster, bands=1, read=lambda rows: Block(result.rows(rows)[..., None], None))
    own = dict(enumerate(result.names or [""] * len(result.pixels), 1))
    sizes = {label: each.min_size for label, each in enumerate(result.classes, 1)}
    return LabelSource(raster, {**own, **names}, zero_is_class=False, least_sizes=sizes)


def zones_of_array(array: Array, shape: tuple[int, int]) -> Zones:
    zones = labels_of_array(array_of(array), unmasked(array), {})
    if zones.raster.shape != shape:
        raise InputError(f"the zones have the shape {zones.raster.shape} but the labels have {shape}")
    return Zones.of_map(zones)


def measure(
    labels: Array | Segmentation | str | os.PathLike[str],
    *,
    names: Mapping[int, str] | None = None,
    ratios: Mapping[str, str] | None = None,
    objects: str | int | Sequence[str | int] = (),
    zones: str | Array | None = None,
    pixel_size: str | None = None,
    scale: str | None = None,
    min_size: int | str | None = None,
    min_zone_size: int | str | None = None,
    fill_holes: bool = False,
    drop_edge: bool = False,
    split: bool = False,
    shape: bool = False,
    intensity: bool = False,
    stains: str | None = None,
    positive: str | None = None,
    image: Array | Raster | None = None,
) -> Measurement:
    """Measure areas, ratios and objects, as the options of `colorseg measure` with these names do.

    Parameters
    ----------
    labels
        A result, in which 0 means no data, or an array (height, width), in which it is a class like any other.
        A label map's file is read as the command reads it, with its georeference and scale.
    names
        Every class's name by its label. A model's result has them already.
    ratios
        Such as `{"severity": "lesion/leaf+lesion"}`.
    zones
        `"grid:4x6"`, `"objects:leaf+lesion"`, or an array in which each value but 0 is a zone.
    min_size
        In pixels, or an area such as `"0.5mm2"`. By default, what the result's model has learned.
    image
        Gives the objects their colors, intensities and stains. A result has its own.
    """
    question = Question.parse(
        ratios=parse_ratios(f"{name}={formula}" for name, formula in dict(ratios or {}).items()),
        objects=tuple(map(str, np.ravel(objects).tolist())),
        zones=zones if isinstance(zones, str) else None,
        pixel_size=pixel_size,
        scale=scale,
        min_size=min_size,
        min_zone_size=min_zone_size,
        fill_holes=fill_holes,
        drop_edge=drop_edge,
        split=split,
        shape=shape,
        intensity=intensity,
        stains=stains,
        positive=positive,
    )
    if isinstance(zones, str) and question.zones is None:
        raise UsageError(f"zones are grid:ROWSxCOLUMNS, objects:CLASSES or an array, not {zones!r}")
    if isinstance(labels, Segmentation):
        source, image = labels_of_result(labels, names or {}), labels.raster if image is None else image
    elif isinstance(labels, str | os.PathLike):
        source = LabelSource.open(os.fspath(labels), Settings.max_megapixels)
        source = source._replace(names=names or source.names)
    else:
        source = labels_of_array(array_of(labels), unmasked(labels), names or {})
    picture = None if image is None else Picture(raster_of(image), Settings())
    drawn = None if zones is None or isinstance(zones, str) else zones_of_array(zones, source.raster.shape)
    return measure_labels(
        source.placed_as(picture.raster) if picture else source, question, zones=drawn, picture=picture
    )
