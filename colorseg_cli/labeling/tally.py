"""Count each label's pixels and sum their colors, in integers, so that the order of the blocks cannot matter."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bytes, Counts, Doubles, Labels
from ..jit import kernel

LANES = 4  # neighbors mostly share a label; adding them to separate rows spares each the wait for the last
MAX_PIXELS = 1 << 24  # per call of the kernel, whose sums have 32 bits


class Tally(NamedTuple):
    """Sums over the pixels of each label, label 0 included."""

    sums: Counts  # (labels + 1, 4): pixels, red, green, blue
    squares: int  # Σ ‖color‖² over the labels from 1

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.sums + other.sums, self.squares + other.squares)

    @property
    def pixels(self) -> Counts:
        return self.sums[1:, 0]

    @property
    def means(self) -> Doubles:
        """The mean sRGB of the labels from 1; black where a label has no pixels."""
        return self.sums[1:, 1:] / np.maximum(self.sums[1:, :1], 1)


def tally(labels: Labels, rgb: Bytes, count: int) -> Tally:
    """Tally flat `labels`, from 0 to `count`, against colors of shape (pixels, 3)."""
    if len(labels) > MAX_PIXELS:
        first = tally(labels[:MAX_PIXELS], rgb[:MAX_PIXELS], count)
        return first.plus(tally(labels[MAX_PIXELS:], rgb[MAX_PIXELS:], count))
    packed = np.zeros((count + 1, LANES, 2), np.int64)
    squares = _tally(labels, rgb.reshape(-1), packed.reshape(-1))
    return Tally(packed.sum(axis=1).view(np.uint32).astype(np.int64), squares)


@kernel
def _tally(labels: Labels, rgb: Bytes, packed: Counts) -> int:
    """Keep two sums in each 64-bit word, which halves the stores."""
    for i in range(len(labels)):
        at = np.uint64(2 * (LANES * labels[i] + (i & (LANES - 1))))
        packed[at] += 1 + (np.int64(rgb[3 * i]) << 32)
        packed[at + np.uint64(1)] += np.int64(rgb[3 * i + 1]) + (np.int64(rgb[3 * i + 2]) << 32)
    squares = 0
    for i in range(len(labels)):
        red, green, blue = np.int32(rgb[3 * i]), np.int32(rgb[3 * i + 1]), np.int32(rgb[3 * i + 2])
        squares += np.int32(red * red + green * green + blue * blue) if labels[i] else 0
    return squares


def renumber(labels: Labels, numbers: Array) -> Array:
    """Return `numbers[labels]`, four times as fast as NumPy does."""
    result = np.empty(labels.shape, numbers.dtype)
    _look_up(labels.reshape(-1), numbers, result.reshape(-1))
    return result


@kernel
def _look_up(labels: Labels, numbers: Array, result: Array) -> None:
    for i in range(len(labels)):
        result[i] = numbers[labels[i]]
