"""What learners learn from: images and their truth, read once. Nothing here changes, so threads may share it."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..features.display import Display, fit_display
from ..features.prepared import Cache
from ..features.sample import Sample
from ..features.space import Space, fit_space
from ..reading.block import Block
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap
from ..settings import Settings
from ..support.arrays import Array, Bools, Bytes, Counts, inner, shifted, spans, widened
from .base import Labeling, SharedLabeler
from .encoding import Encoder
from .samples import SPOTS, ImageSample, Probe, Spots, class_values_in, fair_order, quota, sample_classes, sample_image
from .tiled import MAX_FACTOR

FULL = 0.8  # a truth that covers this share of its image is a full mask; strokes and polygons cover less
USUAL_SIDE = 400  # of a picture at the working size that is tried first
LARGEST_PHOTO = 128 << 20  # pixels; a larger picture is a slide or an aerial mosaic, with small things in it
LEAST_SIDE = 48  # of an image at any reduced size
RELATIVE_FROM = 4  # images with truth; fewer cannot show how an image's mean color varies with what is in it
WHOLE_PICTURE, WHOLE_SCENE = 64 << 20, 2 << 20  # pixels; of a larger image, only windows with truth are kept
IMAGE_BYTES = 192 << 20  # the most that is kept of one image
WINDOW, MARGIN = 256, 32  # at the working size


@dataclass(frozen=True, eq=False)
class Example:
    """An image or a window of one, with its truth. The arrays may be on disk until they are asked for."""

    pixels: ArrayLike  # (height, width, bands), as stored
    valid: ArrayLike | None
    ids: ArrayLike  # (height, width) in uint8: 0 is unlabeled, and id i stands for `values[i - 1]`
    values: tuple[int, ...]
    shape: tuple[int, int]
    depth: str
    noise: tuple[float, ...] = ()  # see `Raster`
    of_pixels: Cache = field(default_factory=Cache)  # for what learners compute from the pixels alone
    of_truth: Cache = field(default_factory=Cache)  # and for what goes when the truth is replaced

    @property
    def raster(self) -> Raster:
        block = Block(np.asarray(self.pixels), None if self.valid is None else np.asarray(self.valid))
        return Raster(*self.shape, block.pixels.shape[2], self.depth, block.rows, noise=self.noise)

    @property
    def truth(self) -> LabelMap:
        return LabelMap(np.asarray(self.ids), np.array(self.values, np.int64), complete=False)

    def labeled_by(self, labeler: SharedLabeler) -> Labeling:
        return labeler.using(self.of_pixels).label(self.raster)

    def only(self, keep: Bools) -> Self:
        """Keep the truth only where `keep` is true."""
        return replace(self, ids=np.asarray(self.ids) * keep, of_truth=Cache())


@dataclass(frozen=True, eq=False)
class TrainingImage:
    """What is kept of an image: samples of its pixels and, if it has truth, examples."""

    shape: tuple[int, int]
    sample: ImageSample
    spots: Spots
    examples: tuple[Example, ...]  # the whole image, or windows of it
    noise: tuple[float, ...] = ()  # as in `Raster`

    @classmethod
    def read(
        cls, raster: Raster, truths: Sequence[LabelMap], settings: Settings, among: Sequence[int] = (1, 1)
    ) -> Self:
        """`among` is how many images there are, and how many of them have truth; they share the room for samples."""
        size, class_size = map(quota, among)
        probe, paired = Probe(raster, min(size, SPOTS)), settings.clusters == "auto" and not among[1]
        sample = sample_image(probe.raster, truths, size, class_size, paired=paired)
        examples = _examples(raster, truths[0], sorted(sample.classes), settings) if truths else ()
        return cls(raster.shape, sample, probe.spots(), examples, raster.noise)

    def with_truth(self, raster: Raster, truth: LabelMap, settings: Settings, among: Sequence[int] = (1, 1)) -> Self:
        """Return what `read` would with this truth, but without a pass over the image, and with the pixels' caches."""
        classes = sample_classes(raster, truth, quota(among[1]))

        def continued(new: Example) -> Example:
            same = (old for old in self.examples if self.is_whole or np.array_equal(old.pixels, new.pixels))
            return next((replace(new, pixels=old.pixels, of_pixels=old.of_pixels) for old in same), new)

        examples = tuple(map(continued, _examples(raster, truth, sorted(classes), settings)))
        return replace(self, sample=self.sample._replace(classes=classes), examples=examples)

    def only(self, keep: Sequence[Bools]) -> Self:
        """Keep a part of each example's truth."""
        examples = tuple(map(Example.only, self.examples, keep))
        size = quota(len(examples)) // 4
        parts = [sample_image(each.raster, [each.truth], 1, size).classes for each in examples]
        values = sorted(set().union(*parts))
        classes = {value: Sample.pooled([part[value] for part in parts if value in part]) for value in values}
        return replace(self, sample=self.sample._replace(classes=classes), examples=examples)

    @property
    def is_whole(self) -> bool:
        return [example.shape for example in self.examples] == [self.shape]

    def pixels_of(self, values: Iterable[int]) -> list[float]:
        """About how many pixels each of these classes has in the truth."""
        classes = self.sample.classes
        return [float(classes[value].weights.sum()) if value in classes else 0 for value in values]

    @property
    def labeled(self) -> float:
        return sum(self.pixels_of(self.sample.classes))

    @property
    def is_full(self) -> bool:
        """Whether its truth is a full mask."""
        return self.labeled >= max(FULL * float(self.sample.sample.weights.sum()), 1)


