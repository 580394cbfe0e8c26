"""The outlines of objects, as polygons and as GeoJSON."""

import json
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..support.arrays import Array, Counts, ranges, spans
from ..support.signature import MARK
from . import runs as encoding
from .objects import Objects
from .runs import Runs
from .tables import Table

if TYPE_CHECKING:
    from ..reading.grid import Georeference


# Trace objects along the edges of their pixels, into polygons that are valid and that cover just those pixels.

Polygon = list[Array]  # its shell, then its holes, each a closed ring (corners, 2)
Placing = Callable[[Array, Array], tuple[Array, Array]] | None  # from pixels' corners to other coordinates


def trace(objects: Objects, place: Placing, *, reverse: bool = False) -> Iterator[list[Polygon]]:
    """Yield each object's polygons. It has several where it hangs together only by corners, which a polygon may not.

    In (x, y), shells turn counterclockwise and holes clockwise, unless `reverse` is set.
    """
    order = np.argsort(objects.runs.values, kind="stable")
    firsts = np.append(0, np.cumsum(np.bincount(objects.runs.values)))
    cuts = np.unique(np.append(firsts[firsts.searchsorted(range(0, len(order), encoding.CHUNK))], len(order)))
    for start, stop in pairwise(cuts.tolist()):
        yield from _trace_batch(objects.runs.take(np.sort(order[start:stop])), place, -1 if reverse else 1)


def _trace_batch(runs: Runs, place: Placing, direction: int) -> list[list[Polygon]]:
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
    points = np.column_stack(place(x, y) if place else (x, y))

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


# Objects as GeoJSON: in pixels for QuPath or, if the label map is georeferenced, in its CRS for a GIS.

Json = dict[str, Any]

MEASURES = ("pixels", "area", "perimeter", "length", "width", "circularity")
ROWS_AT_ONCE = 4096
LONGITUDE_LATITUDE = 4326  # the EPSG code of what GeoJSON means by default


def collection_text(found: Sequence[Objects], table: Table, place: "Georeference | None") -> Iterator[str]:
    """Write a collection with one feature on each line, without holding them all."""
    encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=np.ndarray.tolist).encode
    yield encode(_collection(place)).removesuffix("]}")
    for index, feature in enumerate(_features(found, table, place)):
        yield (",\n" if index else "\n") + encode(feature)
    yield "\n]}\n"


def _features(found: Sequence[Objects], table: Table, place: "Georeference | None") -> Iterator[Json]:
    place = place if place and place.mapped else None
    reverse = place is not None and place.transform.determinant < 0
    shapes = chain.from_iterable(trace(each, place.to_map if place else None, reverse=reverse) for each in found)
    for polygons, properties in zip(shapes, _rows(table), strict=True):
        properties["mean_color"] = properties.pop("color")  # QuPath fails on a `color` that is text
        if place is None:
            properties["objectType"] = "detection"
            properties["classification"] = {"name": properties["class"]}
            properties["measurements"] = {name: properties[name] for name in MEASURES}
        kind, coordinates = ("Polygon", polygons[0]) if len(polygons) == 1 else ("MultiPolygon", polygons)
        yield {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}


def _collection(place: "Georeference | None") -> Json:
    """Coordinates stay in the map's CRS, which is named as QGIS does it: in another, the pixels' edges would bend."""
    document: Json = {"type": "FeatureCollection", "generator": MARK.decode()}
    if place and place.mapped and place.crs:
        code = place.crs.to_epsg(confidence_threshold=90)
        if code != LONGITUDE_LATITUDE:
            name = f"urn:ogc:def:crs:EPSG::{code}" if code else place.crs.to_wkt()
            document["crs"] = {"type": "name", "properties": {"name": name}}
    return {**document, "features": []}


def _rows(table: Table) -> Iterator[Json]:
    for span in spans(len(table["object"]), ROWS_AT_ONCE):
        for row in zip(*(column[span].tolist() for column in table.values()), strict=True):
            yield dict(zip(table, row, strict=True))
