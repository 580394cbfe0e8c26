"""What one image contributes to a shared model: bounded samples of its pixels, its spots and each true class."""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..features.sample import Sample, draw_sample
from ..reading.block import Block
from ..reading.raster import Raster, block_rows
from ..reading.truth.labelmap import LabelMap
from ..support.arrays import Array, Counts, spans

Spots = Array  # (count, 3, bands): a pixel as stored, and two neighbors to its right

SPOTS, LEAST_SPOTS, PIXELS_PER_SPOT = 4096, 1024, 128
REACH = np.array([0, 2, 4])  # how far to the right
POOL_PIXELS = 1 << 19  # shared by all images, so that memory does not grow with their number
LEAST_PIXELS = 16
MAX_CLASSES = 64


class ImageSample(NamedTuple):
    depth: str
    sample: Sample
    classes: dict[int, Sample]  # by truth value

    @property
    def kind(self) -> str:
        return f"{self.sample.pixels.shape[1]} band(s) of {self.depth}"


def quota(images: int) -> int:
    """How many pixels each of so many images may contribute."""
    return max(POOL_PIXELS // max(images, 2), LEAST_PIXELS)


def class_values_in(samples: Sequence[ImageSample]) -> list[int]:
    return sorted({value for image in samples for value in image.classes})


def class_samples(samples: Sequence[ImageSample], value: int) -> list[Sample]:
    return [image.classes[value] for image in samples if value in image.classes]


def spread_ranks(count: int, size: int, random: np.random.Generator) -> Counts:
    """Cut `range(count)` into `size` stretches, and draw one number from each."""
    edges = np.arange(size + 1) * count // size
    return random.integers(edges[:-1], edges[1:])


def sample_image(
    raster: Raster, truths: Sequence[LabelMap], size: int, class_size: int, *, paired: bool = False
) -> ImageSample:
    """Sample an image. Each class is sampled on its own, so that a rare one is known as well as a common one.

    See `draw_sample` for `paired`.
    """
    classes: dict[int, list[Sample]] = {}
    for truth in truths:
        truth.check_shape(raster.shape, "image")
        for value, sample in sample_classes(raster, truth, class_size).items():
            classes.setdefault(value, []).append(sample)
    pooled = {value: Sample.pooled(parts) for value, parts in classes.items()}
    return ImageSample(raster.depth, draw_sample(raster, size, paired=paired), pooled)


def sample_classes(raster: Raster, truth: LabelMap, size: int) -> dict[int, Sample]:
    """Share `size` among the classes. One that mostly holds no data is sampled again, more closely."""
    values = truth.occurring()
    if len(values) > MAX_CLASSES:
        raise InputError(
            f"the truth has {len(values)} values, past the limit of {MAX_CLASSES} classes; "
            "soft brushes and smooth resizing invent values"
        )
    share, ids = size // max(len(values), 1) + 1, (truth.values.searchsorted(values) + 1).tolist()
    samples = _draw_classes(raster, truth, dict.fromkeys(ids, share))
    short = {
        each: len(part.weights)
        for each, part in samples.items()
        if len(part.weights) < share // 4 and part.weights.min(initial=2) > 1
    }
    samples |= _draw_classes(raster, truth, {each: share * share // max(got, 1) for each, got in short.items()})
    return {int(truth.values[each - 1]): part for each, part in samples.items() if len(part.weights)}


def _draw_classes(raster: Raster, truth: LabelMap, sizes: dict[int, int]) -> dict[int, Sample]:
    """Draw up to so many pixels of each id in one pass, each from its own stretch, and drop those without data."""
    blocks = [rows for rows in spans(raster.height, block_rows(raster.width)) if sizes and truth.ids[rows].any()]
    random, source, ranks, strides = np.random.default_rng(0), raster.buffered(), {}, {}
    for each, size in sizes.items():
        count = sum(int(np.count_nonzero(truth.ids[rows] == each)) for rows in blocks)
        ranks[each], strides[each] = spread_ranks(count, min(size, count), random), count / min(size, count)
    parts: dict[int, list[Array]] = {each: [] for each in sizes}
    for rows in blocks:
        pixels, valid = source.read(rows)
        for each, left in ranks.items():
            places = np.flatnonzero(truth.ids[rows] == each)
            at = places[left[: left.searchsorted(len(places))]]
            ranks[each] = left[len(at) :] - len(places)
            parts[each].append(pixels.reshape(-1, raster.bands).take(at if valid is None else at[valid.take(at)], 0))
    drawn, mapped = {each: np.vstack(part) for each, part in parts.items()}, raster.georeference is not None
    return {each: Sample(part, np.full(len(part), strides[each], np.float32), mapped) for each, part in drawn.items()}


class Probe:
    """Picks a few thousand spots of an image while it is read for another purpose, which spares a pass over it.

    Read all of `raster`, in any blocks and on any threads, and then ask for `spots`.
    """

    def __init__(self, raster: Raster, size: int = SPOTS) -> None:
        area = raster.height * raster.width
        self._source, self._size = raster, min(size, max(area // PIXELS_PER_SPOT, LEAST_SPOTS))
        self._stride = _stride(area // self._size, raster.width)
        self._found: dict[tuple[int, int], tuple[Counts, Spots]] = {}
        self.raster = replace(raster, read=self._read)

    def spots(self) -> Spots:
        """Return up to about `size` spots with data. If most of the image has none, it is read again more closely."""
        spots = self._gathered()
        while len(spots) < self._size // 8 and self._stride > 1:
            self._stride = _stride(self._stride * max(len(spots), 8) // self._size, self._source.width)
            self._found.clear()
            for _ in self.raster.map(lambda *_: None):
                pass
            spots = self._gathered()
        return spots

    def _read(self, rows: slice) -> Block:
        block = self._source.read(rows)
        (height, width, bands), first = block.pixels.shape, rows.start * self._source.width
        places = _spot_places(-first % self._stride, self._stride, height, width)
        if block.valid is not None:
            places = places[block.valid.take(places[:, 0])]
            places = np.where(block.valid.take(places), places, places[:, :1])
        self._found[rows.start, rows.stop] = first + places[:, 0], block.pixels.reshape(-1, bands).take(places, axis=0)
        return block

    def _gathered(self) -> Spots:
        """Blocks may overlap, so each position is counted once."""
        positions, spots = (np.concatenate(parts) for parts in zip(*self._found.values(), strict=True))
        return spots if len(self._found) == 1 else spots[np.unique(positions, return_index=True)[1]]


@functools.lru_cache(maxsize=16)
def _spot_places(start: int, stride: int, height: int, width: int) -> Counts:
    """Return (count, 3) flat positions in a block. Neighbors stay in their row."""
    at = np.arange(start, height * width, stride)[:, None]
    return np.minimum(at + REACH, at - at % width + width - 1)


def _stride(least: int, width: int) -> int:
    """A stride with no factor in common with the width visits every column alike."""
    return next(stride for stride in itertools.count(max(least, 1)) if math.gcd(stride, width) == 1)


def fair_order(contents: Sequence[Iterable[int]]) -> list[int]:
    """Order the items that hold any class so that the classes take turns, each with a random item that holds it."""
    holders: dict[int, list[int]] = {}
    for index in np.random.default_rng(0).permutation(len(contents)).tolist():
        for label in contents[index]:
            holders.setdefault(label, []).append(index)
    turns = zip_longest(*sorted(holders.values(), key=len))
    return [index for index in dict.fromkeys(chain.from_iterable(turns)) if index is not None]
