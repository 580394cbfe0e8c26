"""The features of an annotation file as zones: the edges of their outlines, in an image's pixels."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..errors import blaming_the_file
from ..reading.annotations.drawing import feature_spans
from ..reading.annotations.layer import AREA, Layer
from ..reading.annotations.outlines import KINDS, Outlines, in_pixels, outlines_of
from ..reading.grid import Elsewhere, Grid
from ..reading.options import ReadOptions
from ..reading.truth.classes import names_in
from ..reading.truth.drawn import layer_for
from ..reading.truth.paired import Paired
from ..support.arrays import Array, Bools, Counts, Doubles
from .coverage import cover_of, crossings
from .runs import Cover

CROSSINGS_AT_ONCE = 1 << 18
SLACK = 1e-6  # pixels that an outline may stray beyond the image by rounding


class ZoneEdges(NamedTuple):
    """Edges lead down on the left side of a zone, and up on its right. They are in the order of their upper ends."""

    names: Array  # see `Zones` for the first four
    elsewhere: Array
    overhangs: Doubles
    touches_edge: Bools
    edges: Doubles  # (edges, 4): from x and y to x and y
    zones: Counts  # of each edge
    tops: Doubles
    reaches: Doubles  # how far down the edges up to each one go
    width: int

    def covers(self, rows: slice) -> Iterator[Cover]:
        """Find what the zones cover of some rows, so few zones at a time that overlaps take no memory."""
        first, last = self.reaches.searchsorted(rows.start, "right"), self.tops.searchsorted(rows.stop)
        ends = self.edges[first:last]
        chosen = first + np.flatnonzero(np.maximum(ends[:, 1], ends[:, 3]) > rows.start)
        chosen = chosen[np.argsort(self.zones[chosen], kind="stable")]
        edges, zones = self.edges[chosen], self.zones[chosen]
        before = np.append(0, crossings(edges, rows, self.width).cumsum())
        limits = zones[before.searchsorted(range(0, before[-1], CROSSINGS_AT_ONCE), "right") - 1]
        cuts = np.unique([*zones.searchsorted(limits), *zones.searchsorted(limits, "right"), len(zones)])
        for start, stop in pairwise(cuts.tolist()):  # a zone with very many crossings comes alone
            yield cover_of(edges[start:stop], zones[start:stop], rows, self.width, before[stop] - before[start])


def read_zone_edges(path: str, files: Paired, grid: Grid, options: ReadOptions) -> ZoneEdges:
    """Make each feature a zone, and those of the same name one. Shapes that are no polygons cover whole pixels."""
    layer, (height, width) = layer_for(path, files, grid), grid.shape
    with blaming_the_file():
        spans, outlines = feature_spans(layer, grid), in_pixels(layer, grid)
    names, zone_of, stored = _zones_in(layer, options.class_field)
    rings = Rings.of(outlines)
    y, left, right, features = spans.T
    edges = np.vstack(
        [rings.edges(), np.column_stack([left, y, left, y + 1]), np.column_stack([right, y + 1, right, y])]
    )
    zones = zone_of[np.concatenate([rings.features.repeat(outlines.lengths)[rings.of_areas], features, features])]

    low, high = _bounds(edges, zones, len(names))
    reaching = (np.minimum(high, (width, height)) - np.maximum(low, 0)).min(axis=1) > 0
    for_any_image = layer.shape is None
    if for_any_image and not (files.optional or reaching.any()) and any(each.shapes for each in layer.features):
        raise Elsewhere("its shapes do not overlap the image; are they of another place, or in other coordinates?")
    margins = np.minimum(low, (width, height) - high).min(axis=1)
    overhangs = _overhangs(stored, rings, zone_of, margins < -SLACK)

    kept = reaching if files.optional and for_any_image else np.ones(len(names), bool)
    tops, bottoms = np.minimum(edges[:, 1], edges[:, 3]), np.maximum(edges[:, 1], edges[:, 3])
    order = np.flatnonzero(reaching[zones] & (tops < bottoms))
    order = order[np.argsort(tops[order], kind="stable")]
    return ZoneEdges(
        names[kept],
        names[~kept],
        overhangs[kept],
        ((margins < SLACK) | (overhangs > 0))[kept],
        edges[order],
        (np.cumsum(kept) - 1)[zones[order]],
        tops[order],
        np.maximum.accumulate(bottoms[order]),
        width,
    )


class Rings(NamedTuple):
    """The paths of outlines, taken as closed."""

    outlines: Outlines
    following: Counts  # for each point, the next one in its ring
    turns: Doubles  # each ring's area, positive if it leads down on its left side; 0 for lines and points
    shells: Bools

    @staticmethod
    def of(outlines: Outlines) -> "Rings":
        lengths, ends = outlines.lengths, outlines.lengths.cumsum()
        following = np.arange(1, len(outlines.points) + 1)
        following[ends - 1] = ends - lengths
        x, y = (outlines.points - outlines.points[ends - lengths].repeat(lengths, axis=0)).T
        turns = np.add.reduceat(y * x[following] - x * y[following], ends - lengths) / 2
        turns[outlines.kinds[outlines.figures] != KINDS.index(AREA)] = 0
        return Rings(outlines, following, turns, _shells(outlines))

    @property
    def features(self) -> Counts:
        return self.outlines.features[self.outlines.figures]

    @property
    def of_areas(self) -> Bools:
        """Which points belong to polygons."""
        return (self.outlines.kinds[self.outlines.figures] == KINDS.index(AREA)).repeat(self.outlines.lengths)

    @property
    def areas(self) -> Doubles:
        """Those of holes are negative."""
        return np.where(self.shells, 1, -1) * np.abs(self.turns)

    def edges(self) -> Doubles:
        """List the polygons' edges, turned so that shells add to a zone and holes take from it."""
        points, backward = self.outlines.points, ((self.turns < 0) == self.shells).repeat(self.outlines.lengths)
        edges = np.hstack([points, points[self.following]])
        edges[backward] = edges[backward][:, [2, 3, 0, 1]]
        return edges[self.of_areas]


