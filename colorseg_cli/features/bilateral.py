"""Take noise and texture out of pixels, but keep edges and small things.

Each pixel becomes the mean of the 5×5 pixels around it, each by a weight that falls to 0 as their difference grows
past the image's own noise. `spatial.majority.voted` does the like for labels.

The kernels work on tiles, whose rows lie in one line. Every neighbor is then at a constant offset, so the loops
vectorize, and a pixel is rounded alike wherever a block ends.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..reading.block import Block
from ..reading.raster import Raster
from ..reading.spool import spooled
from ..support.arrays import Array, Bools, Doubles, Floats, aligned_floats
from ..support.jit import helper, kernel
from .sample import draw_sample

f32, u64 = np.float32, np.uint64

RADIUS = 2
CUTOFF = 2.7  # a neighbor that differs by this many times the noise has no weight
NOISE_PAIRS = 8192
NOISE_RANGE = 1e-14, 1e14  # keeps the inverse of its square within single precision

ROWS, COLUMNS = 40, 128  # of a tile, with its margins
NOTHING = f32(1e30)  # stands in for a pixel without data, which is then unlike any other
SIDE = 2 * RADIUS + 1
PAIRS = SIDE * SIDE // 2  # a pixel has so many neighbors ahead of it in reading order, and their mirror images behind
GROUP = 4  # pairs that are summed in registers
CENTER = RADIUS * COLUMNS + RADIUS  # of a window, from its corner


class Tile(NamedTuple):
    planes: Floats  # (bands, rows · columns), with a row to spare
    weights: Floats  # (rows · pairs · columns,), likewise
    shares: Floats  # (columns,): for one row, the inverse of each pixel's total weight
    means: Array  # (columns,): one row of one band, in the image's type

    @staticmethod
    def for_pixels(pixels: Array) -> "Tile":
        planes = aligned_floats(pixels.shape[2], (ROWS + 1) * COLUMNS)
        weights = aligned_floats(ROWS + 1, PAIRS * COLUMNS)
        planes[:], weights[:] = 0, 0
        return Tile(planes, weights.reshape(-1), aligned_floats(1, COLUMNS)[0], np.empty(COLUMNS, pixels.dtype))


def denoised(raster: Raster) -> Raster:
    """Average each pixel with the neighbors that are like it. Pixels without data take no part."""
    noise = noise_of(raster)
    scales = ((CUTOFF * noise) ** -2).astype(np.float32)

    def average(block: Block) -> Array:
        pixels, valid = block.pixels, np.empty((0, 0), bool) if block.valid is None else block.valid
        result, rounding = np.empty_like(pixels), 0.0 if pixels.dtype.kind == "f" else 0.5
        _average(pixels, valid, scales, Tile.for_pixels(pixels), rounding, result)
        return result

    averaged = raster.filtered(average, halo=RADIUS)
    return spooled(replace(averaged, noise=tuple(noise.tolist()), compressed=True))  # as slow to read as such a file


def noise_of(raster: Raster) -> Doubles:
    """Return a unit for each band, in which the median distance between neighbors is 1 and all bands count alike."""
    sample = draw_sample(raster, NOISE_PAIRS, paired=True)
    if sample.neighbors is None or not len(sample.pixels):
        return np.ones(raster.bands)
    steps = np.abs(np.subtract(sample.pixels.T, sample.neighbors.T, dtype=np.float64, order="C"))
    units: Doubles = steps.mean(axis=1).clip(*NOISE_RANGE)
    return (units * np.sqrt(np.median(np.square(steps / units[:, None]).sum(axis=0)))).clip(*NOISE_RANGE)


@helper
def _step(pair: int) -> int:
    """Return how far ahead a neighbor lies in a plane."""
    place = PAIRS + 1 + pair
    return place // SIDE * COLUMNS + place % SIDE - CENTER


@helper
def _ahead(pair: int) -> int:
    """Return where the weight of that neighbor lies, from the first weight of the window's corner."""
    return (RADIUS * PAIRS + pair) * COLUMNS + RADIUS


