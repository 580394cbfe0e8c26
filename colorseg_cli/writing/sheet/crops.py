"""Find the places in the images that show each cluster best."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Bytes, Labels
from ...labelers.prototypes.shared import SharedPrototypes
from ...reading.raster import Raster
from ...reading.subsampling import subsampled_block
from ...slices import spans
from .layout import Layout

IMAGES_AT_ONCE, MOST_IMAGES = 6, 30
MOST_STRIPS = 12  # of one image, so that a large scene is not read again whole
CROPS_ACROSS = 10  # an image's longer side
MOST_STEP = 6
ENOUGH = 0.01  # once every cluster covers this share of a crop, no more images are read
MARK, MARK_ON_PINK = (255, 0, 255), (0, 255, 255)

# Calls a function with each of some images and its truths, and yields their indices with its values.
Look = Callable[[Callable[[Raster, Any], Any], Sequence[int]], Iterator[tuple[int, Any]]]


class Crop(NamedTuple):
    share: float  # of the square, that the cluster covers
    rank: int  # among its image's crops of the cluster, from 0
    pair: Bytes  # (side, 2 * side, 3): the square, and the same with the cluster's pixels marked


def gather_crops(labeler: SharedPrototypes, layout: Layout, look: Look, images: Sequence[int]) -> list[Bytes | None]:
    """Return each cluster's best crops, one below the other. They come from different images, if there are enough."""
    images = images[:: -(-len(images) // MOST_IMAGES)]
    rounds = -(-len(images) // IMAGES_AT_ONCE)
    visit = functools.partial(best_crops, labeler, layout.side, -(-layout.crops // len(images)))
    found: list[list[Crop]] = [[] for _ in labeler.colors]
    for start in range(rounds):
        for _, crops in look(visit, images[start::rounds]):
            found = [
                sorted(old + new, key=lambda crop: (crop.rank, -crop.share))[: layout.crops]
                for old, new in zip(found, crops, strict=True)
            ]
        if all(best and best[0].share >= ENOUGH for best in found):
            break
    return [np.vstack([crop.pair for crop in best]) if best else None for best in found]


def best_crops(labeler: SharedPrototypes, side: int, most: int, raster: Raster, _: object) -> list[list[Crop]]:
    """Give each cluster the squares of an image that have most of it."""
    count, squares = len(labeler.colors), list(_squares(labeler, side, raster))
    shares = np.array([np.bincount(clusters.ravel(), minlength=count + 1)[1:] for _, clusters in squares]) / side**2

    def crop(cluster: int, rank: int, at: int) -> Crop:
        rgb, clusters = squares[at]
        marked = rgb.copy()
        marked[clusters == cluster + 1] = _mark_for(labeler.colors[cluster])
        return Crop(float(shares[at, cluster]), rank, np.hstack([_padded(rgb, side), _padded(marked, side)]))

    best = np.argsort(-shares, axis=0, kind="stable")[:most].T.tolist()
    return [
        [crop(cluster, rank, at) for rank, at in enumerate(places) if shares[at, cluster]]
        for cluster, places in enumerate(best)
    ]


def _squares(labeler: SharedPrototypes, side: int, raster: Raster) -> Iterator[tuple[Bytes, Labels]]:
    """Cut a reduced image into squares, and yield each one's colors and clusters."""
    count = len(labeler.colors)
    unmerged = replace(labeler, labels=np.arange(1, count + 1, dtype=np.uint16), classes=count)
    step = min(max(max(raster.shape) // (CROPS_ACROSS * side), 1), MOST_STEP)
    strips = _windows(raster.height, side * step)
    for rows in strips[:: -(-len(strips) // MOST_STRIPS)]:
        block = subsampled_block(raster.read(rows), step)
        clusters = unmerged.label_block(block)[0]
        rgb = labeler.space.srgb(block.pixels).reshape(*clusters.shape, 3)
        for columns in _windows(clusters.shape[1], side):
            yield rgb[:, columns], clusters[:, columns]


def _windows(length: int, size: int) -> list[slice]:
    """Cover a length with windows. The last overlaps the one before, so that it is whole too."""
    return [slice(max(span.stop - size, 0), span.stop) for span in spans(length, size)]


def _mark_for(color: Bytes) -> tuple[int, int, int]:
    red, green, blue = color.tolist()
    return MARK_ON_PINK if min(red, blue) > green + 20 else MARK


def _padded(square: Bytes, side: int) -> Bytes:
    padded = np.full((side, side, 3), 255, np.uint8)
    padded[: square.shape[0], : square.shape[1]] = square
    return padded
