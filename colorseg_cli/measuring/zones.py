"""Zones: the parts of an image that are reported apart. They may overlap, and may cover only a share of a pixel."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError, naming
from ..reading.annotations.formats import is_annotation
from ..reading.grid import Elsewhere, Georeference, Grid
from ..reading.ground import transformed
from ..reading.options import ReadOptions
from ..reading.raster import Raster
from ..reading.truth.files import open_values, whole_file
from ..reading.truth.paired import Paired
from ..reading.truth.values import class_name
from ..support.arrays import Array, Bools, Counts, Doubles, spans
from .labels import LabelSource, label_rows
from .objects import Objects
from .question import Cells, Group, Names
from .runs import Cover, PairSums, Runs
from .scale import Scale

OUTSIDE = -1  # in place of a zone's index
DIGITS = 9  # of `observed`; those beyond are the noise of rounding


class ZoneTotals(NamedTuple):
    """What the zones hold of a label map."""

    # For each pair of a zone and a label that occurs, in ascending order:
    zones: Counts
    labels: Counts
    pixels: Counts  # those whose centers the zone holds
    cover: Doubles  # each pixel counts by the share of it that the zone covers
    area: Doubles
    # For each zone:
    observed: Doubles  # the share of it that holds data
    touches_edge: Bools  # whether it reaches the image's edge, or beyond


class Homes(NamedTuple):
    """Where objects lie. Since zones may overlap, an object may count in several."""

    best: Counts  # for each object, the zone that holds most of it, or `OUTSIDE` if more of it lies in none
    objects: Counts  # each object once for every zone that it counts in,
    zones: Counts  # and that zone


@dataclass(frozen=True)
class Zones:
    names: Array  # of Python objects
    shape: tuple[int, int]
    covers: Callable[[slice], Iterable[Cover]] | None  # of some rows; None if the whole image is the one zone
    overhangs: Doubles | None = None  # the whole size in pixels of each zone that leaves the image, and otherwise 0
    touches_edge: Bools | None = None  # if the zones' pixels cannot tell
    elsewhere: Sequence[str] = ()  # the other zones of a file that serves many images

    @staticmethod
    def whole(shape: tuple[int, int]) -> "Zones":
        return Zones(np.array([None]), shape, None)

    @staticmethod
    def none(shape: tuple[int, int]) -> "Zones":
        return Zones(_numbered(0), shape, lambda _: ())

    @staticmethod
    def of_cells(cells: Cells, shape: tuple[int, int]) -> "Zones":
        """Each pixel belongs to the cell that its center is in."""
        (height, width), (down, across) = shape, cells
        if down > height or across > width:
            raise InputError(f"{width}x{height} pixels are too few for {down} rows and {across} columns")

        def covers(rows: slice) -> list[Cover]:
            y = np.arange(rows.start, rows.stop)[:, None]
            edges = y * (width + 1) + (2 * width * np.arange(across + 1) + across - 1) // (2 * across)
            numbers = (2 * y + 1) * down // (2 * height) * across + np.arange(across)
            return [Cover.of(Runs(edges[:, :-1].ravel(), edges[:, 1:].ravel(), numbers.ravel(), width + 1))]

        return Zones(_numbered(down * across), shape, covers)

    @staticmethod
    def of_map(source: LabelSource, values: Counts | None = None) -> "Zones":
        """Each value but 0 is a zone. `values` lists them in order, if they are known."""
        known = _values_in(source) if values is None else values

        def covers(rows: slice) -> list[Cover]:
            runs = source.rows(rows).without(0)
            return [Cover.of(runs.with_values(known.searchsorted(runs.values)))]

        return Zones(np.array(_named(known, source.names), object), source.raster.shape, covers)

    @staticmethod
    def of_objects(objects: Objects, guests: Runs, shape: tuple[int, int]) -> "Zones":
        """Make each object a zone, together with those of the `guests` that lie in its holes."""
        runs = objects.runs
        if guests.size and objects.size:
            pieces, hosts = guests.cut_by(runs.holes()[0])
            runs = Runs.joined([runs, pieces.with_values(hosts)]).in_order()
        return Zones(_numbered(objects.size), shape, lambda rows: [Cover.of(runs.in_rows(rows))])

    def totals(self, labels: LabelSource, scale: Scale, visit: Callable[[Runs], object] | None = None) -> ZoneTotals:
        """Sum a label map by zone and label, block by block. `visit` is shown each block's runs, from the top down."""

        def sum_block(rows: slice, runs: Runs) -> tuple[Runs | None, list[PairSums], list[PairSums]]:
            kept = runs if visit else None
            if self.covers is None:
                terms = [runs.lengths, runs.lengths, scale.areas(runs)]
                return kept, [PairSums.of(np.zeros_like(runs.values), runs.values, terms)], []
            from .coverage import tally

            sums, extents = [], []
            for cover in self.covers(rows):
                sums.append(tally(scale.evened(cover), runs, scale))
                extents.append(_extents(cover, self.shape))
            return kept, sums, extents

        sums, (sizes, edges) = [PairSums.empty(3)], np.zeros((2, len(self.names)))
        for runs, parts, extents in labels.map_rows(sum_block):
            sums = PairSums.gathered(sums, parts)
            for zones, _, (size, edge) in extents:
                sizes[zones] += size
                edges[zones] += edge
            if visit and runs is not None:
                visit(runs)
        if self.covers is None:
            sizes[:], edges[:] = self.shape[0] * self.shape[1], 1
        if self.overhangs is not None:
            sizes = np.maximum(sizes, self.overhangs)
        touching = edges > 0 if self.touches_edge is None else self.touches_edge
        zones, values, (pixels, cover, area) = PairSums.pooled(sums)
        observed = np.bincount(zones, cover, len(sizes)) / np.where(sizes > 0, sizes, 1)
        return ZoneTotals(zones, values, pixels.astype(np.int64), cover, area, observed.round(DIGITS), touching)

    def holding(self, objects: Objects, pixels: Counts) -> Homes:
        """An object counts in the zone that holds most of it, and in any other that holds more than half of it."""
        if self.covers is None:
            return Homes(np.zeros(objects.size, np.int64), np.arange(objects.size), np.zeros(objects.size, np.int64))
        from .coverage import tally

        sums = [PairSums.empty(3)]
        for rows in spans(self.shape[0], label_rows(self.shape[1])):
            if (runs := objects.runs.in_rows(rows)).size:
                sums = PairSums.gathered(sums, [tally(cover, runs, Scale.in_pixels()) for cover in self.covers(rows)])
        zones, numbers, (_, shared, _) = PairSums.pooled(sums)
        shared = shared.round(DIGITS)
        order = np.lexsort((-shared, numbers))
        first = order[np.diff(numbers[order], prepend=-1) > 0]
        first = first[shared[first] >= (pixels - np.bincount(numbers, shared, objects.size))[numbers[first]]]
        best = np.full(objects.size, OUTSIDE)
        best[numbers[first]] = zones[first]
        counted = (zones == best[numbers]) | (2 * shared > pixels[numbers])
        return Homes(best, numbers[counted], zones[counted])


