"""The table of metrics, and how one image's scores add up to a data set's. Imports nothing heavy."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

MATCH_RULES = ("one-to-one", "majority", "none")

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
}


def mean(values: Iterable[float | None]) -> float | None:
    """Average the values that are defined."""
    defined = [value for value in values if value is not None]
    return math.fsum(defined) / len(defined) if defined else None


def average(rows: Sequence[Mapping[str, Any]], metric: str) -> float | None:
    """Average a metric over rows of scores. Covering pools all ground truths, so it is weighted by scored pixels."""
    if metric != "covering":
        return mean(row.get(metric) for row in rows)
    scored = [row for row in rows if row.get(metric) is not None]
    pixels = sum(row["pixels"] for row in scored)
    return math.fsum(row[metric] * row["pixels"] for row in scored) / pixels if pixels else None
