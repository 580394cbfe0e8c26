"""Shapes as flat arrays in an image's pixels."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...errors import InputError
from ...support.arrays import Counts, Doubles, Indices, ranges
from ..grid import Grid
from ..ground import transformed
from .formats import LONGITUDE_LATITUDE
from .layer import AREA, LINE, POINTS, Feature, Figure, Layer

if TYPE_CHECKING:
    from ..grid import Georeference


# Polygons, lines and points as flat arrays, and the pixels that they cover.

KINDS = (AREA, LINE, POINTS)
POINTS_AT_ONCE = 1 << 14
Box = tuple[float, float, float, float]  # least x and y, greatest x and y


class Outlines(NamedTuple):
    """Points make paths, and paths make figures."""

    points: Doubles  # (points, 2)
    lengths: Counts  # (paths,): how many points each has
    figures: Counts  # (paths,): which figure each belongs to
    kinds: Counts  # (figures,): indices into `KINDS`
    features: Counts  # (figures,)
    boxes: Doubles  # (paths, 4)

    @staticmethod
    def of(features: Sequence[Feature]) -> "Outlines":
        figures = [
            (number, shape)
            for number, feature in enumerate(features)
            for shape in feature.shapes
            if isinstance(shape, Figure)
        ]
        paths = [(index, path) for index, (_, figure) in enumerate(figures) for path in figure.paths if len(path)]
        points = np.concatenate([np.empty((0, 2)), *(np.asarray(path, float)[:, :2] for _, path in paths)])
        if not (np.abs(points) < 1e12).all():
            raise InputError("some of its coordinates are no finite numbers")
        lengths = np.array([len(path) for _, path in paths], np.int64)
        starts = lengths.cumsum() - lengths
        return Outlines(
            points,
            lengths,
            np.array([index for index, _ in paths], np.int64),
            np.array([KINDS.index(figure.kind) for _, figure in figures], np.int64),
            np.array([number for number, _ in figures], np.int64),
            np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)]),
        )

    def within(self, box: Box) -> "Outlines":
        """Keep the paths that may touch a box. One that goes around it does."""
        keep = (self.boxes[:, :2] <= box[2:]).all(axis=1) & (self.boxes[:, 2:] >= box[:2]).all(axis=1)
        return self._replace(
            points=self.points[keep.repeat(self.lengths)],
            lengths=self.lengths[keep],
            figures=self.figures[keep],
            boxes=self.boxes[keep],
        )

    def spans(self, shape: tuple[int, int]) -> Indices:
        """Return the covered pixels as (row, first column, end column, feature). The points must be in pixels.

        An area covers the pixels whose centers it holds, a line is one pixel wide, and a point covers its pixel.
        """
        figures = self.figures.repeat(self.lengths)
        kinds, ends = self.kinds[figures], self.lengths.cumsum()
        following = np.arange(1, len(self.points) + 1)
        following[ends - 1] = np.where(kinds[ends - 1] == KINDS.index(AREA), ends - self.lengths, ends - 1)
        cuts = np.unique(figures.searchsorted(figures[::POINTS_AT_ONCE])).tolist()  # between figures
        parts = [np.empty((0, 4), np.int32)]
        for part in itertools.starmap(slice, itertools.pairwise([*cuts, len(figures)])):
            edges, area = np.hstack([self.points[part], self.points[following[part]]]), kinds[part] == KINDS.index(AREA)
            for draw, chosen in ((_filled, area), (_traced, ~area)):
                spans = draw(edges[chosen], figures[part][chosen], shape)
                spans[:, 3] = self.features[spans[:, 3]]
                parts.append(spans[spans[:, 1] < spans[:, 2]].astype(np.int32))
        return np.vstack(parts)


def _filled(edges: Doubles, figures: Counts, shape: tuple[int, int]) -> Counts:
    """Find where the edges cross the middle of each row. In order, a figure's crossings lead in and out in turn."""
    height, width = shape
    first, last = np.sort(np.ceil(edges[:, 1::2] - 0.5).clip(0, height).astype(np.int64)).T
    edge, rows = np.arange(len(edges)).repeat(last - first), ranges(first, last - first)
    x0, y0, x1, y1 = edges.T
    x = x0[edge] + (rows + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    columns = np.ceil(x - 0.5).clip(0, width).astype(np.int64)
    lines, columns = np.divmod(np.sort((figures[edge] * height + rows) * (width + 1) + columns), width + 1)
    return np.column_stack([lines[::2] % height, columns[::2], columns[1::2], lines[::2] // height])


def _traced(edges: Doubles, figures: Counts, shape: tuple[int, int]) -> Counts:
    """Walk the edges a pixel at a time. Only the part that is level with the image along its longer axis is walked."""
    start, way = edges[:, :2], edges[:, 2:] - edges[:, :2]
    axis, index = np.abs(way).argmax(axis=1), np.arange(len(edges))
    origin, length = start[index, axis], way[index, axis]
    first, last = np.sort(np.floor([origin, origin + length]).clip(-1, max(shape)).astype(np.int64), axis=0)
    edge, place = index.repeat(last - first + 1), ranges(first, last - first + 1)
    share = ((place + 0.5 - origin[edge]) / np.where(length, length, 1)[edge]).clip(0, 1)
    columns, rows = np.floor(start[edge] + share[:, None] * way[edge]).astype(np.int64).T
    inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
    return np.column_stack([rows, columns, columns + 1, figures[edge]])[inside]


# Bring a layer's coordinates into an image's pixels.

MARGIN = 0.05  # of the image's extent, for the bend of its sides in another CRS


def outlines_of(layer: Layer) -> Outlines:
    """Return all of a layer's outlines, in its own coordinates."""
    if Outlines not in layer.derived:
        layer.derived[Outlines] = Outlines.of(layer.features)
    return layer.derived[Outlines]


def in_pixels(layer: Layer, grid: Grid) -> Outlines:
    """Return the outlines that may touch the image.

    Coordinates without a CRS are pixels on an image that has no georeference. On one that has, they are longitude and
    latitude if they can be, as GeoJSON prescribes, and otherwise in the image's own CRS.
    """
    outlines, place = outlines_of(layer), grid.georeference
    if layer.in_pixels or not len(outlines.points):
        return outlines
    in_degrees = (np.abs(outlines.boxes) <= (360, 90, 360, 90)).all()
    a_speck = len(outlines.points) > 1 and (np.ptp(outlines.points, axis=0) < 1).all()  # if they were pixels
    if place is None and layer.crs is None and not (in_degrees and a_speck):
        return outlines
    if place is None or not place.mapped:
        raise InputError("its shapes are in map coordinates, but the image has no map grid to place them on")
    crs = layer.crs or (LONGITUDE_LATITUDE if in_degrees else None)
    extent = _extent(place, grid.shape)
    near = _reprojected(outlines, crs, place, extent) if crs and place.crs else outlines.within(extent)
    return near._replace(points=np.column_stack(place.to_pixels(*near.points.T)))


def _extent(place: "Georeference", shape: tuple[int, int]) -> Box:
    x, y = place.to_map(np.array([0, 0, 1, 1]) * shape[1], np.array([0, 1, 0, 1]) * shape[0])
    return x.min(), y.min(), x.max(), y.max()


def _reprojected(outlines: Outlines, name: str, place: "Georeference", extent: Box) -> Outlines:
    """Only what lies near the image is transformed, since a projection may not be defined far from it."""
    from rasterio.crs import CRS
    from rasterio.warp import transform_bounds

    crs = CRS.from_wkt(name) if "[" in name else CRS.from_authority(*name.split(":"))
    if crs == place.crs:
        return outlines.within(extent)
    left, bottom, right, top = transform_bounds(place.crs, crs, *extent)
    if left > right:  # across the antimeridian
        left, right = -360, 360
    margin = MARGIN * max(right - left, top - bottom)
    near = outlines.within((left - margin, bottom - margin, right + margin, top + margin))
    points = transformed(crs, place.crs, *near.points.T)[:2].T
    if not np.isfinite(points).all():
        raise InputError("its shapes reach beyond where the image's CRS is defined; clip them to the image")
    return near._replace(points=points)