def zones_of(files: Paired, grid: Grid, options: ReadOptions) -> Zones:
    """Read an image's zones from a label map or from shapes.

    A file that is `optional` serves many images, and gives each only the zones that reach it.
    """
    path = files.only("zones")
    with naming(f"zones {path}"):
        try:
            if is_annotation(path):
                from .polygons import read_zone_edges

                edges = read_zone_edges(path, files, grid, options)
                elsewhere = edges.elsewhere.tolist()
                return Zones(edges.names, grid.shape, edges.covers, edges.overhangs, edges.touches_edge, elsewhere)
            raster = open_values(path, files, grid, options).buffered()
        except Elsewhere:
            if not files.optional:
                raise
            return Zones.none(grid.shape)
        placed = LabelSource(raster, dict(raster.class_names))
        whole = whole_file(path, raster, options) if grid.georeference else raster
        values = _values_in(placed)
        if not (len(values) or (files.optional and grid.georeference)):
            raise InputError("it marks no zone in this image")
        if not (grid.georeference and whole.georeference) or whole.grid == grid:
            return Zones.of_map(placed, values)
        # Resampling loses the zones that are too small, and all that lies off the image.
        every, overhangs = _overhangs(whole, whole.georeference, grid.georeference, grid.shape)
        kept = np.isin(every, values) | (overhangs == 0) | (not files.optional)
        zones = Zones.of_map(placed, every[kept])
        return replace(zones, overhangs=overhangs[kept], elsewhere=_named(every[~kept], placed.names))


def _values_in(source: LabelSource) -> Counts:
    return np.setdiff1d(np.concatenate(list(source.map(lambda runs: np.unique(runs.values)))), [0])


def _named(values: Counts, names: Names) -> list[str]:
    """Call zones by their values, unless their names tell them apart."""
    distinct = len(set(names.values())) == len(names)
    return [(distinct and names.get(value)) or class_name(value) for value in values.tolist()]


def _overhangs(zones: Raster, own: Georeference, place: Georeference, shape: tuple[int, int]) -> tuple[Counts, Doubles]:
    """List the values of a map of zones, and the size in an image's pixels of those whose boxes leave the image."""
    runs = LabelSource(zones, {}).members(Group("", None))
    values, numbers = np.unique(runs.values, return_inverse=True)
    found = Objects(runs.with_values(numbers), values)
    left, top, right, bottom = found.boxes() + np.array([[0], [0], [1], [1]])
    x, y = own.to_map(np.ravel([left, right, right, left]), np.ravel([top, top, bottom, bottom]))
    if own.crs and place.crs and own.crs != place.crs and len(x):
        x, y, _ = transformed(own.crs, place.crs, x, y)
    x, y = np.reshape(place.to_pixels(x, y), (2, 4, len(values)))
    boxes = np.abs((x[2] - x[0]) * (y[3] - y[1]) - (x[3] - x[1]) * (y[2] - y[0])) / 2
    inside = ((x > -0.5) & (x < shape[1] + 0.5) & (y > -0.5) & (y < shape[0] + 0.5)).all(axis=0)
    sizes = np.nan_to_num(found.pixels() * boxes / ((right - left) * (bottom - top)), nan=1)
    return values, np.where(inside, 0, sizes)


def _extents(cover: Cover, shape: tuple[int, int]) -> PairSums:
    """Sum each zone's pixels, with or without data, and count its runs at the image's edge."""
    runs = cover.runs
    return PairSums.of(runs.values, np.zeros_like(runs.values), [cover.shares * runs.lengths, runs.at_edge(shape[0])])


def _numbered(count: int) -> Array:
    return np.arange(1, count + 1).astype(object)
