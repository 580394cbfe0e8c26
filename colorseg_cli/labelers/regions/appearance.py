"""Describe each pixel: its color, its gradient, and the nearest prototypes of color and of texture."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Bytes, Floats, Labels
from ...clustering.algorithms import cluster
from ...clustering.nearest import nearest
from ...features.histogram import Histogram, PointCloud
from ...features.projection import project, srgb_to_lab
from ...jit import helper, kernel
from ...settings import Settings
from . import constants
from .filters import blur, derivatives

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
    lab[1:] *= constants.CHROMA_GAIN
    lab = lab.reshape(3, height, width)
    if valid is not None:
        _fill_gaps(lab, valid)

    blurred = blur(lab[0], constants.LIGHTNESS_BLUR)
    squares = np.zeros_like(blurred)
    _add_squared_slopes(blurred, constants.SADDLE_REACH * constants.LIGHTNESS_BLUR, squares)
    for plane in lab[1:]:
        _add_squared_slopes(blur(plane, constants.CHROMA_BLUR), constants.SADDLE_REACH * constants.CHROMA_BLUR, squares)
    gradient = np.sqrt(squares, out=squares)

    colors, centers = _quantize(lab, valid, settings)
    softening = np.exp(-((centers[:, None] - centers) ** 2).sum(axis=2) / constants.COLOR_SOFTNESS)
    texture = _texture(lab[0], blurred)
    textons, texton_centers = _quantize(texture, None if valid is None else valid[::2, ::2], settings)
    return Appearance(
        lab, gradient, colors, softening / softening.sum(axis=1, keepdims=True), textons, len(texton_centers)
    )


def _fill_gaps(lab: Floats, valid: Bools) -> None:
    """Replace whatever hides under no-data by the colors nearby."""
    weight = valid.astype(np.float32)
    nearby = np.maximum(blur(weight, constants.FILL_BLUR), 1e-20)
    for plane in lab:
        np.copyto(plane, blur(plane * weight, constants.FILL_BLUR) / nearby, where=~valid)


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
        np.log(blur(plane, constants.TEXTURE_BLUR) + constants.TEXTURE_FLOOR, out=plane)
    responses -= constants.TEXTURE_CONTRAST / RESPONSES * responses.sum(axis=0)
    responses *= constants.TEXTURE_GAIN
    return responses


def _quantize(image: Floats, valid: Bools | None, settings: Settings) -> tuple[Labels, Floats]:
    """Cluster a sample briefly, with the user's algorithm. Return each pixel's cluster, and the centers."""
    planes = image.reshape(len(image), -1)
    usable = planes if valid is None or not valid.any() else planes[:, valid.reshape(-1)]
    sample = np.ascontiguousarray(usable[:, :: usable.shape[1] // constants.PROTOTYPE_SAMPLE | 1])
    colors = PointCloud(Histogram(sample, np.ones(sample.shape[1], np.float32)), constants.PROTOTYPE_BINS)
    per_plane = settings.algorithm == "rough-kmeans"
    brief = {
        "clusters": max(2, round(constants.PROTOTYPES ** (1 / len(planes)))) if per_plane else constants.PROTOTYPES,
        "starts": 1,
        "max_iterations": min(constants.PROTOTYPE_ITERATIONS, settings.max_iterations),
        "radius": constants.PROTOTYPE_RADIUS if settings.radius == "auto" else settings.radius,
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
