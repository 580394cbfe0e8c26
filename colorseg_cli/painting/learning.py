"""Turn what has been painted into models: a quick one after each stroke, and `fit`'s own on request.

Both read the strokes from their files as `fit` does, so that it finds the same truth.
"""

import functools
import hashlib
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..batch.executor import attempt
from ..batch.fit import ImageTask
from ..errors import ColorsegError, InputError, UsageError, naming, some_of
from ..features.prepared import Cache, PreparedImage
from ..inputs.source import Source, with_truth_classes
from ..labelers.training import TrainingImage, TrainingSet
from ..models.calibration import smoothings_to_try
from ..models.choice import LEARNERS, quick_learner
from ..models.classes import class_names
from ..models.corpus import Contents, Value, Visit, on_disk, read_corpus
from ..models.fitting import FitScores, fit_model, model_of
from ..models.model import Model, ModelClass
from ..pipeline import segment
from ..reading.class_tables import StoredClass
from ..reading.options import ReadOptions
from ..reading.truth.classes import name_key, value_of, values_by_key
from ..reading.truth.drawn import painted
from ..reading.truth.labelmap import LabelMap
from ..reading.truth.paired import Paired
from ..reading.truth.strokes import ERASER, PaintedClass, Stroke
from ..reading.truth.values import is_value
from ..settings import Settings, Stage
from ..support.parallel import Cancelled, available_cores, thread_map, working, workspace
from .folder import Painting, StrokesFolder
from .image import OpenImage, for_windows
from .job import Job
from .model_file import WITH_TRUTH

REHEARSED = 96  # pixels along a side
MEMORY_BYTES = 160 << 20  # of the painted images' pixels; the rest go to temporary files


class Learned(NamedTuple):
    model: Model
    ids: tuple[int, ...]  # the painter's class for each of the model's


class Corpus:
    """Files that are read on threads, since a process with a server's threads must not fork.

    With `only_truth`, images without any are passed over. One that has truth and cannot be used ends the reading.
    """

    def __init__(self, sources: Sequence[Source], job: Job, reading: ReadOptions, *, only_truth: bool = False) -> None:
        self._sources, self._settings, self._reading, self._only_truth = sources, job.settings, reading, only_truth
        self.names = [source.name for source in sources]
        self.has_truth = [bool(source.truth) for source in sources]

    def map(self, function: Visit[Value], indices: Sequence[int]) -> Iterator[tuple[int, Value]]:
        task, (threads, _, watch) = ImageTask(self._settings, self._reading, function), workspace()
        indices = [index for index in indices if self.has_truth[index] or not self._only_truth]
        outcomes = thread_map(lambda index: attempt(task, self._sources[index]), indices, threads)
        for index, outcome in zip(indices, watch(outcomes, len(indices)), strict=True):
            if outcome.value is None:
                self.reject(index, outcome.error)
            else:
                yield index, outcome.value

    def reject(self, index: int, why: str) -> None:
        if self.has_truth[index]:
            raise InputError(f"{self.names[index]}: {why}")


