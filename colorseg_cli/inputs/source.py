"""One image to work on: its name, every file that it reads, and how to open it."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..reading.annotations.classes import with_class_names
from ..reading.options import ReadOptions
from ..reading.sidecars import possible_sidecars, sidecars_of
from ..reading.truth.partners import Partners
from .discovery import Input

if TYPE_CHECKING:
    from ..reading.grid import Grid
    from ..reading.raster import Raster
    from ..reading.truth.labelmap import LabelMap


class Source(NamedTuple):
    """A result is out of date when any of `files` has changed. Nothing heavy is imported until one is opened."""

    name: str
    path: str
    sidecars: tuple[str, ...] = ()  # of the image, its mask and its truth
    mask: Partners = Partners()
    truth: Partners = Partners()
    bands: Partners = Partners()  # the files of a stack, `path` being the first

    @property
    def files(self) -> tuple[str, ...]:
        return self.path, *self.bands.paths[1:], *self.mask.paths, *self.truth.paths, *self.sidecars

    def open(self, options: ReadOptions) -> "Raster":
        """Open the image, with no data outside its mask."""
        from ..reading.image import read_image

        bands, masked = self.bands.get(), self.mask.get()
        if bands:
            from ..reading.stack import read_stack

            raster = read_stack(bands, options.max_megapixels)
        else:
            raster = read_image(self.path, options.max_megapixels, sidecars=self.sidecars)
        if not masked:
            return raster
        from ..reading.truth.masks import read_mask

        mask = read_mask(self.mask, raster.grid, options)
        return replace(raster.with_mask(mask), notes=(*raster.notes, *(f"its mask {note}" for note in mask.notes)))

    def truths(self, grid: "Grid", options: ReadOptions) -> "list[LabelMap]":
        from ..reading.truth.files import read_truths

        return read_truths(self.truth, grid, options)


def with_truth_classes(sources: Sequence[Source], options: ReadOptions) -> ReadOptions:
    """Number the class names in the sources' truth files, so that a name has one value in all of them."""
    return with_class_names([source.truth for source in sources], options)


def sources_of(
    inputs: Sequence[Input], masks: Sequence[Partners] = (), truths: Sequence[Partners] = ()
) -> list[Source]:
    """Join inputs with their masks and truths, if they have any, and find their sidecars."""
    listing, nobody = functools.cache(possible_sidecars), [Partners()] * len(inputs)
    sources = []
    for file, mask, truth in zip(inputs, masks or nobody, truths or nobody, strict=True):
        sidecars: tuple[str, ...] = ()
        for path in (file.path, *file.bands[1:], *mask.paths, *truth.paths):
            sidecars += sidecars_of(path, listing(path.rpartition("/")[0]))
        sources.append(Source(file.name, file.path, sidecars, mask, truth, Partners(file.bands, file.problem)))
    return sources
