"""Measure a result or a label map, or the change between two."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import CLUSTERED_ALONE, FITTED_APART, InputError, UsageError
from ..inputs.pairing import Location
from ..measuring.change import ChangeMap, compare, open_map
from ..measuring.labels import LabelSource, label_rows
from ..measuring.measurement import Measurement, Picture, measure_labels
from ..measuring.question import Cells, Names, Question, parse_pixel_size, parse_ratios, parse_zones
from ..measuring.tables import Table
from ..measuring.zones import Zones, zones_of
from ..reading.block import Block
from ..reading.grid import Grid
from ..reading.options import ReadOptions
from ..reading.raster import Raster
from ..reading.truth.labelmap import one_band
from ..reading.truth.paired import Paired
from ..segmentation import Segmentation
from ..settings import Settings
from ..support.arrays import Array, Bools, spans
from .arguments import FilePath, array_of, raster_of, unmasked

Labels = Array | Segmentation | FilePath


def labels_of_array(array: Array, valid: Bools | None, names: Names) -> LabelSource:
    return LabelSource(Raster.from_array(one_band(array), valid, raw=True), names)


def labels_of_result(result: Segmentation, names: Names) -> LabelSource:
    raster = replace(result.raster, bands=1, read=lambda rows: Block(result.rows(rows)[..., None], None))
    own = dict(enumerate(result.names or [""] * len(result.pixels), 1))
    sizes = {label: each.min_size for label, each in enumerate(result.classes, 1)}
    return LabelSource(raster, {**own, **names}, zero_is_class=False, least_sizes=sizes)


def zones_from(zones: Array | FilePath | None, grid: Grid, options: ReadOptions) -> Zones | None:
    """Take an array, a grid or a file."""
    if zones is None:
        return None
    if not isinstance(zones, str | os.PathLike):
        source = labels_of_array(array_of(zones), unmasked(zones), {})
        if source.raster.shape != grid.shape:
            raise InputError(f"the zones have the shape {source.raster.shape} but the labels have {grid.shape}")
        return Zones.of_map(source)
    if isinstance(cells := parse_zones(os.fspath(zones)), Cells):
        return Zones.of_cells(cells, grid.shape)
    place = Location.parse(os.fspath(zones))
    if not os.path.isfile(place.path):
        raise UsageError(f"zones are a grid such as grid:4x6, an array or a file, not {os.fspath(zones)!r}")
    return zones_of(Paired((place.path,), shared=True, layer=place.layer), grid, options)


def measure(
    labels: Array | Segmentation | FilePath,
    *,
    names: Mapping[int, str] | None = None,
    ratios: Mapping[str, str] | None = None,
    objects: str | int | Sequence[str | int] = (),
    zones: Array | FilePath | None = None,
    zone_field: str | None = None,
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
        `"grid:4x6"`, `"objects:leaf+lesion"`, a file of polygons or of zones' numbers, or an array in which each
        value but 0 is a zone.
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
    if isinstance(labels, Segmentation):
        source, image = labels_of_result(labels, names or {}), labels.raster if image is None else image
    elif isinstance(labels, str | os.PathLike):
        source = LabelSource.open(os.fspath(labels), Settings.max_megapixels)
        source = source._replace(names=names or source.names)
    else:
        source = labels_of_array(array_of(labels), unmasked(labels), names or {})
    picture = None if image is None else Picture(raster_of(image), Settings())
    source = source.placed_as(picture.raster) if picture else source
    drawn = None if question.zones else zones_from(zones, source.raster.grid, ReadOptions(class_field=zone_field))
    return measure_labels(source, question, zones=drawn, picture=picture)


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