class Frame(NamedTuple):
    """What all learners take from the images, whatever their truth is."""

    space: Space
    display: Display
    encoder: Encoder
    shape: tuple[int, int]  # of a usual image
    photographic: bool  # whether the images are pictures from a camera, and not scenes of calibrated bands
    examples: int  # how many there are, in all folds together


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Make a part of one with `replace`, so that it keeps the frame, and with it all that the examples have cached."""

    images: tuple[TrainingImage, ...]  # of one kind; some may have no truth
    settings: Settings
    frame: Frame
    factor: int  # learners work on images that are this many times smaller

    @classmethod
    def of(cls, images: Iterable[TrainingImage], settings: Settings) -> Self:
        """At least one of the images must have examples."""
        images = tuple(images)
        shown = [image for image in images if image.examples]
        pixels, depth = np.vstack([image.spots[:, 0] for image in shown]), shown[0].sample.depth
        sample = Sample(pixels, np.ones(len(pixels), np.float32), shown[0].sample.sample.mapped)
        space, photographic = fit_space(sample, depth, settings), _is_photographic(pixels.shape[1], settings)
        relative = photographic and len(shown) >= RELATIVE_FROM and all(image.is_whole for image in shown)
        encoder = Encoder.fitted(sample, space.levels, relative=relative)
        height, width = np.median([image.shape for image in shown], axis=0).astype(int).tolist()
        count = sum(len(image.examples) for image in shown)
        frame = Frame(space, fit_display(sample, depth, settings), encoder, (height, width), photographic, count)
        return cls(images, settings, frame, usual_factor(frame.shape, photographic=photographic))

    @functools.cached_property
    def values(self) -> list[int]:
        """Those of the truth, in order. A learner gives them the labels from 1."""
        return class_values_in([image.sample for image in self.images])

    @property
    def examples(self) -> list[Example]:
        return [example for image in self.images for example in image.examples]

    @property
    def labeled(self) -> float:
        return sum(image.labeled for image in self.images)

    @property
    def is_sparse(self) -> bool:
        """Whether the truth is mostly strokes or polygons, and not full masks."""
        return 2 * sum(image.labeled for image in self.images if image.is_full) < self.labeled


def true_labels(truth: LabelMap, values: Sequence[int], window: Any = slice(None)) -> Bytes:
    """Turn a truth into the labels of a model whose classes have these `values`. 0 is unlabeled."""
    labels = np.append(0, np.isin(truth.values, values) * (np.searchsorted(values, truth.values) + 1)).astype(np.uint8)
    ids = truth.ids[window]
    is_same = ids.dtype == np.uint8 and np.array_equal(labels, np.arange(len(labels)))
    return ids if is_same else labels.take(ids)


def factors_for(shape: tuple[int, int]) -> list[int]:
    """List the working sizes that leave enough of an image of this shape."""
    powers = (1 << power for power in range(MAX_FACTOR.bit_length()))
    return [factor for factor in powers if factor == 1 or min(shape) / factor >= LEAST_SIDE]


def usual_factor(shape: tuple[int, int], *, photographic: bool) -> int:
    """A picture is framed around its subject, so its size says how large that is. A scene's size does not."""
    most = MAX_FACTOR / 2 if math.prod(shape) <= LARGEST_PHOTO else 2
    ideal = min(math.prod(shape) ** 0.5 / USUAL_SIDE, most) if photographic else 1
    return min(factors_for(shape), key=lambda factor: abs(np.log(factor / ideal)))


def _is_photographic(bands: int, settings: Settings) -> bool:
    return settings.space != "bands" and bands in (1, 3)


def _examples(raster: Raster, truth: LabelMap, values: Sequence[int], settings: Settings) -> tuple[Example, ...]:
    """Keep a small image whole. Of a large one keep windows, for which the classes take turns."""

    def example(block: Block, ids: Bytes) -> Example:
        pixels, valid = (None if part is None else np.ascontiguousarray(part) for part in block)
        return Example(np.asarray(pixels), valid, ids, tuple(values), ids.shape, raster.depth, raster.noise)

    photographic = _is_photographic(raster.bands, settings)
    room = IMAGE_BYTES // (raster.bands * raster.read(slice(0, 1)).pixels.itemsize)
    if raster.height * raster.width <= min(room, WHOLE_PICTURE if photographic else WHOLE_SCENE):
        return (example(raster.whole(), true_labels(truth, values)),)

    factor = usual_factor(raster.shape, photographic=photographic)
    side, margin = WINDOW * factor, MARGIN * factor
    windows = list(product(spans(raster.height, side), spans(raster.width, side)))
    order = fair_order([_ids_in(truth.ids[window]) for window in windows])
    chosen = [windows[index] for index in sorted(order[: max(room // (side + 2 * margin) ** 2, len(values))])]
    examples = []
    for rows, row in groupby(chosen, key=itemgetter(0)):
        down, places = widened(rows, margin, raster.height), [columns for _, columns in row]
        cuts = [widened(columns, margin, raster.width) for columns in places]
        parts = (raster.read(shifted(part, down.start)) for part in spans(down.stop - down.start, WINDOW + 2 * MARGIN))
        pieces = zip(*([block.cut(slice(None), across) for across in cuts] for block in parts), strict=True)
        for columns, block in zip(places, (Block.stacked(list(each)) for each in pieces), strict=True):
            ids = np.zeros(block.pixels.shape[:2], np.uint8)
            ids[inner(rows, margin), inner(columns, margin)] = true_labels(truth, values, (rows, columns))
            examples.append(example(block, ids))
    return tuple(examples)


def _ids_in(ids: Array) -> Counts:
    return np.unique(ids[ids > 0]) if ids.any() else np.empty(0, np.int64)
