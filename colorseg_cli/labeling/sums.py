"""Count each label's pixels and sum their colors, in integers, so that the order of the blocks cannot matter."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bytes, Counts, Doubles, Labels
from ..clustering.partition import least_squared_gap, turi_index
from ..jit import kernel

CHUNK = 256  # this many 8-bit values fit a sum of 16 bits
FEW = 6  # up to this many labels, a vector pass for each beats adding pixel by pixel
LANES = 4  # neighbors mostly share a label; adding them to separate words spares each the wait for the last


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
    """ColorSums flat `labels`, from 0 to `count`, against colors of shape (pixels, 3)."""
    sums = np.zeros((count, 4), np.int64)
    squares = _sum_colors(labels, rgb.reshape(-1), np.zeros(CHUNK + LANES * (count + 1), np.int64), sums)
    return ColorSums(sums, squares)


@kernel
def _sum_colors(labels: Labels, rgb: Bytes, work: Counts, sums: Counts) -> int:
    """Pack each pixel's four terms into one 64-bit word, and add up the words of a chunk."""
    words, lanes, squares = work[:CHUNK], work[CHUNK:], 0
    for start in range(0, len(labels), CHUNK):
        part, colors = labels[start : start + CHUNK], rgb[3 * start :]
        for i in range(len(part)):
            red, green, blue = np.int64(colors[3 * i]), np.int64(colors[3 * i + 1]), np.int64(colors[3 * i + 2])
            words[i] = 1 | red << 16 | green << 32 | blue << 48
            squares += int(np.int32(red * red + green * green + blue * blue)) if part[i] else 0
        if len(sums) > FEW:
            for i in range(len(part)):
                lanes[np.uint64(LANES * part[i] + (i & (LANES - 1)))] += words[i]
        for visit in range(len(part) if len(sums) > CHUNK else len(sums)):
            label, total = visit + 1, 0
            if len(sums) <= FEW:
                for i in range(len(part)):
                    total += words[i] * (part[i] == np.uint16(label))
            else:
                label = part[visit] if len(sums) > CHUNK else label  # with very many labels, visit only those here
                for lane in range(LANES * label, LANES * (label + 1)):
                    total += lanes[np.uint64(lane)]
                    lanes[np.uint64(lane)] = 0
            for term in range(4 if label and total else 0):
                sums[label - 1, term] += (total >> 16 * term) & 0xFFFF
    return squares


def renumber(labels: Labels, numbers: Array) -> Array:
    """Return `numbers[labels]`, faster than NumPy does."""
    result = np.empty(labels.shape, numbers.dtype)
    _look_up(labels.reshape(-1), numbers, result.reshape(-1))
    return result


@kernel
def _look_up(labels: Labels, numbers: Array, result: Array) -> None:
    for i in range(len(labels)):
        result[i] = numbers[labels[i]]