class QuickFit:
    """Keeps a training set in step with the strokes, reading only what has changed. It is for one thread."""

    def __init__(
        self, job: Job, folder: StrokesFolder, image: Callable[[int], OpenImage], cache: Callable[[int, None], Cache]
    ) -> None:
        self._job, self._folder, self._image, self._cache = job, folder, image, cache
        self._has_truth = job.has_truth
        self._given, self._painted = Cache(), Cache()
        self._images: dict[int, TrainingImage] = {}  # the painted ones
        self._training: TrainingSet | None = None
        self._numbers: list[int] = []  # of its images
        self._bytes = 0
        files = {path for source in job.sources for each in source.truth for path in each.paths}
        radius = 0 if job.settings.smoothing == "auto" else job.settings.smoothing
        options = replace(job.reading, max_megapixels=0, stack=(), mosaic=False)
        self._fixed = (
            (job.settings.through(Stage.COUNT), job.settings.min_region, radius),
            options,
            sorted(map(_checksum, files)),
        )

    def true_classes(self) -> list[tuple[str, str | None]]:
        """List the classes of the truth that the user gave, by name and by the number or color that masks have."""
        if not self._has_truth:
            return []
        job = self._job
        try:
            contents = self._given_truth(with_truth_classes(job.sources, job.reading, job.names))
        except InputError as error:
            raise UsageError(str(error)) from None
        known = set(map(name_key, contents.classes.values()))
        names = [name for name in job.names if "=" in name or name_key(name) in known]
        if not names and all(map(is_value, contents.classes.values())):
            names = list(job.names[: len(known)])  # any more are new classes
        elif len(names) < len(known) and "=" not in "".join(names):
            names = []
        values = (text if is_value(text := contents.written[value]) else None for value in contents.classes)
        return list(zip(class_names(contents.classes, names, contents.written), values, strict=True))

    def digest(self, painting: Painting) -> str:
        """Sum up the strokes and all else that a model depends on. Names and colors are no part of that."""
        sheets = sorted(sheet.standing for sheet in painting.sheets.values() if sheet.standing)
        digest = hashlib.blake2s(repr((self._fixed, sheets)).encode(), digest_size=16).hexdigest()
        return f"{digest} {WITH_TRUTH}" if self._has_truth else digest

    def fit(self, painting: Painting) -> Learned | None:
        """Return None unless two classes have truth."""
        paints = {stroke.paint for sheet in painting.sheets.values() for stroke in sheet.standing}
        if not self._has_truth and len(paints - {ERASER}) < 2:
            return None
        reading = self._given.reuse("reading", painting.classes, lambda: numbered(self._job, self._folder))
        by_key = values_by_key(reading.classes)
        ids = {value_of(StoredClass(each.name, each.value, None), by_key): each.id for each in painting.classes}
        images = dict(self._given_truth(reading).images) if self._has_truth else {}
        for number, sheet in painting.sheets.items():
            read = functools.partial(self._read, number, reading, len(images.keys() | painting.sheets.keys()))
            images[number] = self._painted.reuse(str(number), (id(sheet), sheet, *ids.items()), read)

        training = self._training_set(images)
        if training is None or len(training.values) < 2:
            return None
        return Learned(quick_model(training), tuple(ids[value] for value in training.values))

    def _given_truth(self, reading: ReadOptions) -> Contents:
        corpus = Corpus(self._job.sources, self._job, reading, only_truth=True)
        return self._given.reuse("contents", reading, lambda: read_corpus(corpus, self._job.settings))

    def _read(self, number: int, reading: ReadOptions, with_truth: int) -> TrainingImage:
        job, image = self._job, self._images.get(number)
        source, among = with_strokes(job.sources[number], self._folder.path(number)), (len(job.sources), with_truth)
        with naming(source.name):
            raster = self._image(number).prepared.filtered(job.settings)
            truth, *_ = source.truths(raster.grid, reading)
            if image is None:
                image = TrainingImage.read(raster, [], job.settings, among)
            is_new, image = not image.examples, image.with_truth(raster, truth, job.settings, among)
        if is_new and image.is_whole:
            example = replace(image.examples[0], of_pixels=self._cache(number, None))
            self._bytes += np.asarray(example.pixels).nbytes
            image = replace(image, examples=(example,))
        if self._bytes > MEMORY_BYTES:
            image = replace(image, examples=tuple(map(on_disk, image.examples)))
        self._images[number] = image
        return image

    def _training_set(self, images: dict[int, TrainingImage]) -> TrainingSet | None:
        """Keep the frame, and with it the features of all other images, for as long as the images are the same."""
        sources = self._job.sources
        kinds = {number: image.sample.kind for number, image in images.items() if image.sample.classes}
        if not kinds:
            return None
        ((kind, _),) = Counter(kinds.values()).most_common(1)
        if odd := [sources[number].name for number in kinds if kinds[number] != kind]:
            raise InputError(f"the model is for {kind}, so undo the strokes on {some_of(odd)}")
        numbers = sorted((n for n in images if images[n].sample.kind == kind), key=lambda n: sources[n].name)
        chosen = tuple(images[number] for number in numbers)
        examples = sum(len(image.examples) for image in chosen)
        if self._training and (numbers, examples) == (self._numbers, self._training.frame.examples):
            self._training = replace(self._training, images=chosen)
        else:
            self._training, self._numbers = TrainingSet.of(chosen, self._job.settings), numbers
        return self._training


