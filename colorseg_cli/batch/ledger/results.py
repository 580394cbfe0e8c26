"""A `segment` folder's results as they are now, for the commands that go on from them. Imports nothing heavy."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

from ...errors import InputError, UsageError
from ...inputs.discovery import Input, stem_of
from ...inputs.pairing import Location, Pairing
from ...inputs.source import Source, sources_of
from ...reading.class_tables import StoredClass, stored_classes
from ...reading.options import ReadOptions
from ...reading.truth.paired import Paired
from ...settings import ALLOWED, Settings
from ...support.layout import LABELS
from .command import Origin
from .journal import Entry, Json, digest_of
from .ledger import Condition, Ledger, has_ledger
from .plan import CHANGED, INCOMPLETE, ByContent

if TYPE_CHECKING:
    from ...reading.raster import Raster

log = logging.getLogger(__name__)


class Result:
    """One image's result, or why it has none."""

    def __init__(self, ledger: Ledger, entry: Entry) -> None:
        self.name, self.stem, self.error = entry.name, entry.stem, entry.error
        self.image: dict[str, Any] = entry.values.get("image", {})  # its cells in images.csv...
        self.clusters: dict[str, list[Any]] = entry.values.get("clusters", {})  # ...and in clusters.csv, by column
        self.files = tuple(map(ledger.path, entry.reads))  # all that was read
        self.stale, self.labels, self.corrected = entry.stale, "", False
        self.counted = True  # whether its cells are of the label map as it is now
        self.entry = entry
        if template := next(iter(entry.written), ""):
            condition = ledger.condition(entry, template)
            self.labels, self.counted = ledger.file(entry, template), condition is not Condition.EDITED
            self.corrected = not self.counted or (condition is Condition.INTACT and template in entry.edits)
            if ledger.has_changed(entry):
                self.stale = CHANGED
            elif condition is Condition.LOST:
                self.stale = self.stale or INCOMPLETE

    @property
    def problem(self) -> str:
        """Why there is no current label map, if there is none."""
        if not self.labels:
            return f"segment failed on it: {self.error}"
        return self.stale and f"its label map is out of date; run segment again ({self.error or self.stale})"

    @cached_property
    def classes(self) -> list[Json]:
        """Those of the model that made it, each with the fields of a `ModelClass`; empty without a model."""
        if "classes" in self.entry.values:
            return list(self.entry.values["classes"])
        cells = zip(self.clusters.get("class", ()), chain(self.clusters.get("value", ()), repeat("")), strict=False)
        stored = stored_classes(self.labels) if any(self.clusters.get("value", ())) else {}  # only it has the colors
        return [
            {"name": name, "value": value or None, "color": stored[label].color if label in stored else None}
            for label, (name, value) in enumerate(cells, 1)
            if name
        ]

    @property
    def names(self) -> dict[int, str]:
        """The labels that it has rows for, each with its class if a model made it."""
        names = chain(self.clusters.get("class", ()), repeat(""))
        return {int(label): name for label, name in zip(self.clusters.get("label", ()), names, strict=False)}

    @property
    def least_sizes(self) -> dict[int, int]:
        return {label: each["min_size"] for label, each in enumerate(self.classes, 1) if each.get("min_size")}

    @property
    def turi(self) -> float | None:
        return float(self.image["turi"]) if "turi" in self.image and self.counted else None

    @property
    def suspect(self) -> str:
        """Yes or no; empty without a model."""
        return str(self.image.get("suspect", ""))

    @property
    def input(self) -> Input:
        bands, tiles = self.entry.values.get("parts", (0, 0))
        return Input(self.name, self.files[0], self.files[:bands], tiles=tiles)

    @cached_property
    def origin(self) -> Origin:
        """The `version` covers what its label map does not show."""
        classes = self.entry.values.get("classes")  # an earlier release's result has none, and no lasting digest
        version = digest_of([classes, self.suspect, self.corrected, classes is None or self.entry.digests[0]])
        return Origin(self.labels, version, self.problem)

    @property
    def label_map(self) -> "LabelFile":
        shape = int(self.image.get("height") or 0), int(self.image.get("width") or 0)
        if not self.corrected:
            return LabelFile(self.labels, False, shape)
        colors = {color: label for label, color in enumerate(self.clusters.get("color", ()), 1) if color}
        colors |= self.entry.values.get("colors", {})
        return LabelFile(self.labels, True, shape, len(self.classes or self.names), colors, self.input)


