"""The table of metrics, and how one image's scores add up to a data set's. Imports nothing heavy."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

MATCH_RULES = ("auto", "one-to-one", "majority", "none")
UNLABELED_RULES = ("auto", "wrong", "ignore")

# +1 where higher is better, -1 where lower is.
DIRECTIONS = {
    "pri": 1,
    "voi": -1,
    "gce": -1,
    "bde": -1,
    "covering": 1,
    "kappa": 1,
    "accuracy": 1,
    "miou": 1,
    "turi": -1,
    "boundary_recall": 1,
    "boundary_precision": 1,
    "boundary_f": 1,
}
MEANINGS = {
    "pri": "Rand index: the share of pairs of pixels that result and truth both join or both part",
    "voi": "Variation of information: the bits by which result and truth differ",
    "gce": "Global consistency error: how far neither is a refinement of the other",
    "bde": "Boundary displacement error: the mean distance between found and true boundaries, in pixels",
    "covering": "Each true segment's best overlap (IoU) with a found one, weighted by area",
    "kappa": "Cohen's kappa: the share of right pixels beyond what chance would give",
    "accuracy": "The share of pixels in the right class",
    "miou": "The overlap (IoU) of each true class with its labels, averaged over the classes",
    "turi": "Turi's index: the spread of color within segments, over the distance between them; it needs no truth",
    "boundary_recall": "The share of true boundaries that were found",
    "boundary_precision": "The share of found boundaries that are true",
    "boundary_f": "The harmonic mean of the boundaries' recall and precision",
}
BOUNDARY_METRICS = ("boundary_recall", "boundary_precision", "boundary_f")  # computed only on request
USUAL_METRICS = tuple(metric for metric in DIRECTIONS if metric not in BOUNDARY_METRICS)


def mean(values: Iterable[float | None]) -> float | None:
    """Average the values that are defined."""
    defined = [value for value in values if value is not None]
    return math.fsum(defined) / len(defined) if defined else None


def average(rows: Sequence[Mapping[str, Any]], metric: str) -> float | None:
    """Average a metric over rows of scores.

    Covering and the scored share pool the truths' pixels, and the boundary metrics pool their counts.
    """
    if metric in BOUNDARY_METRICS:
        if not (counts := [row["boundary_counts"] for row in rows if "boundary_counts" in row]):
            return None
        from .boundary_f import BoundaryCounts

        return BoundaryCounts.pooled(counts).scores()[metric]
    if metric not in ("covering", "scored"):
        return mean(row.get(metric) for row in rows)
    weighted = [(row[metric], row["pixels"] / row.get("scored", 1)) for row in rows if row.get(metric) is not None]
    total = math.fsum(weight for _, weight in weighted)
    return math.fsum(value * weight for value, weight in weighted) / total if total else None
