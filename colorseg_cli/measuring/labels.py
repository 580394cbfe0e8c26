"""A label map as it is measured: in blocks of runs, whether it comes from memory or from disk."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from ..reading.block import Block
from ..reading.class_tables import stored_classes
from ..reading.raster import Raster, block_rows
from ..reading.truth.files import open_labels
from ..reading.truth.labelmap import LabelMap
from .question import Names
from .runs import Runs

Result = TypeVar("Result")

BLOCKS_AT_ONCE = 4  # a label takes far less room than a pixel's features


class LabelSource(NamedTuple):
    raster: Raster  # of values as they are stored
    names: Names
    zero_is_class: bool = True  # otherwise it means no data

    @staticmethod
    def open(path: str, max_megapixels: float) -> "LabelSource":
        raster = open_labels(path, max_megapixels)
        names = dict(raster.class_names) or {label: each.name for label, each in stored_classes(path).items()}
        return LabelSource(raster, names)

    def of_segment(self, names: Names) -> "LabelSource":
        """Read a map of colorseg's, which an editor may have saved with a palette of its gray levels in any order."""
        raster, palette = self.raster, self.raster.palette
        if palette is not None and (palette == palette[:, :1]).all() and palette.max() <= max(names, default=0):

            def read(rows: slice) -> Block:
                indices, valid = self.raster.read(rows)
                return Block(palette[:, 0].take(indices, mode="clip"), valid)

            raster = replace(raster, read=read, palette=None)
        return LabelSource(raster, names, zero_is_class=False)

    def placed_as(self, image: Raster) -> "LabelSource":
        """Take the image's georeference and pixel size where the label map has none, as after an editor saved it."""
        raster = replace(
            self.raster,
            georeference=self.raster.georeference or image.georeference,
            pixel_size=self.raster.pixel_size or image.pixel_size,
        )
        return self._replace(raster=raster)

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


def label_rows(width: int) -> int:
    """How many rows of this width are measured together."""
    return BLOCKS_AT_ONCE * block_rows(width)


def _encoded(block: Block, top: int) -> Runs:
    if block.pixels.shape[2] == 1 and block.pixels.dtype.kind in "biu":
        return Runs.of(block.pixels[..., 0], block.valid, top)
    indexed = LabelMap.from_array(*block)
    runs = Runs.of(indexed.ids, top=top).without(0)
    return runs.with_values(indexed.values[runs.values - 1])
