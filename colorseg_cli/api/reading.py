"""Files in: settings, images and ground truth."""

import os
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ..batch.ledger.results import with_corrections
from ..config import load_config
from ..errors import UsageError
from ..inputs.discovery import Input
from ..inputs.pairing import Location, locations_of, pair_truth
from ..inputs.source import sources_of, with_truth_classes
from ..inputs.stacks import mosaic_of
from ..reading.options import OUTSIDE, ReadOptions
from ..reading.raster import Raster
from ..reading.truth.values import MaskValues, values_or_names
from ..settings import Settings
from .arguments import (
    FilePath,
    Truth,
)

ImagePath = FilePath | Sequence[FilePath]  # one file, or the band files of a scene
Values = int | str | Sequence[int | str]  # a list, or a text such as `not:3,8,9`


def load_settings(config: str | os.PathLike[str], **overrides: Any) -> Settings:
    """Read a YAML file or a preset, such as `load_settings("colorrcp-hampel", clusters=4)`."""
    return load_config(config).with_values(overrides, "load_settings").settings()


def read(
    path: ImagePath | Sequence[ImagePath],
    *,
    mosaic: bool = False,
    mask: FilePath | Sequence[FilePath] | None = None,
    mask_values: Values | Sequence[Values] = (),
    class_field: str | None = None,
    max_megapixels: float = Settings.max_megapixels,
) -> Raster:
    """Open an image as the commands do: upright, in sRGB, at full depth, and knowing which pixels hold no data.

    A list of paths names the band files of one scene, in their order, as `--stack` would find them. `mask` is a file
    or a folder, as for `--masks`, or a list of them; `mask_values` then has an entry for each. With `mosaic`, the
    list is of georeferenced tiles, each a path or a list of band files.
    """
    file = _as_mosaic(path) if mosaic else _as_input(path)
    masks = _locations(mask)
    (source,) = sources_of([file], masks)
    each: Any = mask_values if isinstance(mask, list | tuple) and len(masks) > 1 else [mask_values]
    if isinstance(each, str | int) or len(each) > max(len(masks), 1):
        raise UsageError("with several masks, mask_values is a list with an entry for each")
    values = tuple(str(MaskValues.parse(",".join(map(str, np.ravel(entry).tolist())))) for entry in each)
    return source.open(ReadOptions(max_megapixels=max_megapixels, mask_values=values, class_field=class_field))


def read_truth(
    path: FilePath | Sequence[FilePath],
    images: Sequence[ImagePath],
    *,
    suffix: str = "",
    class_field: str | None = None,
    outside: str | None = None,
    ignore: Sequence[int | str] = (),
    max_megapixels: float = Settings.max_megapixels,
) -> list[Truth | None]:
    """Read the ground truth of some image files from files or folders, as `--truth` and its options do.

    Returns each image's truth, for `fit` or `evaluate`, or None if it has none.
    """
    if isinstance(images, str | os.PathLike) or outside not in (None, *OUTSIDE):
        raise UsageError(f"read_truth takes a list of images, and outside is {' or '.join(OUTSIDE)}")
    files = [_as_input(image) for image in images]
    sources = sources_of(
        files, truth=pair_truth(files, with_corrections(_locations(path, suffix)), required=False).files
    )
    ignored = values_or_names(map(str, np.ravel(ignore).tolist()))
    options = ReadOptions(max_megapixels=max_megapixels, class_field=class_field, outside=outside, ignore=ignored)
    options = with_truth_classes(sources, options)
    found = (source.truths(source.open(options).grid, options) if source.truth else [] for source in sources)
    return [Truth(maps) if maps else None for maps in found]


def _as_mosaic(tiles: ImagePath | Sequence[ImagePath]) -> Input:
    if isinstance(tiles, str) or not isinstance(tiles, Sequence) or not tiles:
        raise UsageError("a mosaic is a list of tiles")
    return mosaic_of([_as_input(tile) for tile in tiles])


def _as_input(path: ImagePath | Sequence[ImagePath]) -> Input:
    paths = [path] if isinstance(path, str | os.PathLike) else path
    if not isinstance(paths, Sequence) or not paths or not all(isinstance(each, str | os.PathLike) for each in paths):
        raise UsageError("an image is a path, or a list of the paths of a scene's bands")
    files = tuple(os.path.abspath(cast(FilePath, each)) for each in paths)
    return Input(os.path.basename(files[0]), files[0], files if paths is path else ())


def _locations(given: FilePath | Sequence[FilePath] | None, suffix: str = "") -> tuple[Location, ...]:
    paths = [given] if isinstance(given, str | os.PathLike) else given or []
    return locations_of([os.fspath(path) for path in paths], [suffix])
