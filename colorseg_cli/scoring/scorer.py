"""Score label maps against one image's ground truths."""

from collections.abc import Sequence
from typing import NamedTuple

from ..reading.truth.labelmap import LabelMap
from .boundaries import boundary_of, displacement
from .confusion import Confusion
from .matching import match
from .metrics import average
from .overlap import overlap, partition_scores


class Scores(NamedTuple):
    metrics: dict[str, float | None]  # averaged over the ground truths; `pixels` counts the scored pixels of all
    confusions: list[Confusion]  # one for each ground truth


class Scorer:
    """Prepares an image's ground truths once, for any number of results."""

    def __init__(self, truths: Sequence[LabelMap], rule: str) -> None:
        self._truths = [(truth, boundary_of(truth)) for truth in truths]
        self._rule = rule

    def score(self, result: LabelMap) -> Scores:
        rows, confusions = [], []
        boundary = boundary_of(result)
        for truth, true_boundary in self._truths:
            truth.check_shape(result.ids.shape, "label map")
            counts = overlap(result, truth)
            confusions.append(Confusion.of(counts, match(counts, self._rule)))
            bde = displacement(
                boundary if truth.complete else boundary_of(result.only(truth.ids > 0)),
                true_boundary if result.complete else boundary_of(truth.only(result.ids > 0)),
            )
            pixels = int(counts.table.sum())
            rows.append({**partition_scores(counts.table), **confusions[-1].scores(), "bde": bde, "pixels": pixels})
        metrics = {metric: average(rows, metric) for metric in rows[0]}
        return Scores({**metrics, "pixels": sum(row["pixels"] or 0 for row in rows)}, confusions)
