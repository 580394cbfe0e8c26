"""Measure one label map, and write its rows and outlines into the run's staging folder."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ...errors import InputError, UsageError, naming
from ...inputs.source import Source
from ...measuring.question import MAX_LISTED, Names, Question
from ...reading.options import ReadOptions
from ...reading.truth.values import class_name
from ...settings import Settings
from ...writing.tables import csv_text, path_cell
from ..segment.records import fingerprint
from .packs import Packed, new_name

if TYPE_CHECKING:
    from ...measuring.labels import LabelSource
    from ...measuring.measurement import Measurement
    from ...reading.raster import Raster

MAX_HANDED_ROWS = 20_000  # more go through a file


class Item(NamedTuple):
    source: Source  # of the label map, with its zones as the truth
    stem: str  # of its outlines
    names: Names
    image: Source | None = None
    content: int | None = None  # the image's fingerprint when it was segmented
    needs_image: bool = False  # whether the user named it, so that it is a failure to go without
    suspect: str = ""
    stale: str = ""  # why the label map is out of date
    problem: str = ""  # why there is nothing to measure

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def image_files(self) -> tuple[str, ...]:
        return self.image.files if self.image else ()

    @property
    def files(self) -> tuple[str, ...]:
        return *self.source.files, *self.image_files


class Finished(NamedTuple):
    rows: Packed
    outlines: str  # their path in the staging folder, if there are any
    labels: list[int]  # the first few that occur
    notes: list[str]
    remarks: tuple[str, ...]  # on defaults, to be told once for the run


@dataclass(frozen=True)
class Measurer:
    question: Question
    settings: Settings | None  # of the run that made the label maps, if `segment` did
    reading: ReadOptions
    staging: str

    def __call__(self, item: Item) -> Finished:
        from ...measuring.labels import LabelSource
        from ...measuring.measurement import Picture, measure_labels
        from ...measuring.zones import zones_of

        labels = LabelSource.open(item.path, self.reading.max_megapixels)
        labels = labels.of_segment(item.names) if self.settings else labels
        image, notes = self._image(item, labels)
        labels = labels.placed_as(image) if image else labels
        picture = Picture(image, self.settings or Settings()) if image else None
        try:
            files = item.source.zones
            zones = zones_of(files, labels.raster.grid, self.reading) if files.get() else None
            result = measure_labels(labels, self.question, zones=zones, picture=picture)
        except UsageError as error:
            raise InputError(str(error)) from None

        outlines = f"{self.staging}/{new_name()}" if self.question.outlines else ""
        if outlines:
            with open(outlines, "w", encoding="ascii") as file:
                file.writelines(result.outline_text())
        present = sorted(set(result.areas["label"][result.areas["pixels"] > 0].tolist()))
        tables = self.question.tables(picture.values.bands if picture and self.question.intensity else 0)
        rows = self._packed(item, result, tables)
        return Finished(rows, outlines, present[: MAX_LISTED + 1], [*notes, *result.notes], result.remarks)

    def _packed(self, item: Item, result: "Measurement", tables: dict[str, tuple[str, ...]]) -> Packed:
        path, spans = f"{self.staging}/{new_name()}", {}
        large = len(result.areas["zone"]) + len(result.objects["zone"]) > MAX_HANDED_ROWS
        with open(path, "wb") if large else io.BytesIO() as file:
            for table, columns in tables.items():
                start = file.tell()
                file.writelines(text.encode(errors="surrogateescape") for text in _rows(item, result, table, columns))
                spans[table] = [start, file.tell()]
            return Packed(file.getvalue() if isinstance(file, io.BytesIO) else path, spans)

    def _image(self, item: Item, labels: "LabelSource") -> "tuple[Raster | None, list[str]]":
        """Open the image if objects need its colors, or if it may have a scale that the label map lacks."""
        scaled = (
            self.question.pixel_size or self.question.scale or labels.raster.georeference or labels.raster.pixel_size
        )
        colored = bool(self.question.wanted_objects)
        if not item.image or (scaled and not colored):
            return None, []
        try:
            with naming(f"image {item.image.path}"):
                image = item.image.open(self.reading)
                if item.content is not None and fingerprint(item.image.path) != item.content:
                    raise InputError("it has changed since it was segmented")
                if image.shape != labels.raster.shape:
                    raise InputError(f"it is {image.width}x{image.height}, which its label map is not")
        except InputError as error:
            if item.needs_image or self.question.needs_image:
                raise
            return None, [f"its objects have no colors: {error}"] * colored
        return image, []


def _rows(item: Item, result: "Measurement", table: str, columns: tuple[str, ...]) -> Iterator[str]:
    import numpy as np

    from ...writing.columns import column_text

    cells = {
        "image": path_cell(item.name),
        "suspect": item.suspect,
        "corrected": "",
        "status": "ok",
        **getattr(result, table),
    }
    if "label" in cells:
        labels, indices = np.unique(cells["label"], return_inverse=True)
        cells["label"] = np.array([class_name(label) for label in labels.tolist()], object)[indices]
    yield csv_text([columns])
    yield from column_text([cells[column] for column in columns])
