"""Lay sums and measures out as tables, with names for zones and classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..reading.truth.values import class_name
from ..support.arrays import Array, Counts, Doubles
from .objects import Objects
from .question import COUNT_COLUMNS, OBJECT_COLUMNS, Lookup, Names
from .runs import PairSums, is_among
from .zones import OUTSIDE, Zones

Table = dict[str, Array]  # by column; an undefined number is NaN, and undefined text is None

FEW_CLASSES = 64
HECTARES = {"m": 1e-4, "km": 100.0}  # in the square of a unit


@dataclass(frozen=True)
class Tables:
    """`totals` hold the pixels and the area of each zone and label."""

    names: Names
    lookup: Lookup
    zones: Zones
    unit: str

    def areas(self, totals: PairSums) -> Table:
        """Every class has a row in every zone, unless the labels are so many that they number objects or regions."""
        named = {label for label, name in self.names.items() if name} | self.lookup.labels
        every = named.union(self.names, totals.second.tolist())
        always = np.array([*(every if len(every) <= FEW_CLASSES else named)], np.int64)
        zones = np.arange(len(self.zones.names)).repeat(len(always))
        blanks = PairSums(zones, np.tile(always, len(self.zones.names)), np.zeros((2, len(zones))))
        zones, labels, (pixels, area) = PairSums.pooled([totals, blanks])
        return {
            "zone": self.zones.names[zones],
            "label": labels,
            "class": self._classes(labels),
            "pixels": pixels.astype(np.int64),
            "fraction": _divided(pixels, self._by_zone(zones, pixels)[zones]),
            "area": area,
            "unit": self._units(len(zones)),
            "hectares": area * HECTARES.get(self.unit, np.nan),
        }

    def ratios(self, totals: PairSums) -> Table:
        zones, labels, (pixels, area) = totals
        ratios = {
            name: _divided(*(self._by_zone(zones, area * is_among(labels, side)) for side in shares))
            for name, shares in self.lookup.ratios.items()
        }
        return {
            "zone": self.zones.names,
            **ratios,
            "zone_pixels": self._by_zone(zones, pixels).astype(np.int64),
            "zone_area": self._by_zone(zones, area),
            "unit": self._units(len(self.zones.names)),
        }

    def counts(self, measured: Sequence[Table]) -> Table:
        """Count each group's objects in each zone."""
        sums = np.zeros((3, len(self.zones.names), len(measured)))
        for group, table in enumerate(measured):
            inside = table["zone"] != OUTSIDE
            for total, term in zip(sums, (inside, table["pixels"], table["area"]), strict=True):
                total[:, group] = self._by_zone(table["zone"][inside], term[inside])
        objects, pixels, area = sums.reshape(3, -1)
        columns = (
            self.zones.names.repeat(len(measured)),
            np.tile(np.array([group.name for group in self.lookup.groups], object), len(self.zones.names)),
            objects.astype(np.int64),
            pixels.astype(np.int64),
            area,
            _divided(area, objects),
            self._units(len(area)),
        )
        return dict(zip(COUNT_COLUMNS, columns, strict=True))

    def objects(self, found: Sequence[Objects], measured: Sequence[Table]) -> Table:
        """List the objects of one group after another."""
        if not measured:
            return {column: np.zeros(0) for column in OBJECT_COLUMNS}
        table = {column: np.concatenate([part[column] for part in measured]) for column in measured[0]}
        classes = [
            self._classes(objects.kinds) if group.labels is None else np.full(objects.size, group.name, object)
            for group, objects in zip(self.lookup.groups, found, strict=True)
        ]
        table |= {
            "object": np.arange(1, len(table["zone"]) + 1),
            "class": np.concatenate(classes),
            "zone": np.append(self.zones.names, np.array([None]))[table["zone"]],  # `OUTSIDE` picks the last
            "unit": self._units(len(table["zone"])),
        }
        return {column: table[column] for column in OBJECT_COLUMNS}

    def _classes(self, labels: Counts) -> Array:
        """Call each class by its name or, if it has none, by its label."""
        distinct, indices = np.unique(labels, return_inverse=True)
        return np.array([self.names.get(label) or class_name(label) for label in distinct.tolist()], object)[indices]

    def _by_zone(self, zones: Counts, terms: Array) -> Doubles:
        return np.bincount(zones, terms, len(self.zones.names)).astype(float)

    def _units(self, rows: int) -> Array:
        return np.array([self.unit], object).repeat(rows)


def _divided(part: Doubles, whole: Doubles) -> Doubles:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
