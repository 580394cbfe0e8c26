"""Polygons, lines and points as flat arrays, and the way from their coordinates to an image's pixels."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...support.arrays import Bools, Counts, Doubles, ranges
from ..grid import Georeference, Grid
from ..ground import transformed
from .formats import LONGITUDE_LATITUDE
from .layer import AREA, LINE, POINTS, Feature, Figure, Layer

if TYPE_CHECKING:
    from rasterio.crs import CRS


KINDS = (AREA, LINE, POINTS)
MARGIN = 0.05  # of the image's extent, for the bend of its sides in another CRS
REACHES = (30, 3, 0)  # degrees beyond the image, at which shapes are cut off; the first that can be projected serves
METERS = 1e5  # in a degree, roughly
BEND = 0.01  # pixels that a piece of a reprojected edge may stray from its true course
SHORT = 4, 1, 1  # pixels, for each round of dividing edges; the bend of a shorter one is not looked at
MOST_PIECES = 256  # of an edge, in one round
Box = tuple[float, float, float, float]  # least x and y, greatest x and y


class Outlines(NamedTuple):
    """Points make paths, and paths make figures."""

    points: Doubles  # (points, 2)
    lengths: Counts  # (paths,): how many points each has
    figures: Counts  # (paths,): which figure each belongs to
    kinds: Counts  # (figures,): indices into `KINDS`
    features: Counts  # (figures,)
    boxes: Doubles  # (paths, 4): around each, in the layer's coordinates

    @staticmethod
    def of(features: Sequence[Feature]) -> "Outlines":
        figures = [
            (number, shape)
            for number, feature in enumerate(features)
            for shape in feature.shapes
            if isinstance(shape, Figure)
        ]
        paths = [(index, path) for index, (_, figure) in enumerate(figures) for path in figure.paths if len(path)]
        points = np.concatenate([np.empty((0, 2)), *(_points_of(path) for _, path in paths)])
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

    @property
    def of_areas(self) -> Bools:
        """Which paths are rings."""
        return self.kinds[self.figures] == KINDS.index(AREA)

    @property
    def following(self) -> Counts:
        """The point that each point's edge leads to. A ring is closed, and the end of a line leads to itself."""
        following, ends = np.arange(1, len(self.points) + 1), self.lengths.cumsum()
        following[ends - 1] = np.where(self.of_areas, ends - self.lengths, ends - 1)
        return following

    def edges(self, *, areas: bool) -> tuple[Doubles, Counts]:
        """Return the edges of the areas or of the rest, from x and y to x and y, and the figure of each."""
        chosen = (self.of_areas == areas).repeat(self.lengths)
        edges = np.hstack([self.points[chosen], self.points[self.following[chosen]]])
        return edges, self.figures.repeat(self.lengths)[chosen]

    def within(self, box: Box, turns: Sequence[float] = (0,)) -> "Outlines":
        """Keep the paths that may touch a box when they are moved east by one of `turns`. One around it does."""
        found = [
            np.flatnonzero((self.boxes[:, :2] <= moved[2:]).all(axis=1) & (self.boxes[:, 2:] >= moved[:2]).all(axis=1))
            for moved in (np.subtract(box, (turn, 0, turn, 0)) for turn in turns)
        ]
        paths, east = np.concatenate(found), np.repeat(turns, [len(each) for each in found])
        order = np.argsort(self.figures[paths], kind="stable")
        paths, lengths = paths[order], self.lengths[paths[order]]
        points = self.points[ranges(self.lengths.cumsum()[paths] - lengths, lengths)]
        points[:, 0] += east[order].repeat(lengths)
        return self._replace(points=points, lengths=lengths, figures=self.figures[paths], boxes=self.boxes[paths])

    def divided(self, edges: Counts, shares: Doubles) -> "Outlines":
        """Add points at some shares of the way along some edges. Both must be in order."""
        start, end = self.points[edges], self.points[self.following[edges]]
        added = np.bincount(self.lengths.cumsum().searchsorted(edges, "right"), minlength=len(self.lengths))
        points = np.insert(self.points, edges + 1, start + shares[:, None] * (end - start), axis=0)
        return self._replace(points=points, lengths=self.lengths + added)

    def clipped(self, box: Box) -> "Outlines":
        """Lay what is outside a box onto its sides, which changes nothing inside it."""
        if (self.points >= box[:2]).all() and (self.points <= box[2:]).all():
            return self
        start, way = np.tile(self.points, 2), np.tile(self.points[self.following] - self.points, 2)
        shares = np.sort((box - start) / np.where(way, way, np.inf))
        crossing = (shares > 0) & (shares < 1)
        divided = self.divided(np.nonzero(crossing)[0], shares[crossing])
        return divided._replace(points=divided.points.clip(box[:2], box[2:]))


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
    if crs and place.crs and (source := _crs_of(crs)) != place.crs:
        return _reprojected(outlines, source, place, extent)
    near = outlines.within(extent, (-360, 0, 360) if place.crs and place.crs.is_geographic else (0,))
    return near._replace(points=np.column_stack(place.to_pixels(*near.points.T)))


