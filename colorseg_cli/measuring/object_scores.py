"""Score a result's objects against the truth's: how many there are, and how many are the same."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..reading.raster import block_rows
from ..reading.truth.labelmap import LabelMap
from ..scoring.matching import match
from ..scoring.overlap import overlap
from ..support.arrays import spans
from .objects import Objects
from .question import Group
from .runs import PairSums, Runs

LEAST_IOU = 0.5
OBJECT_METRICS = ("objects_true", "objects_found", "object_f1")


class ObjectCounts(NamedTuple):
    """Objects of one image, or of many."""

    true: int
    found: int
    matched: int  # pairs of a true and a found one

    @classmethod
    def pooled(cls, parts: Iterable["ObjectCounts"]) -> "ObjectCounts":
        return cls(*map(sum, zip((0, 0, 0), *parts, strict=True)))

    def scores(self) -> dict[str, float | None]:
        """F1 is undefined without any object. Higher is better."""
        f1 = 2 * self.matched / (self.true + self.found) if self.true or self.found else None
        return dict(zip(OBJECT_METRICS, (self.true, self.found, f1), strict=True))


@dataclass(frozen=True)
class ObjectScorer:
    """Finds a result's objects as `measure` does, where the truth has a class. Every true one counts, however small."""

    groups: list[Group]  # of the truth's values
    classes: Mapping[int, int] | str  # the value that each label stands for, or the rule that says it in each image
    split: bool
    min_size: int | None  # by default, what the model has learned

    def count(self, result: LabelMap, truths: Sequence[LabelMap], least_sizes: Mapping[int, int]) -> list[ObjectCounts]:
        """Return the counts of each group, summed over an image's truths. `least_sizes` are a model's, by label."""
        counts = (self._against(result, truth, least_sizes) for truth in truths)
        return list(map(ObjectCounts.pooled, zip(*counts, strict=True)))

    def _against(self, result: LabelMap, truth: LabelMap, least_sizes: Mapping[int, int]) -> list[ObjectCounts]:
        if truth.points:
            raise InputError("its truth has points, and objects are matched by their outlines")
        counts = []
        classes = self._classes(result, truth) if any(group.labels for group in self.groups) else {}
        for group in self.groups:
            values = group.labels
            labels = values and frozenset(label for label, value in classes.items() if value in values)
            least = min((least_sizes.get(label, 1) for label in labels or ()), default=1)
            found = Objects.of(
                _members(result, labels, truth),
                split=self.split,
                min_size=least if self.min_size is None else self.min_size,
            )
            true = Objects.of(_members(truth, values, truth))
            counts.append(ObjectCounts(true.size, found.size, _matched(true, found)))
        return counts

    def _classes(self, result: LabelMap, truth: LabelMap) -> Mapping[int, int]:
        if not isinstance(self.classes, str):
            return self.classes
        table = overlap(result, truth)
        return dict(zip(table.labels.tolist(), match(table, self.classes).tolist(), strict=True))


def _members(labels: LabelMap, chosen: frozenset[int] | None, truth: LabelMap) -> Runs:
    """Encode the pixels that have the `chosen` values, as one value. With None, each value but 0 stays apart."""
    kinds = np.append(0, labels.values if chosen is None else np.isin(labels.values, list(chosen)))
    blocks = []
    for rows in spans(len(labels.ids), block_rows(labels.ids.shape[1])):
        runs = Runs.of(labels.ids[rows], None if truth.complete else truth.ids[rows] > 0, rows.start)
        blocks.append(runs.with_values(kinds[runs.values]).without(0))
    return Runs.joined(blocks)


def _matched(true: Objects, found: Objects) -> int:
    """An object has two partners only if each is exactly half of it. Then the second does not count."""
    pieces, others = true.runs.cut_by(found.runs)
    first, second, (shared,) = PairSums.of(pieces.values, others, [pieces.lengths])
    sizes = [np.bincount(each.runs.values, each.runs.lengths) for each in (true, found)]
    close = np.flatnonzero(shared >= LEAST_IOU * (sizes[0][first] + sizes[1][second] - shared))
    twice = sum(len(close) - len(np.unique(side[close])) for side in (first, second))
    return len(close) - twice
