"""The network's layers, each with its gradient."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...support.arrays import LINE, Array, Counts, Floats, aligned_floats
from ...support.jit import helper, kernel

# How the network's planes lie in memory.
#
# Each channel is one flat row that holds a whole batch. A zero follows every row of an image and a row of zeros follows
# every image, so a neighbor is always at a fixed offset, and a convolution needs no test for edges.

RUN = 64  # floats in the widest unrolled vector loop; with no remainder, every pixel is summed in the same order
# Told that it divides every length, the compiler keeps no registers for a remainder.


@dataclass(frozen=True)
class Layout:
    """Places `count` images of `height` × `width` in a flat row. Get one from `layout_of`."""

    count: int
    height: int
    width: int

    @functools.cached_property
    def margin(self) -> int:
        """The zeros at each end."""
        return rounded_up(self.width + 2, LINE)

    @functools.cached_property
    def length(self) -> int:
        return 2 * self.margin + rounded_up(self.count * (self.height + 1) * (self.width + 1), RUN)

    @functools.cached_property
    def starts(self) -> Counts:
        """Where each row of each image begins."""
        rows = np.arange(self.count * (self.height + 1)).reshape(self.count, -1)[:, :-1]
        return self.margin + (self.width + 1) * rows.reshape(-1)

    @functools.cached_property
    def inside(self) -> Floats:
        """1 at pixels and 0 between them."""
        flags = np.zeros((1, self.length), np.float32)
        self.images(flags)[:] = 1
        return flags.reshape(-1)

    def images(self, flat: Array) -> Array:
        """View the pixels of planes (channels, length) as (channels, count, height, width)."""
        body = flat[:, self.margin :][:, : self.count * (self.height + 1) * (self.width + 1)]
        return body.reshape(-1, self.count, self.height + 1, self.width + 1)[:, :, :-1, :-1]

    def empty(self, channels: int) -> "Planes":
        """Allocate planes that begin on cache lines."""
        return Planes(aligned_floats(channels, self.length), self)

    def zeros(self, channels: int) -> "Planes":
        planes = self.empty(channels)
        planes.flat.fill(0)
        return planes


class Planes(NamedTuple):
    flat: Floats  # (channels, layout.length)
    layout: Layout

    @property
    def images(self) -> Floats:
        return self.layout.images(self.flat)


layout_of = functools.lru_cache(maxsize=64)(Layout)


def rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


# Convolutions of 1×1 and 3×3, and their gradients.
#
# A *tap* is one input channel at one offset. Both kernels take four taps against four outputs at a time, which gives
# sixteen multiplications for eight loads, so channels come in multiples of `GROUP`.

GROUP = 4
CHUNK = 1024  # pixels whose sums stay in the first-level cache
LONG_CHUNK = 2048  # pixels that are worth adding up the lanes of sixteen vectors

Three = tuple[np.float32, np.float32, np.float32]
Four = tuple[np.float32, np.float32, np.float32, np.float32]


def convolve(planes: Planes, weights: Floats, bias: Floats | None = None, *, rectify: bool = False) -> Planes:
    """Apply `weights` (outputs, inputs, 1 or 9), with zeros around each image. `rectify` ends with a ReLU."""
    layout, (outputs, inputs, size) = planes.layout, weights.shape
    result = layout.empty(outputs)
    _convolve(
        planes.flat.reshape(-1),
        _taps(layout, inputs, size),
        weights.reshape(outputs, -1),
        np.zeros(outputs, np.float32) if bias is None else bias,
        np.float32(0 if rectify else -np.inf),
        layout.inside,
        layout.margin,
        _SUMS.empty(GROUP).flat.reshape(-1),
        result.flat,
    )
    return result


def input_gradient(gradient: Planes, weights: Floats) -> Planes:
    """Carry the gradient of a convolution's result back to its input."""
    return convolve(gradient, np.ascontiguousarray(weights[:, :, ::-1].swapaxes(0, 1)))


def add_weight_gradient(planes: Planes, gradient: Planes, total: Floats) -> None:
    """Add the gradient of the weights to `total`, given a convolution's input and the gradient of its result."""
    layout, (outputs, inputs, size) = planes.layout, total.shape
    taps = _taps(layout, inputs, size)
    _correlate(planes.flat.reshape(-1), taps, gradient.flat, layout.margin, total.reshape(outputs, -1))


