"""`colorseg evaluate`: score every label map, then compare the classes across all of them, and write the tables."""

import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, UsageError, naming, some_of
from ..inputs.discovery import Input
from ..inputs.pairing import Location, pair_truth
from ..inputs.source import Source, sources_of, with_truth_classes
from ..measuring.object_scores import ObjectCounts, ObjectScorer
from ..measuring.question import Question, Ratio
from ..reading.block import Block
from ..reading.class_tables import StoredClass, class_names, stored_classes, stored_least_sizes
from ..reading.image import read_image
from ..reading.options import ReadOptions
from ..reading.raster import Raster
from ..reading.truth.classes import BACKGROUND, name_key
from ..reading.truth.files import whole_map
from ..reading.truth.labelmap import LabelMap, Legend, classes_of, palette_of
from ..reading.truth.paired import Paired
from ..reading.truth.soft import hardened
from ..reading.truth.values import NamedClass, names_of
from ..scoring.matching import match_model
from ..scoring.overlap import UNLABELED, Confusion
from ..scoring.scorer import PointsShown, Scorer, Scores
from .executor import Executor
from .jobs import Totals, find_maps, images_of, without_suffix
from .ledger.dependents import record_tables
from .ledger.ledger import Ledger
from .ledger.results import LabelFile, Result, Results, by_label, is_segment_folder, segment_folder_of
from .score_tables import Classes, ImageScores, Report

WHITE = 255

POOL_EVERY = 4096  # confusion matrices to collect before adding them up

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Request:
    labels: str
    label_suffix: str
    output: str
    truth: tuple[Location, ...]
    images: str | None
    match: str
    unlabeled: str
    boundaries: bool
    ratios: Sequence[Ratio]
    objects: tuple[str, ...]  # CLASSES
    min_size: int | None
    split: bool
    reading: ReadOptions
    subset: bool  # whether truth without a label map is expected
    options: str


class Prediction(NamedTuple):
    source: Source  # whose file is the label map
    labels: LabelFile
    image: Paired
    turi: float | None  # as `segment` recorded it
    problem: str
    least_sizes: dict[int, int] | None = None  # likewise; a correction has lost those in the file

    @property
    def files(self) -> tuple[str, ...]:
        return *self.source.files, *self.image.paths


class Work(NamedTuple):
    items: list[Prediction]
    unpaired: list[Input]  # truth that has no label map
    classes: dict[int, StoredClass]  # of the model that made the label maps, if one did
    covers_all: bool  # whether `segment` made them, and labeled all pixels that have data in their files


def find_work(request: Request) -> Work:
    results = Results.of(root) if (root := segment_folder_of(request.labels)) else None
    recorded: list[Result | None]
    if results and is_segment_folder(request.labels):
        files, recorded = [Input(each.name, each.labels or results.root) for each in results.images], [*results.images]
    elif request.truth or request.images:
        skip = [request.output, request.images, *(each.path for each in request.truth if not each.suffix)]
        files = find_maps(request.labels, request.label_suffix, skip)
        files = [file for file in files if not any(each.includes(file) for each in request.truth)]
        by_path = {each.labels: each for each in results.images} if results else {}
        recorded = [by_path.get(file.path) for file in files]
    else:
        raise UsageError("nothing to score against; give --truth, --images or both")
    if not files:
        raise UsageError(f"found no label maps in {request.labels}")
    if not request.truth and (request.ratios or request.objects or request.boundaries):
        raise UsageError("--ratio, --objects and --boundaries need --truth")
    if not request.objects and (request.split or request.min_size is not None):
        raise UsageError("--min-size and --split need --objects")

    named = without_suffix(files, request.label_suffix)
    truths, images = pair_truth(named, request.truth), images_of(named, request.images)
    items = [
        Prediction(source, each.label_map, image, each.turi, each.problem, each.least_sizes)
        if each
        else Prediction(source, LabelFile(source.path), image, None, "")
        for source, image, each in zip(sources_of(files, truth=truths.files), images, recorded, strict=True)
    ]
    paths = [item.source.path for item in items if not item.problem and request.truth]
    classes = by_label(results.model_classes()) if results else _classes_in_files(paths, request.match)
    covers_all = results is not None and "masked" not in results.recipe and isinstance(results.settings.nodata, str)
    return Work(items, [] if request.subset else truths.unpaired, classes, covers_all)


def classes_named_like(truth: Sequence[NamedClass], items: Sequence[Prediction]) -> dict[int, StoredClass]:
    """Return the classes in the tables of another tool's label maps, if the truth has any of their names."""
    tables = (class_names(item.source.path, None if item.source.sidecars else ()) for item in items if truth)
    entries = {entry for table in tables for entry in table.items()}
    if not {name_key(name) for _, name in entries} & {name_key(each.name) for each in truth} - {BACKGROUND}:
        return {}
    if len({label for label, _ in entries}) < len({(label, name_key(name)) for label, name in entries}):
        raise UsageError(
            "the label maps number their classes differently; score them apart, or pass --match one-to-one"
        )
    return {label: StoredClass(name, None, None) for label, name in sorted(entries)}


