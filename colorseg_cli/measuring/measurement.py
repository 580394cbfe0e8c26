"""Measure one label map. The command and the Python function both come here."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError, some_of
from ..reading.grid import Grid
from ..reading.scale import PixelSize
from ..support.arrays import Array
from .intensities import Picture as Picture
from .intensities import measure_intensities
from .labels import LabelSource, members_of
from .objects import Objects
from .question import (
    COMPARISONS,
    COUNT_COLUMNS,
    OBJECT_COLUMNS,
    Area,
    Cells,
    Group,
    Limit,
    Lookup,
    Names,
    Question,
    class_list,
)
from .runs import Runs
from .scale import Scale
from .tables import Measured, Table, Tables, arranged
from .zones import Zones, ZoneTotals

ROUNDING = 1e-9  # relative; an object of just the least size is kept
SPECK = 1000  # a zone this many times smaller than the largest is pointed out
WHOLE = 0.9999  # a zone of which less is observed is pointed out
LEAST_REFERENCE = 100  # pixels; anything smaller is a speck, and would give no exact scale
ALIKE = 0.9  # reference objects of this share of the largest one's size are further copies of it


@dataclass(frozen=True)
class Measurement:
    """The tables of `colorseg measure` for one label map. Each maps a column's name to an array."""

    areas: Table
    ratios: Table
    counts: Table
    objects: Table
    notes: tuple[str, ...]  # what may be wrong with this label map
    remarks: tuple[str, ...]  # which defaults were applied
    _groups: Sequence[Group]
    _found: Sequence[Objects]
    _grid: Grid

    def outlines(self) -> dict[str, Any]:
        """Trace the objects into a GeoJSON feature collection."""
        return json.loads("".join(self.outline_text()))

    def outline_text(self) -> Iterator[str]:
        """The same as text, piece by piece."""
        from .outlines import collection_text

        labels = [
            objects.kinds if group.labels is None else np.full(objects.size, min(group.labels))
            for group, objects in zip(self._groups, self._found, strict=True)
        ]
        return collection_text(self._found, np.concatenate([np.zeros(0, int), *labels]), self.objects, self._grid)


def measure_labels(
    labels: LabelSource, question: Question, *, zones: Zones | None = None, picture: Picture | None = None
) -> Measurement:
    """`zones` come from a file or an array, where the question names none."""
    shape, lookup, notes = labels.raster.shape, question.look_up(labels.names), list[str]()
    if picture and picture.raster.shape != shape:
        sizes = (f"{width}x{height}" for height, width in (picture.raster.shape, shape))
        raise InputError("the image is {} but the label map is {}".format(*sizes))
    if question.needs_image and not picture:
        raise InputError("intensities and stains need the image; give it with --images")
    scale = _scale(labels, question, lookup)
    finder = _Finder(labels, question, scale, notes)
    if isinstance(question.zones, Cells):
        zones = Zones.of_cells(question.zones, shape)
    elif lookup.zones:
        zones = finder.zones(lookup, lookup.zones)
    zones = zones or Zones.whole(shape)
    if not len(zones.names):
        notes.append("it has no zone, and so no areas or ratios")

    totals, members = _scan(labels, zones, scale, lookup)
    found = [finder.objects(members.pop(0), group, question.min_size, split=question.split) for group in lookup.groups]
    seen = measure_intensities(picture, question, found) if picture and found else [{} for _ in found]
    measured = [
        _measured(objects, columns, question, zones, scale) for objects, columns in zip(found, seen, strict=True)
    ]

    notes += [*labels.raster.notes, *_strangers(totals, labels.names), *_shortfalls(zones, totals, labels.raster.grid)]
    tables = Tables(labels.names, lookup, zones.names, totals, scale.size.unit)
    columns = question.tables(picture.values.bands if picture and question.intensity else 0)
    return Measurement(
        areas=arranged(tables.areas(), columns["areas"]),
        ratios=arranged(tables.ratios(), columns["ratios"]),
        counts=arranged(tables.counts(measured), columns.get("counts", COUNT_COLUMNS)),
        objects=arranged(tables.objects(measured), columns.get("objects", OBJECT_COLUMNS)),
        notes=tuple(dict.fromkeys(notes)),
        remarks=tuple(dict.fromkeys(finder.remarks)),
        _groups=lookup.groups,
        _found=found,
        _grid=labels.raster.grid,
    )


