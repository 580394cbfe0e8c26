"""Lay sums and measures out as tables, with names for zones and classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..reading.truth.values import class_name
from ..support.arrays import Array, Counts, Doubles
from .objects import Objects
from .question import BATCH_COLUMNS, FEW_CLASSES, Lookup, Names
from .runs import PairSums, is_among
from .zones import Homes, ZoneTotals

Table = dict[str, Array]  # by column; an undefined number is NaN, and undefined text is None

HECTARES = {"m": 1e-4, "km": 100.0}  # in the square of a unit


class Measured(NamedTuple):
    """The objects of one group."""

    objects: Objects
    homes: Homes
    columns: Table  # empty if there are no objects


@dataclass(frozen=True)
class Tables:
    names: Names
    lookup: Lookup
    zone_names: Array
    totals: ZoneTotals
    unit: str

    def areas(self) -> Table:
        """Every class has a row in every zone, unless the labels are so many that they number objects or regions."""
        totals, count = self.totals, len(self.zone_names)
        named = {label for label, name in self.names.items() if name} | self.lookup.labels
        every = named.union(self.names, np.unique(totals.labels).tolist())
        always = np.array([*(every if len(every) <= FEW_CLASSES else named)], np.int64)
        blanks = PairSums(
            np.arange(count).repeat(len(always)), np.tile(always, count), np.zeros((3, count * len(always)))
        )
        found = PairSums(totals.zones, totals.labels, np.array([totals.pixels, totals.cover, totals.area]))
        zones, labels, (pixels, cover, area) = PairSums.pooled([found, blanks])
        area = self._if_seen(zones, area)
        return {
            "label": labels,
            "class": self._classes(labels),
            "pixels": pixels.astype(np.int64),
            "fraction": _divided(cover, self._by_zone(zones, cover)[zones]),
            "area": area,
            "hectares": area * HECTARES.get(self.unit, np.nan),
            **self._about(zones),
        }

    def ratios(self) -> Table:
        zones, labels, pixels, _, area, _, _ = self.totals
        ratios = {
            name: _divided(*(self._by_zone(zones, area * is_among(labels, side)) for side in shares))
            for name, shares in self.lookup.ratios.items()
        }
        every = np.arange(len(self.zone_names))
        return {
            **ratios,
            "zone_pixels": self._by_zone(zones, pixels).astype(np.int64),
            "zone_area": self._if_seen(every, self._by_zone(zones, area)),
            **self._about(every),
        }

    def counts(self, groups: Sequence[Measured]) -> Table:
        """Count each group's objects in each zone, and sum their measures."""
        zones = np.arange(len(self.zone_names)).repeat(len(groups))

        def summed(column: str) -> Doubles:
            """Without such a column, each object counts as 1."""
            sums = [
                self._by_zone(homes.zones, columns[column][homes.objects] if column in columns else None)
                for _, homes, columns in groups
            ]
            return np.array(sums).T.ravel()

        objects, area, positive = summed("objects"), summed("area"), summed("positive")
        return {
            "class": np.tile(np.array([group.name for group in self.lookup.groups], object), len(self.zone_names)),
            "objects": self._if_seen(zones, objects.astype(np.int64)),
            "pixels": summed("pixels").astype(np.int64),
            "area": self._if_seen(zones, area),
            "mean_area": _divided(area, objects),
            "positive": self._if_seen(zones, positive.astype(np.int64)),
            "positive_fraction": _divided(positive, objects),
            "skeleton_length": self._if_seen(zones, summed("skeleton_length")),
            **self._about(zones),
        }

    def objects(self, groups: Sequence[Measured]) -> Table:
        """List the objects of one group after another."""
        classes = [
            self._classes(objects.kinds) if group.labels is None else np.full(objects.size, group.name, object)
            for group, (objects, _, _) in zip(self.lookup.groups, groups, strict=True)
        ]
        if not (groups := [group for group in groups if group.objects.size]):
            return {}
        zones = np.concatenate([group.homes.best for group in groups])
        return {
            **{column: _joined([group.columns[column] for group in groups]) for column in groups[0].columns},
            "object": np.arange(1, len(zones) + 1),
            "class": _joined(classes),
            "zone": np.append(self.zone_names, np.array([None]))[zones],  # `OUTSIDE` picks the last
            "unit": self._units(len(zones)),
        }

    def _about(self, zones: Counts) -> Table:
        return {
            "zone": self.zone_names[zones],
            "unit": self._units(len(zones)),
            "observed": self.totals.observed[zones],
            "touches_edge": self.totals.touches_edge[zones],
        }

    def _if_seen(self, zones: Counts, values: Array) -> Array:
        """What a zone without data holds is unknown, and not 0."""
        seen = self._by_zone(self.totals.zones, None)[zones] > 0
        return values if seen.all() else np.where(seen, values, np.nan)

    def _classes(self, labels: Counts) -> Array:
        """Call each class by its name or, if it has none, by its label."""
        distinct, indices = np.unique(labels, return_inverse=True)
        return np.array([self.names.get(label) or class_name(label) for label in distinct.tolist()], object)[indices]

    def _by_zone(self, zones: Counts, terms: Array | None) -> Doubles:
        return np.bincount(zones, terms, len(self.zone_names)).astype(float)

    def _units(self, rows: int) -> Array:
        return np.array([self.unit], object).repeat(rows)


def arranged(table: Table, columns: Sequence[str]) -> Table:
    """Put a table's columns in the order of its file."""
    return {column: table[column] if table else np.zeros(0) for column in columns if column not in BATCH_COLUMNS}


def _joined(parts: Sequence[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _divided(part: Doubles, whole: Doubles) -> Doubles:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
