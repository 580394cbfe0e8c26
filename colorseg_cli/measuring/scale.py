"""From pixels to units of length, which on a map can differ from place to place."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..reading.ground import GroundArea, ground_area
from ..reading.raster import Raster
from ..reading.scale import PixelSize
from ..support.arrays import Doubles, ranges
from .question import METERS, Area
from .runs import Cover, Runs

SAME_AREA = 1e-7  # relative
STRETCHES = 256  # of a row, within each of which pixels count as equally large


class Scale(NamedTuple):
    size: PixelSize
    ground: GroundArea | None = None  # if there is one, it takes the place of the size's sides

    @staticmethod
    def of(raster: Raster, given: PixelSize | None) -> "Scale":
        """Take the given size, or else the CRS, or else the file's metadata."""
        if not given and (ground := ground_area(raster.grid)):
            return Scale(PixelSize(1, 1, "m"), ground)
        size = given or raster.pixel_size
        return Scale(size) if size else Scale.in_pixels()

    @staticmethod
    def in_pixels() -> "Scale":
        return Scale(PixelSize(1, 1, "px"))

    def in_unit(self, area: Area) -> float:
        """Express a physical area in the square of this scale's unit."""
        if self.size.unit == "px":
            raise InputError(f"it has no scale to measure {area} by; give --pixel-size or --scale")
        return area.value * (METERS[area.unit] / METERS[self.size.unit]) ** 2

    def areas(self, runs: Runs) -> Doubles:
        return runs.lengths.astype(float) * self.pixel_areas(runs)

    def pixel_areas(self, runs: Runs) -> Doubles | float:
        """The mean area of a pixel in each run, or in all."""
        if self.ground is None:
            return float(self.size.x * self.size.y)
        if self.ground.uniform or not runs.size:
            return self.ground.uniform or 0.0
        y, left = np.divmod(runs.starts, runs.stride)
        if not self._varies_along_rows():
            return self.ground.at(np.arange(y.min(), y.max() + 1), np.zeros(1))[y - y.min()]
        lengths = runs.lengths.astype(float)
        middle, reach = left + (lengths - 1) / 2, np.sqrt((lengths**2 - 1) / 12)  # Gauss's two points
        return (self.ground.at(y, middle - reach) + self.ground.at(y, middle + reach)) / 2

    def evened(self, cover: Cover) -> Cover:
        """Cut runs so short that any part of one can go by its mean pixel."""
        if not self._varies_along_rows():
            return cover
        runs, step = cover.runs, -(-cover.runs.stride // STRETCHES)
        counts = -(-runs.lengths // step)
        own = np.arange(runs.size).repeat(counts)
        starts = runs.starts[own] + step * ranges(np.zeros_like(counts), counts)
        pieces = Runs(starts, np.minimum(starts + step, runs.stops[own]), runs.values[own], runs.stride)
        return Cover(pieces, cover.shares[own], cover.centers[own])

    def metric(self, x: Doubles, y: Doubles) -> Doubles:
        """Return u·u, u·v and v·v of the steps across and down, as (3, 1) or for each of these pixels."""
        if self.ground is None:
            return np.array([[self.size.x**2], [0.0], [self.size.y**2]])
        across, down = self.ground.steps(y, x).transpose(1, 2, 0)
        return np.array([across * across, across * down, down * down]).sum(axis=1)

    def _varies_along_rows(self) -> bool:
        lattice = None if self.ground is None else self.ground.lattice
        return lattice is not None and bool(np.ptp(lattice, axis=1).max() > SAME_AREA * lattice.mean())
