"""Files in: settings, images and ground truth."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..config import load_config
from ..errors import UsageError
from ..inputs.discovery import Input
from ..inputs.pairing import Location, pair_truth
from ..inputs.source import sources_of, with_truth_classes
from ..reading.options import OUTSIDE, ReadOptions
from ..reading.raster import Raster
from ..reading.truth.values import values_or_names
from ..settings import Settings
from .arguments import (
    FilePath,
    Truth,
)

ImagePath = FilePath | Sequence[FilePath]  # one file, or the band files of a scene


def load_settings(config: str | os.PathLike[str], **overrides: Any) -> Settings:
    """Read a YAML file or a preset, such as `load_settings("colorrcp-hampel", clusters=4)`."""
    return load_config(config).with_values(overrides, "load_settings").settings()


def read(
    path: ImagePath,
    *,
    mask: FilePath | None = None,
    mask_values: Sequence[int | str] = (),
    class_field: str | None = None,
    max_megapixels: float = Settings.max_megapixels,
) -> Raster:
    """Open an image as the commands do: upright, in sRGB, at full depth, and knowing which pixels hold no data.

    A list of paths names the band files of one scene, in their order, as `--stack` would find them. `mask` is a file
    or a folder, as for `--masks`.
    """
    file = _as_input(path)
    (source,) = sources_of([file], _locations(mask))
    values = (",".join(map(str, np.ravel(mask_values).tolist())),)
    return source.open(ReadOptions(max_megapixels=max_megapixels, mask_values=values, class_field=class_field))


def read_truth(
    path: FilePath,
    images: Sequence[ImagePath],
    *,
    suffix: str = "",
    class_field: str | None = None,
    outside: str | None = None,
    ignore: Sequence[int | str] = (),
    max_megapixels: float = Settings.max_megapixels,
) -> list[Truth | None]:
    """Read the ground truth of some image files from a file or a folder, as `--truth` and its options do.

    Returns each image's truth, for `fit` or `evaluate`, or None if it has none.
    """
    if isinstance(images, str | os.PathLike) or outside not in (None, *OUTSIDE):
        raise UsageError(f"read_truth takes a list of images, and outside is {' or '.join(OUTSIDE)}")
    files = [_as_input(image) for image in images]
    sources = sources_of(files, truth=pair_truth(files, _locations(path, suffix), required=False).files)
    ignored = values_or_names(map(str, np.ravel(ignore).tolist()))
    options = ReadOptions(max_megapixels=max_megapixels, class_field=class_field, outside=outside, ignore=ignored)
    options = with_truth_classes(sources, options)
    found = (source.truths(source.open(options).grid, options) if source.truth else [] for source in sources)
    return [Truth(maps) if maps else None for maps in found]


def _as_input(path: ImagePath) -> Input:
    paths = [path] if isinstance(path, str | os.PathLike) else path
    if not isinstance(paths, Sequence) or not paths or not all(isinstance(each, str | os.PathLike) for each in paths):
        raise UsageError("an image is a path, or a list of the paths of a scene's bands")
    files = tuple(map(os.path.abspath, paths))
    return Input(os.path.basename(files[0]), files[0], files if paths is path else ())


def _locations(path: FilePath | None, suffix: str = "") -> list[Location]:
    if path is not None and not os.path.exists(path):
        raise UsageError(f"{path} does not exist")
    return [] if path is None else [Location(os.fspath(path), suffix)]
