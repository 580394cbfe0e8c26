"""What every labeler has in common.

Labels are numbered in three ways. A labeler's *raw* labels count from 1 in any order, and some may not occur. The
*final* labels in the outputs are a model's classes in its order, or else the raw labels that occur, from dark to
light; `numbers[raw]` turns one into the other. Truth has *values*, which are whatever its files hold. In raw and
final labels alike, 0 means no data.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..arrays import Array, Doubles, Floats
from ..features.prepared import PreparedImage
from ..features.space import Space
from ..labeling.store import LabelStore
from ..labeling.sums import ColorSums
from ..reading.raster import Raster
from ..settings import Settings


class Labeling(NamedTuple):
    """An image's raw labels."""

    store: LabelStore
    highest: int  # the highest label that there can be
    sums: ColorSums | None = None  # if they were asked for, and could be taken on the way
    unexplained: int | None = None  # pixels that are unlike anything the labeler knows
    # Given rows and `numbers`, returns (rows, width, final labels) that sum to 1 where there is data.
    memberships: Callable[[slice, Array], Floats] | None = None


class Labeler(ABC):
    """Turns a raster into labels. One that looks at neighbors asks `Raster.map` for a halo."""

    connected: ClassVar[bool] = False  # whether each label is to be one patch
    space: Space  # says how pixels are shown, and so what a label's color is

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

    kind: ClassVar[str]  # names it in the file
    sums_colors: ClassVar[bool] = True  # whether `label` can, so that the image is read only once

    @abstractmethod
    def to_document(self) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """Return what it adds to each class's entry in the file, and its own entries."""

    @classmethod
    @abstractmethod
    def from_document(cls, document: dict[str, Any], names: Sequence[str]) -> Self:
        """Read it back for the classes `names`. Raises `UsageError` if the parts do not fit together."""
