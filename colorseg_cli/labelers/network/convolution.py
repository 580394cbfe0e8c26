"""Convolutions of 1×1 and 3×3, and their gradients.

A *tap* is one input channel at one offset. Both kernels take four taps against four outputs at a time, which gives
sixteen multiplications for eight loads, so channels come in multiples of `GROUP`.
"""

import functools

import numpy as np

from ...arrays import Counts, Floats
from ...jit import helper, kernel
from .planes import Layout, Planes

GROUP = 4
RUN = 64  # as in `planes`. Told that it divides every length, the compiler keeps no registers for a remainder.
CHUNK = 1024  # pixels whose sums stay in the first-level cache
LONG_CHUNK = 2048  # pixels that are worth adding up the lanes of sixteen vectors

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
    end, zero = gradient.shape[1] - margin, np.float32(0)
    for start in range(margin, end, LONG_CHUNK):
        count = min(LONG_CHUNK, end - start) & -RUN
        for out in range(0, len(total), GROUP):
            p, q = gradient[out][start:], gradient[out + 1][start:]
            r, s = gradient[out + 2][start:], gradient[out + 3][start:]
            for tap in range(0, len(taps), GROUP):
                a, b, c, d = _runs(source, taps, tap, start)
                first = second = third = fourth = zero, zero, zero, zero
                for i in range(count):
                    values = a[i], b[i], c[i], d[i]
                    first, second = _plus_scaled(first, p[i], values), _plus_scaled(second, q[i], values)
                    third, fourth = _plus_scaled(third, r[i], values), _plus_scaled(fourth, s[i], values)
                for member in range(GROUP):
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
def _plus_scaled(a: Four, scale: np.float32, b: Four) -> Four:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2], a[3] + scale * b[3]
