"""From pixels to units of length, which on a map can differ from place to place."""

from typing import NamedTuple

import numpy as np

from ..reading.ground import GroundArea, ground_area
from ..reading.raster import Raster
from ..reading.scale import PixelSize
from ..support.arrays import Doubles
from .runs import Runs


class Scale(NamedTuple):
    size: PixelSize
    ground: GroundArea | None = None  # if there is one, it takes the place of the size's sides

    @staticmethod
    def of(raster: Raster, given: PixelSize | None) -> "Scale":
        """Take the given size, or else the CRS, or else the file's metadata."""
        if not given and (ground := ground_area(raster.grid)):
            return Scale(PixelSize(1, 1, "m"), ground)
        return Scale(given or raster.pixel_size or PixelSize(1, 1, "px"))

    def areas(self, runs: Runs) -> Doubles:
        lengths = runs.lengths.astype(float)
        if self.ground is None:
            return lengths * (self.size.x * self.size.y)
        if self.ground.uniform:
            return lengths * self.ground.uniform
        y, left = np.divmod(runs.starts, runs.stride)
        middle, reach = left + (lengths - 1) / 2, np.sqrt((lengths**2 - 1) / 12)  # Gauss's two points
        return lengths * (self.ground.at(y, middle - reach) + self.ground.at(y, middle + reach)) / 2

    def metric(self, x: Doubles, y: Doubles) -> Doubles:
        """Return u·u, u·v and v·v of the steps across and down, as (3, 1) or for each of these pixels."""
        if self.ground is None:
            return np.array([[self.size.x**2], [0.0], [self.size.y**2]])
        across, down = self.ground.steps(y, x).transpose(1, 2, 0)
        return np.array([across * across, across * down, down * down]).sum(axis=1)
