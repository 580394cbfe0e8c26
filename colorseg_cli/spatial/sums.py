"""Count each label's pixels and sum their colors, in integers, so that the order of the blocks cannot matter."""

from typing import NamedTuple

import numpy as np

from ..clustering.partition import least_squared_gap, turi_index
from ..support.arrays import Array, Bytes, Counts, Doubles, Labels, aligned_floats
from ..support.jit import helper, kernel

f32, u32 = np.float32, np.uint32

CHUNK = 1024  # pixels whose terms stay in the first-level cache; their squares fit a sum of 32 bits
WORDS = 256  # this many 8-bit values fit a sum of 16 bits
FEW = 14  # up to this many labels, a vector pass for each beats adding pixel by pixel
LANES = 4  # neighbors mostly share a label; adding them to separate words spares each the wait for the last
NARROW = 8  # this many 4-bit numbers fit one narrow word


class ColorSums(NamedTuple):
    """Sums over the pixels of each label from 1."""

    sums: Counts  # (labels, 4): pixels, red, green, blue
    squares: int  # Σ ‖color‖²

    def plus(self, other: "ColorSums") -> "ColorSums":
        return ColorSums(self.sums + other.sums, self.squares + other.squares)

    @property
    def pixels(self) -> Counts:
        return self.sums[:, 0]

    @property
    def means(self) -> Doubles:
        """The mean sRGB; black where a label has no pixels."""
        return self.sums[:, 1:] / np.maximum(self.sums[:, :1], 1)

    @property
    def turi(self) -> float | None:
        """Turi's index, or None unless there are two segments and their mean colors differ."""
        present = self.pixels > 0
        pixels, means = self.pixels[present], self.means[present]
        inter = least_squared_gap(means)
        if len(pixels) < 2 or inter == 0:
            return None
        scatter = max(self.squares - float(pixels @ (means * means).sum(axis=1)), 0.0)
        return turi_index(len(pixels), scatter / int(pixels.sum()), inter)


def sum_colors(labels: Labels, rgb: Bytes, count: int) -> ColorSums:
    """Sum colors of shape (pixels, 3) by their flat `labels`, which run from 0 to `count`."""
    rgb = rgb.reshape(-1)
    if count <= FEW:
        sums = np.zeros((count, 4), np.int64)
        return ColorSums(sums, _sum_by_label(labels, rgb, aligned_floats(3, CHUNK).view(np.uint32), sums))
    sums = np.zeros((count + 1, 4), np.int64)
    squares = _sum_by_pixel(labels, rgb, np.empty(WORDS, np.int64), np.zeros(LANES * (count + 1), np.int64), sums)
    return ColorSums(sums[1:], squares)


@kernel
def _sum_by_label(labels: Labels, rgb: Bytes, planes: Array, sums: Counts) -> int:
    """Part a chunk's colors into planes, and pass over them once for each label. The casts keep the lanes narrow."""
    reds, greens, blues = planes[0], planes[1], planes[2]
    squares = 0
    for start in range(0, len(labels), CHUNK):
        part, colors, chunk_squares = labels[start : start + CHUNK], rgb[3 * start :], u32(0)
        for i in range(len(part)):
            red, green, blue = u32(colors[3 * i]), u32(colors[3 * i + 1]), u32(colors[3 * i + 2])
            reds[i], greens[i], blues[i] = red, green, blue
            square = f32(red) * f32(red) + f32(green) * f32(green) + f32(blue) * f32(blue)  # exact, and narrow
            chunk_squares = u32(chunk_squares + u32(np.int32(square if part[i] else f32(0))))
        squares += int(chunk_squares)
        for row in range(len(sums)):
            pixels = red = green = blue = u32(0)
            for i in range(len(part)):
                mask = u32(0) - u32(part[i] == np.uint16(row + 1))  # all ones where the label matches
                pixels, red = u32(pixels - mask), u32(red + (reds[i] & mask))
                green, blue = u32(green + (greens[i] & mask)), u32(blue + (blues[i] & mask))
            for column, total in enumerate((pixels, red, green, blue)):
                sums[row, column] += total
    return squares


@kernel
def _sum_by_pixel(labels: Labels, rgb: Bytes, words: Counts, lanes: Counts, sums: Counts) -> int:
    """Pack each pixel's four terms into one word, add that to a lane of its label, and empty the lanes in time."""
    squares = 0
    for start in range(0, len(labels), WORDS):
        part, colors = labels[start : start + WORDS], rgb[3 * start :]
        for i in range(len(part)):
            red, green, blue = np.int64(colors[3 * i]), np.int64(colors[3 * i + 1]), np.int64(colors[3 * i + 2])
            words[i] = 1 | red << 16 | green << 32 | blue << 48
            squares += int(np.int32(red * red + green * green + blue * blue)) if part[i] else 0
        for i in range(len(part)):
            lanes[np.uint64(LANES * part[i] + (i & (LANES - 1)))] += words[i]
        if len(sums) <= len(part):
            for label in range(len(sums)):
                _empty(lanes, label, sums)
        else:
            for i in range(len(part)):
                _empty(lanes, int(part[i]), sums)
    return squares


@helper
def _empty(lanes: Counts, label: int, sums: Counts) -> None:
    own, word = lanes[LANES * label :], 0
    for lane in range(LANES):
        word += own[lane]
        own[lane] = 0
    if word:
        for term in range(4):
            sums[label, term] += (word >> 16 * term) & 0xFFFF


def renumber(labels: Labels, numbers: Array) -> Array:
    """Return `numbers[labels]`, faster than NumPy does."""
    result = np.empty(labels.shape, numbers.dtype)
    if len(numbers) <= NARROW and numbers.itemsize == 1 and max(listed := numbers.tolist()) < 16:
        _shift_out(labels.reshape(-1), sum(number << 4 * at for at, number in enumerate(listed)), result.reshape(-1))
    else:
        _look_up(labels.reshape(-1), numbers, result.reshape(-1))
    return result


@kernel
def _shift_out(labels: Labels, numbers: int, result: Array) -> None:
    """Look up the parts of one word. Unlike a look-up in memory, this vectorizes."""
    for i in range(len(labels)):
        result[i] = u32(numbers) >> 4 * (labels[i] & (NARROW - 1)) & 15


@kernel
def _look_up(labels: Labels, numbers: Array, result: Array) -> None:
    for i in range(len(labels)):
        result[i] = numbers[labels[i]]