class FullFit(logging.Handler):
    """The fit that `colorseg fit` does, on a thread of its own. It hears what it is at from the log."""

    def __init__(self, job: Job, folder: StrokesFolder, changed: Callable[[], None]) -> None:
        super().__init__()
        self.stage, self.progress, self.error = "reading the images", 0.0, ""
        self.learned: Learned | None = None
        self.scores: FitScores | None = None
        self._changed, self._cancelled = changed, False
        self._thread = threading.Thread(target=self._run, args=(job, folder), daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        self._cancelled = True

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread.ident:
            self.stage, self.progress = record.getMessage(), 0
            self._changed()

    def _run(self, job: Job, folder: StrokesFolder) -> None:
        log = logging.getLogger(fit_model.__module__.rpartition(".")[0])
        log.addHandler(self)
        try:
            painting, reading = folder.painting, numbered(job, folder)
            sources = [
                with_strokes(source, folder.path(number)) if number in painting.sheets else source
                for number, source in enumerate(job.sources)
            ]
            corpus = Corpus(sorted(sources, key=lambda source: source.name), job, reading)
            with working(threads=available_cores(), watch=self._watch):
                fitted = fit_model(corpus, job.settings)
            self.scores, self.learned = fitted.scores, Learned(fitted.model, ids_of(fitted.model, painting.classes))
        except Cancelled:
            pass
        except Exception as error:
            self.error = described(error)
        finally:
            log.removeHandler(self)
            self._changed()

    def _watch(self, items: Iterator[Any], total: int) -> Iterator[Any]:
        for done, item in enumerate(items, 1):
            if self._cancelled:
                raise Cancelled
            self.progress = done / total
            yield item


def quick_model(training: TrainingSet) -> Model:
    """Its classes are named by their values."""
    learner = LEARNERS[quick_learner(training)]
    labeler, (radius, votes) = learner.fit(training), smoothings_to_try(training, by_color=learner.by_color)[0]
    classes = [ModelClass(str(value), votes[value]) for value in training.values]
    return model_of(labeler, classes, training.images, replace(training.settings, smoothing=radius))


def rehearse(image: OpenImage, settings: Settings) -> None:
    """Paint, fit and label a corner of an image, so that the first real stroke waits for no kernel to be compiled."""
    rows, columns = (slice(length // 2, min(length // 2 + REHEARSED, length)) for length in image.raster.shape)
    raster, settings = image.as_raster(image.window(rows, columns)), replace(for_windows(settings), pretrained=False)
    strokes = [Stroke("", paint, 3, (0, 8 * paint, REHEARSED, 8 * paint)) for paint in (1, 2)]
    ids = painted(strokes, {1: 1, 2: 2}, slice(0, raster.height), slice(0, raster.width))
    training = TrainingSet.of([TrainingImage.read(raster, [LabelMap(ids, np.arange(2), False)], settings)], settings)
    model = quick_model(replace(training, factor=2))
    segment(PreparedImage(raster), model.settings, model)


def _checksum(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def with_strokes(source: Source, path: str) -> Source:
    return source._replace(truth=(*source.truth, Paired((path,))))


def numbered(job: Job, folder: StrokesFolder) -> ReadOptions:
    """Give each class one value in the strokes and in the other truth."""
    return with_truth_classes([*job.sources, with_strokes(job.sources[0], folder.path(0))], job.reading)


def ids_of(model: Model, classes: Sequence[PaintedClass]) -> tuple[int, ...]:
    """Find the painter's class for each of a model's, by name. It is 0 for one that the painter does not have."""
    ids = {name_key(each.name): each.id for each in classes}
    return tuple(ids.get(name_key(name), 0) for name in model.names)


def described(error: Exception) -> str:
    """Put any failure in words for the page. The server goes on, so that the user can mend the cause."""
    if isinstance(error, ColorsegError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'a temporary file'}: {error.strerror}"
    return "out of memory" if isinstance(error, MemoryError) else f"internal error, please report it: {error!r}"
