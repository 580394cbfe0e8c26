"""From pixels to units of length, which on a map can differ from place to place."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Doubles
from ..reading.georeference import Georeference
from ..reading.ground import EARTH_CENTERED, GroundArea, ground_area, transformed
from ..reading.raster import Raster
from ..reading.scale import PixelSize
from .runs import Runs


class Scale(NamedTuple):
    unit: str
    steps: Doubles  # to the next pixel across and down, as (2, coordinates, 1); on a map, only their shape counts
    ground: GroundArea | None = None
    place: Georeference | None = None

    @staticmethod
    def of(raster: Raster, given: PixelSize | None) -> "Scale":
        """Take the given size, or else the CRS, or else the file's metadata."""
        if not given and (place := raster.georeference) and (ground := ground_area(raster.grid)):
            a, b, _, d, e, _ = place.transform[:6]
            return Scale("m", np.array([(a, d), (b, e)])[..., None], ground, place)
        width, height, unit = given or raster.pixel_size or (1.0, 1.0, "px")
        return Scale(unit, np.diag([width, height])[..., None])

    def areas(self, runs: Runs) -> Doubles:
        lengths = runs.lengths
        if self.ground is None:
            return lengths * (self.steps[0, 0, 0] * self.steps[1, 1, 0])
        if self.ground.uniform:
            return lengths * self.ground.uniform
        y, left = np.divmod(runs.starts, runs.stride)
        middle, reach = left + (lengths - 1) / 2, np.sqrt((lengths**2 - 1) / 12)  # Gauss's two points
        return lengths * (self.ground.at(y, middle - reach) + self.ground.at(y, middle + reach)) / 2

    def metric(self, x: Doubles, y: Doubles) -> Doubles:
        """Return u·u, u·v and v·v of the steps across and down, as (3, 1) or for each of these pixels."""
        metric = _products(self.steps)
        if self.ground is None or self.place is None:
            return metric
        if not self.ground.uniform and len(x):
            measured = _products(_on_the_ground(self.place, x, y))
            metric = np.where(np.isnan(measured).any(axis=0), metric, measured)
        uu, uv, vv = metric
        return metric * (self.ground.at(y, x) / np.sqrt(uu * vv - uv * uv))


def _on_the_ground(place: Georeference, x: Doubles, y: Doubles) -> Doubles:
    columns, rows = np.concatenate([x, x + 0.5, x + 1, x + 0.5]), np.concatenate([y + 0.5, y, y + 0.5, y + 1])
    points = transformed(place.crs, EARTH_CENTERED, *(place.transform * (columns, rows)))
    before, after = points.reshape(3, 2, 2, -1).transpose(1, 2, 0, 3)
    return after - before


def _products(steps: Array) -> Doubles:
    across, down = steps
    return np.array([across * across, across * down, down * down]).sum(axis=1)
