"""A shared model and its JSON file."""

import functools
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Bytes, Doubles, Floats
from ..clustering.prototypes import Prototypes
from ..errors import InputError, UsageError
from ..features.space import Levels, Space
from ..labeling.classifier import Classifier
from ..reading.raster import Raster
from ..settings import SPACES, Settings
from .document import FORMAT, VERSION, checksum, read_document


@dataclass(frozen=True)
class Model:
    """Prototypes fitted to many images, so that a label means the same in all of them."""

    settings: Settings
    depth: str  # of the images that it suits
    classifier: Classifier
    names: tuple[str, ...]  # of the classes, which are labeled from 1
    colors: Bytes  # (clusters, 3): mean sRGB
    shares: Doubles  # (clusters,): of the pixels that the model was fitted to
    votes: tuple[float, ...] = ()  # what a pixel of each class counts for in smoothing; by default 1

    @functools.cached_property
    def class_centers(self) -> Floats:
        """The mean of each class's prototypes, weighted by their shares; NaN for a class with none."""
        members = self.classifier.labels == np.arange(1, len(self.names) + 1)[:, None]
        weights = members * np.maximum(self.shares, 1e-12)
        with np.errstate(invalid="ignore"):
            return np.asarray(weights @ self.classifier.prototypes.centers / weights.sum(1, keepdims=True), np.float32)

    def check_suits(self, raster: Raster) -> None:
        bands = len(self.classifier.space.levels.gain)
        if (raster.bands, raster.depth) != (bands, self.depth):
            raise InputError(
                f"the model is for images with {bands} band(s) of {self.depth}, "
                f"but this one has {raster.bands} of {raster.depth}"
            )

    def to_json(self) -> str:
        """Write one class or cluster per line, to be read and edited by people."""
        space, prototypes, labels = self.classifier
        classes: list[dict[str, Any]] = [
            {"name": name, "clusters": (np.flatnonzero(labels == label) + 1).tolist()}
            for label, name in enumerate(self.names, 1)
        ]
        for entry, vote in zip(classes, self.votes, strict=False):
            entry["vote"] = vote
        rows = zip(self.colors, self.shares.tolist(), prototypes.radii.tolist(), prototypes.centers, strict=True)
        clusters = [
            {
                "cluster": number,
                "color": "#" + color.tobytes().hex(),
                "share": round(share, 6),
                "radius": radius,
                "prototype": [float(str(value)) for value in center],  # the fewest digits that give the float32 back
            }
            for number, (color, share, radius, center) in enumerate(rows, 1)
        ]
        document = {
            "format": FORMAT,
            "version": VERSION,
            "classes": classes,
            "clusters": clusters,
            "depth": self.depth,
            "space": asdict(space),
            "loss": dict(zip(("estimator", "classical", "fuzzifier"), prototypes.rule, strict=True)),
            "settings": self.settings.as_dict(),
            "checksum": checksum(classes),
        }
        return "{\n" + ",\n".join(f'  "{key}": {_entry(value)}' for key, value in document.items()) + "\n}\n"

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


def _entry(value: Any) -> str:
    if not isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    return "[\n" + ",\n".join(f"    {json.dumps(item, ensure_ascii=False)}" for item in value) + "\n  ]"


def _from_document(document: dict[str, Any]) -> Model:
    clusters, given, loss = document["clusters"], document["space"], document["loss"]
    levels, display = (
        Levels(_floats(given[key]["black"]), _floats(given[key]["gain"])) for key in ("levels", "display")
    )
    space = Space(given["name"], levels, _floats(given["weights"]), bool(given["logarithmic"]), display)
    bands = len(levels.gain)
    dimensions = {"gray": 1, "jk": 2, "bands": bands}.get(space.name, 3)
    if (
        space.name not in ("gray", *SPACES)
        or not (bands == 3 or space.name == "bands" or (space.name, bands) == ("gray", 1))
        or {len(levels.black), len(display.black), len(display.gain)} != {bands}
        or len(space.weights) != dimensions
    ):
        raise UsageError("the parts of its space do not fit together")
    if not clusters or any(len(cluster["prototype"]) != dimensions for cluster in clusters):
        raise UsageError(f"every prototype needs {dimensions} coordinates")

    prototypes = Prototypes(
        np.array([_floats(cluster["prototype"]) for cluster in clusters], np.float32),
        np.array(_floats([cluster["radius"] for cluster in clusters])),
        (int(loss["estimator"]), bool(loss["classical"]), float(loss["fuzzifier"])),
    )
    names, labels = _classes(document["classes"], [cluster["cluster"] for cluster in clusters])
    votes = _floats(list({str(entry["name"]): entry.get("vote", 1) for entry in document["classes"]}.values()))
    if min(votes) <= 0:
        raise UsageError("a class's vote must be above 0")
    return Model(
        Settings().updated(document["settings"]),
        document["depth"],
        Classifier(space, prototypes, np.array(labels, np.uint16)),
        names,
        np.array([list(bytes.fromhex(cluster["color"][1:])) for cluster in clusters], np.uint8),
        np.array(_floats([cluster["share"] for cluster in clusters])),
        votes,
    )


def _classes(classes: list[dict[str, Any]], numbers: list[int]) -> tuple[tuple[str, ...], list[int]]:
    """Return the class names and each cluster's label. Entries with the same name are one class."""
    names = tuple(dict.fromkeys(str(entry["name"]) for entry in classes))
    labels: dict[int, int] = {}
    for entry in classes:
        if unknown := entry.keys() - {"name", "clusters", "vote"}:
            raise UsageError(f"a class has a name, clusters and a vote, but no {', '.join(sorted(unknown))}")
        for number in entry["clusters"]:
            if number not in numbers:
                raise UsageError(f"the class {entry['name']!r} lists cluster {number!r}, which does not exist")
            if number in labels:
                raise UsageError(f"cluster {number} is listed twice; each belongs to one class")
            labels[number] = names.index(str(entry["name"])) + 1
    if missing := [str(number) for number in numbers if number not in labels]:
        raise UsageError(f"no class lists cluster {', '.join(missing)}; each belongs to one class")
    return names, [labels[number] for number in numbers]


def _floats(values: list[Any]) -> tuple[float, ...]:
    numbers = tuple(float(value) for value in values)
    if not np.isfinite(numbers).all():
        raise UsageError("it holds a number that is not finite")
    return numbers
