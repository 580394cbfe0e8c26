"""The rows and columns of `evaluate`'s tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..measuring.object_scores import OBJECT_METRICS, ObjectCounts
from ..measuring.question import Ratio, Shares
from ..reading.truth.values import class_name
from ..scoring.metrics import BOUNDARY_METRICS, USUAL_METRICS, average, mean
from ..scoring.overlap import UNLABELED, UNMATCHED, Confusion
from ..scoring.scorer import Scores
from ..writing.tables import csv_text, path_cell, table_text, text_cell

METRIC_COLUMNS = ("image", *USUAL_METRICS, "match", "pixels", "status", "error")
SUMMARY_COLUMNS = ("image", *USUAL_METRICS, "match", "pooled_kappa", "images", "failed")
CLASS_COLUMNS = ("class", "pixels", "precision", "recall", "iou", "name")
POOLED_COLUMNS = ("pooled_accuracy", "pooled_miou")
RATIO_COLUMNS = ("true", "predicted", "error")
NO_CLASS = {UNMATCHED: "unmatched", UNLABELED: "unlabeled"}
MAX_MATRIX_CLASSES = 256

Row = dict[str, Any]


class ImageScores(NamedTuple):
    name: str
    error: str
    scores: Scores = Scores({}, [], [])
    objects: Sequence[ObjectCounts] = ()  # for each group


class Classes(NamedTuple):
    """How the labels of all images compare with the true classes."""

    rule: str
    pooled: Confusion | None
    names: dict[int, str]  # by value, as far as they have any
    values: dict[int, int] | None = None  # by label, for a model's results
    problem: str = ""  # why nothing is pooled

    @property
    def known(self) -> dict[int, str]:
        """All that a user can name."""
        return {**dict.fromkeys(self.pooled.true.tolist(), ""), **self.names} if self.pooled else {}


class Report:
    """`groups` names the kinds of objects that were counted. `stray_points` are in no image's row."""

    def __init__(
        self,
        images: Sequence[ImageScores],
        classes: Classes,
        *,
        ratios: Sequence[Ratio],
        boundaries: bool,
        objects: bool,
        groups: Sequence[str],
        stray_points: int,
    ) -> None:
        rule, pooled, self._names, *_ = classes
        self._pooled, self._groups = pooled, groups
        shares = {ratio.name: ratio.resolve(classes.known) for ratio in ratios if pooled}
        self.ratios = {ratio.name: [f"{ratio.name}_{part}" for part in RATIO_COLUMNS] for ratio in ratios}
        self._more = ["scored", *BOUNDARY_METRICS * boundaries, *(name for row in self.ratios.values() for name in row)]
        self._rows = [self._row(image, rule, shares) for image in images]
        failed = sum(bool(image.error) for image in images)
        self.summary: Row = {
            "image": "all",
            **{metric: average(self._rows, metric) for metric in (*USUAL_METRICS, *self._more)},
            "match": rule if any("match" in row for row in self._rows) else None,
            **{f"pooled_{metric}": value for metric, value in (pooled.scores() if pooled else {}).items()},
            "images": len(images) - failed,
            "failed": failed,
        }
        if stray_points and (pixels := sum(row.get("pixels", 0) for row in self._rows)):
            self.summary["scored"] = pixels / (pixels / self.summary["scored"] + stray_points)
        counts = list(map(ObjectCounts.pooled, zip(*(image.objects for image in images if image.objects), strict=True)))
        self.objects = {name: each.scores() for name, each in zip(groups, counts, strict=False)}
        self.summary |= (totals := self._object_cells(counts))
        self._more += totals or OBJECT_METRICS * objects
        self.classes: list[Row] = [
            {**scores._asdict(), "class": class_name(scores.value), "name": self._name(scores.value)}
            for scores in (pooled.per_class() if pooled else ())
        ]

    def tables(self) -> dict[str, str]:
        return {
            "metrics.csv": table_text([*METRIC_COLUMNS, *self._more], self._rows),
            "summary.csv": table_text([*SUMMARY_COLUMNS, *self._more, *POOLED_COLUMNS], [self.summary]),
            "classes.csv": table_text(CLASS_COLUMNS, self.classes),
            "confusion.csv": csv_text(self._confusion_rows()),
            "matrix.csv": csv_text(self.matrix()),
        }

    def matrix(self) -> list[list[Any]]:
        """Lay the pooled counts out with a row for each true class, and a column for each that is predicted."""
        cells = {
            (true, said): pixels
            for true, said, pixels in zip(*(each.tolist() for each in self._pooled or ()), strict=True)
        }
        occurring = {value for pair in cells for value in pair}
        classes = sorted(occurring - NO_CLASS.keys())
        if not 0 < len(classes) <= MAX_MATRIX_CLASSES:
            return []
        columns = [*classes, *(value for value in NO_CLASS if value in occurring)]
        names = [NO_CLASS.get(value) or self._name(value) or class_name(value) for value in columns]
        counts = [[cells.get((true, said), 0) for said in columns] for true in classes]
        totals = [sum(column) for column in zip(*counts, strict=True)]
        rows: list[list[Any]] = [["true \\ predicted", *names, "total", "producer's accuracy", "iou"]]
        for index, row in enumerate(counts):
            hits, total = row[index], sum(row)
            scores = (hits / total, hits / (total + totals[index] - hits)) if total else (None, None)
            rows.append([names[index], *row, total, *scores])
        users = [row[index] / totals[index] if totals[index] else None for index, row in enumerate(counts)]
        rows += [["total", *totals, sum(totals)], ["user's accuracy", *users]]
        return [row + [""] * (len(rows[0]) - len(row)) for row in rows]

    def _row(self, image: ImageScores, rule: str, shares: Mapping[str, Shares]) -> Row:
        status = "failed" if image.error else "ok"
        row = {
            "image": path_cell(image.name),
            "status": status,
            "error": text_cell(image.error),
            **image.scores.metrics,
        }
        if "pixels" in row:
            row["match"] = rule
        areas = [confusion.areas() for confusion in image.scores.confusions] if shares else []
        for name, ratio in shares.items():
            pairs = [(ratio.of(true), ratio.of(predicted)) for true, predicted in areas]
            cells = mean(true for true, _ in pairs), mean(predicted for _, predicted in pairs)
            row |= zip(self.ratios[name], (*cells, mean(_error(*pair) for pair in pairs)), strict=True)
        return row | self._object_cells(image.objects)

    def _object_cells(self, counts: Sequence[ObjectCounts]) -> Row:
        """Count all groups together and, if there are several, each alone."""
        cells = ObjectCounts.pooled(counts).scores() if counts else {}
        for group, each in zip(self._groups, counts, strict=True) if len(counts) > 1 else ():
            cells |= {text_cell(f"{group}_{metric}"): value for metric, value in each.scores().items()}
        return cells

    def _confusion_rows(self) -> Iterator[tuple[Any, ...]]:
        yield "true", "predicted", "pixels", *("true_name", "predicted_name") * bool(self._names)
        for true, predicted, pixels in zip(*(column.tolist() for column in self._pooled or ()), strict=True):
            names = map(self._name, (true, predicted) if self._names else ())
            yield class_name(true), NO_CLASS.get(predicted) or class_name(predicted), pixels, *names

    def _name(self, value: int) -> str:
        return text_cell(self._names.get(value, ""))


def _error(true: float | None, predicted: float | None) -> float | None:
    """A result that finds none of the whole, and so has no ratio, is off by as much as any could be."""
    if true is None:
        return None
    return max(true, 1 - true) if predicted is None else abs(predicted - true)
