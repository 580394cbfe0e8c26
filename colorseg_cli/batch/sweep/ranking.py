"""From each image's scores to each setting's, and to the best of them."""

import math
from collections.abc import Mapping
from typing import Any

from ...config import PRESET
from ...scoring.metrics import BOUNDARY_METRICS, DIRECTIONS, USUAL_METRICS, average
from ...settings import Settings
from ...writing.tables import path_cell
from .task import Request

Row = dict[str, Any]


class Ranking:
    """`scores[image][setting]` holds metrics or an error. Settings are numbered from 1 in the grid's order."""

    def __init__(self, request: Request, scores: Mapping[str, list[Row]]) -> None:
        self.grid, self.keys, self.scores, self.metric = request.grid, request.keys, scores, request.rank
        self._presets, self._asked = request.presets, USUAL_METRICS + BOUNDARY_METRICS * request.boundaries
        self.rows = [self._summary(index) for index in range(len(self.grid))]
        self.metrics = [name for name in self._asked if any(row[name] is not None for row in self.rows)]
        self.ranked = sorted(self.rows, key=lambda row: _standing(row, self.metric))
        for rank, row in enumerate(self.ranked, 1):
            row["rank"] = rank

    @property
    def best(self) -> Settings:
        index: int = self.ranked[0]["setting"] - 1
        return self.grid[index]

    def values(self, index: int) -> Row:
        """A setting's number and its value for each key of the grid."""
        values = {**vars(self.grid[index]), PRESET: path_cell(self._presets[index]) if self._presets else None}
        return {"setting": index + 1, **{key: cell(values[key]) for key in self.keys}}

    def describe(self, row: Row) -> str:
        return ", ".join(f"{key}={row[key]}" for key in self.keys) or "the given settings"

    def optima(self) -> list[Row]:
        """For each metric, the best single setting's score (ODS) and that of the best setting for each image (OIS)."""
        rows = []
        for metric in self.metrics:
            best = min(self.rows, key=lambda row: _standing(row, metric))
            defined = ([row for row in image if row.get(metric) is not None] for image in self.scores.values())
            winners = [max(image, key=lambda row: DIRECTIONS[metric] * row[metric]) for image in defined if image]
            rows.append(
                {
                    "metric": metric,
                    "ods": best[metric],
                    "ois": average(winners, metric),
                    **self.values(best["setting"] - 1),
                }
            )
        return rows

    def _summary(self, index: int) -> Row:
        scored = [image[index] for image in self.scores.values() if "error" not in image[index]]
        row = {**self.values(index), "images": len(scored), "failed": len(self.scores) - len(scored)}
        row["scored"], row["labeled"] = average(scored, "scored"), sum(each.get("labeled", 0) for each in scored)
        for metric in (*self._asked, "found"):
            values = [scores[metric] for scores in scored if scores.get(metric) is not None]
            row[metric], row[f"{metric}_std"] = average(scored, metric), _deviation(values)
        return row


def _standing(row: Row, metric: str) -> tuple[int, int, float]:
    """A mean over fewer images is not comparable, so settings with more failures come last.

    The scores against truth count unlabeled pixels as wrong. Turi's index cannot, so there they come last too.
    """
    fewer_labels = -row["labeled"] if metric == "turi" else 0
    return row["failed"], fewer_labels, math.inf if row[metric] is None else -DIRECTIONS[metric] * row[metric]


def _deviation(values: list[float]) -> float | None:
    if len(values) < 2:
        return None
    center = math.fsum(values) / len(values)
    return math.sqrt(math.fsum((value - center) ** 2 for value in values) / (len(values) - 1))


def cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return " ".join(map(str, value)) if isinstance(value, tuple) else value
