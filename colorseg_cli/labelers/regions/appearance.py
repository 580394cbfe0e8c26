"""What each pixel and its surroundings look like."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ...clustering.algorithms import cluster
from ...clustering.nearest import nearest
from ...features.histogram import Histogram, PointCloud
from ...features.space import project, srgb_to_lab
from ...settings import Settings
from ...support.arrays import Bools, Bytes, Floats, Indices, Labels, aligned_floats
from ...support.jit import helper, kernel

CHROMA_GAIN = 2.4  # of a and b against L
LIGHTNESS_BLUR, CHROMA_BLUR = 1.15, 2.0  # before the gradient is taken
SADDLE_REACH = 2.0  # in units of those blurs; enough to lift a saddle above the edges that cross in it
FILL_BLUR = 3.0  # how far colors spread into areas without data, so that their edge is not taken for an object's
TEXTURE_BLUR = 0.95  # in blocks of 2×2
TEXTURE_FLOOR = 0.6  # added before the logarithm
TEXTURE_CONTRAST = 0.3  # share of the mean response that is taken out
TEXTURE_GAIN = 18.0  # brings log responses to the scale of colors
PROTOTYPES = 32  # of color, and of texture
PROTOTYPE_SAMPLE = 3000  # pixels
PROTOTYPE_BINS = 512
PROTOTYPE_ITERATIONS = 6
PROTOTYPE_RADIUS = 36.0  # the estimator's cut-off
COLOR_SOFTNESS = 46.0  # squared distance over which color bins share their counts

# Gaussian blur and derivatives. Beyond the image's edge, its last pixel repeats.


def blur(image: Floats, sigma: float) -> Floats:
    """Blur (height, width) or (height, width, channels) along the first two axes."""
    taps, rows = _taps(sigma), image.reshape(len(image), -1)
    channels = rows.shape[1] // image.shape[1]
    blurred = aligned_floats(*rows.shape)
    _blur(rows, taps, channels, np.empty(rows.shape[1] + 2 * (len(taps) - 1) * channels, np.float32), blurred)
    return blurred.reshape(image.shape)


@functools.lru_cache(maxsize=16)
def _taps(sigma: float) -> Floats:
    """The weights from the center outward."""
    taps = np.exp(-0.5 * (np.arange(int(2.5 * sigma) + 2) / sigma) ** 2)
    return np.asarray(taps / (2 * taps.sum() - taps[0]), np.float32)


@kernel
def _blur(rows: Floats, taps: Floats, channels: int, line: Floats, blurred: Floats) -> None:
    height, width = rows.shape
    margin = (len(taps) - 1) * channels
    middle = line[margin : margin + width]
    for y in range(height):
        row, out = rows[y], blurred[y]
        for x in range(width):
            middle[x] = taps[0] * row[x]
        for k in range(1, len(taps)):
            above, below, tap = rows[max(y - k, 0)], rows[min(y + k, height - 1)], taps[k]
            for x in range(width):
                middle[x] += tap * (above[x] + below[x])
        for x in range(margin):
            line[margin - 1 - x] = line[margin - 1 - x + channels]
            line[margin + width + x] = line[margin + width + x - channels]
        for x in range(width):
            out[x] = taps[0] * middle[x]
        for k in range(1, len(taps)):
            left, right, tap = line[margin - k * channels :], line[margin + k * channels :], taps[k]
            for x in range(width):
                out[x] += tap * (left[x] + right[x])


def derivatives(plane: Floats) -> tuple[Floats, Floats]:
    """Return the central differences along x and y, divided by 2."""
    along_x, along_y = np.empty_like(plane), np.empty_like(plane)
    _differentiate(plane, along_x, along_y)
    return along_x, along_y


@kernel
def _differentiate(plane: Floats, along_x: Floats, along_y: Floats) -> None:
    height, width = plane.shape
    half = np.float32(0.5)
    for y in range(height):
        row, above, below = plane[y], plane[max(y - 1, 0)], plane[min(y + 1, height - 1)]
        for x in range(width):
            along_y[y, x] = half * (below[x] - above[x])
        for x in range(width - 2):
            along_x[y, x + 1] = half * (row[x + 2] - row[x])
        along_x[y, 0] = half * (row[min(1, width - 1)] - row[0])
        along_x[y, width - 1] = half * (row[width - 1] - row[max(width - 2, 0)])


# Local histograms and means on coarse grids, and their values between the cells.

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


# Describe each pixel: its color, its gradient, and the nearest prototypes of color and of texture.

RESPONSES = 7


class Appearance(NamedTuple):
    lab: Floats  # (3, height, width), with a and b scaled
    gradient: Floats  # (height, width)
    colors: Labels  # (height, width), from 0
    softening: Floats  # (colors, colors): how each color bin shares its count with similar ones
    textons: Labels  # for each block of 2×2 pixels, from 0
    texton_count: int


def describe(rgb: Bytes, valid: Bools | None, settings: Settings) -> Appearance:
    height, width, _ = rgb.shape
    lab = project(rgb.reshape(-1, 3), np.eye(3, 4, dtype=np.float32))
    srgb_to_lab(*lab)
    lab[1:] *= CHROMA_GAIN
    lab = lab.reshape(3, height, width)
    if valid is not None:
        _fill_gaps(lab, valid)

    blurred = blur(lab[0], LIGHTNESS_BLUR)
    squares = np.zeros_like(blurred)
    _add_squared_slopes(blurred, SADDLE_REACH * LIGHTNESS_BLUR, squares)
    for plane in lab[1:]:
        _add_squared_slopes(blur(plane, CHROMA_BLUR), SADDLE_REACH * CHROMA_BLUR, squares)
    gradient = np.sqrt(squares, out=squares)

    colors, centers = _quantize(lab, valid, settings)
    softening = np.exp(-((centers[:, None] - centers) ** 2).sum(axis=2) / COLOR_SOFTNESS)
    texture = _texture(lab[0], blurred)
    textons, texton_centers = _quantize(texture, None if valid is None else valid[::2, ::2], settings)
    return Appearance(
        lab, gradient, colors, softening / softening.sum(axis=1, keepdims=True), textons, len(texton_centers)
    )


def _fill_gaps(lab: Floats, valid: Bools) -> None:
    """Replace whatever hides under no-data by the colors nearby."""
    weight = valid.astype(np.float32)
    nearby = np.maximum(blur(weight, FILL_BLUR), 1e-20)
    for plane in lab:
        np.copyto(plane, blur(plane * weight, FILL_BLUR) / nearby, where=~valid)


def _texture(lightness: Floats, blurred: Floats) -> Floats:
    """Return seven log filter responses at half size, less a part of their mean, which is contrast."""
    height, width = lightness.shape
    responses = np.zeros((RESPONSES, (height + 1) // 2, (width + 1) // 2), np.float32)
    _respond(
        (*derivatives(lightness), *derivatives(blurred), lightness - blurred),
        np.empty((RESPONSES, width + 1), np.float32),
        responses,
    )
    for plane in responses:
        np.log(blur(plane, TEXTURE_BLUR) + TEXTURE_FLOOR, out=plane)
    responses -= TEXTURE_CONTRAST / RESPONSES * responses.sum(axis=0)
    responses *= TEXTURE_GAIN
    return responses


def _quantize(image: Floats, valid: Bools | None, settings: Settings) -> tuple[Labels, Floats]:
    """Cluster a sample briefly, with the user's algorithm. Return each pixel's cluster, and the centers."""
    planes = image.reshape(len(image), -1)
    usable = planes if valid is None or not valid.any() else planes[:, valid.reshape(-1)]
    sample = np.ascontiguousarray(usable[:, :: usable.shape[1] // PROTOTYPE_SAMPLE | 1])
    colors = PointCloud(Histogram(sample, np.ones(sample.shape[1], np.float32)), PROTOTYPE_BINS)
    per_plane = settings.algorithm == "rough-kmeans"
    brief = {
        "clusters": max(2, round(PROTOTYPES ** (1 / len(planes)))) if per_plane else PROTOTYPES,
        "starts": 1,
        "max_iterations": min(PROTOTYPE_ITERATIONS, settings.max_iterations),
        "radius": PROTOTYPE_RADIUS if settings.radius == "auto" else settings.radius,
    }
    centers = cluster(colors, settings.updated(brief)).centers
    return nearest(planes, centers, np.arange(len(centers), dtype=np.uint16))[0].reshape(image.shape[1:]), centers


@kernel
def _add_squared_slopes(plane: Floats, reach: float, squares: Floats) -> None:
    """Add the squared gradient and, at saddles, the squared slope that their curvature makes within `reach`.

    Where four areas meet, as on a checkerboard, the gradient alone vanishes, and a superpixel there would link them.
    """
    height, width = plane.shape
    weight = np.float32(reach**2)
    for y in range(height):
        rows, out = (plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]), squares[y]
        for x in range(width - 2):
            out[x + 1] += _squared_slope(rows, x, x + 1, x + 2, weight)
        for x in range(0, width, max(width - 1, 1)):
            out[x] += _squared_slope(rows, max(x - 1, 0), x, min(x + 1, width - 1), weight)


@helper
def _squared_slope(
    rows: tuple[Floats, Floats, Floats], left: int, x: int, right: int, weight: np.float32
) -> np.float32:
    (above, row, below), half = rows, np.float32(0.5)
    along_x, along_y = half * (row[right] - row[left]), half * (below[x] - above[x])
    bend_x, bend_y = row[left] + row[right] - (row[x] + row[x]), above[x] + below[x] - (row[x] + row[x])
    twist = half * half * (below[right] - below[left] - (above[right] - above[left]))
    saddle = twist * twist - bend_x * bend_y  # minus the Hessian's determinant
    return along_x * along_x + along_y * along_y + weight * (saddle if saddle > 0 else np.float32(0))


@kernel
def _respond(planes: tuple[Floats, Floats, Floats, Floats, Floats], line: Floats, responses: Floats) -> None:
    """Average over 2×2 blocks: sharp slopes in four directions, blurred ones in two, and the fine detail."""
    sharp_x, sharp_y, soft_x, soft_y, detail = planes
    height, width = detail.shape
    diagonal = np.float32(1 / math.sqrt(2))
    for row in range(2 * responses.shape[1]):
        y = min(row, height - 1)
        for x in range(width):
            line[0, x], line[1, x] = sharp_x[y, x], sharp_y[y, x]
        for x in range(width):
            line[2, x], line[3, x] = (
                diagonal * (sharp_x[y, x] + sharp_y[y, x]),
                diagonal * (sharp_x[y, x] - sharp_y[y, x]),
            )
        for x in range(width):
            line[4, x], line[5, x], line[6, x] = soft_x[y, x], soft_y[y, x], detail[y, x]
        for k in range(RESPONSES):
            values, sums = line[k], responses[k, row // 2]
            values[width] = values[width - 1]
            for x in range(len(sums)):
                sums[x] += np.float32(0.25) * (abs(values[2 * x]) + abs(values[2 * x + 1]))