def _classes_in_files(paths: Sequence[str], match: str) -> dict[int, StoredClass]:
    kinds = {tuple(stored_classes(path).items()): path for path in paths if match == "auto"}
    kinds.pop((), None)
    if len(kinds) > 1:
        raise UsageError(
            f"{' and '.join(list(kinds.values())[:2])} are of models with different classes; "
            "score them apart, or pass --match one-to-one"
        )
    return dict(next(iter(kinds), ()))


class Scored(NamedTuple):
    scores: Scores
    notes: list[str]  # on how its files were read


@dataclass(frozen=True)
class ScoreTask:
    match: str
    unlabeled: str
    boundaries: bool
    reading: ReadOptions
    covers_all: bool  # see `Work`

    def __call__(self, item: Prediction) -> Scored:
        labels, truths = _read(item, self.reading)
        scores, notes = Scores({}, [], []), [note for each in (labels, *truths) for note in each.notes]
        if truths:
            within = labels.ids > 0 if not labels.complete and self._excuses_unlabeled else None
            scores = Scorer(truths, self.match, within=within, boundaries=self.boundaries).score(labels)
        scores.metrics["turi"] = self._turi(labels, item.image.get()[0], notes) if item.image.get() else item.turi
        return Scored(scores, notes)

    @property
    def _excuses_unlabeled(self) -> bool:
        """By default only where no result could have a label, because the image's file has no data there."""
        return self.covers_all if self.unlabeled == "auto" else self.unlabeled == "ignore"

    def _turi(self, labels: LabelMap, path: str, notes: list[str]) -> float | None:
        with naming(f"image {path}"):
            image = read_image(path, self.reading.max_megapixels)
            notes += (f"its image {note}" for note in image.notes)
            return _turi_of(labels, image)


@dataclass(frozen=True)
class ObjectTask:
    """Runs after all `ScoreTask`s, since only all images together may show which classes a model's labels are."""

    scorer: ObjectScorer
    reading: ReadOptions

    def __call__(self, item: Prediction) -> list[ObjectCounts]:
        return self.scorer.count(*_read(item, self.reading), item.least_sizes or stored_least_sizes(item.source.path))


def _read(item: Prediction, reading: ReadOptions) -> tuple[LabelMap, list[LabelMap]]:
    if item.problem:
        raise InputError(item.problem)
    raster = item.labels.open(reading.max_megapixels)
    labels, grid = whole_map(raster, reading.max_megapixels)._replace(notes=raster.notes), raster.grid
    del raster  # which may hold all its pixels
    if labels.values[-1] == WHITE and not grid.georeference:  # a prediction may have been resized smoothly
        labels = hardened(labels)
    return labels, item.source.truths(grid, reading)


def _turi_of(labels: LabelMap, image: Raster) -> float | None:
    """Score the pixels that both have data for. Undefined with fewer than 2 labels, or more than 16 bits hold."""
    from ..features.display import display_of
    from ..spatial.sums import ColorSums, sum_colors

    if labels.ids.shape != image.shape:
        height, width = labels.ids.shape
        raise InputError(f"it is {image.width}x{image.height} but the label map is {width}x{height}")
    count = len(labels.values)
    if count > np.iinfo(np.uint16).max:
        return None
    display = display_of(image)

    def sums(rows: slice, block: Block) -> ColorSums:
        ids = labels.ids[rows].astype(np.uint16) * (True if block.valid is None else block.valid)
        return sum_colors(ids.reshape(-1), display.srgb(block.pixels), count)

    return functools.reduce(ColorSums.plus, image.map(sums)).turi


class Evaluation(NamedTuple):
    totals: Totals
    report: Report
    has_classes: bool  # whether a label means the same in all images, so that the pooled scores say the most
    problem: str  # why there are no pooled scores, though each image has its own


def evaluate_files(request: Request, executor: Executor) -> Evaluation:
    work = find_work(request)
    reading = with_truth_classes([item.source for item in work.items], request.reading)
    if request.match == "auto" and not work.classes:
        work = work._replace(classes=classes_named_like(reading.classes, work.items))
    run = _Run(request, work, reading.classes)
    task = ScoreTask(run.first_rule, request.unlabeled, request.boundaries, reading, work.covers_all)
    with Ledger.holding(request.output, "evaluate") as ledger:
        with executor.running(task, work.items) as outcomes:
            for item, outcome in outcomes:
                run.add(item.source, outcome.value, outcome.error)
        run.add_unpaired([file.name for file in work.unpaired])
        stray_points = run.share_points()
        classes, groups = run.compare_classes(), []
        if request.objects and classes.pooled:
            groups = Question(objects=request.objects).look_up(classes.known).groups
            scorer = ObjectScorer(groups, classes.values or classes.rule, request.split, request.min_size)
            run.count_objects(ObjectTask(scorer, reading), executor)
        report = Report(
            run.images,
            classes,
            ratios=request.ratios,
            boundaries=request.boundaries,
            objects=bool(request.objects),
            groups=[group.name for group in groups],
            stray_points=stray_points,
        )
        scored = {item.source.name: item.source.files for item in work.items if not item.problem}
        record_tables(ledger, {name: [text] for name, text in report.tables().items()}, scored, request.options)
    return Evaluation(run.totals, report, run.first_rule == "none", classes.problem)


