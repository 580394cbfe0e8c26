"""Choose among the files that are named like an input, which may be label maps, annotations, photos or notes."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import InputError
from ..reading.annotations.files import (
    UnreadFormat,
    is_annotation,
    read_layers,
    unread_format,
)
from ..reading.annotations.layer import Layer
from ..reading.truth.partners import Partners
from .discovery import IMAGE_EXTENSIONS, Input, stem_of
from .namesakes import Candidates, Namesakes

JPEG_EXTENSIONS = (".jpg", ".jpeg")
NOTES = (".txt", ".csv", ".zip")  # these are taken for annotations only if there are no others


class Pairing(NamedTuple):
    partners: list[Partners]  # for each input
    unpaired: list[Input]  # truth that belongs to no input


def pair_by_name(inputs: Sequence[Input], files: Sequence[Input], suffix: str, role: str) -> Pairing:
    """Photos and notes may have the stem too, so label maps, annotations and other files are looked for apart."""
    files = [file for file in files if stem_of(file.name).endswith(suffix)]
    annotations = [file for file in files if is_annotation(file.name)]
    unread = [file for file in files if unread_format(file.name)]
    rasters = sorted({*files} - {*annotations, *unread})
    as_raster, as_annotation, as_unread = (
        Namesakes(inputs, kind, suffix).of_each(role) for kind in (rasters, annotations, unread)
    )
    claimed = {file for found in (*as_raster, *as_annotation) for file in found.files}
    as_raster = [_without_photos(*both) for both in zip(as_raster, as_annotation, strict=True)]
    if has_maps := any(_are_maps(found) for found in as_raster):
        as_annotation = [
            drawn if not _are_maps(raster) and _may_be_drawn(drawn) else Candidates([])
            for raster, drawn in zip(as_raster, as_annotation, strict=True)
        ]
    if has_maps or any(found.files for found in as_annotation):
        as_unread = [Candidates([file for file in found.files if not file.name.endswith(NOTES)]) for found in as_unread]

    partners = [
        partners_of(_preferred(*kinds), role) for kinds in zip(as_raster, as_annotation, as_unread, strict=True)
    ]
    if has_maps or not any(found.files for found in as_annotation):
        return Pairing(partners, [file for file in rasters if file not in claimed and not is_jpeg(file.name)])
    return Pairing(partners, [file for file in annotations if file not in claimed and _layers_in(file.path)])


def without_annotated(inputs: Sequence[Input], files: list[Input], suffix: str, annotations: list[str]) -> list[Input]:
    """Leave out the pictures that annotations were drawn on. One speaks for all of its format in its folder."""
    stems = {os.path.basename(stem_of(file.name)) + suffix for file in inputs}
    groups = defaultdict(list)
    for file in files:
        stem, extension = os.path.splitext(os.path.basename(file.name))
        if stem in stems and extension.lower() in IMAGE_EXTENSIONS and not is_jpeg(file.name):
            groups[os.path.dirname(file.path), extension].append(file)
    layers = [(path, layer) for path in annotations if groups for layer in _layers_in(path)]
    if not layers:
        return files
    from ..reading.truth.photos import is_photo

    listed = {os.path.join(os.path.dirname(path), layer.image) for path, layer in layers if layer.listed}
    photos = {
        (folder, kind) for (folder, kind), (one, *_) in groups.items() if one.path in listed or is_photo(one.path)
    }
    return [file for file in files if (os.path.dirname(file.path), os.path.splitext(file.path)[1]) not in photos]


def partners_of(found: Candidates, role: str) -> Partners:
    files, problem, several = found
    if files and (unread := unread_format(files[0].name)):
        return Partners(problem=f"{role} {files[0].path}: {unread}")
    if len(files) > 1 and not several and not all(file.name.endswith(".seg") for file in files):
        return Partners(problem=ambiguity(files, role))
    return Partners(problem=problem) if problem else Partners(tuple(file.path for file in files))


def ambiguity(files: list[Input], role: str) -> str:
    return f"ambiguous pairing: its {role} could be any of {', '.join(file.name for file in files)}"


def same_name(first: str, second: str) -> bool:
    return os.path.basename(first) == os.path.basename(second)


def is_jpeg(name: str) -> bool:
    return name.lower().endswith(JPEG_EXTENSIONS)


def _preferred(rasters: Candidates, drawn: Candidates, unread: Candidates) -> Candidates:
    """A JPEG comes last, since it is most likely the photo."""
    if _are_maps(rasters):
        return rasters
    return next((kind for kind in (drawn, unread) if kind.files), rasters)


def _without_photos(rasters: Candidates, drawn: Candidates) -> Candidates:
    """Leave out the picture that an annotation was drawn on, and JPEGs if there is anything else."""
    files = [file for file in rasters.files if not is_jpeg(file.name)]
    if not files:
        return rasters
    photos = [layer.image for file in drawn.files for layer in _layers_in(file.path)]
    return rasters._replace(files=[file for file in files if not any(same_name(file.name, each) for each in photos)])


def _are_maps(found: Candidates) -> bool:
    return any(not is_jpeg(file.name) for file in found.files)


def _may_be_drawn(found: Candidates) -> bool:
    """Beside label maps, JSON of another layout is taken for metadata."""
    try:
        for file in found.files:
            read_layers(file.path)
    except InputError as error:
        return not isinstance(error, UnreadFormat)
    return True


def _layers_in(path: str) -> list[Layer]:
    try:
        return read_layers(path)
    except InputError:
        return []
