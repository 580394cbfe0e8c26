"""Slow, obvious versions of the kernels, written from the formulas."""

import itertools

import numpy as np
from scipy import ndimage

LOSSES = {
    0: lambda z: z,
    1: lambda z: np.minimum(z, 1) ** 2 / 2,
    2: lambda z: np.select([z < 0.25, z < 0.5, z < 1], [z**2 / 2, z / 4 - 1 / 32, 5 / 32 - (1 - z) ** 2 / 4], 5 / 32),
    3: lambda z: z**2 / (2 * (1 + z**2)),
    4: lambda z: np.where(z < 1, z**2 * (3 * z**8 - 10 * z**4 + 15) / 45, 8 / 45),
    5: lambda z: (np.arctan(z**2) + z**2 / (1 + z**4)) / 4,
}


def squared_distances(points, centers):
    return ((points.T[None].astype(float) - centers[:, None]) ** 2).sum(axis=2)


def weigh(points, weights, centers, radii, rule):
    """Return the objective, the memberships and the pulls. The influence is the loss's numerical derivative."""
    estimator, classical, m = rule
    z = squared_distances(points, centers) / radii[:, None] ** 2 + 1e-24
    z = np.sqrt(z) if classical else z
    loss = LOSSES[estimator](z)
    influence = (LOSSES[estimator](z + 1e-6) - LOSSES[estimator](z - 1e-6)) / 2e-6
    loss = loss + 1e-30
    u = loss == loss.min(axis=0) if m == 1 else (loss / loss.min(axis=0)) ** (-1 / (m - 1))
    u = u / u.sum(axis=0)
    return (weights * u**m * loss).sum(), u, weights * u**m * influence / (z if classical else 1)


def seed(points, weights, radius, estimator, dice):
    least, centers = np.full(len(weights), 1e9), []
    for throws in dice:
        mass = np.cumsum(weights * least)
        drawn = np.searchsorted(mass, throws * mass[-1], side="right")
        candidates = points.T[[*drawn, np.argmax(weights * least)]]
        options = np.minimum(least, LOSSES[estimator](squared_distances(points, candidates) / radius**2))
        best = np.argmin(options @ weights)
        least = options[best]
        centers.append(candidates[best])
    return np.array(centers)


def lab(rgb):
    rgb = rgb / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    matrix = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
    xyz = linear @ matrix.T / matrix.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def turi(image, labels):
    colors = [image[labels == label].astype(float) for label in np.unique(labels[labels > 0])]
    intra = sum(((part - part.mean(axis=0)) ** 2).sum() for part in colors) / (labels > 0).sum()
    inter = min(((a.mean(axis=0) - b.mean(axis=0)) ** 2).sum() for a, b in itertools.combinations(colors, 2))
    return (25 * np.exp(-((len(colors) - 2) ** 2) / 2) / np.sqrt(2 * np.pi) + 1) * intra / inter


def majority(labels, radius):
    result = labels.copy()
    for y, x in np.argwhere(labels):
        votes = np.bincount(labels[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1].ravel())
        votes[0] = 0
        result[y, x] = labels[y, x] if votes[labels[y, x]] == votes.max() else votes.argmax()
    return result


def median(pixels, valid, radius):
    for step in np.eye(2, dtype=int):
        source, pixels = pixels, pixels.copy()
        for here in np.argwhere(valid):
            places = (tuple(here + k * step) for k in range(-radius, radius + 1))
            usable = [
                p if 0 <= p[0] < len(valid) and 0 <= p[1] < valid.shape[1] and valid[p] else tuple(here) for p in places
            ]
            pixels[tuple(here)] = np.median([source[place] for place in usable], axis=0)
    return pixels


def patches(labels):
    """Yield a mask for each connected area of one label, 0 aside."""
    for label in np.unique(labels[labels > 0]):
        parts, count = ndimage.label(labels == label)
        yield from (parts == part for part in range(1, count + 1))


def boundary(labels):
    padded = np.pad(labels, 1, mode="edge")
    on = (padded[1:-1, :-2] != padded[1:-1, 2:]) | (padded[:-2, 1:-1] != padded[2:, 1:-1])
    if not on.any():
        on[[0, -1]] = on[:, [0, -1]] = True
    return on


def partition_scores(result, truth):
    a, b = result.ravel(), truth.ravel()
    same_a, same_b = a[:, None] == a, b[:, None] == b
    size_a, size_b, both = same_a.sum(axis=1), same_b.sum(axis=1), (same_a & same_b).sum(axis=1)
    iou = both / (size_a + size_b - both)
    on = boundary(result), boundary(truth)
    return {
        "pri": ((same_a == same_b).sum() - len(a)) / (len(a) * (len(a) - 1)),
        "voi": np.mean(np.log2(size_a / both) + np.log2(size_b / both)),
        "gce": min(np.mean(1 - both / size_a), np.mean(1 - both / size_b)),
        "covering": np.mean((same_b * iou).max(axis=1)),
        "bde": np.mean([ndimage.distance_transform_edt(~first)[second].mean() for first, second in (on, on[::-1])]),
    }


def basins(gradient):
    """Name each pixel's basin by the flat index of its sink."""
    padded, sinks = np.pad(gradient, 1, constant_values=np.inf), np.empty(gradient.shape, int)
    for start in np.ndindex(gradient.shape):
        here, previous = start, None
        while here != previous:
            (y, x), previous = here, here
            here = min([here, (y, x - 1), (y, x + 1), (y - 1, x), (y + 1, x)], key=lambda p: padded[p[0] + 1, p[1] + 1])
        sinks[start] = np.ravel_multi_index(here, gradient.shape)
    return sinks


def area_weights(length, smaller):
    """Return (smaller, length): the share of each pixel in each of fewer, larger pixels."""
    edges, pixels = np.arange(smaller + 1)[:, None] * length / smaller, np.arange(length)
    return (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(0)
