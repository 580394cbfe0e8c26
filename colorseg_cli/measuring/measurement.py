"""Measure one label map. The command and the Python function both come here."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, some_of
from ..reading.grid import Grid
from ..reading.raster import Raster
from ..settings import Settings
from .labels import LabelSource
from .objects import Moments, Objects
from .question import COUNT_COLUMNS, OBJECT_COLUMNS, Cells, Group, Lookup, Names, Question, class_list
from .runs import Runs, is_among
from .scale import Scale
from .tables import Measured, Table, Tables, arranged
from .zones import Zones, ZoneTotals

SPECK = 1000  # a zone this many times smaller than the largest is pointed out
WHOLE = 0.9999  # a zone of which less is observed is pointed out


class Picture(NamedTuple):
    """The image that a label map was made of, and the settings that choose its bands."""

    raster: Raster
    settings: Settings


@dataclass(frozen=True)
class Measurement:
    """The tables of `colorseg measure` for one label map. Each maps a column's name to an array."""

    areas: Table
    ratios: Table
    counts: Table
    objects: Table
    notes: tuple[str, ...]
    _found: Sequence[Objects]
    _grid: Grid

    def outlines(self) -> dict[str, Any]:
        """Trace the objects into a GeoJSON feature collection."""
        return json.loads("".join(self.outline_text()))

    def outline_text(self) -> Iterator[str]:
        """The same as text, piece by piece."""
        from .outlines import collection_text

        return collection_text(self._found, self.objects, self._grid.georeference)


def measure_labels(
    labels: LabelSource, question: Question, *, zones: Zones | None = None, picture: Picture | None = None
) -> Measurement:
    """`zones` come from a file or an array, where the question names none."""
    shape, lookup, notes = labels.raster.shape, question.look_up(labels.names), list[str]()
    if picture and picture.raster.shape != shape:
        sizes = (f"{width}x{height}" for height, width in (picture.raster.shape, shape))
        raise InputError("the image is {} but the label map is {}".format(*sizes))
    scale = Scale.of(labels.raster, question.pixel_size)
    if isinstance(question.zones, Cells):
        zones = Zones.of_cells(question.zones, shape)
    elif lookup.zones:
        zones, notes = _object_zones(labels, question, lookup, lookup.zones)
    zones = zones or Zones.whole(shape)
    if not len(zones.names):
        notes.append("it has no zone, and so no areas or ratios")

    totals, members = _scan(labels, zones, scale, lookup)
    found = [Objects.of(runs, split=question.split, min_size=question.min_size) for runs in members]
    measured = [_measure_objects(objects, zones, scale, shape) for objects in found]
    if picture and found:
        from .objects import mean_colors

        for group, colors in zip(measured, mean_colors(*picture, found), strict=True):
            group.columns["color"] = np.array(colors, object)
    notes += [*labels.raster.notes, *_strangers(totals, labels.names), *_shortfalls(zones, totals, labels.raster.grid)]
    tables, columns = Tables(labels.names, lookup, zones.names, totals, scale.size.unit), question.tables()
    return Measurement(
        areas=arranged(tables.areas(), columns["areas"]),
        ratios=arranged(tables.ratios(), columns["ratios"]),
        counts=arranged(tables.counts(measured), columns.get("counts", COUNT_COLUMNS)),
        objects=arranged(tables.objects(measured), columns.get("objects", OBJECT_COLUMNS)),
        notes=tuple(notes),
        _found=found,
        _grid=labels.raster.grid,
    )


def _measure_objects(objects: Objects, zones: Zones, scale: Scale, shape: tuple[int, int]) -> Measured:
    moments = Moments.of(objects)
    (x, y), (left, top, right, bottom) = moments.centroids, moments.boxes
    metric = scale.metric(x, y)
    perimeter, (length, width) = moments.perimeters(metric), moments.axes(metric)
    area = np.zeros(objects.size)
    for runs in objects.runs.chunks():
        np.add.at(area, runs.values, scale.areas(runs))
    columns = {
        "pixels": moments.pixels,
        "area": area,
        "perimeter": perimeter,
        "length": length,
        "width": width,
        "circularity": np.minimum(4 * np.pi * area / perimeter**2, 1),  # a few pixels can come out rounder than a disk
        "x": x,
        "y": y,
        "left": left,
        "top": top,
        "right": right,
        "bottom": bottom,
        "touches_edge": (left == 0) | (top == 0) | (right == shape[1] - 1) | (bottom == shape[0] - 1),
        "color": np.full(objects.size, None),
    }
    return Measured(objects, zones.holding(objects, moments.pixels), columns)


def _scan(labels: LabelSource, zones: Zones, scale: Scale, lookup: Lookup) -> tuple[ZoneTotals, list[Runs]]:
    """Sum the pixels and the area of each zone and label, and keep the runs of each group."""
    blocks: list[list[Runs]] = []
    totals = zones.totals(labels, scale, lambda runs: blocks.append([_members(runs, each) for each in lookup.groups]))
    return totals, [Runs.joined(parts) for parts in zip(*blocks, strict=True)]


def _shortfalls(zones: Zones, totals: ZoneTotals, grid: Grid) -> list[str]:
    """Point out the parcels whose hectares do not add up to their size, since a scene does not show all of them."""
    if zones.overhangs is None or not grid.georeference:
        return []
    short = {
        "have no data, and so no areas": totals.observed == 0,
        "are seen only in part, as the column `observed` says": (totals.observed > 0) & (totals.observed < WHOLE),
    }
    lists = {what: zones.names[which].tolist() for what, which in short.items()}
    return [f"{len(names)} zone(s) {what}: {some_of(names)}" for what, names in lists.items() if names]


def _strangers(totals: ZoneTotals, names: Names) -> list[str]:
    """Point out values that a correction brought in, as a soft brush or a wrong color does."""
    strange = set(np.unique(totals.labels).tolist()) - names.keys() if names else ()
    return [f"some pixels have values that are no class: {class_list(strange)}"] if strange else []


def _members(runs: Runs, group: Group) -> Runs:
    """Pick a group's runs, with one value for all that may join."""
    if group.labels is None:
        return runs.without(0)
    runs = runs.take(is_among(runs.values, group.labels))
    return runs.with_values(np.zeros_like(runs.values))


def _object_zones(labels: LabelSource, question: Question, lookup: Lookup, group: Group) -> tuple[Zones, list[str]]:
    """Other classes that are being measured count as part of an object that encloses them."""
    guests = Group("", lookup.labels - group.labels if group.labels else frozenset())
    blocks = labels.map(lambda runs: (_members(runs, group), _members(runs, guests)))
    own, enclosed = map(Runs.joined, zip(*blocks, strict=True))
    objects = Objects.of(
        own,
        split=question.split and (not lookup.groups or any(group.labels == each.labels for each in lookup.groups)),
        min_size=question.min_zone_size or question.min_size,
    )
    sizes = np.bincount(objects.runs.values, objects.runs.lengths)
    specks = 0 if question.min_zone_size else np.count_nonzero(sizes * SPECK < sizes.max(initial=0))
    notes = [f"{specks} of its {objects.size} zones are specks; --min-zone-size leaves them out"] if specks else []
    return Zones.of_objects(objects, enclosed, labels.raster.shape), notes
