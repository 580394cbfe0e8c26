"""Score label maps against one image's ground truths."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..reading.truth.labelmap import LabelMap, Legend, check_background, legend_of
from ..support.arrays import Bools, Counts
from .boundaries import Boundary, boundary_of, displacement
from .matching import match
from .metrics import average
from .overlap import Confusion, overlap, overlap_scores


class PointsShown(NamedTuple):
    """Which of a truth's validation points lie on an image."""

    indices: Counts
    total: int


class Scores(NamedTuple):
    metrics: dict[str, Any]  # averaged over the ground truths; `pixels` counts the scored pixels of all
    confusions: list[Confusion]  # one for each ground truth
    legends: list[Legend]  # likewise
    points: PointsShown | None = None

    def translated(self, meanings: Mapping[int, int]) -> "Scores":
        """Compare the classes anew, given the class that each label means. The rule must have been `none`."""
        confusions = [confusion.translated(meanings) for confusion in self.confusions]
        rows = [confusion.scores() for confusion in confusions]
        means = {metric: average(rows, metric) for row in rows[:1] for metric in row}
        return self._replace(metrics=self.metrics | means, confusions=confusions)


class _Truth(NamedTuple):
    classes: LabelMap  # where a label is expected
    pixels: int  # and points that have a class, whether or not a label is expected there
    boundary: Boundary | None


class Scorer:
    """Prepares an image's ground truths once, for any number of results.

    A result is expected to label all pixels, or those that are `within`. Each that it does not label counts as wrong.
    A validation point counts as a pixel, whatever else lies in that.
    """

    def __init__(
        self, truths: Sequence[LabelMap], rule: str, *, within: Bools | None = None, boundaries: bool = False
    ) -> None:
        self._rule = "one-to-one" if rule == "auto" else rule
        self._truths = [_prepared(truth, within) for truth in truths]
        self._true_boundaries = None
        if boundaries:
            from .boundary_f import TrueBoundaries

            self._true_boundaries = TrueBoundaries([truth.classes for truth in self._truths])

    def score(self, result: LabelMap) -> Scores:
        boundary = functools.cache(lambda: boundary_of(result))
        rows, confusions, legends, credits = zip(
            *(self._against(truth, result, boundary) for truth in self._truths), strict=True
        )
        metrics: dict[str, Any] = {metric: average(rows, metric) for metric in rows[0]}
        metrics["pixels"] = sum(row["pixels"] for row in rows)
        if self._true_boundaries:
            counts, credit = self._true_boundaries.count(result), min(credits)
            counts = counts._replace(recalled=int(counts.recalled * credit), correct=int(counts.correct * credit))
            metrics |= {**counts.scores(), "boundary_counts": list(counts)}
        points = self._truths[0].classes.points
        shown = points and PointsShown(np.flatnonzero(points.rows >= 0), len(points.rows))
        return Scores(metrics, list(confusions), list(legends), shown)

    def _against(
        self, truth: _Truth, result: LabelMap, boundary: Callable[[], Boundary | None]
    ) -> tuple[dict[str, Any], Confusion, Legend, float]:
        """The last of the results is the share of the pairs of pixels in which both are labeled."""
        classes = truth.classes
        classes.check_shape(result.ids.shape, "label map")
        counts = overlap(*_listed(result, classes))
        confusion = Confusion.of(counts, match(counts, self._rule))
        pixels, unlabeled = int(counts.cells.sum()), int(counts.unlabeled.sum())
        true_boundary = boundary_of(classes, result) if unlabeled and truth.boundary else truth.boundary
        bde = true_boundary and displacement(
            boundary() if classes.complete else boundary_of(result, classes), true_boundary
        )
        row: dict[str, Any] = {**overlap_scores(counts), **confusion.scores(), "bde": bde, "pixels": pixels}
        row["scored"] = pixels / truth.pixels

        credit = (pixels / (pixels + unlabeled)) ** 2
        if unlabeled:
            worst = {"pri": 0, "voi": math.log2(pixels + unlabeled), "gce": 1}
            worst |= {} if classes.points else {"bde": math.hypot(*result.ids.shape)}
            for metric, bound in worst.items():
                row[metric] = bound if row[metric] is None else credit * row[metric] + (1 - credit) * bound
        return row, confusion, legend_of(classes, counts.classes), credit


def _prepared(truth: LabelMap, within: Bools | None) -> _Truth:
    if truth.see_through:
        check_background(legend_of(truth))
    if within is not None:
        truth.check_shape(within.shape, "label map")
    classes = truth.only(within)
    if truth.points:
        away = np.count_nonzero(truth.points.rows < 0)
        return _Truth(classes, int(_listed(truth, truth)[0].ids.size + away), None)
    return _Truth(classes, truth.ids.size if truth.complete else int(np.count_nonzero(truth.ids)), boundary_of(classes))


def _listed(result: LabelMap, truth: LabelMap) -> tuple[LabelMap, LabelMap]:
    """If the truth has points, make one row of both maps: a pixel for each point, and all others that have a class."""
    if not truth.points:
        return result, truth
    rows, columns, ids = truth.points
    kept = (rows >= 0) & (truth.ids[rows, columns] > 0)
    at, drawn = (rows[kept], columns[kept]), truth.ids > 0
    drawn[at] = False
    labels = np.append(result.ids[at], result.ids[drawn])
    classes = np.append(ids[kept].astype(truth.ids.dtype), truth.ids[drawn])
    return result._replace(ids=labels[None]), truth._replace(ids=classes[None])
