"""The outlines of objects as GeoJSON: in pixels for QuPath or, if the label map is georeferenced, in its CRS.

They follow the edges of the pixels, so that the polygons are valid and cover just the objects' pixels.
"""

import json
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..reading.grid import Georeference, Grid
from ..reading.truth.values import COLOR
from ..support.arrays import Array, Counts, ranges, spans
from ..support.signature import MARK
from ..writing.class_colors import class_color
from .objects import Objects
from .question import NO_MEASURES
from .runs import Runs
from .tables import Table

Json = dict[str, Any]
Polygon = list[Array]  # its shell, then its holes, each a closed ring (corners, 2)

PLACES = ("x", "y", "left", "top", "right", "bottom")  # which QuPath knows from the outline
ROWS_AT_ONCE = 4096
LONGITUDE_LATITUDE = 4326  # the EPSG code of what GeoJSON means by default


class Placing(NamedTuple):
    """From the corners of pixels to the file's coordinates.

    Longitudes stay within ±180°, so shapes are cut at the antimeridian (RFC 7946, 3.1.9). For that, the columns from
    `seam` on are moved by one, which parts the pixels on its two sides.
    """

    place: Georeference | None
    code: int | None = None
    seam: int = 0
    shifts: tuple[float, float] = (0, 0)  # of the longitudes before and from the seam

    @staticmethod
    def of(grid: Grid) -> "Placing":
        place = grid.georeference
        if not (place and place.mapped):
            return Placing(None)
        code = place.crs.to_epsg(confidence_threshold=90) if place.crs else None
        if code != LONGITUDE_LATITUDE or place.transform.b:
            return Placing(place, code)
        turns = (place.to_map(np.arange(grid.shape[1]) + 0.5, np.zeros(1))[0] + 180) // 360
        seam = int((turns != turns[0]).argmax())
        return Placing(place, code, seam, (-360 * turns[0], -360 * turns[seam]))

    def parted(self, runs: Runs) -> Runs:
        if not self.seam:
            return runs
        y, left = np.divmod(runs.starts, runs.stride)
        right, origins = left + runs.lengths, y * (runs.stride + 1)
        before = Runs(origins + left, origins + np.minimum(right, self.seam), runs.values, runs.stride + 1)
        after = Runs(origins + np.maximum(left, self.seam) + 1, origins + right + 1, runs.values, runs.stride + 1)
        both = Runs.joined([before, after])
        return both.take(both.lengths > 0).in_order()

    def points(self, x: Counts, y: Counts) -> Array:
        if self.place is None:
            return np.column_stack([x, y])
        moved = (x > self.seam) & (self.seam > 0)
        east, north = self.place.to_map(x - moved, y)
        return np.column_stack([east + np.where(moved, self.shifts[1], self.shifts[0]), north])

    @property
    def direction(self) -> int:
        """Shells turn counterclockwise and holes clockwise (RFC 7946, 3.1.6)."""
        return -1 if self.place and self.place.transform.determinant < 0 else 1


def collection_text(found: Sequence[Objects], labels: Counts, table: Table, grid: Grid) -> Iterator[str]:
    """Write a collection with one feature on each line, without holding them all. `labels` give them their colors."""
    encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=np.ndarray.tolist).encode
    placing = Placing.of(grid)
    yield encode(_collection(placing)).removesuffix("]}")
    for index, feature in enumerate(_features(found, labels, table, placing)):
        yield (",\n" if index else "\n") + encode(feature)
    yield "\n]}\n"


def _collection(placing: Placing) -> Json:
    """Coordinates stay in the map's CRS, which is named as QGIS does it: in another, the pixels' edges would bend."""
    document: Json = {"type": "FeatureCollection", "generator": MARK.decode()}
    if placing.place and placing.place.crs and placing.code != LONGITUDE_LATITUDE:
        name = f"urn:ogc:def:crs:EPSG::{placing.code}" if placing.code else placing.place.crs.to_wkt()
        document["crs"] = {"type": "name", "properties": {"name": name}}
    return {**document, "features": []}


