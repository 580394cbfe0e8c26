"""What every labeler has in common, in memory and in a model file.

Labels are numbered in three ways. A labeler's *raw* labels count from 1 in any order, and some may not occur. The
*final* labels in the outputs are a model's classes in its order, or else the raw labels that occur, from dark to
light; `numbers[raw]` turns one into the other. Truth has *values*, which are whatever its files hold. In raw and
final labels alike, 0 means no data.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..errors import UsageError
from ..features.display import Display
from ..features.levels import Levels
from ..features.prepared import Cache, PreparedImage
from ..features.space import Space
from ..reading.raster import Raster, block_rows
from ..settings import SPACES, Settings
from ..spatial.store import LabelStore, new_store
from ..spatial.sums import ColorSums
from ..support.arrays import Array, Doubles, Floats, Labels, spans

SPECK = 0.002  # of an image: a class that covers much less counts as right, whatever is said of it


class Labeling(NamedTuple):
    """An image's raw labels."""

    store: LabelStore
    highest: int  # the highest label that there can be
    sums: ColorSums | None = None  # if they were asked for, and could be taken on the way
    unexplained: int | None = None  # pixels that are unlike anything the labeler knows
    # Given rows and `numbers`, returns (rows, width, final labels) that sum to 1 where there is data.
    memberships: Callable[[slice, Array], Floats] | None = None
    doubt: float | None = None  # see `doubt_of`; only from a labeler that has probabilities at hand


class Labeler(ABC):
    """Turns a raster into labels. One that looks at neighbors asks `Raster.map` for a halo."""

    connected: ClassVar[bool] = False  # whether each label is to be one patch
    display: Display  # says how pixels are shown, and so what a label's color is

    @abstractmethod
    def label(self, raster: Raster, *, summed: bool = False) -> Labeling:
        """Label every pixel. With `summed`, also sum each label's colors if that saves a pass."""

    def coordinates(self, means: Doubles) -> Floats:
        """Describe each raw label by a point, given their mean sRGB colors."""
        return means.astype(np.float32)


class ImageLabeler(Labeler):
    """A labeler that can be made from the very image that it labels."""

    @classmethod
    @abstractmethod
    def for_image(cls, image: PreparedImage, settings: Settings) -> Labeler: ...


class SharedLabeler(Labeler):
    """A labeler that serves many images, and can be stored in a model file. Its raw labels are the model's classes."""

    space: Space  # in which a model judges how familiar an image is
    kind: ClassVar[str]  # names it in the file
    sums_colors: ClassVar[bool] = True  # whether `label` can, so that the image is read only once

    def doubt(self, labeling: Labeling, spots: Array) -> float | None:
        """See `doubt_of`. A labeler that has no probabilities while it labels takes them at the image's spots."""
        return labeling.doubt

    def prepare(self) -> None:
        """Load what it needs besides its model file. Raises `UsageError` if that is not at hand."""

    def using(self, cache: Cache) -> Self:
        """Return a labeler for the one image that `cache` belongs to, which keeps there what is slow to compute."""
        return self

    @abstractmethod
    def to_document(self) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """Return what it adds to each class's entry in the file, and its own entries."""

    @classmethod
    @abstractmethod
    def from_document(cls, document: dict[str, Any], names: Sequence[str]) -> Self:
        """Read it back for the classes `names`. Raises `UsageError` if the parts do not fit together."""


@dataclass(frozen=True)
class BlankLabeler(Labeler):
    """For an image in which no pixel holds data."""

    display: Display

    def label(self, raster: Raster, *, summed: bool = False) -> Labeling:
        store = new_store(raster)
        for rows in spans(raster.height, block_rows(raster.width)):
            store[rows] = np.zeros((rows.stop - rows.start, raster.width), np.uint16)
        return Labeling(store, 0)


def expected_confusion(probabilities: Floats) -> Doubles:
    """Return the confusion matrix (true class, label) that the probabilities (classes, count) themselves predict."""
    chosen = probabilities == probabilities.max(axis=0)
    return (probabilities @ chosen.T.astype(np.float32)).astype(np.float64)


def lenient_iou(confusion: Array) -> float:
    """Return the mean IoU on one image, with a `SPECK` added to each intersection and union."""
    hits, speck = confusion.diagonal(), SPECK * confusion.sum()
    return float(np.mean((hits + speck) / (confusion.sum(axis=0) + confusion.sum(axis=1) - hits + speck)))


def doubt_of(expected: Doubles) -> float | None:
    """One less the mean IoU that a labeler expects of its own labels. None if no pixel holds data."""
    return 1 - lenient_iou(expected) if expected.any() else None


def space_entry(space: Space, display: Display) -> dict[str, Any]:
    return {**asdict(space), "display": asdict(display.levels)}


def space_from(given: dict[str, Any]) -> tuple[Space, Display]:
    """Undo `space_entry`."""
    levels, display = (Levels(finite(given[key]["black"]), finite(given[key]["gain"])) for key in ("levels", "display"))
    space = Space(given["name"], levels, finite(given["weights"]), bool(given["logarithmic"]))
    bands = len(levels.gain)
    dimensions = {"gray": 1, "jk": 2, "bands": bands}.get(space.name, 3)
    if (
        space.name not in ("gray", *SPACES)
        or not (bands == 3 or space.name == "bands" or (space.name, bands) == ("gray", 1))
        or {len(levels.black), len(display.black), len(display.gain)} != {bands}
        or len(space.weights) != dimensions
    ):
        raise UsageError("the parts of its space do not fit together")
    return space, Display(display)


def finite(values: list[Any]) -> tuple[float, ...]:
    numbers = tuple(float(value) for value in values)
    if not np.isfinite(numbers).all():
        raise UsageError("it holds a number that is not finite")
    return numbers


def class_labels(classes: list[dict[str, Any]], names: Sequence[str], numbers: list[int]) -> list[int]:
    """Return the label of each of the clusters `numbers`, from the classes that list them."""
    labels: dict[int, int] = {}
    for entry in classes:
        for number in entry["clusters"]:
            if number not in numbers:
                raise UsageError(f"the class {entry['name']!r} lists cluster {number!r}, which does not exist")
            if number in labels:
                raise UsageError(f"cluster {number} is listed twice; each belongs to one class")
            labels[number] = names.index(str(entry["name"])) + 1
    if missing := [str(number) for number in numbers if number not in labels]:
        raise UsageError(f"no class lists cluster {', '.join(missing)}; each belongs to one class")
    return [labels[number] for number in numbers]


def class_members(labels: Labels, classes: int) -> list[dict[str, Any]]:
    """Undo `class_labels`."""
    return [{"clusters": (np.flatnonzero(labels == label) + 1).tolist()} for label in range(1, classes + 1)]
