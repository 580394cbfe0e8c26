"""Find the places in the images that show each cluster best."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Bytes
from ...labelers.prototypes.shared import SharedPrototypes
from ...reading.raster import Raster, spans
from ...reading.thinning import thinned_block
from .layout import Layout

IMAGES_AT_ONCE, MOST_IMAGES = 6, 30
MOST_STRIPS = 12  # of one image, so that a large scene is not read again whole
CROPS_ACROSS = 10  # an image's longer side
MOST_STEP = 6
ENOUGH = 0.01  # once every cluster covers this share of a crop, no more images are read
MARK, MARK_ON_PINK = (255, 0, 255), (0, 255, 0)

# Calls a function with each of some images and its truths, and yields their indices with its values.
Look = Callable[[Callable[[Raster, Any], Any], Sequence[int]], Iterator[tuple[int, Any]]]


class Crop(NamedTuple):
    share: float  # of the square, that the cluster covers
    pair: Bytes  # (side, 2 * side, 3): the square, and the same with the cluster's pixels marked


def gather_crops(labeler: SharedPrototypes, layout: Layout, look: Look, images: Sequence[int]) -> list[Bytes | None]:
    """Return each cluster's best crops, one below the other. Each comes from another image."""
    images = images[:: -(-len(images) // MOST_IMAGES)]
    rounds = -(-len(images) // IMAGES_AT_ONCE)
    found: list[list[Crop]] = [[] for _ in labeler.colors]
    for start in range(rounds):
        for _, crops in look(functools.partial(best_crops, labeler, layout.side), images[start::rounds]):
            for cluster, crop in crops.items():
                found[cluster] = sorted([*found[cluster], crop], key=lambda crop: -crop.share)[: layout.crops]
        if all(best and best[0].share >= ENOUGH for best in found):
            break
    return [np.vstack([crop.pair for crop in best]) if best else None for best in found]


def best_crops(labeler: SharedPrototypes, side: int, raster: Raster, _: object) -> dict[int, Crop]:
    """Cut a reduced image into squares, and give each cluster that occurs the square that has most of it."""
    count = len(labeler.colors)
    unmerged = replace(labeler, labels=np.arange(1, count + 1, dtype=np.uint16), classes=count)
    step = min(max(max(raster.shape) // (CROPS_ACROSS * side), 1), MOST_STEP)
    strips = spans(raster.height, side * step)
    crops: dict[int, Crop] = {}
    for rows in strips[:: -(-len(strips) // MOST_STRIPS)]:
        block = thinned_block(raster.read(rows), step)
        labels = unmerged.label_block(block)[0]
        rgb = labeler.space.srgb(block.pixels).reshape(*labels.shape, 3)
        squares = spans(labels.shape[1], side)
        shares = np.array([np.bincount(labels[:, at].ravel(), minlength=count + 1)[1:] for at in squares]) / side**2
        for cluster, (share, best) in enumerate(zip(shares.max(axis=0), shares.argmax(axis=0), strict=True)):
            if share > (crops[cluster].share if cluster in crops else 0):
                square, its_labels = rgb[:, squares[best]], labels[:, squares[best]]
                marked = square.copy()
                marked[its_labels == cluster + 1] = _mark_for(labeler.colors[cluster])
                crops[cluster] = Crop(float(share), np.hstack([_padded(square, side), _padded(marked, side)]))
    return crops


def _mark_for(color: Bytes) -> tuple[int, int, int]:
    red, green, blue = color.tolist()
    return MARK_ON_PINK if min(red, blue) > green + 20 else MARK


def _padded(square: Bytes, side: int) -> Bytes:
    padded = np.full((side, side, 3), 255, np.uint8)
    padded[: square.shape[0], : square.shape[1]] = square
    return padded
