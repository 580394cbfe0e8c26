"""A label map as it is measured: in blocks of runs, whether it comes from memory or from disk."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple, TypeVar

import numpy as np

from ..reading.block import Block
from ..reading.class_tables import stored_least_sizes
from ..reading.raster import Raster, block_rows
from ..reading.truth.files import open_labels
from ..reading.truth.labelmap import LabelMap
from ..support.arrays import Array, spans
from ..support.signature import is_signed
from .question import Group, Names
from .runs import Runs, is_among

Result = TypeVar("Result")

BLOCKS_AT_ONCE = 4  # a label takes far less room than a pixel's features


class LabelSource(NamedTuple):
    raster: Raster  # of values as they are stored
    names: Names
    zero_is_class: bool = True  # otherwise it means no data
    least_sizes: Mapping[int, int] = MappingProxyType({})  # in pixels, as a model has learned them for some labels

    @staticmethod
    def open(path: str, max_megapixels: float) -> "LabelSource":
        raster = open_labels(path, max_megapixels)
        if raster.alpha and not raster.georeference and not is_signed(path):
            raster = _on_background(raster)
        return LabelSource(raster, dict(raster.class_names), least_sizes=stored_least_sizes(path))

    def placed_as(self, image: Raster) -> "LabelSource":
        """Take the image's georeference and pixel size where the label map has none, as after an editor saved it."""
        raster = replace(
            self.raster,
            georeference=self.raster.georeference or image.georeference,
            pixel_size=self.raster.pixel_size or image.pixel_size,
        )
        return self._replace(raster=raster)

    def least_size(self, group: Group) -> int:
        """The pixels that an object of this group must have, unless the user says otherwise."""
        return min(self.least_sizes.get(label, 0) for label in group.labels or [0])

    def members(self, group: Group) -> Runs:
        return Runs.joined(list(self.map(lambda runs: members_of(runs, group))))

    def rows(self, rows: slice) -> Runs:
        """The runs' values are labels, and they cover the pixels with data."""
        return self._runs(rows, self.raster.read(rows))

    def map(self, function: Callable[[Runs], Result]) -> Iterator[Result]:
        """Yield `function(runs)` for each block."""
        return self.map_rows(lambda _, runs: function(runs))

    def map_rows(self, function: Callable[[slice, Runs], Result]) -> Iterator[Result]:
        step = label_rows(self.raster.width)
        return self.raster.map(lambda rows, block: function(rows, self._runs(rows, block)), step=step)

    def _runs(self, rows: slice, block: Block) -> Runs:
        runs = _encoded(block, rows.start)
        return runs if self.zero_is_class else runs.without(0)


def members_of(runs: Runs, group: Group) -> Runs:
    """Pick a group's runs, with one value for all that may join."""
    if group.labels is None:
        return runs.without(0)
    runs = runs.take(is_among(runs.values, group.labels))
    return runs.with_values(np.zeros_like(runs.values)).merged()


def _on_background(layer: Raster) -> Raster:
    """Give the transparent part of a painted layer the label 0. Paint that is all black becomes white."""

    def painted(rows: slice, ink: int) -> Array:
        pixels, valid = layer.read(rows)
        return (pixels | ink if ink else pixels) * (True if valid is None else valid[..., None])

    blocks = spans(layer.height, label_rows(layer.width))
    is_black = layer.depth == "uint8" and not any(painted(rows, 0).any() for rows in blocks)
    ink = 255 if is_black and any(layer.read(rows).valid is not None for rows in blocks) else 0
    return replace(layer, read=lambda rows: Block(painted(rows, ink), None))


def label_rows(width: int) -> int:
    """How many rows of this width are measured together."""
    return BLOCKS_AT_ONCE * block_rows(width)


def _encoded(block: Block, top: int) -> Runs:
    if block.pixels.shape[2] == 1 and block.pixels.dtype.kind in "biu":
        return Runs.of(block.pixels[..., 0], block.valid, top)
    indexed = LabelMap.from_array(*block)
    runs = Runs.of(indexed.ids, top=top).without(0)
    return runs.with_values(indexed.values[runs.values - 1])
