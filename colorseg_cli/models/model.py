"""A shared model and its JSON file."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, UsageError
from ..features.levels import Levels, value_range
from ..features.sample import draw_sample
from ..inputs.stacks import parse_endings
from ..labelers.base import Labeling, SharedLabeler, finite
from ..labelers.samples import Probe
from ..labelers.table import LABELERS, labeler_type
from ..reading.raster import Raster
from ..settings import Settings
from .document import FORMAT, VERSION, checksum, document_text, masks_of, read_document
from .familiarity import Familiarity, Verdict

SAMPLE = 4096
TOO_HIGH, TOO_LOW = 2 * 255, 32  # in the model's 8-bit levels
FRACTIONS = 1.5  # floats up to this are on a scale from 0 to 1
CLASS_KEYS = ("name", "value", "color", "clusters", "vote", "min_size")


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
    masks: tuple[str, ...] = ()  # the `--mask-values` of each mask that it was fitted within; empty for the default
    painted: str = ""  # if `paint` wrote it: by which kind of fit, and a digest of the strokes
    noise: tuple[float, ...] = ()  # that `denoise` goes by, so that a place that stays the same keeps its labels

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.classes)

    def check_suits(self, raster: Raster) -> None:
        """Raise `InputError` unless the image has the model's bands, with values on its scale in any sample type."""
        depth, levels = self.depth, self.labeler.space.levels
        bands = len(levels.gain)
        unlike = f"the model is for images with {bands} band(s) of {depth}"
        unlike += f", but this one has {raster.bands} of {raster.depth}"
        if raster.bands != bands:
            raise InputError(unlike)
        if raster.scaled and depth != "float":
            raise InputError(f"{unlike} after the scale and offset that it declares; fit the model again on such files")
        if raster.depth != depth and not _on_scale(raster, levels):
            raise InputError(f"{unlike}, with values on another scale")

    def label(self, raster: Raster, *, summed: bool = False) -> tuple[Labeling, Verdict]:
        """Label an image, and say how familiar it is."""
        probe = Probe(raster)
        labeling = self.labeler.label(probe.raster, summed=summed)
        spots = probe.spots()
        return labeling, self.familiarity.judge(spots, self.labeler.space, self.labeler.doubt(labeling, spots))

    def to_json(self) -> str:
        members, entries = self.labeler.to_document()
        classes = [
            {"name": name, **_given(value=value, color=color), **more, "vote": vote, **_given(min_size=size or None)}
            for (name, vote, value, color, size), more in zip(self.classes, members, strict=True)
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
            **({"masks": list(self.masks)} if self.masks else {}),
            **({"painted": self.painted} if self.painted else {}),
            **({"noise": list(self.noise)} if self.noise else {}),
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


def _on_scale(raster: Raster, levels: Levels) -> bool:
    """A dark image may be on any scale, unless its type shows that it could never get as bright as the model's."""
    pixels = draw_sample(raster, SAMPLE).pixels
    if not pixels.any():
        return True
    black, gain = np.array(levels.black), np.array(levels.gain)
    highs = np.array([value_range(band)[1] for band in pixels.T])
    is_fractions = raster.depth == "float" and highs.max() <= FRACTIONS
    ceiling = 255 if raster.depth == "uint8" else FRACTIONS if is_fractions else np.inf
    return bool(np.median((highs - black) * gain) <= TOO_HIGH and np.max((ceiling - black) * gain) >= TOO_LOW)


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _class_from(entries: list[dict[str, Any]]) -> ModelClass:
    """Join the entries of one name. A class that was merged from several true ones has no value of its own."""
    given = [{entry.get(key) for entry in entries} - {None} for key in ("value", "color")]
    value, color = (str(each.pop()) if len(each) == 1 else None for each in given)
    (vote,), sizes = finite([entries[-1].get("vote", 1)]), finite([entry.get("min_size", 0) for entry in entries])
    if vote <= 0 or min(sizes) < 0:
        raise UsageError("a class's vote must be above 0, and its min_size at least 0")
    return ModelClass(str(entries[0]["name"]), vote, value, color, math.ceil(min(sizes)))


def _from_document(document: dict[str, Any]) -> Model:
    names = list(dict.fromkeys(str(entry["name"]) for entry in document["classes"]))
    if unknown := {key for entry in document["classes"] for key in entry}.difference(CLASS_KEYS):
        raise UsageError(f"a class has the keys {', '.join(CLASS_KEYS)}, but no {', '.join(sorted(unknown))}")
    if (kind := f"shared {document['labeler']}") not in LABELERS:
        raise UsageError(f"this colorseg has no labeler {document['labeler']!r}")
    labeler = labeler_type(kind).from_document(document, names)
    classes = tuple(_class_from([each for each in document["classes"] if str(each["name"]) == name]) for name in names)
    if document["familiar"] is None:
        familiarity = Familiarity.around(labeler.prototypes)
    else:
        familiarity = Familiarity.from_document(document["familiar"], labeler.space)
    settings, stack = Settings().updated(document["settings"]), parse_endings(document.get("stack", ""))
    painted = str(document.get("painted", ""))
    noise = finite(document.get("noise", []))
    if len(noise) not in (0, len(labeler.space.levels.gain)):
        raise UsageError("noise must have a number for each band")
    return Model(settings, document["depth"], labeler, classes, familiarity, stack, masks_of(document), painted, noise)