_SUMS = Layout(1, CHUNK // 2, 1)  # has room for a chunk


@functools.lru_cache(maxsize=256)
def _taps(layout: Layout, channels: int, size: int) -> Counts:
    """List each tap's offset in the flattened planes."""
    steps = np.arange(-1, 2) if size > 1 else np.zeros(1, np.int64)
    return np.add.outer(layout.length * np.arange(channels), np.add.outer((layout.width + 1) * steps, steps)).ravel()


@kernel
def _convolve(
    source: Floats,
    taps: Counts,
    weights: Floats,
    bias: Floats,
    floor: np.float32,
    inside: Floats,
    margin: int,
    sums: Floats,
    result: Floats,
) -> None:
    end = len(inside) - margin
    for start in range(margin, end, CHUNK):
        count = min(CHUNK, end - start) & -RUN
        for out in range(0, len(weights), GROUP):
            for i in range(GROUP * CHUNK):
                sums[i] = 0
            for tap in range(0, len(taps), GROUP):
                a, b, c, d = _runs(source, taps, tap, start)
                first, second = _four(weights[out], tap), _four(weights[out + 1], tap)
                third, fourth = _four(weights[out + 2], tap), _four(weights[out + 3], tap)
                for i in range(count):
                    values = a[i], b[i], c[i], d[i]
                    sums[i] = _plus_dot(sums[i], first, values)
                    sums[CHUNK + i] = _plus_dot(sums[CHUNK + i], second, values)
                    sums[2 * CHUNK + i] = _plus_dot(sums[2 * CHUNK + i], third, values)
                    sums[3 * CHUNK + i] = _plus_dot(sums[3 * CHUNK + i], fourth, values)
            for member in range(GROUP):
                done, target, kept = sums[member * CHUNK :], result[out + member][start:], inside[start:]
                constant = bias[out + member]
                for i in range(count):
                    target[i] = max(done[i] + constant, floor) * kept[i]
    for out in range(len(result)):
        for i in range(margin):
            result[out, i] = result[out, end + i] = 0


@kernel
def _correlate(source: Floats, taps: Counts, gradient: Floats, margin: int, total: Floats) -> None:
    """Takes three taps at a time, since twelve sums, three values and a gradient just fill AVX2's sixteen registers."""
    end, last, zero = gradient.shape[1] - margin, len(taps) - 1, np.float32(0)
    for start in range(margin, end, LONG_CHUNK):
        count = min(LONG_CHUNK, end - start) & -RUN
        for out in range(0, len(total), GROUP):
            p, q = gradient[out][start:], gradient[out + 1][start:]
            r, s = gradient[out + 2][start:], gradient[out + 3][start:]
            for tap in range(0, len(taps), 3):
                a = source[start + taps[tap] :]
                b, c = source[start + taps[min(tap + 1, last)] :], source[start + taps[min(tap + 2, last)] :]
                first = second = third = fourth = zero, zero, zero
                for i in range(count):
                    values = a[i], b[i], c[i]
                    first, second = _plus_scaled(first, p[i], values), _plus_scaled(second, q[i], values)
                    third, fourth = _plus_scaled(third, r[i], values), _plus_scaled(fourth, s[i], values)
                for member in range(min(3, len(taps) - tap)):
                    total[out, tap + member] += first[member]
                    total[out + 1, tap + member] += second[member]
                    total[out + 2, tap + member] += third[member]
                    total[out + 3, tap + member] += fourth[member]


@helper
def _runs(source: Floats, taps: Counts, tap: int, start: int) -> tuple[Floats, Floats, Floats, Floats]:
    """What four taps see, from the pixel `start` on."""
    a, b, c, d = start + taps[tap], start + taps[tap + 1], start + taps[tap + 2], start + taps[tap + 3]
    return source[a:], source[b:], source[c:], source[d:]


@helper
def _four(row: Floats, at: int) -> Four:
    return row[at], row[at + 1], row[at + 2], row[at + 3]


@helper
def _plus_dot(total: np.float32, a: Four, b: Four) -> np.float32:
    return total + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@helper
def _plus_scaled(a: Three, scale: np.float32, b: Three) -> Three:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


# Batch normalization (Ioffe and Szegedy 2015) followed by a ReLU, and its gradient.

EPSILON = 1e-4


def normalized(planes: Planes, affine: Floats, moments: Floats) -> Planes:
    """Standardize each channel, apply `affine` (scales, shifts) and rectify. Fills `moments` (means, variances)."""
    result = planes.layout.empty(len(planes.flat))
    _normalize(planes.flat, planes.layout.inside, affine, moments, result.flat)
    return result


def normalization_gradient(planes: Planes, affine: Floats, moments: Floats, gradient: Planes, total: Floats) -> Planes:
    """Return the gradient of `planes`, given that of `normalized(planes)`. That of `affine` is added to `total`."""
    result = planes.layout.empty(len(planes.flat))
    _carry_back(planes.flat, planes.layout.inside, affine, moments, gradient.flat, total, result.flat)
    return result


@kernel
def _normalize(planes: Floats, inside: Floats, affine: Floats, moments: Floats, result: Floats) -> None:
    zero = pixels = np.float32(0)
    for i in range(len(inside)):
        pixels += inside[i]
    for channel in range(len(planes)):
        values, target, total, squares = planes[channel], result[channel], zero, zero
        for i in range(len(inside)):
            total += values[i]
        mean = total / pixels
        for i in range(len(inside)):
            squares += (values[i] - mean) * (values[i] - mean) * inside[i]
        moments[0, channel], moments[1, channel] = mean, squares / pixels
        scale, shift = affine[0, channel] / np.float32(np.sqrt(squares / pixels + EPSILON)), affine[1, channel]
        for i in range(len(inside)):
            target[i] = max((values[i] - mean) * scale + shift, zero) * inside[i]


@kernel
def _carry_back(
    planes: Floats, inside: Floats, affine: Floats, moments: Floats, gradient: Floats, total: Floats, result: Floats
) -> None:
    zero = pixels = np.float32(0)
    for i in range(len(inside)):
        pixels += inside[i]
    for channel in range(len(planes)):
        values, passed, target = planes[channel], gradient[channel], result[channel]
        mean, spread = moments[0, channel], np.float32(np.sqrt(moments[1, channel] + EPSILON))
        scale, shift = affine[0, channel] / spread, affine[1, channel]
        plain, weighted = zero, zero
        for i in range(len(inside)):
            share = passed[i] * inside[i]
            share = share if (values[i] - mean) * scale + shift > zero else zero
            target[i] = share
            plain += share
            weighted += share * (values[i] - mean)
        total[0, channel] += weighted / spread
        total[1, channel] += plain
        offset, slope = plain / pixels, weighted / (pixels * spread * spread)
        for i in range(len(inside)):
            target[i] = scale * (target[i] - offset - slope * (values[i] - mean)) * inside[i]


# Steps between the levels of a U-Net, each half or twice as fine as the last, and their gradients.


def halved(fine: Planes) -> Planes:
    """Take the largest of each 2×2 pixels."""
    coarse = _half_of(fine)
    _largest(fine.flat, fine.layout.starts, coarse.flat, coarse.layout.starts, coarse.layout.width)
    return coarse


def add_halving_gradient(fine: Planes, gradient: Planes, total: Planes) -> None:
    """Add the gradient of `halved(fine)` to `total`, at the pixels that were the largest."""
    _to_largest(fine.flat, fine.layout.starts, gradient.flat, gradient.layout.starts, gradient.layout.width, total.flat)


def plus_doubled(fine: Planes, coarse: Planes) -> Planes:
    """Add each coarse pixel to its 2×2 fine ones."""
    result = fine.layout.zeros(len(fine.flat))
    _plus_doubled(fine.flat, fine.layout.starts, coarse.flat, coarse.layout.starts, coarse.layout.width, result.flat)
    return result


def doubling_gradient(gradient: Planes) -> Planes:
    """Sum each 2×2 pixels."""
    coarse = _half_of(gradient)
    _sum(gradient.flat, gradient.layout.starts, coarse.flat, coarse.layout.starts, coarse.layout.width)
    return coarse


def _half_of(fine: Planes) -> Planes:
    return layout_of(fine.layout.count, fine.layout.height // 2, fine.layout.width // 2).zeros(len(fine.flat))


@kernel
def _largest(fine: Floats, fine_rows: Counts, coarse: Floats, coarse_rows: Counts, width: int) -> None:
    for channel in range(len(fine)):
        for row in range(len(coarse_rows)):
            upper, lower = fine[channel][fine_rows[2 * row] :], fine[channel][fine_rows[2 * row + 1] :]
            target = coarse[channel][coarse_rows[row] :]
            for x in range(width):
                target[x] = max(max(upper[2 * x], upper[2 * x + 1]), max(lower[2 * x], lower[2 * x + 1]))


@kernel
def _sum(fine: Floats, fine_rows: Counts, coarse: Floats, coarse_rows: Counts, width: int) -> None:
    for channel in range(len(fine)):
        for row in range(len(coarse_rows)):
            upper, lower = fine[channel][fine_rows[2 * row] :], fine[channel][fine_rows[2 * row + 1] :]
            target = coarse[channel][coarse_rows[row] :]
            for x in range(width):
                target[x] = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]


@kernel
def _plus_doubled(
    fine: Floats, fine_rows: Counts, coarse: Floats, coarse_rows: Counts, width: int, result: Floats
) -> None:
    for channel in range(len(fine)):
        for row in range(len(fine_rows)):
            source, target = fine[channel][fine_rows[row] :], result[channel][fine_rows[row] :]
            added = coarse[channel][coarse_rows[row // 2] :]
            for x in range(width):
                target[2 * x], target[2 * x + 1] = source[2 * x] + added[x], source[2 * x + 1] + added[x]


@kernel
def _to_largest(
    fine: Floats, fine_rows: Counts, gradient: Floats, coarse_rows: Counts, width: int, total: Floats
) -> None:
    """Of equal pixels, the first gets the gradient."""
    for channel in range(len(fine)):
        for row in range(len(coarse_rows)):
            top, bottom, passed = fine_rows[2 * row], fine_rows[2 * row + 1], gradient[channel][coarse_rows[row] :]
            upper, lower = fine[channel][top:], fine[channel][bottom:]
            upper_total, lower_total = total[channel][top:], total[channel][bottom:]
            for x in range(width):
                a, b, c, d, share = upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1], passed[x]
                is_upper = max(a, b) >= max(c, d)
                upper_total[2 * x] += share * (is_upper & (a >= b))
                upper_total[2 * x + 1] += share * (is_upper & (a < b))
                lower_total[2 * x] += share * ((not is_upper) & (c >= d))
                lower_total[2 * x + 1] += share * ((not is_upper) & (c < d))
