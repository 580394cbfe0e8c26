"""How much ground pixels cover. In most coordinate systems that changes from place to place."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..support.arrays import Array, Counts, Doubles, spans
from .grid import Georeference, Grid

if TYPE_CHECKING:
    from rasterio.crs import CRS


EARTH_CENTERED = "EPSG:4978"  # meters along three axes, so poles and the date line are nothing special
TRUE_ENOUGH = 0.0025  # UTM keeps areas this well within its zone; a 30 m pixel then counts as 900 m²
DEGREE = 111_000  # meters, roughly
LONGEST_LINE = 1000  # meters; a map may bend within a longer one
NODES = 65  # along each side of the lattice that areas are interpolated from
SUMMED_PIXELS = 1 << 18  # at a time
NEARLY_UNIFORM = 0.01  # if areas differ less than this, a sample of the rows gives each label's mean pixel
SAMPLED_PIXELS = 1 << 22


class GroundArea(NamedTuple):
    """The size of a grid's pixels, known on an even lattice from the first pixel to the last."""

    shape: tuple[int, int]
    lattice: Doubles  # (down, across): square meters
    sides: Doubles  # (down, across, 2, 2): as `steps` gives them

    @property
    def uniform(self) -> float | None:
        """The area of every pixel, or None if it varies."""
        return float(self.lattice[0, 0]) if self.lattice.size == 1 else None

    def at(self, y: Array, x: Array) -> Doubles:
        """The areas of the pixels in the rows `y` and the columns `x`, which broadcast together."""
        return self._interpolated(self.lattice, y, x)

    def steps(self, y: Array, x: Array) -> Doubles:
        """The vectors (count, 2, 2), in meters on the ground, from each pixel to the next column and the next row."""
        return np.moveaxis(self._interpolated(np.moveaxis(self.sides, (0, 1), (2, 3)), y, x), (0, 1), (-2, -1))

    def rows(self, rows: slice) -> Doubles:
        """The areas (rows, width) of whole rows."""
        above, below, down = _between(np.arange(rows.start, rows.stop), self.shape[0], self.lattice.shape[0])
        left, right, across = _between(np.arange(self.shape[1]), self.shape[1], self.lattice.shape[1])
        nodes = _mixed(self.lattice[above], self.lattice[below], down[:, None])
        return _mixed(nodes.take(left, axis=1), nodes.take(right, axis=1), across)

    def _interpolated(self, nodes: Doubles, y: Array, x: Array) -> Doubles:
        above, below, down = _between(y, self.shape[0], nodes.shape[-2])
        left, right, across = _between(x, self.shape[1], nodes.shape[-1])
        upper, lower = (_mixed(nodes[..., row, left], nodes[..., row, right], across) for row in (above, below))
        return _mixed(upper, lower, down)


def ground_area(grid: Grid) -> GroundArea | None:
    """Measure a grid's pixels on the ellipsoid. Returns None if it has no CRS."""
    place = grid.georeference
    if place is None or not place.crs or not place.mapped:
        return None
    nominal = None
    if not place.crs.is_geographic:
        (a, b, _, d, e, _), meters = place.transform[:6], place.crs.units_factor[1]
        sides = np.array([[[[a, d], [b, e]]]]) * meters
        nominal = GroundArea(grid.shape, _areas(sides), sides)
    sides = _sides(place, grid.shape, 3)
    areas = _areas(sides)
    if np.isnan(areas).all():  # a site's own system, or another planet's
        return nominal
    if nominal and (np.abs(areas / nominal.lattice - 1) < TRUE_ENOUGH).all():
        lengths = np.linalg.norm(sides, axis=-1) / np.linalg.norm(nominal.sides, axis=-1)
        if (np.abs(lengths - 1) < TRUE_ENOUGH).all():
            return nominal
        return nominal._replace(sides=_filled(_sides(place, grid.shape, NODES)))  # an equal-area map bends shapes
    if not np.ptp(areas) < TRUE_ENOUGH * areas.mean():
        sides = _filled(_sides(place, grid.shape, NODES))
    return GroundArea(grid.shape, _areas(sides), sides)


