"""`colorseg evaluate`: score a folder of label maps."""

import csv
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import InputError, UsageError
from ..inputs.discovery import IMAGE_EXTENSIONS, LABEL_EXTENSIONS, Input, find_inputs
from ..inputs.pairing import Partners, pair
from ..inputs.source import Source, sources_of
from ..reading.blame import naming
from ..reading.image import read_image
from ..reading.options import ReadOptions
from ..reading.truth.files import open_labels, whole_map
from ..reading.truth.labelmap import LabelMap, class_name
from ..scoring.confusion import Confusion
from ..scoring.matching import UNMATCHED
from ..scoring.metrics import DIRECTIONS, average
from ..scoring.scorer import Scorer
from ..writing.tables import csv_text, path_cell, table_text, text_cell
from .executor import Executor
from .folder import holding
from .jobs import Companions, Totals
from .journal import write_journal

TABLES = ("metrics.csv", "summary.csv", "classes.csv", "confusion.csv")
METRIC_COLUMNS = ("image", *DIRECTIONS, "match", "pixels", "status", "error")
SUMMARY_COLUMNS = ("image", *DIRECTIONS, "match", "pooled_kappa", "images", "failed")
POOL_EVERY = 4096  # confusion matrices to collect before adding them up

Row = dict[str, Any]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    labels: str
    output: str
    truth: Companions
    images: str | None
    match: str
    reading: ReadOptions
    subset: bool  # whether truth without a label map is expected


class Evaluation(NamedTuple):
    totals: Totals
    summary: Row
    classes: list[Row]


class _Item(NamedTuple):
    source: Source  # whose file is the label map
    image: Partners
    turi: float | None  # as `segment` recorded it
    problem: str

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def files(self) -> tuple[str, ...]:
        return self.source.files


@dataclass(frozen=True)
class _Task:
    match: str
    reading: ReadOptions

    def __call__(self, item: _Item) -> tuple[Row, list[Confusion]]:
        if item.problem:
            raise InputError(item.problem)
        raster = open_labels(item.path, self.reading.max_megapixels)
        labels = whole_map(raster, self.reading.max_megapixels)
        truths = item.source.truths(raster.grid, self.reading)
        row: Row = {"turi": self._turi(labels, item.image.get()[0]) if item.image != Partners() else item.turi}
        if not truths:
            return row, []
        scores = Scorer(truths, self.match).score(labels)
        return {**row, **scores.metrics, "match": self.match}, scores.confusions

    def _turi(self, labels: LabelMap, image: str) -> float | None:
        from ..scoring.validity import turi_of_map

        with naming(f"image {image}"):
            return turi_of_map(labels, read_image(image, self.reading.max_megapixels))


def evaluate_files(request: Request, executor: Executor) -> Evaluation:
    items, unpaired = _find(request)
    totals, rows, confusions = Totals(), [], []
    with holding(request.output, "evaluate", TABLES) as folder:
        with executor.running(_Task(request.match, request.reading), items) as outcomes:
            for item, outcome in outcomes:
                totals.count(item.source.name, outcome.error)
                scores, matrices = outcome.value or ({}, [])
                rows.append(_row(item.source.name, outcome.error, scores))
                confusions += matrices
                if len(confusions) > POOL_EVERY:
                    confusions = [Confusion.pooled(confusions)]
        for file in unpaired:
            error = "this truth has no label map (if that is expected, pass --subset)"
            totals.count(file.name, error)
            rows.append(_row(file.name, error, {}))

        pooled = Confusion.pooled(confusions) if confusions else None
        if pooled and request.match == "none" and not set(pooled.predicted) <= set(pooled.true):
            log.warning("some labels are no truth values, so --match none counts them as wrong; is one-to-one meant?")
        summary = {
            "image": "all",
            **{metric: average(rows, metric) for metric in DIRECTIONS},
            "match": request.match if pooled else None,
            "pooled_kappa": pooled.scores()["kappa"] if pooled else None,
            "images": totals.done,
            "failed": totals.failed,
        }
        classes = (
            [{**scores._asdict(), "class": class_name(scores.value)} for scores in pooled.per_class()] if pooled else []
        )
        write_journal(folder.journal, {})
        folder.write("metrics.csv", [table_text(METRIC_COLUMNS, rows)])
        folder.write("summary.csv", [table_text(SUMMARY_COLUMNS, [summary])])
        folder.write("classes.csv", [table_text(("class", "pixels", "precision", "recall", "iou"), classes)])
        folder.write("confusion.csv", [csv_text([("true", "predicted", "pixels"), *_confusion_rows(pooled)])])
    return Evaluation(totals, summary, classes)


def _row(name: str, error: str, scores: Row) -> Row:
    return {"image": path_cell(name), "status": "failed" if error else "ok", "error": text_cell(error), **scores}


def _confusion_rows(pooled: Confusion | None) -> Iterator[tuple[str, str, int]]:
    for true, predicted, pixels in zip(*(column.tolist() for column in pooled or ()), strict=True):
        yield class_name(true), "unmatched" if predicted == UNMATCHED else class_name(predicted), pixels


def _find(request: Request) -> tuple[list[_Item], list[Input]]:
    """List the label maps with their partners, and the truth files that have none."""
    table = os.path.join(request.labels, "images.csv")
    if os.path.isfile(table) and os.path.isdir(os.path.join(request.labels, "labels")):
        files, known = _from_table(table)
    elif request.truth.folder or request.images:
        skip = [request.output, request.images, None if request.truth.suffix else request.truth.folder]
        files = find_inputs([request.labels], extensions=LABEL_EXTENSIONS, skip=skip)
        files = [file for file in files if not request.truth.includes(file)]
        known = [(None, "")] * len(files)
    else:
        raise UsageError("nothing to score against; give --truth, --images or both")
    if not files:
        raise UsageError(f"found no label maps in {request.labels}")

    truths = request.truth.pair(files, "truth")
    images = pair(files, request.images, "", "image", extensions=IMAGE_EXTENSIONS)
    items = [
        _Item(source, image, *facts)
        for source, image, facts in zip(sources_of(files, truths=truths.partners), images.partners, known, strict=True)
    ]
    return items, [] if request.subset else truths.unpaired


def _from_table(table: str) -> tuple[list[Input], Sequence[tuple[float | None, str]]]:
    """Read a `segment` run's images.csv: each image's name and label map, its Turi index, and why it failed."""
    root = os.path.realpath(os.path.dirname(table))
    with open(table, encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        rows = list(csv.DictReader(file))
    try:
        files = [Input(row["image"].removeprefix("./"), os.path.join(root, row["labels"])) for row in rows]
        return files, [
            (float(row["turi"]) if row["turi"] else None, row["error"] and f"segment failed on it: {row['error']}")
            for row in rows
        ]
    except (KeyError, ValueError, TypeError):
        raise UsageError(f"{table} is not as segment wrote it; run segment again, or give its labels folder") from None
