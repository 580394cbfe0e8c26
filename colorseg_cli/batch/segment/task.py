"""Segment one image or take a person's correction of it, write its files, and give its cells in the tables."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from ...errors import InputError, some_of
from ...inputs.source import Source
from ...reading.options import ReadOptions
from ...settings import Settings
from ...support.layout import LABELS
from ...support.parallel import working
from ...support.signature import seal
from ..ledger.command import Made
from ..ledger.folder import Stage
from ..ledger.journal import Json
from ..ledger.ledger import WAY_OUT
from ..ledger.results import LabelFile

if TYPE_CHECKING:
    from ...models.model import Model, ModelClass
    from ...reading.raster import Raster
    from ...writing.outputs import Subject, Writer

OF_THE_MODEL = ("unexplained", "suspect", "doubt", "note")  # cells that a correction leaves as they were


class Correction(NamedTuple):
    """Labels that a person has made, and the result that they correct."""

    source: Source
    labels: "LabelFile | Raster"
    classes: Sequence[Json]  # of those labels
    same_model: bool  # whether those are the run's
    image: Json  # the result's cells in images.csv
    files: Sequence[str]  # and those of its files that are there, the label map first


@dataclass(frozen=True)
class Segmenter:
    settings: Settings
    model: "Model | None"
    reading: ReadOptions

    def __call__(self, item: Source | Correction, stage: Stage) -> Made:
        if isinstance(item, Correction):
            return self._adopt(item, stage)
        return Made(_outputs(self.subject(item), item, stage))

    def subject(self, source: Source) -> "Subject":
        from ...features.prepared import PreparedImage
        from ...pipeline import segment
        from ...writing.outputs import Subject

        return Subject(segment(PreparedImage(source.open(self.reading)), self.settings, self.model), self.settings)

    def _adopt(self, correction: Correction, stage: Stage) -> Made:
        """The person's file stays as it is, unless the model numbers its classes differently."""
        from ...features.prepared import PreparedImage
        from ...models.model import ModelClass
        from ...pipeline import recounted
        from ...writing.outputs import Subject

        source, saved, settings = correction.source, correction.labels, self.settings
        labels = saved.open(settings.max_megapixels) if isinstance(saved, LabelFile) else saved
        classes, is_as_saved = tuple(ModelClass(**each) for each in correction.classes), isinstance(saved, LabelFile)
        if self.model and not correction.same_model:
            renumbered = _renumbered(labels, classes, self.model.classes)
            labels, classes, is_as_saved = renumbered or labels, self.model.classes, is_as_saved and not renumbered
        has_image = all(map(os.path.exists, source.bands.paths or [source.path]))
        image = PreparedImage(source.open(self.reading)).shown(settings) if has_image else labels
        result = recounted(image, labels, settings, classes)

        skipped = {"memberships/", *[LABELS] * is_as_saved, *["previews/"] * (not has_image)}
        values = _outputs(Subject(result, settings), source, stage, skipped)
        values["image"] |= {key: correction.image[key] for key in OF_THE_MODEL if key in correction.image}
        if isinstance(saved, LabelFile) and is_as_saved:
            values["colors"] = saved.colors
        if strays := [str(at) for at, count in enumerate(result.pixels, 1) if count and 0 < len(classes) < at]:
            values["notes"] = [f"its corrected label map has values that are no class: {some_of(strays)}"]
        if not has_image:
            values["image"].pop("turi", None)
            values["clusters"].pop("color")
        staying = tuple(skipped if correction.same_model else skipped & {LABELS})
        kept = [each for each in correction.files if each.startswith(staying)]
        return Made(values, kept=kept, edits=[next(each for each in (*kept, *stage.files) if each.startswith(LABELS))])


@dataclass(frozen=True)
class OneMap:
    """Returns the path of the label map and of what lies beside it, by what follows its name, and the image's cells."""

    segmenter: Segmenter
    staging: str
    as_png: bool

    def __call__(self, source: Source) -> tuple[dict[str, str], Json]:
        from ...writing.outputs import Summary, png_files, tiff_files

        stage = Stage(f"{self.staging}/map")
        with working(scratch=self.staging):
            subject = self.segmenter.subject(source)
            _write(stage, "", (png_files if self.as_png else tiff_files)(subject))
        files = {template[len("*.tif") :]: path for template, path in stage.files.items()}
        seal(files[""])
        return files, Summary().image_values(subject)


def _write(stage: Stage, folder: str, writers: "Mapping[str, Writer]") -> None:
    for ending, write in writers.items():
        with open(stage.path(f"{folder}*{ending}"), "w+b") as file:
            write(file)


def _outputs(subject: "Subject", source: Source, stage: Stage, skipped: Collection[str] = ()) -> Json:
    """Make every output that the settings ask for."""
    from ...writing.outputs import OUTPUTS

    image: dict[str, Any] = {}
    clusters: dict[str, list[Any]] = {}
    for name, output in OUTPUTS.items():
        if output.is_wanted(subject.settings) and name not in skipped:
            _write(stage, name, output.files(subject))
            image |= output.image_values(subject)
            clusters |= output.cluster_values(subject)
    return {
        "image": {column: value for column, value in image.items() if value not in (None, "")},
        "clusters": clusters,
        "classes": [each._asdict() for each in subject.result.classes],
        "parts": [len(source.bands.paths), source.tiles],
    }


def _renumbered(labels: "Raster", old: "Sequence[ModelClass]", new: "Sequence[ModelClass]") -> "Raster | None":
    """Give labels the numbers that their classes have in another model. None means that they have those already.

    A cluster that goes only by its number is another one in each model.
    """
    import numpy as np

    numbers = {each.name: label for label, each in enumerate(new, 1)}
    table = [0, *(numbers.get(each.name, 0) if each.value or not each.name.isdigit() else 0 for each in old)]
    occurring = set[int]().union(
        *labels.map(lambda _, block: np.flatnonzero(np.bincount(block.pixels.ravel())).tolist())
    )
    if lacking := [label for label in sorted(occurring) if label > len(old) or (label and not table[label])]:
        name = old[lacking[0] - 1].name if lacking[0] <= len(old) else lacking[0]
        raise InputError(f"its corrected label map has the class {name}, which this model does not name; {WAY_OUT}")
    return None if table == list(range(len(table))) else _translated(labels, table)


def numbered_as(known: Sequence[Json], labels: "Raster", classes: Sequence[Json]) -> "tuple[Raster, list[Json]]":
    """Number labels as the `known` classes, which any others then follow."""
    merged = {each["name"]: each for each in classes} | {each["name"]: each for each in known}
    names = list(dict.fromkeys(each["name"] for each in (*known, *classes)))
    return _translated(labels, [0, *(names.index(each["name"]) + 1 for each in classes)]), [
        *map(merged.__getitem__, names)
    ]


def _translated(labels: "Raster", table: Sequence[int]) -> "Raster":
    import numpy as np

    from ...reading.block import Block

    return replace(labels, read=lambda rows: Block(np.array(table, np.uint16).take(labels.read(rows).pixels), None))