def _features(found: Sequence[Objects], labels: Counts, table: Table, placing: Placing) -> Iterator[Json]:
    batches = (objects.runs_of(batch).in_order() for objects in found for batch in objects.batches())
    shapes = chain.from_iterable(_trace(placing.parted(runs), placing) for runs in batches)
    measures = [name for name in table if name not in (*NO_MEASURES, *PLACES)]
    for polygons, label, properties in zip(shapes, labels.tolist(), _rows(table), strict=True):
        properties["mean_color"] = properties.pop("color")  # QuPath fails on a `color` that is text
        if placing.place is None:
            color = (label - COLOR).to_bytes(3) if label >= COLOR else class_color(label)
            properties["objectType"] = "detection"
            properties["classification"] = {"name": properties["class"], "color": list(color)}  # it needs both
            properties["measurements"] = {name: +properties[name] for name in measures if properties[name] is not None}
        kind, coordinates = ("Polygon", polygons[0]) if len(polygons) == 1 else ("MultiPolygon", polygons)
        yield {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}


def _rows(table: Table) -> Iterator[Json]:
    """JSON has no NaN."""
    for span in spans(len(table["object"]), ROWS_AT_ONCE):
        cells = (np.where(column[span] == column[span], column[span], np.array(None)) for column in table.values())
        for row in zip(*(column.tolist() for column in cells), strict=True):
            yield dict(zip(table, row, strict=True))


def _trace(runs: Runs, placing: Placing) -> list[list[Polygon]]:
    """List each object's polygons. It has several where it hangs together only by corners, which a polygon may not."""
    parts = runs.components(diagonal=False)
    order = np.lexsort((parts, runs.values))
    runs, parts = runs.take(order), parts[order]

    # Each run has two edges: its left side, which leads up, and its right side, which leads down.
    begins = np.concatenate([runs.starts + runs.stride, runs.stops])
    ends = np.concatenate([runs.starts, runs.stops + runs.stride])
    edges, firsts = _cycles(_successors(begins, ends, np.tile(parts, 2)), runs.size)

    # Where an edge does not end at the next one's beginning, both points are corners.
    following = np.append(edges[1:], 0)
    following[firsts[1:] - 1] = edges[firsts[:-1]]
    turns = ends[edges] != begins[following]
    corners = np.column_stack([ends[edges], begins[following]])[turns].reshape(-1)
    counts = 2 * np.add.reduceat(turns, firsts[:-1], dtype=np.int64)
    offsets = np.cumsum(counts) - counts
    closed = ranges(offsets, counts + 1)
    closed[np.cumsum(counts + 1) - 1] = offsets
    y, x = np.divmod(corners[closed], runs.stride)
    points, direction = placing.points(x, y), placing.direction

    traced: list[list[Polygon]] = []
    heads, start, last_object, last_part = edges[firsts[:-1]], 0, -1, -1
    for number, part, count in zip(runs.values[heads].tolist(), parts[heads].tolist(), counts.tolist(), strict=True):
        if number != last_object:
            traced.append([])
        if part != last_part:  # a part's first ring starts at its first pixel, and so is its shell
            traced[-1].append([])
        traced[-1][-1].append(points[start : start + count + 1][::direction])
        start, last_object, last_part = start + count + 1, number, part
    return traced


def _successors(begins: Counts, ends: Counts, parts: Counts) -> Counts:
    """Find each edge's next. Along a grid line, a part's nth edge to end is followed by its nth to begin.

    Where a part touches itself at a corner, left sides go first. That keeps each ring to one side of the corner.
    """
    successors = np.empty(len(begins), np.int64)
    successors[np.lexsort((ends, parts))] = np.lexsort((begins, parts))
    return successors


def _cycles(successors: Counts, seeds: int) -> tuple[Counts, Counts]:
    """List the cycles through the first `seeds` nodes one after another, and where each starts and the last ends."""
    unvisited, nodes, firsts = successors.copy().data, array("q"), [0]
    for node in range(seeds):
        if unvisited[node] >= 0:
            while (following := unvisited[node]) >= 0:
                nodes.append(node)
                unvisited[node], node = -1, following
            firsts.append(len(nodes))
    return np.array(nodes), np.array(firsts)
