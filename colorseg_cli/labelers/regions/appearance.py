"""Describe each pixel: its color, its gradient, and the nearest prototypes of color and of texture."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Bytes, Floats, Labels
from ...clustering.algorithms import cluster
from ...clustering.nearest import nearest
from ...features.histogram import Histogram, PointCloud
from ...features.projection import project, srgb_to_lab
from ...jit import kernel
from ...settings import Settings
from .constants import FILL_BLUR, PROTOTYPE_BINS, PROTOTYPE_ITERATIONS, PROTOTYPE_SAMPLE, PROTOTYPES, Cues
from .filters import blur, derivatives

RESPONSES = 7


class Appearance(NamedTuple):
    lab: Floats  # (3, height, width), with a and b scaled
    gradient: Floats  # (height, width)
    colors: Labels  # (height, width), from 0
    softening: Floats  # (colors, colors): how each color bin shares its count with similar ones
    textons: Labels  # for each block of 2×2 pixels, from 0
    texton_count: int


def describe(rgb: Bytes, valid: Bools | None, settings: Settings, cues: Cues) -> Appearance:
    height, width, _ = rgb.shape
    lab = project(rgb.reshape(-1, 3), np.eye(3, 4, dtype=np.float32))
    srgb_to_lab(*lab)
    lab[1:] *= cues.chroma_gain
    lab = lab.reshape(3, height, width)
    if valid is not None:
        _fill_gaps(lab, valid)

    blurred = blur(lab[0], cues.lightness_blur)
    slopes = derivatives(blurred)
    gradient = np.empty_like(blurred)
    _magnitude(
        (*slopes, *derivatives(blur(lab[1], cues.chroma_blur)), *derivatives(blur(lab[2], cues.chroma_blur))), gradient
    )

    colors, centers = _quantize(lab, valid, settings, cues)
    softening = np.exp(-((centers[:, None] - centers) ** 2).sum(axis=2) / cues.color_softness)
    texture = _texture(lab[0], blurred, slopes, cues)
    textons, texton_centers = _quantize(texture, None if valid is None else valid[::2, ::2], settings, cues)
    return Appearance(
        lab, gradient, colors, softening / softening.sum(axis=1, keepdims=True), textons, len(texton_centers)
    )


def _fill_gaps(lab: Floats, valid: Bools) -> None:
    """Replace whatever hides under no-data by the colors nearby."""
    weight = valid.astype(np.float32)
    nearby = np.maximum(blur(weight, FILL_BLUR), 1e-20)
    for plane in lab:
        np.copyto(plane, blur(plane * weight, FILL_BLUR) / nearby, where=~valid)


def _texture(lightness: Floats, blurred: Floats, slopes: tuple[Floats, Floats], cues: Cues) -> Floats:
    """Return seven log filter responses at half size, less a part of their mean, which is contrast."""
    height, width = lightness.shape
    responses = np.zeros((RESPONSES, (height + 1) // 2, (width + 1) // 2), np.float32)
    _respond(
        (*derivatives(lightness), *slopes, lightness - blurred), np.empty((RESPONSES, width + 1), np.float32), responses
    )
    for plane in responses:
        np.log(blur(plane, cues.texture_blur) + cues.texture_floor, out=plane)
    responses -= cues.texture_contrast / RESPONSES * responses.sum(axis=0)
    responses *= cues.texture_gain
    return responses


def _quantize(image: Floats, valid: Bools | None, settings: Settings, cues: Cues) -> tuple[Labels, Floats]:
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
        "radius": cues.prototype_radius if settings.radius == "auto" else settings.radius,
    }
    centers = cluster(colors, settings.updated(brief)).centers
    return nearest(planes, centers, np.arange(len(centers), dtype=np.uint16))[0].reshape(image.shape[1:]), centers


@kernel
def _magnitude(slopes: tuple[Floats, Floats, Floats, Floats, Floats, Floats], gradient: Floats) -> None:
    a, b, c, d, e, f = slopes
    for y in range(gradient.shape[0]):
        for x in range(gradient.shape[1]):
            gradient[y, x] = np.sqrt(
                a[y, x] ** 2 + b[y, x] ** 2 + c[y, x] ** 2 + d[y, x] ** 2 + e[y, x] ** 2 + f[y, x] ** 2
            )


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
