"""Find any tool's label maps, and the images that they were made from."""

import os
from collections.abc import Sequence

from ..errors import UsageError
from ..inputs.discovery import LABEL_EXTENSIONS, Input, find_inputs, stem_of
from ..inputs.pairing import Location, pair, pair_images
from ..reading.annotations.formats import is_annotation
from ..reading.truth.paired import Paired


def find_maps(labels: str, suffix: str, skip: Sequence[str | None]) -> list[Input]:
    """With a `suffix`, files whose stems lack it are no label maps: they may be the images."""
    files = find_inputs([labels], extensions=LABEL_EXTENSIONS, skip=skip, tell=True)
    maps = [file for file in files if stem_of(file.name).endswith(suffix)]
    if files and not maps:
        raise UsageError(f"--label-suffix: no label map's stem ends in {suffix}; the first is {files[0].name}")
    return maps


def without_suffix(maps: Sequence[Input], suffix: str) -> list[Input]:
    """Name label maps as their images are, to pair them."""
    names = (os.path.splitext(file.name) for file in maps)
    return [Input(stem.removesuffix(suffix) + end, file.path) for file, (stem, end) in zip(maps, names, strict=True)]


def images_of(maps: Sequence[Input], folder: str | None) -> list[Paired]:
    partners = pair_images(maps, folder)
    if all(each.problem for each in partners):
        hint = "; if the label maps' names have an ending that the images' lack, give it as --label-suffix"
        return [each._replace(problem=each.problem + hint) for each in partners]
    return partners


def zones_for(maps: Sequence[Input], zones: Location) -> list[Paired]:
    partners = pair(maps, zones, "zones").paired
    if os.path.isfile(zones.path) and not is_annotation(zones.path):  # such as the pots of a tray that stays in place
        partners = [Paired((os.path.abspath(zones.path),), shared=True)] * len(maps)
    return [each._replace(optional=each.shared and len(maps) > 1) for each in partners]
