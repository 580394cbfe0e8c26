"""Segment one file, write its pictures, and describe it in rows."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ...inputs.source import Source
from ...reading.options import ReadOptions
from ...settings import Settings
from ...workspace import working
from ...writing.tables import csv_text, path_cell, text_cell

if TYPE_CHECKING:
    from ...models.model import Model
    from ...segmentation import Segmentation

IMAGE_COLUMNS = ("image", "status", "error", "labels", "width", "height", "clusters", "turi", "unexplained", "note")
CLUSTER_COLUMNS = ("image", "label", "class", "pixels", "fraction", "area", "color", "prototype")
REGION_COLUMNS = ("x", "y", "left", "top", "right", "bottom")
NO_DATA = "no pixel holds data, so all labels are 0"


class Assignment(NamedTuple):
    job: Source
    stem: str  # of its outputs, below their folders
    stamp: list[int]  # of its files, before they are read

    @property
    def path(self) -> str:
        return self.job.path


class Finished(NamedTuple):
    files: dict[str, int]  # their sizes, by path below the output folder
    image_row: str  # CSV text
    cluster_rows: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class FolderTask:
    settings: Settings
    model: "Model | None"
    root: str

    def __call__(self, assignment: Assignment) -> Finished:
        from ...writing.products import Targets, write_products

        (job, stem, _), settings = assignment, self.settings
        result = segment_job(job, settings, self.model, self.root)
        names = Targets(
            f"labels/{stem}.{'tif' if result.raster.georeference else 'png'}",
            f"previews/{stem}.png" if settings.preview != "none" else None,
            f"memberships/{stem}.tif" if settings.memberships and result.clusters else None,
        )
        paths = {name: f"{self.root}/{name}" for name in names if name}
        write_products(
            result, Targets(paths[names.labels], *(name and paths[name] for name in names[1:])), settings.preview
        )

        name, notes = path_cell(job.name), notes_on(result)
        height, width = result.raster.shape
        row = (
            name,
            "ok",
            "",
            names.labels,
            width,
            height,
            result.clusters,
            result.turi,
            result.unexplained,
            "; ".join(notes),
        )
        sizes = {name: os.path.getsize(path) for name, path in paths.items()}
        return Finished(sizes, csv_text([row]), csv_text(_cluster_rows(name, result, settings)), notes)


@dataclass(frozen=True)
class FileTask:
    """Write only the label map, to a path that the user chose."""

    settings: Settings
    model: "Model | None"
    target: str

    def __call__(self, job: Source) -> tuple[str, ...]:
        from ...writing.products import Targets, write_products

        os.makedirs(os.path.dirname(self.target), exist_ok=True)
        result = segment_job(job, self.settings, self.model, os.path.dirname(self.target))
        write_products(result, Targets(self.target), "none")
        return notes_on(result)


def segment_job(job: Source, settings: Settings, model: "Model | None", scratch: str) -> "Segmentation":
    from ...features.prepared import PreparedImage
    from ...pipeline import segment

    with working(scratch=scratch):
        return segment(PreparedImage(job.open(ReadOptions(max_megapixels=settings.max_megapixels))), settings, model)


def notes_on(result: "Segmentation") -> tuple[str, ...]:
    return result.raster.notes if result.clusters else (*result.raster.notes, NO_DATA)


def possible_files(stem: str) -> tuple[str, ...]:
    """Every file that any settings could lead to."""
    return f"labels/{stem}.png", f"labels/{stem}.tif", f"previews/{stem}.png", f"memberships/{stem}.tif"


def failure_row(name: str, error: str) -> str:
    return csv_text([(path_cell(name), "failed", text_cell(error), *[""] * (len(IMAGE_COLUMNS) - 3))])


def cluster_columns(settings: Settings) -> tuple[str, ...]:
    return CLUSTER_COLUMNS + REGION_COLUMNS if settings.regions else CLUSTER_COLUMNS


def _cluster_rows(name: str, result: "Segmentation", settings: Settings) -> list[list[Any]]:
    place = result.raster.georeference
    pixel_area = place.pixel_area if place else None
    columns = result.pixels, result.fractions, result.colors, result.prototypes
    rows = [
        [
            name,
            index + 1,
            text_cell(result.names[index]) if result.names else "",
            pixels,
            fraction,
            None if pixel_area is None else f"{pixels * pixel_area:.15g}",
            "#" + bytes(color).hex() if pixels else "",
            " ".join([f"{value:.3f}" for value in prototype if value == value]),  # NaN: a class with no cluster
        ]
        for index, (pixels, fraction, color, prototype) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        )
    ]
    if settings.regions:
        for row, centroid, box in zip(rows, *(column.tolist() for column in result.geometry()), strict=True):
            row += [round(value, 2) for value in centroid] + box
    return rows
