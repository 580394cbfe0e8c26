"""Take noise and texture out of pixels and labels, but keep edges and small things.

Each pixel listens to the 5×5 pixels around it, each by a weight that falls to 0 as their difference grows past the
image's own noise. Such weights average the pixels before they are labeled, and the votes of the labels after.

Averaging works on tiles, whose rows lie in one line. Every neighbor is then at a constant offset, so the loops
vectorize, and a pixel is rounded alike wherever a block ends.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..reading.block import Block
from ..reading.raster import Raster
from ..support.arrays import Array, Bools, Counts, Doubles, Floats, Labels, aligned_floats
from ..support.jit import helper, kernel
from .sample import draw_sample

f32, u64 = np.float32, np.uint64

RADIUS = 2
CUTOFF = 2.7  # a neighbor that differs by this many times the noise has no weight,
VOTE_CUTOFF = 5.5  # and by this many, the least vote,
LEAST_VOTE = f32(0.06)  # which is enough to outvote a lone pixel, but no pair and no line
ROUNDS = 2
REACH = ROUNDS * RADIUS  # of the vote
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


def denoised(raster: Raster, known: tuple[float, ...] = ()) -> Raster:
    """Average each pixel with the neighbors that are like it, by the `known` noise or else by the image's own."""
    noise = np.clip(known, *NOISE_RANGE) if known else noise_of(raster)
    scales = ((CUTOFF * noise) ** -2).astype(np.float32)

    def average(block: Block) -> Array:
        pixels, valid = block.pixels, np.empty((0, 0), bool) if block.valid is None else block.valid
        result, rounding = np.empty_like(pixels), 0.0 if pixels.dtype.kind == "f" else 0.5
        _average(pixels, valid, scales, Tile.for_pixels(pixels), rounding, result)
        return result

    return replace(raster.filtered(average, halo=RADIUS), noise=tuple(noise.tolist()))


def noise_of(raster: Raster) -> Doubles:
    """Return a unit for each band, in which the median distance between neighbors is 1 and all bands count alike."""
    sample = draw_sample(raster, NOISE_PAIRS, paired=True)
    if sample.neighbors is None or not len(sample.pixels):
        return np.ones(raster.bands)
    steps = np.abs(np.subtract(sample.pixels.T, sample.neighbors.T, dtype=np.float64, order="C"))
    units: Doubles = steps.mean(axis=1).clip(*NOISE_RANGE)
    return (units * np.sqrt(np.median(np.square(steps / units[:, None]).sum(axis=0)))).clip(*NOISE_RANGE)


def voted(labels: Labels, pixels: Array, noise: tuple[float, ...]) -> Labels:
    """Let the neighbors of each denoised pixel vote on its label.

    A pixel in a block of 3×3 equal labels keeps its own, as it does in a tie. Label 0 neither votes nor changes.
    """
    scales, tallies = ((VOTE_CUTOFF * np.array(noise)) ** -2).astype(np.float32), np.zeros(int(labels.max()) + 1, f32)
    labels = np.pad(labels, RADIUS)
    for _ in range(ROUNDS):
        before, labels = labels, labels.copy()
        _vote(pixels, scales, before, np.flatnonzero(~_in_blocks(before)), tallies, labels)
    return labels[RADIUS:-RADIUS, RADIUS:-RADIUS]


def _in_blocks(labels: Labels) -> Bools:
    """Say which pixels lie in a block of 3×3 equal labels. The result lacks a margin of 2."""
    runs = (labels[:, :-2] == labels[:, 1:-1]) & (labels[:, 1:-1] == labels[:, 2:])
    stacked = labels[:-1, 1:-1] == labels[1:, 1:-1]
    centers = runs[:-2] & runs[1:-1] & runs[2:] & stacked[:-1] & stacked[1:]
    near = centers[:-2] | centers[1:-1] | centers[2:]
    covered: Bools = near[:, :-2] | near[:, 1:-1] | near[:, 2:]
    return covered


# Averaging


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
    """Fill a tile from the `window` (top, left, rows), and weigh each pair of neighbors."""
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
            weights[x] = _weight(weights[x])


# Voting


@kernel
def _vote(pixels: Array, scales: Floats, labels: Labels, places: Counts, tallies: Floats, winners: Labels) -> None:
    """Vote at the `places` of the pixels. `labels` and `winners` have a margin of zeros. `tallies` is room."""
    (_, width, bands), samples = pixels.shape, pixels.reshape(-1)
    for place in places:
        y, x = divmod(u64(place), u64(width))
        window = labels[y : y + u64(SIDE), x : x + u64(SIDE)]
        winner = window[RADIUS, RADIUS]
        if not winner:
            continue
        for down in range(SIDE):
            for across in range(SIDE):
                if window[down, across]:
                    other = place + (down - RADIUS) * width + across - RADIUS
                    tallies[window[down, across]] += _likeness(samples, place * bands, other * bands, scales)
        most = tallies[winner]
        for down in range(SIDE):
            for across in range(SIDE):
                label = window[down, across]
                if tallies[label] > most:
                    winner, most = label, tallies[label]
                tallies[label] = 0
        winners[y + u64(RADIUS), x + u64(RADIUS)] = winner


@helper
def _likeness(samples: Array, first: int, second: int, scales: Floats) -> np.float32:
    """Return the worth of a vote between the pixels that start at `first` and `second`."""
    square = f32(0)
    for band in range(len(scales)):
        difference = f32(samples[u64(first + band)]) - f32(samples[u64(second + band)])
        square += scales[band] * difference * difference
    return LEAST_VOTE + _weight(square)


@helper
def _weight(square: np.float32) -> np.float32:
    """Return (1 − d⁴)² for a distance d under 1, and 0 beyond, given d²."""
    square = square if square < f32(1) else f32(1)
    return (f32(1) - square * square) * (f32(1) - square * square)
