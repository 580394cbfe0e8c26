"""Batch normalization (Ioffe and Szegedy 2015) followed by a ReLU, and its gradient."""

import numpy as np

from ...arrays import Floats
from ...jit import kernel
from .planes import Planes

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
