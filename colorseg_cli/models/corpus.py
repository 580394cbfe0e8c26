"""The images that a model is fitted to, wherever they are."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

import numpy as np

from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap
from ..support.arrays import Bytes

Value = TypeVar("Value")
Visit = Callable[[Raster, list[LabelMap]], Value]  # gets an image as labelers see it, and its truths


class Corpus(Protocol):
    """Arrays in memory, or files that may be read on other machines."""

    @property
    def names(self) -> Sequence[str]:
        """For each image."""

    @property
    def has_truth(self) -> Sequence[bool]:
        """For each image."""

    def map(self, function: Visit[Value], indices: Sequence[int]) -> Iterator[tuple[int, Value]]:
        """Yield each image's index and value. An image that fails is rejected."""

    def reject(self, index: int, why: str) -> None:
        """Leave an image out, or raise `InputError` if that is not allowed."""


def true_labels(truth: LabelMap, values: Sequence[int], rows: slice = slice(None)) -> Bytes:
    """Turn a truth into the labels of a model whose classes have these `values`. 0 is unlabeled."""
    labels = np.isin(truth.values, values) * (np.searchsorted(values, truth.values) + 1)
    return np.append(0, labels).astype(np.uint8)[truth.ids[rows]]
