"""The outputs that are only cells in the tables."""

from typing import Any

from ...reading.ground import label_areas
from ...settings import Settings
from .base import Output, Subject

SQUARE_METERS = {"area": 1, "hectares": 10_000}


class Summary(Output):
    image_columns = ("width", "height", "clusters", "turi", "unexplained", "note", "suspect")
    cluster_columns = ("label", "class", "pixels", "fraction", "area", "color", "prototype")

    def image_values(self, subject: Subject) -> dict[str, Any]:
        result = subject.result
        return {
            "width": result.raster.width,
            "height": result.raster.height,
            "clusters": result.clusters,
            "turi": result.turi,
            "unexplained": result.unexplained,
            "note": "; ".join(result.notes),
            "suspect": None if result.suspect is None else "yes" if result.suspect else "no",
        }

    def cluster_values(self, subject: Subject) -> dict[str, list[Any]]:
        result, pixels = subject.result, subject.result.pixels.tolist()
        colors = zip(result.colors.tolist(), pixels, strict=True)
        values = {
            "label": list(range(1, len(pixels) + 1)),
            "pixels": pixels,
            "fraction": result.fractions.tolist(),
            "color": ["#" + bytes(color).hex() if count else "" for color, count in colors],
            "prototype": [_coordinates(prototype) for prototype in result.prototypes.tolist()],
        }
        if result.names:
            values["class"] = list(result.names)
        return values


class Geometry(Output):
    cluster_columns = ("x", "y", "left", "top", "right", "bottom")

    def is_wanted(self, settings: Settings) -> bool:
        return settings.regions

    def cluster_values(self, subject: Subject) -> dict[str, list[Any]]:
        centroids, boxes = subject.result.geometry()
        columns = [[round(value, 2) for value in axis] for axis in centroids.T.tolist()] + boxes.T.tolist()
        return dict(zip(self.cluster_columns, columns, strict=True))


class TruthValues(Output):
    cluster_columns = ("value",)

    def cluster_values(self, subject: Subject) -> dict[str, list[Any]]:
        values = [each.value for each in subject.result.classes]
        return {"value": values} if any(values) else {}


class GroundAreas(Output):
    cluster_columns = ("hectares",)  # `area` has its place among the first columns

    def cluster_values(self, subject: Subject) -> dict[str, list[Any]]:
        result = subject.result
        if (areas := label_areas(result.raster.grid, result.rows, result.pixels)) is None:
            return {}
        return {name: [f"{area / unit:.15g}" for area in areas.tolist()] for name, unit in SQUARE_METERS.items()}


def _coordinates(prototype: list[float]) -> str:
    return " ".join([f"{value:.3f}" for value in prototype if value == value])  # NaN: a class with no prototype
