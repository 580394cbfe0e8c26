"""Local histograms and means on coarse grids, and their values between the cells."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Indices, Labels
from ...jit import helper, kernel
from .filters import blur

CELL_BITS = 2
CELL = 1 << CELL_BITS  # the side of the finest cells, in pixels
LARGEST_CELL = 4 * CELL  # a grid covers a whole number of these, so that it can be halved twice


class CellGrid(NamedTuple):
    cells: Floats  # (rows, columns, channels)
    side: int  # of a cell, in pixels

    def blurred(self, sigma: float) -> "CellGrid":
        """`sigma` is in cells."""
        return CellGrid(blur(self.cells, sigma), self.side)

    def halved(self) -> "CellGrid":
        rows = self.cells[::2] + self.cells[1::2]
        return CellGrid(rows[:, ::2] + rows[:, 1::2], 2 * self.side)

    def at(self, places: Floats) -> Floats:
        """Interpolate at `places` (x and y, count), in pixels. Return (channels, count)."""
        values = np.empty((self.cells.shape[2], places.shape[1]), np.float32)
        _sample(self.cells, self._in_cells(places), values)
        return values

    def contrast(self, here: Floats, there: Floats) -> Floats:
        """Return the Hellinger distances between the histograms at pairs of places; 0 where either is empty."""
        distances = np.empty(here.shape[1], np.float32)
        _compare(self.cells, self._in_cells(here), self._in_cells(there), distances)
        return distances

    def _in_cells(self, places: Floats) -> Floats:
        return places * np.float32(1 / self.side) - np.float32(0.5)


def histograms(ids: Indices, count: int, bins: Labels, size: int, shrink: int) -> tuple[Floats, CellGrid]:
    """Count `bins`, which is smaller than `ids` by 2^`shrink`, in each superpixel and in each cell."""
    by_node = np.zeros((count + 1, size), np.float32)
    by_cell = _zeros(ids.shape, size)
    _count(ids, bins, shrink, by_node, by_cell)
    return by_node, CellGrid(by_cell, CELL)


def scattered(shape: tuple[int, ...], places: Floats, channels: list[Floats]) -> CellGrid:
    """Sum values in the cells where they lie, in an image of `shape`."""
    cells = _zeros(shape, len(channels))
    x, y = places.astype(np.intp) >> CELL_BITS
    starts = (y * cells.shape[1] + x) * len(channels)
    for channel, values in enumerate(channels):
        np.add.at(cells.reshape(-1), starts + channel, values)
    return CellGrid(cells, CELL)


def means(*planes: Floats) -> CellGrid:
    """Average planes over each cell. Beyond the image's edge, its last pixel repeats."""
    rows, columns = (-(-length // CELL) for length in planes[0].shape)
    cells = np.empty((rows, columns, len(planes)), np.float32)
    for channel, plane in enumerate(planes):
        _average(plane, channel, np.empty(CELL * columns, np.float32), cells)
    return CellGrid(cells, CELL)


def _zeros(shape: tuple[int, ...], channels: int) -> Floats:
    rows, columns = (-(-length // LARGEST_CELL) * LARGEST_CELL // CELL for length in shape)
    return np.zeros((rows, columns, channels), np.float32)


@kernel
def _count(ids: Indices, bins: Labels, shrink: int, by_node: Floats, by_cell: Floats) -> None:
    for y in range(ids.shape[0]):
        row, cells = bins[y >> shrink], by_cell[y >> CELL_BITS]
        for x in range(ids.shape[1]):
            node, which = np.uint32(ids[y, x]), row[np.uint64(x >> shrink)]
            by_node[node, which] += np.float32(1)
            cells[np.uint64(x >> CELL_BITS), which] += np.float32(node != 0)


@kernel
def _average(plane: Floats, channel: int, line: Floats, cells: Floats) -> None:
    height, width = plane.shape
    for row in range(len(cells)):
        for x in range(width):
            line[x] = 0
        for y in range(CELL * row, CELL * (row + 1)):
            values = plane[min(y, height - 1)]
            for x in range(width):
                line[x] += values[x]
        for x in range(width, len(line)):
            line[x] = line[width - 1]
        for column in range(cells.shape[1]):
            total = np.float32(0)
            for x in range(CELL):
                total += line[CELL * column + x]
            cells[row, column, channel] = total * np.float32(1 / CELL**2)


Corners = tuple[Floats, Floats, Floats, Floats, np.float32, np.float32]


@helper
def _corners(cells: Floats, places: Floats, i: int) -> Corners:
    """Return the four cells around a place, and how far across and down it lies between them."""
    last_row, last_column, zero = cells.shape[0] - 1, cells.shape[1] - 1, np.float32(0)
    x, y = min(max(places[0, i], zero), np.float32(last_column)), min(max(places[1, i], zero), np.float32(last_row))
    left, top = np.uint32(x), np.uint32(y)
    right, bottom = np.uint32(min(left + 1, last_column)), np.uint32(min(top + 1, last_row))
    across, down = x - np.float32(left), y - np.float32(top)
    return cells[top, left], cells[top, right], cells[bottom, left], cells[bottom, right], across, down


@helper
def _between(corners: Corners, channel: int) -> np.float32:
    a, b, c, d, across, down = corners
    upper, lower = a[channel] + across * (b[channel] - a[channel]), c[channel] + across * (d[channel] - c[channel])
    return upper + down * (lower - upper)


@kernel
def _sample(cells: Floats, places: Floats, values: Floats) -> None:
    for i in range(places.shape[1]):
        corners = _corners(cells, places, i)
        for channel in range(len(values)):
            values[channel, i] = _between(corners, channel)


@kernel
def _compare(cells: Floats, here: Floats, there: Floats, distances: Floats) -> None:
    one = np.float32(1)
    for i in range(len(distances)):
        first, second = _corners(cells, here, i), _corners(cells, there, i)
        shared = first_mass = second_mass = np.float32(0)
        for channel in range(cells.shape[2]):
            p, q = _between(first, channel), _between(second, channel)
            shared += np.sqrt(abs(p * q))
            first_mass += p
            second_mass += q
        masses = first_mass * second_mass
        distances[i] = np.sqrt(max(one - shared / np.sqrt(masses), np.float32(0))) if masses > 0 else 0