class LabelFile(NamedTuple):
    """What a task needs in order to read a result's label map."""

    path: str
    corrected: bool = False
    shape: tuple[int, int] = (0, 0)
    highest: int = 0  # label that it had. This and the rest are for reading a corrected one.
    colors: Mapping[str, int] = {}  # the label of each mean color that a preview has shown
    image: Input | None = None

    def open(self, max_megapixels: float) -> "Raster":
        from ...reading.truth.files import open_labels

        raster = open_labels(self.path, max_megapixels)
        if self.corrected and raster.shape != self.shape:
            height, width = self.shape
            raise InputError(f"its label map was saved at {raster.width}x{raster.height}, not {width}x{height}")
        return self.decoded(raster)

    def decoded(self, raster: "Raster") -> "Raster":
        """Give one band of labels, also if an editor has saved them as colors, or dropped the georeference."""
        from ...reading.truth.corrections import corrected_labels
        from ...writing.class_colors import class_color

        if not self.corrected:
            return raster
        if self.image and self.path.endswith(".tif") and not raster.georeference and raster.shape == self.shape:
            with suppress(InputError):  # it may be gone
                image = sources_of([self.image])[0].open(ReadOptions(max_megapixels=math.inf))
                raster = replace(raster, georeference=image.georeference)
        colors = [(bytes.fromhex(color[1:]), label) for color, label in self.colors.items()]
        colors += [(class_color(label), label) for label in range(self.highest + 1)]
        return corrected_labels(raster, colors, self.highest)


class Results:
    def __init__(self, ledger: Ledger) -> None:
        if "moves" in ledger.header or os.path.exists(f"{ledger.state}/segment.moving"):
            raise UsageError(f"segment was stopped while it renamed files in {ledger.root}; run it again")
        self.root, self.recipe = ledger.root, ledger.header.get("recipe", {})
        self.images = [Result(ledger, entry) for entry in ledger.in_order()]

    @staticmethod
    def of(folder: str) -> "Results":
        return Results(Ledger(folder, "segment"))

    @property
    def settings(self) -> Settings:
        """Those of the folder's last run."""
        return Settings().updated({key: value for key, value in self.recipe.items() if key in ALLOWED})

    def sources(self) -> list[Source]:
        """Each image's source, without its masks."""
        return sources_of([each.input for each in self.images])

    def model_classes(self) -> list[Json]:
        """The classes of the model that the current results are of; see `Result.classes`."""
        current = sorted((each for each in self.images if not each.problem), key=lambda each: each.corrected)
        return current[0].classes if current else []


@dataclass(frozen=True)
class Corrections:
    """A `segment` folder as truth. Only its corrected maps count, since the others are a model's own opinion."""

    root: str
    by_name: bool  # whether it is the truth of label maps; an image is known by its content

    def __call__(self, inputs: Sequence[Input]) -> Pairing:
        results = [each for each in Results.of(self.root).images if each.corrected and each.stale != CHANGED]
        if not results:
            log.warning("%s has no corrected label maps, and only those count as truth", self.root)
        if unnamed := next((each for each in results if not each.classes), None):
            raise UsageError(f"{unnamed.labels} was made without a model, so its labels are no classes to learn")
        known = {path: each for each in results for path in (each.files[0], each.labels)}
        names = {stem_of(each.name): each for each in results} if self.by_name else {}
        by_name, by_content = {each.name: each for each in results}, ByContent(each.entry for each in results)

        def result_of(file: Input) -> Result | None:
            twins = (by_name[name] for twins in by_content.like(file.path) for name in twins)
            return known.get(file.path) or names.get(stem_of(file.name)) or next(twins, None)

        found = list(map(result_of, inputs))
        paired = [
            Paired((each.labels,), classes=(*by_label(each.classes).values(),), decode=each.label_map.decoded)
            if each
            else Paired()
            for each in found
        ]
        unused = {*results} - {*found}
        return Pairing(paired, [Input(each.name, each.labels) for each in results if each in unused])


def with_corrections(truth: Sequence[Location], *, of_label_maps: bool = False) -> tuple[Location, ...]:
    """Let the `segment` folders among the places of truth give their corrected maps."""
    return tuple(
        each._replace(pairer=Corrections(each.path, of_label_maps))
        if is_segment_folder(each.path) and not each.suffix
        else each
        for each in truth
    )


def by_label(classes: Sequence[Json]) -> dict[int, StoredClass]:
    return {label: StoredClass(it["name"], it.get("value"), it.get("color")) for label, it in enumerate(classes, 1)}


class Lookup:
    """Finds the result that a label map belongs to."""

    def __init__(self, held: Ledger | None = None) -> None:
        self._held = held if held and held.command == "segment" else None
        self._roots: dict[str, str] = {}
        self._results: dict[str, dict[str, Result]] = {"": {}}

    def result(self, labels: str) -> Result | None:
        if (folder := os.path.dirname(labels)) not in self._roots:
            self._roots[folder] = segment_folder_of(folder)
        if (root := self._roots[folder]) not in self._results:
            results = Results(self._held) if self._held and self._held.root == root else Results.of(root)
            self._results[root] = {each.labels: each for each in results.images}
        return self._results[root].get(labels)


def is_segment_folder(path: str) -> bool:
    has_tables = os.path.isfile(f"{path}/images.csv") and os.path.isdir(f"{path}/{LABELS}")
    return has_tables or has_ledger(path, "segment")


def segment_folder_of(path: str) -> str:
    """Find the `segment` folder that a path is, or whose label maps it is a part of."""
    if is_segment_folder(path := os.path.realpath(path)):
        return path
    parts = f"{path}/".split(f"/{LABELS}")
    roots = (f"/{LABELS}".join(parts[:count]) for count in range(len(parts) - 1, 0, -1))
    return next((root for root in roots if has_ledger(root, "segment")), "")
