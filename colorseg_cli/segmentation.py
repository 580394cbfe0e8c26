"""The result of segmenting one image."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .errors import UsageError
from .features.display import Display
from .labelers.base import Labeling
from .reading.raster import Raster
from .reading.truth.labelmap import LabelMap
from .spatial.sums import renumber
from .support.arrays import Array, Bytes, Counts, Doubles, Floats

if TYPE_CHECKING:
    from .models.model import ModelClass


@dataclass(frozen=True)
class Segmentation:
    """Labels and what is known about each. Row i of the per-label arrays describes label i + 1."""

    pixels: Counts  # (labels,)
    colors: Bytes  # (labels, 3): mean sRGB
    prototypes: Floats  # (labels, dimensions), in the feature space
    classes: "tuple[ModelClass, ...]"  # a model's; otherwise empty
    turi: float | None  # Turi's validity index in sRGB, lower is better; None with fewer than two segments
    unexplained: float | None  # the share of labeled pixels beyond the cut-off of every prototype
    raster: Raster
    display: Display
    _labeling: Labeling
    _numbers: Array  # the final label for each raw one
    suspect: bool | None = None  # whether the image is unlike those that the model was fitted to; None without one
    doubt: float | None = None  # one less the mean IoU that the model expects of these labels; None without one
    _notes: tuple[str, ...] = ()  # on the labels

    @property
    def names(self) -> tuple[str, ...]:
        """The names of a model's classes; empty without a model."""
        return tuple(each.name for each in self.classes)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should hear about this image, such as that only its first frame was used."""
        return *self.raster.notes, *(self._notes if self.clusters else ["no pixel holds data, so all labels are 0"])

    @property
    def labels(self) -> Array:
        """The label map (height, width) in uint8, or uint16 if that is too small. 0 means no data."""
        return self.rows(slice(0, self.raster.height))

    @property
    def clusters(self) -> int:
        """How many labels occur."""
        return int(np.count_nonzero(self.pixels))

    @property
    def fractions(self) -> Array:
        """Each label's share of the labeled pixels."""
        return self.pixels / max(int(self.pixels.sum()), 1)

    @property
    def dtype(self) -> np.dtype[np.unsignedinteger]:
        return self._numbers.dtype

    def rows(self, rows: slice) -> Array:
        """Part of the label map, for images that do not fit in memory."""
        return renumber(self._labeling.store[rows], self._numbers)

    def geometry(self) -> tuple[Doubles, Counts]:
        """Each label's centroid (x, y) and bounding box (left, top, right, bottom), in pixels from 0, inclusive."""
        from .spatial.patches import measure

        return measure(self._labeling.store, self._numbers, self.pixels)

    def label_map(self) -> LabelMap:
        """The labels in the form that scoring takes."""
        complete = int(self.pixels.sum()) == self.raster.height * self.raster.width
        return LabelMap(self.labels.astype(np.int32), np.arange(1, len(self.pixels) + 1), complete)

    def memberships(self, rows: slice | None = None) -> Floats:
        """Fuzzy memberships (height, width, labels) of the image or some rows. They sum to 1 where there is data."""
        if self._labeling.memberships is None:
            raise UsageError("regions and images without data have no memberships")
        return self._labeling.memberships(rows or slice(0, self.raster.height), self._numbers)