class _Run:
    """Collects the images' scores. A model's labels are kept as they are until all are in, and then given classes."""

    def __init__(self, request: Request, work: Work, truth_names: tuple[NamedClass, ...]) -> None:
        self._request, self._work, self._truth_names = request, work, truth_names
        self._model = work.classes if request.match == "auto" else {}
        self.first_rule = "none" if self._model else "one-to-one" if request.match == "auto" else request.match
        self.totals = Totals()
        self.images: list[ImageScores] = []
        self._confusions: list[Confusion] = []
        self._legends: dict[Legend, str] = {}
        self._points: dict[tuple[Paired, ...], list[tuple[dict[str, Any], PointsShown]]] = {}  # by their files

    def add_unpaired(self, names: list[str]) -> None:
        """Truth without a label map gets a row each, but one message: a part of a data set leaves hundreds."""
        if names:
            hint = "(if that is expected, pass --subset)"
            log.error("%d truth file(s) have no label map: %s %s", len(names), some_of(names), hint)
            self.totals.failed += len(names)
            self.images += [ImageScores(name, f"this truth has no label map {hint}") for name in names]

    def add(self, source: Source, scored: Scored | None, error: str) -> None:
        self.totals.count(name := source.name, error)
        (metrics, confusions, legends, points), notes = scored or (Scores({}, [], []), [])
        if points:
            self._points.setdefault(source.truth, []).append((metrics, points))
        for note in notes:
            log.info("%s: %s", name, note)
        needed = confusions if self._model or self._request.ratios else []
        self.images.append(ImageScores(name, error, Scores(metrics, needed, [])))
        self._confusions += confusions
        if len(self._confusions) > POOL_EVERY:
            self._confusions = [Confusion.pooled(self._confusions)]
        for legend in legends:
            self._legends.setdefault(legend, name)

    def share_points(self) -> int:
        """A file's points may lie on several images. Return how many lie on none, and so are in no image's `scored`."""
        strays = 0
        for images in self._points.values():
            total = images[0][1].total
            if missed := total - len(np.unique(np.concatenate([shown.indices for _, shown in images]))):
                log.warning("%d of %d points lie on no label map that was scored", missed, total)
            if len(images) > 1:
                strays += missed
                for metrics, shown in images:
                    expected = round(metrics["pixels"] / metrics["scored"]) - (total - len(shown.indices))
                    metrics["scored"] = metrics["pixels"] / expected
        return strays

    def compare_classes(self) -> Classes:
        """Pool the images' confusion matrices, and give a model's labels their classes."""
        rule, names, values = self.first_rule, names_of(self._truth_names), None
        pooled = Confusion.pooled(self._confusions) if self._confusions else None
        try:
            classes_of((name, legend) for legend, name in self._legends.items())
            if pooled and self._model:
                rule, values, names = match_model(self._model, self._truth_names, pooled, palette_of(self._legends))
                pooled = Confusion.pooled([pooled.translated(values)])
                self.images = [image._replace(scores=image.scores.translated(values)) for image in self.images]
        except InputError as error:
            if self.first_rule == "none" or self._request.ratios or self._request.objects:  # each image needs classes
                self.images = [ImageScores(image.name, image.error or str(error)) for image in self.images]
                self.totals = Totals(failed=len(self.images))
            return Classes(rule, None, names, problem=str(error))
        if pooled:
            self._warn(pooled, rule)
        return Classes(rule, pooled, names, values)

    def count_objects(self, task: ObjectTask, executor: Executor) -> None:
        """Go over the label maps that were scored once more."""
        indices = [index for index, image in enumerate(self.images) if not image.error]
        with executor.running(task, [self._work.items[index] for index in indices]) as outcomes:
            for index, (item, outcome) in zip(indices, outcomes, strict=True):
                self.images[index] = self.images[index]._replace(error=outcome.error, objects=outcome.value or ())
                self.totals.done -= 1
                self.totals.count(item.source.name, outcome.error)

    def _warn(self, pooled: Confusion, rule: str) -> None:
        true, predicted = set(pooled.true.tolist()), set(pooled.predicted.tolist())
        if rule == "none" and predicted - true - {UNLABELED}:
            log.warning("some labels are no truth values, so --match none counts them as wrong; is one-to-one meant?")
        if self._model and rule != "model":
            log.info("no names link the model's classes to the truth's, so each stands for the true class that it fits")
        if UNLABELED in predicted and self._request.unlabeled == "auto":
            log.warning("pixels without a label count as wrong; to score only the others, pass --unlabeled ignore")
