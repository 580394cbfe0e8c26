"""Score every label map, then compare the classes across all of them, and write the tables."""

import logging
from typing import NamedTuple

from ...errors import InputError, some_of
from ...inputs.source import with_truth_classes
from ...reading.truth.labelmap import Legend, classes_of, palette_of
from ...scoring.confusion import UNLABELED, Confusion
from ...scoring.matching import match_model
from ...scoring.scorer import Scores
from ...support.layout import DERIVED
from ..executor import Executor
from ..folder import holding
from ..jobs import Totals
from ..journal import write_journal
from .request import Request, Work, find_work
from .tables import ImageScores, Report
from .task import Scored, ScoreTask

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
    run = _Run(request, work, reading.classes)
    task = ScoreTask(run.first_rule, request.unlabeled, request.boundaries, reading, work.config)
    with holding(request.output, "evaluate", DERIVED["evaluate"]) as folder:
        with executor.running(task, work.items) as outcomes:
            for item, outcome in outcomes:
                run.add(item.source.name, outcome.value, outcome.error)
        run.add_unpaired([file.name for file in work.unpaired])
        evaluation = run.finish()
        tables = evaluation.report.tables()
        write_journal(folder.journal, {})
        for name, text in tables.items():
            folder.write(name, [text])
    return evaluation


class _Run:
    """Collects the images' scores. A model's labels are kept as they are until all are in, and then given classes."""

    def __init__(self, request: Request, work: Work, truth_names: tuple[str, ...]) -> None:
        self._request, self._truth_names = request, truth_names
        self._model = work.classes if request.match == "auto" else {}
        self.first_rule = "none" if self._model else "one-to-one" if request.match == "auto" else request.match
        self._totals = Totals()
        self._images: list[ImageScores] = []
        self._confusions: list[Confusion] = []
        self._legends: dict[Legend, str] = {}

    def add_unpaired(self, names: list[str]) -> None:
        """Truth without a label map gets a row each, but one message: a part of a data set leaves hundreds."""
        if names:
            hint = "(if that is expected, pass --subset)"
            log.error("%d truth file(s) have no label map: %s %s", len(names), some_of(names), hint)
            self._totals.failed += len(names)
            self._images += [
                ImageScores(name, f"this truth has no label map {hint}", Scores({}, [], [])) for name in names
            ]

    def add(self, name: str, scored: Scored | None, error: str) -> None:
        self._totals.count(name, error)
        (metrics, confusions, legends), notes = scored or (Scores({}, [], []), [])
        for note in notes:
            log.info("%s: %s", name, note)
        needed = confusions if self._model or self._request.ratios else []
        self._images.append(ImageScores(name, error, Scores(metrics, needed, [])))
        self._confusions += confusions
        if len(self._confusions) > POOL_EVERY:
            self._confusions = [Confusion.pooled(self._confusions)]
        for legend in legends:
            self._legends.setdefault(legend, name)

    def finish(self) -> Evaluation:
        request, rule, names, problem = self._request, self.first_rule, dict(enumerate(self._truth_names)), ""
        pooled = Confusion.pooled(self._confusions) if self._confusions else None
        try:
            classes_of((name, legend) for legend, name in self._legends.items())
            if pooled and self._model:
                rule, values, names = match_model(self._model, self._truth_names, pooled, palette_of(self._legends))
                pooled = Confusion.pooled([pooled.translated(values)])
                self._images = [image._replace(scores=image.scores.translated(values)) for image in self._images]
        except InputError as error:
            pooled, problem = None, str(error)
            if self.first_rule == "none" or request.ratios:  # then each image's own scores depend on the values
                self._images = [
                    ImageScores(image.name, image.error or problem, Scores({}, [], [])) for image in self._images
                ]
                self._totals = Totals(failed=len(self._images))
        if pooled:
            self._warn(pooled, rule)
        report = Report(self._images, rule, pooled, names, request.ratios, request.boundaries)
        return Evaluation(self._totals, report, self.first_rule == "none", problem)

    def _warn(self, pooled: Confusion, rule: str) -> None:
        true, predicted = set(pooled.true.tolist()), set(pooled.predicted.tolist())
        if rule == "none" and predicted - true - {UNLABELED}:
            log.warning("some labels are no truth values, so --match none counts them as wrong; is one-to-one meant?")
        if self._model and rule != "model":
            log.info("the model does not say which true classes its own are, so they are matched once for all images")
        if UNLABELED in predicted and self._request.unlabeled == "auto":
            log.warning("pixels without a label count as wrong; to score only the others, pass --unlabeled ignore")