def label_areas(grid: Grid, read: Callable[[slice], Array], pixels: Counts) -> Doubles | None:
    """Return the square meters of the labels from 1 up, given how many `pixels` each has, or None without a CRS.

    `read` gives rows of the label map. It is only called if the pixels differ in area.
    """
    ground = ground_area(grid)
    if ground is None:
        return None
    if ground.uniform:
        return pixels.astype(np.float64) * ground.uniform
    height, width = grid.shape
    blocks = spans(height, max(1, SUMMED_PIXELS // width))
    if np.ptp(ground.lattice) < NEARLY_UNIFORM * ground.lattice.mean():
        stride = max(1, height * width // SAMPLED_PIXELS)
        blocks = blocks[min(stride, len(blocks)) // 2 :: stride]
    areas, seen = np.zeros((2, len(pixels) + 1))
    for rows in blocks:
        labels = read(rows).reshape(-1)
        areas += np.bincount(labels, ground.rows(rows).reshape(-1), len(areas))
        seen += np.bincount(labels, minlength=len(seen))
    means: Doubles = np.where(seen > 0, areas / np.maximum(seen, 1), ground.lattice.mean())
    return means[1:] * pixels


def transformed(source: "CRS | str", target: "CRS | str", x: Array, y: Array) -> Doubles:
    """Carry points into another CRS, as (3, count) with their height. Those outside its domain become NaN."""
    from rasterio._err import CPLE_BaseError
    from rasterio.warp import transform

    try:
        points = np.array(transform(source, target, x, y, np.zeros(len(x))))
    except CPLE_BaseError:  # one bad point fails them all
        if len(x) == 1:
            return np.full((3, 1), np.nan)
        half = len(x) // 2
        return np.hstack([transformed(source, target, x[part], y[part]) for part in (slice(half), slice(half, None))])
    return np.where(np.isfinite(points), points, np.nan)


def _sides(place: Georeference, shape: tuple[int, int], nodes: int) -> Doubles:
    """Measure evenly spread pixels by two short lines through their centers."""
    y, x = np.meshgrid(*(np.linspace(0.5, side - 0.5, min(nodes, side)) for side in shape), indexing="ij")
    meters = abs(place.transform.determinant) ** 0.5 * (DEGREE if place.crs and place.crs.is_geographic else 1)
    half = 0.5 * LONGEST_LINE / max(meters, LONGEST_LINE)
    columns, rows = np.stack([x - half, x + half, x, x]), np.stack([y, y, y - half, y + half])
    points = transformed(place.crs, EARTH_CENTERED, *place.to_map(columns.ravel(), rows.ravel()))
    left, right, top, bottom = points.T.reshape(4, *x.shape, 3) / (2 * half)
    length = np.linalg.norm(right - left, axis=-1)
    forward = (right - left) / np.maximum(length, 1e-30)[..., None]
    skew, height = np.sum(forward * (bottom - top), axis=-1), np.linalg.norm(np.cross(forward, bottom - top), axis=-1)
    return np.stack([length, np.zeros_like(length), skew, height], axis=-1).reshape(*x.shape, 2, 2)


def _areas(sides: Doubles) -> Doubles:
    return np.abs(sides[..., 0, 0] * sides[..., 1, 1] - sides[..., 0, 1] * sides[..., 1, 0])


def _filled(sides: Doubles) -> Doubles:
    """Give the nodes that lie off the earth, as the corners of a world map do, the nearest values in their row."""
    for lines in (sides, sides.swapaxes(0, 1)):
        for line in lines:
            if (known := np.flatnonzero(np.isfinite(line).all(axis=(1, 2)))).size:
                line[:] = line[known[np.abs(np.arange(len(line))[:, None] - known).argmin(axis=1)]]
    return sides


def _between(positions: Array, length: int, nodes: int) -> tuple[Counts, Counts, Doubles]:
    """Find the nodes before and after each position, and how far it lies from the one to the other."""
    scaled = np.clip(positions, 0, length - 1) * ((nodes - 1) / max(length - 1, 1))
    before = scaled.astype(np.int64)
    return before, np.minimum(before + 1, nodes - 1), scaled - before


def _mixed(first: Doubles, second: Doubles, share: Doubles) -> Doubles:
    return first + (second - first) * share
