"""Read the images that a model is fitted to, once, and keep a bounded part of them."""

import functools
import logging
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..labelers.samples import MAX_CLASSES, class_values_in, spread_ranks
from ..labelers.training import Example, TrainingImage, usual_factor
from ..reading.raster import Raster
from ..reading.spool import spooled
from ..reading.truth.labelmap import LabelMap, Legend, classes_of, legend_of, palette_of, written_in
from ..settings import Settings
from ..support.arrays import Array, ScratchFile
from ..support.parallel import workspace

Value = TypeVar("Value")
Visit = Callable[[Raster, list[LabelMap]], Value]  # gets an image as labelers see it, and its truths

MEMORY_BYTES, KEPT_BYTES = 64 << 20, 1 << 30  # of all examples; what does not fit in memory goes to a temporary file
KEPT_PIXELS = 24 << 20  # at the working size
MOST_WITHOUT_TRUTH = 500  # images that are read; a kind of image that is 1% of a folder is nearly sure to be among them
LEAST_IMAGES = 6  # so many with each class are kept whatever that takes

log = logging.getLogger(__name__)


class Corpus(Protocol):
    """Arrays in memory, or files that may be read on other machines."""

    @property
    def names(self) -> Sequence[str]:
        """For each image."""

    @property
    def has_truth(self) -> Sequence[bool]:
        """For each image."""

    def map(self, function: Visit[Value], indices: Sequence[int]) -> Iterator[tuple[int, Value]]:
        """Yield each image's index and value. An image that fails is rejected."""

    def reject(self, index: int, why: str) -> None:
        """Leave an image out, or raise `InputError` if that is not allowed."""


class Contents(NamedTuple):
    """What was read of a corpus. Images go by their index in it."""

    images: dict[int, TrainingImage]
    classes: dict[int, str]  # each true class's value and its name or number, in order
    written: dict[int, str]  # how the truth's files write them
    palette: dict[int, str]  # their colors, if the truth has any
    notes: dict[int, tuple[str, ...]]  # what the user should hear of how each image was read


def read_corpus(corpus: Corpus, settings: Settings) -> Contents:
    """Read the images, and keep those of the most common kind."""
    indices = _to_read(corpus.has_truth)
    among = len(indices), sum(corpus.has_truth)
    images, legends, notes, keeper = {}, {}, {}, _Keeper(among[1])
    for index, read in corpus.map(functools.partial(_read, settings, among), indices):
        image, legends[index], notes[index] = read
        images[index] = keeper.kept(image) if image.examples else image
    if not images:
        raise InputError("no image could be read, so there is no model")
    ((kind, _),) = Counter(image.sample.kind for image in images.values()).most_common(1)
    for index in [index for index, image in images.items() if image.sample.kind != kind]:
        corpus.reject(index, f"it has {images.pop(index).sample.kind}, but the model is for {kind}")

    named = [(corpus.names[index], legend) for index in images for legend in legends[index]]
    names, values = classes_of(named), class_values_in([image.sample for image in images.values()])
    if among[1] and not values:
        raise InputError("no pixel has a true class, so there is no model")
    if len(values) > MAX_CLASSES:
        raise InputError(f"the truth files have {len(values)} values, past the limit of {MAX_CLASSES} classes")
    used, classes = [legend for _, legend in named], {value: names[value] for value in values}
    return Contents(images, classes, written_in(used), palette_of(used), {index: notes[index] for index in images})


def _to_read(has_truth: Sequence[bool]) -> list[int]:
    """Take all images with truth. Of very many others, take a random one from each stretch."""
    marked, others = np.flatnonzero(has_truth), np.flatnonzero(np.logical_not(has_truth))
    if len(others) > MOST_WITHOUT_TRUTH:
        log.info("reading %d of the %d images without truth, spread over all", MOST_WITHOUT_TRUTH, len(others))
        others = others[spread_ranks(len(others), MOST_WITHOUT_TRUTH, np.random.default_rng(0))]
    return sorted([*marked.tolist(), *others.tolist()])


def _read(
    settings: Settings, among: Sequence[int], raster: Raster, truths: list[LabelMap]
) -> tuple[TrainingImage, list[Legend], tuple[str, ...]]:
    image = TrainingImage.read(spooled(raster) if truths else raster, truths, settings, among)
    notes = *raster.notes, *(note for truth in truths for note in truth.notes)
    return image, [legend_of(truth) for truth in truths], notes


class _Keeper:
    """Keeps the examples of images that are spread evenly over the corpus, and of those that show a rare class."""

    def __init__(self, images: int) -> None:
        self._images, self._seen, self._bytes, self._pixels = images, 0, 0, 0
        self._holders: Counter[tuple[str, int]] = Counter()

    def kept(self, image: TrainingImage) -> TrainingImage:
        self._seen += 1
        classes = [(image.sample.kind, value) for value in image.sample.classes]
        is_ahead = max(self._bytes / KEPT_BYTES, self._pixels / KEPT_PIXELS) > self._seen / self._images
        if is_ahead and all(self._holders[each] >= LEAST_IMAGES for each in classes):
            return replace(image, examples=())
        self._holders.update(classes)
        factor = usual_factor(image.shape, photographic=image.spots.shape[2] in (1, 3))
        self._pixels += sum(math.prod(example.shape) for example in image.examples) // factor**2
        return replace(image, examples=tuple(map(self._stored, image.examples)))

    def _stored(self, example: Example) -> Example:
        valid = None if example.valid is None else self._room_for(example.valid)
        return replace(example, pixels=self._room_for(example.pixels), valid=valid, ids=self._room_for(example.ids))

    def _room_for(self, values: ArrayLike) -> ArrayLike:
        array = np.asarray(values)
        self._bytes += array.nbytes
        if self._bytes <= MEMORY_BYTES:
            return array
        at = self._bytes - array.nbytes
        self._file.write(array, at)
        return _OnDisk(self._file, at, array.shape, array.dtype)

    @functools.cached_property
    def _file(self) -> ScratchFile:
        return ScratchFile(workspace().scratch)


def on_disk(example: Example) -> Example:
    """Move an example's arrays to a temporary file of its own, which goes when they do."""
    file, at, moved = ScratchFile(workspace().scratch), 0, dict[str, Any]()
    for name in ("pixels", "valid", "ids"):
        if isinstance(array := getattr(example, name), np.ndarray):
            file.write(array, at)
            moved[name], at = _OnDisk(file, at, array.shape, array.dtype), at + array.nbytes
    return replace(example, **moved)


@dataclass(frozen=True)
class _OnDisk:
    file: ScratchFile
    at: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __array__(self, *_: Any, **__: Any) -> Array:
        return self.file.fill(np.empty(self.shape, self.dtype), self.at)
