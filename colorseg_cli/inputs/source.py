"""One image to work on: its name, every file that it reads, and how to open it."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple

from ..reading.options import ReadOptions
from ..reading.sidecars import possible_sidecars, sidecars_of
from ..reading.truth.numbering import with_class_names
from ..reading.truth.paired import Paired
from .discovery import Input
from .pairing import Location, pair

if TYPE_CHECKING:
    from ..reading.grid import Grid
    from ..reading.raster import Raster
    from ..reading.truth.labelmap import LabelMap


class Source(NamedTuple):
    """A result is out of date when any of `files` has changed. Nothing heavy is imported until one is opened."""

    name: str
    path: str
    sidecars: tuple[str, ...] = ()  # of the image, and of all the files below
    bands: Paired = Paired()  # the files of a stack, `path` being the first
    masks: tuple[Paired, ...] = ()  # one for each `--masks`
    truth: tuple[Paired, ...] = ()  # one for each `--truth` that has any for this image; the later covers the earlier
    zones: Paired = Paired()
    tiles: int = 0  # of a mosaic; `bands` then lists the files of one after another

    @property
    def files(self) -> tuple[str, ...]:
        paired = [path for each in self._paired for path in each.paths] if self.is_paired else ()
        return self.path, *self.bands.paths[1:], *paired, *self.sidecars

    @property
    def details(self) -> str:
        """What a result depends on that `files` do not show: the layers of a GeoPackage that were chosen."""
        return ",".join([each.layer for each in self._paired if each.layer]) if self.is_paired else ""

    @property
    def problem(self) -> str:
        """Why some of its files could not be found."""
        return next((each.problem for each in (self.bands, *self._paired) if each.problem), "")

    @property
    def is_paired(self) -> bool:
        return bool(self.masks or self.truth or self.zones.paths)

    @property
    def _paired(self) -> tuple[Paired, ...]:
        return *self.masks, *self.truth, self.zones

    def open(self, options: ReadOptions) -> "Raster":
        """Open the image, with no data outside its masks."""
        from ..reading.image import read_image

        bands = self.bands.get()
        for mask in self.masks:
            mask.get()
        masks = list(zip(self.masks, options.values_of_masks(len(self.masks)), strict=True))
        if self.tiles:
            from ..reading.mosaic import read_mosaic

            def masked_tile(index: int, tile: "Raster") -> "Raster":
                return _masked(tile, [(mask.tiles[index], values) for mask, values in masks if mask.tiles], options)

            each = len(bands) // self.tiles
            tiles = [bands[at : at + each] for at in range(0, len(bands), each)]
            raster = read_mosaic(tiles, options.max_megapixels, masked_tile)
        elif bands:
            from ..reading.image import read_stack

            raster = read_stack(bands, options.max_megapixels)
        else:
            raster = read_image(self.path, options.max_megapixels, sidecars=self.sidecars)
        return _masked(raster, [(mask, values) for mask, values in masks if not mask.tiles], options)

    def truths(self, grid: "Grid", options: ReadOptions) -> "list[LabelMap]":
        from ..reading.truth.files import read_truths

        return read_truths(self.truth, grid, options)


def _masked(raster: "Raster", masks: Sequence[tuple[Paired, str]], options: ReadOptions) -> "Raster":
    """Apply masks, each with its `--mask-values`."""
    for files, values in masks:
        from ..reading.truth.masks import read_mask

        mask = read_mask(files, raster.grid, values, options)
        raster = replace(raster.with_mask(mask), notes=(*raster.notes, *(f"its mask {it}" for it in mask.notes)))
    return raster


def _masks_of(inputs: Sequence[Input], location: Location) -> list[Paired]:
    """A mosaic that has no mask of its own takes those of its tiles, so that one tile fills another's clouds."""
    paired = pair(inputs, location, "mask").paired
    if len(inputs) != 1 or not inputs[0].tile_names or not paired[0].problem:
        return paired
    names, files = inputs[0].tile_names, inputs[0].bands
    tiles = pair(list(map(Input, names, files[:: len(files) // len(names)])), location, "mask").paired
    if not any(each.paths for each in tiles):
        return paired
    problem = next((each.problem for each in tiles if each.problem), "")
    return [Paired(tuple(path for each in tiles for path in each.paths), problem, tiles=tuple(tiles))]


def with_truth_classes(sources: Sequence[Source], options: ReadOptions, names: Sequence[str] = ()) -> ReadOptions:
    """Number the class names in the sources' truth files, so that a name has one value in all of them."""
    sidecars = None if any(source.sidecars for source in sources) else ()
    return with_class_names([files for source in sources for files in source.truth], options, names, sidecars)


def sources_of(
    inputs: Sequence[Input],
    masks: Sequence[Location] = (),
    truth: Sequence[tuple[Paired, ...]] = (),
    zones: Sequence[Paired] = (),
) -> list[Source]:
    """Find each input's masks and sidecars, and join it with them and with its truth and zones, if there are any."""
    listing, paired_masks = functools.cache(possible_sidecars), [_masks_of(inputs, at) for at in masks]
    each_masks = zip(*paired_masks, strict=True) if masks else repeat(())
    sources, alone = [], Paired()
    rows = zip(inputs, each_masks, truth or repeat(()), zones or repeat(alone), strict=False)
    for file, own_masks, own_truth, own_zones in rows:
        bands = Paired(file.bands, file.problem) if file.bands or file.problem else alone
        source = Source(file.name, file.path, (), bands, own_masks, own_truth, own_zones, file.tiles)
        sidecars = [each for path in source.files for each in sidecars_of(path, listing(path.rpartition("/")[0]))]
        sources.append(source._replace(sidecars=tuple(dict.fromkeys(sidecars))) if sidecars else source)
    return sources