@helper
def _behind(pair: int) -> int:
    """Do the same for its mirror image, which holds the weight that the two share."""
    place = PAIRS - 1 - pair
    return (place // SIDE * PAIRS + pair) * COLUMNS + place % SIDE


@helper
def _pull(plane: Floats, weights: Floats, x: int, first: int) -> np.float32:
    """Sum the weighted differences over a group of pairs. The compiler would not unroll a loop over all."""
    own, total = plane[x + CENTER], f32(0)
    for member in range(GROUP):
        pair = first + member
        total += weights[u64(x + _ahead(pair))] * (plane[u64(x + CENTER + _step(pair))] - own)
        total += weights[u64(x + _behind(pair))] * (plane[u64(x + CENTER - _step(pair))] - own)
    return total


@kernel
def _average(pixels: Array, valid: Bools, scales: Floats, tile: Tile, rounding: float, result: Array) -> None:
    height, width, bands = pixels.shape
    shares, means = tile.shares, tile.means
    for top in range(0, height, ROWS - 2 * RADIUS):
        rows = min(ROWS - 2 * RADIUS, height - top)
        for left in range(0, width, COLUMNS - 2 * RADIUS):
            _weigh(pixels, valid, (top - RADIUS, left - RADIUS, rows + 2 * RADIUS), scales, tile)
            for y in range(rows):
                weights, out = tile.weights[y * PAIRS * COLUMNS :], result[top + y].reshape(-1)[left * bands :]
                for x in range(COLUMNS):
                    shares[x] = 1
                for pair in range(PAIRS):
                    ahead, behind = weights[_ahead(pair) :], weights[_behind(pair) :]
                    for x in range(COLUMNS):
                        shares[x] += ahead[x] + behind[x]
                for x in range(COLUMNS):
                    shares[x] = f32(1) / shares[x]
                for band in range(bands):
                    plane = tile.planes[band][y * COLUMNS :]
                    for x in range(COLUMNS):
                        own, shift = plane[x + CENTER], _pull(plane, weights, x, 0)
                        shift += _pull(plane, weights, x, GROUP) + _pull(plane, weights, x, 2 * GROUP)
                        means[x] = own + shift * shares[x] + f32(rounding) if own < NOTHING else f32(0)
                    for x in range(min(COLUMNS - 2 * RADIUS, width - left)):
                        out[u64(x * bands + band)] = means[x]


@kernel
def _weigh(pixels: Array, valid: Bools, window: tuple[int, int, int], scales: Floats, tile: Tile) -> None:
    """Fill a tile from the `window` (top, left, rows), and weigh each pair by (1 − d⁴)² for differences d under 1."""
    (height, width, bands), (top, left, rows) = pixels.shape, window
    samples, start, stop = pixels.reshape(-1), max(left, 0), min(left + COLUMNS, width)
    for y in range(rows):
        for band in range(bands):
            line = tile.planes[band][y * COLUMNS :]
            for x in range(COLUMNS):
                line[x] = NOTHING
            if 0 <= top + y < height:
                line = line[start - left :]
                for x in range(stop - start):
                    line[x] = samples[u64(((top + y) * width + start + x) * bands + band)]
                if len(valid):
                    flags = valid[top + y][start:stop]
                    for x in range(len(flags)):
                        line[x] = line[x] if flags[x] else NOTHING
    for y in range(rows - RADIUS):
        weights = tile.weights[y * PAIRS * COLUMNS :]
        for x in range(PAIRS * COLUMNS):
            weights[x] = 0
        for band in range(bands):
            plane, scale = tile.planes[band][y * COLUMNS :], scales[band]
            for x in range(COLUMNS):
                for pair in range(PAIRS):
                    difference = plane[u64(x + _step(pair))] - plane[x]
                    weights[u64(x + pair * COLUMNS)] += scale * difference * difference
        for x in range(PAIRS * COLUMNS):
            square = weights[x] if weights[x] < f32(1) else f32(1)
            weights[x] = (f32(1) - square * square) * (f32(1) - square * square)