def _points_of(path: Any) -> Doubles:
    """A position may have a height as well, and need not have one everywhere."""
    try:
        pairs = path if isinstance(path, np.ndarray) else [(x, y) for x, y, *_ in path]
        return np.asarray(pairs, float).reshape(len(path), 2)
    except (TypeError, ValueError, OverflowError):
        raise InputError("some of its coordinates are no pairs of numbers") from None


def _extent(place: Georeference, shape: tuple[int, int]) -> Box:
    x, y = place.to_map(np.array([0, 0, 1, 1]) * shape[1], np.array([0, 1, 0, 1]) * shape[0])
    return x.min(), y.min(), x.max(), y.max()


def _crs_of(name: str) -> "CRS":
    import rasterio
    from rasterio.crs import CRS

    try:
        with rasterio.Env():  # or else GDAL prints its complaint
            return CRS.from_wkt(name) if "[" in name else CRS.from_authority(*name.split(":"))
    except ValueError:
        raise InputError(f"its CRS, {name[:40]}, is not known; export it again in longitude and latitude") from None


def _reprojected(outlines: Outlines, crs: "CRS", place: Georeference, extent: Box) -> Outlines:
    """Only what lies near the image is transformed, since a projection may not be defined far from it."""
    box, turns = _surroundings(crs, place.crs, extent, outlines.boxes[:, 2].max())
    near, in_degrees = outlines.within(box, turns), bool(place.crs and place.crs.is_geographic)

    def projected(points: Doubles) -> Doubles:
        x, y, _ = transformed(crs, place.crs, *points.T)
        if in_degrees:  # a grid may run past 180°
            x += 360 * np.round(((points[:, 0] if crs.is_geographic else (extent[0] + extent[2]) / 2) - x) / 360)
        return np.column_stack(place.to_pixels(x, y))

    for reach in REACHES if len(near.points) else ():
        wide = np.add(box, np.multiply((-1, -1, 1, 1), reach if crs.is_geographic else reach * METERS))
        if placed := _bent(near.clipped(tuple(wide)), projected):
            return placed
    if len(near.points):
        raise InputError("its shapes reach beyond where the image's CRS is defined; clip them to the image")
    return near


def _surroundings(crs: "CRS", own: "CRS | None", extent: Box, east: float) -> tuple[Box, list[float]]:
    """Return a box around the image in another CRS, and the turns by which shapes up to `east` may meet it."""
    from rasterio.warp import transform_bounds

    both_in_degrees = crs.is_geographic and own and own.is_geographic
    is_global = both_in_degrees and extent[2] - extent[0] > 180
    left, bottom, right, top = extent if is_global else transform_bounds(own, crs, *extent)
    if not np.isfinite([left, bottom, right, top]).all():  # the image shows more of the earth than this CRS can
        left, bottom, right, top = np.multiply((-180, -90, 180, 90), 1 if crs.is_geographic else 100 * METERS)
    if crs.is_geographic:
        right += 360 * (left > right)  # across the antimeridian
        left, right = np.add((left, right), 360 * round((extent[0] - left) / 360) if both_in_degrees else 0)
    margin = MARGIN * max(right - left, top - bottom)
    turns = [0.0]
    if crs.is_geographic:  # a projection wraps longitudes itself, so there a shape must not come twice
        turns += [360] * bool(right > 180) + [-360] * bool(left < 0 and (both_in_degrees or east > 180))
    return (left - margin, bottom - margin, right + margin, top + margin), turns


def _bent(outlines: Outlines, projected: Callable[[Doubles], Doubles]) -> Outlines | None:
    """Project outlines, or return None if some points have no place.

    An edge is straight in the layer's coordinates (RFC 7946, 3.1.1), so in the image it bends, and gets more points.
    It is probed off its middle, where an S-shaped one would seem straight.
    """
    pixels, share = projected(outlines.points), 0.4
    for short in SHORT:
        following = outlines.following
        around = np.abs(outlines.points[following, 0] - outlines.points[:, 0]) > 180  # a pole, to end where it began
        edges = np.flatnonzero((np.abs(pixels[following] - pixels).max(axis=1) > short) | around)
        if not len(edges):
            break
        stored, chord = (
            each[edges] + share * (each[following[edges]] - each[edges]) for each in (outlines.points, pixels)
        )
        bends = np.hypot(*(projected(stored) - chord).T)
        if not np.isfinite(bends).all():
            return None
        added = np.sqrt(bends / BEND).clip(0, MOST_PIECES - 1).astype(np.int64)  # a bend falls with the square
        if not added.any():
            break
        outlines = outlines.divided(edges.repeat(added), ranges(np.ones_like(added), added) / (added + 1).repeat(added))
        pixels = projected(outlines.points)
    return outlines._replace(points=pixels) if np.isfinite(pixels).all() else None