@dataclass
class _Finder:
    """Finds objects, and cleans them up as the question says."""

    labels: LabelSource
    question: Question
    scale: Scale
    notes: list[str]
    remarks: list[str] = field(default_factory=list)

    def objects(self, runs: Runs, group: Group, least: Area | None, *, split: bool) -> Objects:
        numbered = group.labels is None and self.labels.zero_is_class
        objects = Objects.of(runs, numbered=numbered, fill_holes=self.question.fill_holes, split=split)
        if objects.joined:
            self.notes.append(
                f"{objects.joined} label(s) in several pieces count as one object each; "
                "if labels are classes, name them, as in --objects 1"
            )
        if least is None and (learned := self.labels.least_size(group)) > 1:
            least = Area(learned, "px")
            self.remarks.append(
                f"{group.name}: objects under {learned} pixels are not counted, as the model learned from its truth; "
                "--min-size sets another limit"
            )
        if least and least.unit == "px":
            objects = objects.only(objects.pixels() >= least.value)
        elif least:
            objects = objects.only(objects.areas(self.scale) >= self.scale.in_unit(least) * (1 - ROUNDING))
        return objects.only(~objects.at_edge(self.labels.raster.height)) if self.question.drop_edge else objects

    def zones(self, lookup: Lookup, group: Group) -> Zones:
        """Other classes that are being measured count as part of an object that encloses them."""
        question, guests = self.question, Group("", lookup.labels - group.labels if group.labels else frozenset())
        blocks = self.labels.map(lambda runs: (members_of(runs, group), members_of(runs, guests)))
        own, enclosed = map(Runs.joined, zip(*blocks, strict=True))
        split = question.split and (not lookup.groups or any(group.labels == each.labels for each in lookup.groups))
        objects = self.objects(own, group, question.min_zone_size or question.min_size, split=split)
        sizes = objects.pixels()
        specks = 0 if question.min_zone_size else np.count_nonzero(sizes * SPECK < sizes.max(initial=0))
        if specks:
            self.notes.append(f"{specks} of its {objects.size} zones are specks; --min-zone-size leaves them out")
        return Zones.of_objects(objects, enclosed, self.labels.raster.shape)


def _scale(labels: LabelSource, question: Question, lookup: Lookup) -> Scale:
    """A reference is the largest object of its class, with its holes, since glare on a coin is still coin."""
    if not (question.scale and lookup.reference):
        return Scale.of(labels.raster, question.pixel_size)
    name, area = question.scale
    objects = Objects.of(labels.members(lookup.reference), fill_holes=True)
    sizes = objects.pixels()
    largest = sizes.max(initial=0)
    if largest < max(LEAST_REFERENCE, labels.least_size(lookup.reference)):
        raise InputError(
            f"it shows no {name} to take the scale from" + f", only specks of up to {largest} pixels" * bool(largest)
        )
    copies = sizes >= ALIKE * largest
    if 2 * sizes[copies].sum() <= sizes.sum() or (2 * sizes[~copies] > largest).any():
        raise InputError(f"its {name} is in pieces, or is one of several that differ in size, and so gives no scale")
    if objects.at_edge(labels.raster.height)[copies].any():
        raise InputError(f"its {name} is cut off by the image's edge, and so gives no scale")
    side = float(np.sqrt(area.value / sizes[copies].mean()))
    return Scale(PixelSize(side, side, area.unit))


def _scan(labels: LabelSource, zones: Zones, scale: Scale, lookup: Lookup) -> tuple[ZoneTotals, list[Runs]]:
    """Sum the pixels and the area of each zone and label, and keep the runs of each group."""
    blocks: list[list[Runs]] = []
    totals = zones.totals(labels, scale, lambda runs: blocks.append([members_of(runs, each) for each in lookup.groups]))
    return totals, [Runs.joined(parts) for parts in zip(*blocks, strict=True)]


def _measured(objects: Objects, seen: Table, question: Question, zones: Zones, scale: Scale) -> Measured:
    """`seen` has the columns that come from the image."""
    if not objects.size:
        return Measured(objects, zones.holding(objects, np.zeros(0, np.int64)), {})
    from .shapes import measure_shapes

    columns = measure_shapes(objects, scale, zones.shape[0], fully=question.shape)
    columns |= {"color": np.full(objects.size, None), **seen}
    if question.positive:
        columns["positive"] = _are_positive(columns, question.positive)
    return Measured(objects, zones.holding(objects, columns["pixels"]), columns)


def _are_positive(columns: Table, limit: Limit) -> Array:
    if limit.column not in columns:
        raise InputError(f"its image has too few bands for {limit.column}")
    return COMPARISONS[limit.comparison](columns[limit.column], limit.value)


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
    strange = set(np.unique(totals.labels).tolist()) - {0, *names} if names else ()
    return [f"some pixels have values that are no class: {class_list(strange)}"] if strange else []
