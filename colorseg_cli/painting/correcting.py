"""A `segment` folder whose results are corrected."""

from ..models.model import Model


class Run:
    folder: str
    model: Model
    classes: list[tuple[str, str | None]]
    doubts: dict[int, float]
    kept: dict[int, int]
