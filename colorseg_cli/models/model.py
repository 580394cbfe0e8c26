"""A shared model and its JSON file."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UsageError
from ..inputs.stacks import parse_endings
from ..labelers.base import Labeling, SharedLabeler, finite
from ..labelers.table import LABELERS, labeler_type
from ..reading.raster import Raster
from ..settings import Settings
from .document import FORMAT, VERSION, checksum, document_text, read_document
from .familiarity import Familiarity, Probe, Verdict
from .kinds import check_kind


class ModelClass(NamedTuple):
    name: str
    vote: float = 1.0  # what each of its pixels counts for in smoothing
    value: str | None = None  # in the truth that the model was fitted to: a number, #rrggbb, or a polygon's class
    color: str | None = None  # of that value, if the truth had a palette
    min_size: int = 0  # in pixels: smaller objects are best not counted


@dataclass(frozen=True)
class Model:
    """A labeler that was fitted to many images, so that a label means the same in all of them."""

    settings: Settings
    depth: str  # of the images that it suits
    labeler: SharedLabeler
    classes: tuple[ModelClass, ...]  # which are labeled from 1
    familiarity: Familiarity
    stack: tuple[str, ...] = ()  # the endings of the band files that it was fitted to

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.classes)

    def check_suits(self, raster: Raster) -> None:
        """Raise `InputError` if the image is of a kind that the model cannot label."""
        check_kind(raster, self.depth, self.labeler.space.levels)

    def label(self, raster: Raster, *, summed: bool = False) -> tuple[Labeling, Verdict]:
        """Label an image, and say how familiar it is."""
        probe = Probe(raster)
        labeling = self.labeler.label(probe.raster, summed=summed)
        return labeling, self.familiarity.judge(probe.spots(), self.labeler.space)

    def to_json(self) -> str:
        members, entries = self.labeler.to_document()
        classes = [
            {"name": name, **_given(value=value, color=color), **more, "vote": vote}
            for (name, vote, value, color, _), more in zip(self.classes, members, strict=True)
        ]
        document = {
            "format": FORMAT,
            "version": VERSION,
            "labeler": self.labeler.kind,
            "classes": classes,
            **entries,
            "familiar": self.familiarity.to_document(),
            "depth": self.depth,
            **({"stack": ",".join(self.stack)} if self.stack else {}),
            "settings": self.settings.as_dict(),
            "checksum": checksum(classes),
        }
        return document_text(document)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.to_json(), encoding="utf-8")

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Model":
        """Read a model file. Raises `UsageError` if it is not a sound one."""
        document = read_document(os.fspath(path))
        try:
            return _from_document(document)
        except KeyError as error:
            raise UsageError(f"{path}: the entry {error} is missing") from None
        except (UsageError, ValueError, TypeError, AttributeError) as error:
            raise UsageError(f"{path}: {error}") from None


def _given(**values: str | None) -> dict[str, str]:
    return {key: value for key, value in values.items() if value is not None}


def _value_of(name: str, key: str, entries: list[dict[str, Any]]) -> str | None:
    """A class that was merged from several true ones has no value of its own."""
    given = {entry.get(key) for entry in entries if str(entry["name"]) == name} - {None}
    return str(given.pop()) if len(given) == 1 else None


def _from_document(document: dict[str, Any]) -> Model:
    """Entries with the same name are one class."""
    entries = {str(entry["name"]): entry for entry in document["classes"]}
    if unknown := {key for entry in document["classes"] for key in entry} - {
        "name",
        "value",
        "color",
        "clusters",
        "vote",
    }:
        raise UsageError(
            f"a class has a name, a value, a color, clusters and a vote, but no {', '.join(sorted(unknown))}"
        )
    if (kind := f"shared {document['labeler']}") not in LABELERS:
        raise UsageError(f"this colorseg has no labeler {document['labeler']!r}")
    labeler = labeler_type(kind).from_document(document, list(entries))
    votes = finite([entry.get("vote", 1) for entry in entries.values()])
    if min(votes) <= 0:
        raise UsageError("a class's vote must be above 0")
    classes = tuple(
        ModelClass(name, vote, *(_value_of(name, key, document["classes"]) for key in ("value", "color")))
        for name, vote in zip(entries, votes, strict=True)
    )
    if document["familiar"] is None:
        familiarity = Familiarity.around(labeler.prototypes)
    else:
        familiarity = Familiarity.from_document(document["familiar"], labeler.space)
    stack = parse_endings(document.get("stack", ""))
    return Model(Settings().updated(document["settings"]), document["depth"], labeler, classes, familiarity, stack)
