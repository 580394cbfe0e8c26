"""The boundary F-measure of the Berkeley benchmark: Martin, Fowlkes and Malik, doi:10.1109/TPAMI.2004.1273918.

Boundaries are thinned to one pixel, and the result's pixels are matched one to one with each truth's.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Counts
from ..reading.truth.labelmap import LabelMap
from .correspondence import Targets
from .thinning import thin_boundary

TOLERANCE = 0.0075  # how far apart matched pixels may be, as a share of the image's diagonal


class BoundaryCounts(NamedTuple):
    """Boundary pixels of one image, or of many."""

    recalled: int  # of the truths' pixels, those that have a match
    true: int  # summed over all truths
    correct: int  # of the result's pixels, those that have a match in any truth
    drawn: int

    @classmethod
    def pooled(cls, parts: Iterable[Sequence[int]]) -> "BoundaryCounts":
        return cls(*map(sum, zip((0, 0, 0, 0), *parts, strict=True)))

    def scores(self) -> dict[str, float | None]:
        """Higher is better. A share of no pixels is undefined, and so is F if neither side has a boundary."""
        recall = self.recalled / self.true if self.true else None
        precision = self.correct / self.drawn if self.drawn else None
        if recall and precision:
            f: float | None = 2 * recall * precision / (recall + precision)
        else:
            f = 0.0 if self.true or self.drawn else None
        return {"boundary_recall": recall, "boundary_precision": precision, "boundary_f": f}


class TrueBoundaries:
    """Prepares an image's ground truths once, for any number of results.

    The edge of an area without data is no boundary. What a result draws where no truth has a class counts neither for
    nor against it, and a true boundary where the result has no data counts as missed.
    """

    def __init__(self, truths: Sequence[LabelMap]) -> None:
        self._truths = truths
        self._pixels: list[Counts] = [thin_boundary(truth.ids) for truth in truths]
        complete = any(truth.complete for truth in truths)
        self._labeled = None if complete else np.logical_or.reduce([truth.ids > 0 for truth in truths])

    def count(self, result: LabelMap) -> BoundaryCounts:
        height, width = result.ids.shape
        for truth in self._truths:
            truth.check_shape((height, width), "label map")
        drawn = thin_boundary(result.only(self._labeled).ids)
        targets = Targets(drawn, (height, width), TOLERANCE * math.hypot(height, width))
        matched = np.array([targets.match(pixels) >= 0 for pixels in self._pixels])
        return BoundaryCounts(
            int(matched.sum()), sum(map(len, self._pixels)), int(matched.any(axis=0).sum()), len(drawn)
        )
