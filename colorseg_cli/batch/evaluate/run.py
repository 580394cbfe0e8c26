"""Score every label map, then compare the classes across all of them, and write the tables."""

import logging
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError, some_of
from ...inputs.source import Source, with_truth_classes
from ...measuring.object_scores import ObjectScorer
from ...measuring.question import Question
from ...reading.truth.labelmap import Legend, classes_of, palette_of
from ...reading.truth.paired import Paired
from ...reading.truth.values import NamedClass, names_of
from ...scoring.confusion import UNLABELED, Confusion
from ...scoring.matching import match_model
from ...scoring.scorer import PointsShown, Scores
from ..executor import Executor
from ..jobs import Totals
from ..ledger.dependents import record_tables
from ..ledger.ledger import Ledger
from .request import Request, Work, classes_named_like, find_work
from .tables import Classes, ImageScores, Report
from .task import ObjectTask, Scored, ScoreTask

POOL_EVERY = 4096  # confusion matrices to collect before adding them up

log = logging.getLogger(__name__)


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
        report = Report(run.images, classes, request, [group.name for group in groups], stray_points)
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
            log.info("the model does not say which true classes its own are, so they are matched once for all images")
        if UNLABELED in predicted and self._request.unlabeled == "auto":
            log.warning("pixels without a label count as wrong; to score only the others, pass --unlabeled ignore")
