"""Measure one label map, and write its rows and outlines into the run's staging folder."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ...errors import InputError, UsageError, naming
from ...inputs.source import Source
from ...measuring.question import MAX_LISTED, Names, Question
from ...reading.options import ReadOptions
from ...reading.truth.values import class_name
from ...settings import Settings
from ...writing.tables import column_text, csv_text
from ..ledger.command import Made
from ..ledger.folder import Stage
from ..ledger.journal import IMAGE, STATUS
from ..ledger.results import LabelFile
from ..ledger.rows import stage_rows

if TYPE_CHECKING:
    from ...measuring.labels import LabelSource
    from ...measuring.measurement import Measurement
    from ...reading.raster import Raster


class Item(NamedTuple):
    source: Source  # of the label map, with its zones
    labels: LabelFile
    image: Source | None = None
    needs_image: bool = False  # whether the user named it, so that it is a failure to go without
    names: Names | None = None  # these are known if `segment` made the label map
    least_sizes: Mapping[int, int] = {}
    suspect: str = ""
    is_first: bool = False  # of the tiles that share a file of zones; it also lists those that do not reach it


@dataclass(frozen=True)
class Measurer:
    question: Question
    settings: Settings  # of the run that made the label maps
    reading: ReadOptions

    def __call__(self, item: Item, stage: Stage) -> Made:
        from ...measuring.labels import LabelSource
        from ...measuring.measurement import Picture, measure_labels
        from ...measuring.zones import zones_of

        limit = self.reading.max_megapixels
        if item.names is None:
            labels = LabelSource.open(item.labels.path, limit)
        else:
            labels = LabelSource(item.labels.open(limit), item.names, False, item.least_sizes)
        image, notes = self._image(item, labels)
        labels = labels.placed_as(image) if image else labels
        picture = Picture(image, self.settings) if image else None
        try:
            files = item.source.zones
            zones = zones_of(files, labels.raster.grid, self.reading) if files.get() else None
            result = measure_labels(labels, self.question, zones=zones, picture=picture)
        except UsageError as error:
            raise InputError(str(error)) from None

        tables = self.question.tables(picture.values.bands if picture and self.question.intensity else 0)
        values = stage_rows(stage, "measure", {name: _rows(item, result, name, tables[name]) for name in tables})
        if self.question.outlines:
            stage.write("outlines/*.geojson", result.outline_text())
        present = sorted(set(result.areas["label"][result.areas["pixels"] > 0].tolist()))
        values |= {"labels": present[: MAX_LISTED + 1], "notes": [*notes, *result.notes], "remarks": result.remarks}
        if zones and files.optional:
            values |= {"zones": zones.names.tolist(), "zones elsewhere": list(zones.elsewhere) * item.is_first}
        return Made({**values, "image was away": bool(item.image and not os.path.exists(item.image.path))})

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
                if image.shape != labels.raster.shape:
                    raise InputError(f"it is {image.width}x{image.height}, which its label map is not")
        except InputError as error:
            if item.needs_image or self.question.needs_image:
                raise
            return None, [f"its objects have no colors: {error}"] * colored
        return image, []


def _rows(item: Item, result: "Measurement", table: str, columns: tuple[str, ...]) -> Iterator[str]:
    import numpy as np

    cells = {
        "image": IMAGE,
        "suspect": item.suspect,
        "corrected": "" if item.names is None else "yes" if item.labels.corrected else "no",
        "status": STATUS,
        **getattr(result, table),
    }
    if "label" in cells:
        labels, indices = np.unique(cells["label"], return_inverse=True)
        cells["label"] = np.array([class_name(label) for label in labels.tolist()], object)[indices]
    yield csv_text([columns])
    yield from column_text([cells[column] for column in columns])