def _zones_in(layer: Layer, field: str | None) -> tuple[Array, Counts, Rings]:
    """Return the zones' names, each feature's zone, and all rings. One layer may serve many tiles."""
    if (ZoneEdges, field) not in layer.derived:
        named = names_in(layer, field)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(named))}
        zone_of = np.array([numbers[name] for name in named], np.int64)
        layer.derived[ZoneEdges, field] = np.array(list(numbers), object), zone_of, Rings.of(outlines_of(layer))
    return layer.derived[ZoneEdges, field]


def _shells(outlines: Outlines) -> Bools:
    """A figure's first ring is its shell. Later ones are holes, unless they lie apart, as beyond a map's seam."""
    shells, starts = np.diff(outlines.figures, prepend=-1) != 0, outlines.lengths.cumsum() - outlines.lengths
    low, high = np.minimum.reduceat(outlines.points, starts), np.maximum.reduceat(outlines.points, starts)
    shell = 0
    for ring in np.flatnonzero(~shells).tolist():
        shell = ring - 1 if shells[ring - 1] else shell
        shells[ring] = (low[ring] > high[shell]).any() or (high[ring] < low[shell]).any()
    return shells


def _bounds(edges: Doubles, zones: Counts, count: int) -> tuple[Doubles, Doubles]:
    """Find each zone's least and greatest x and y."""
    low, high = np.full((2, count), np.inf), np.full((2, count), -np.inf)
    for axis in (0, 1):
        np.minimum.at(low[axis], zones, np.minimum(edges[:, axis], edges[:, axis + 2]))
        np.maximum.at(high[axis], zones, np.maximum(edges[:, axis], edges[:, axis + 2]))
    return low.T, high.T


def _overhangs(stored: Rings, near: Rings, zone_of: Counts, leaving: Bools) -> Doubles:
    """Find the whole size of the zones that leave the image.

    Parts far from the image have no place in its pixels. They are measured in the file's own coordinates, at the scale
    of the zone's nearer parts.
    """
    is_near = np.isin(stored.outlines.figures, near.outlines.figures)

    def summed(rings: Rings, terms: Array) -> Doubles:
        return np.bincount(zone_of[rings.features], terms, len(leaving)).astype(float)

    pixels, units = summed(near, near.areas * near.shells), summed(stored, stored.areas * (stored.shells & is_near))
    sizes = summed(stored, stored.areas) * pixels / np.where(units > 0, units, np.inf)
    return sizes * (leaving | (summed(stored, ~is_near) > 0))
