"""Pair inputs with their ground truth, masks or zones: files that are named like them, or one file for all."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import InputError, UsageError
from ..reading.annotations.files import (
    ANNOTATION_EXTENSIONS,
    UNREAD_FORMATS,
    VECTOR_EXTENSIONS,
    UnreadFormat,
    is_annotation,
    read_layers,
    unread_format,
)
from ..reading.annotations.layer import Layer
from ..reading.truth.partners import Partners
from .discovery import IMAGE_EXTENSIONS, LABEL_EXTENSIONS, Input, find_inputs, stem_of
from .namesakes import Candidates, Namesakes

__all__ = ["Pairing", "Partners", "pair"]

JPEG_EXTENSIONS = (".jpg", ".jpeg")
PARTNER_EXTENSIONS = LABEL_EXTENSIONS | {*ANNOTATION_EXTENSIONS, *UNREAD_FORMATS}
NOTES = (".txt", ".csv", ".zip")  # these are taken for annotations only if there are no others
MAX_COLLECTIONS = 8  # a folder with more annotation files has one for each image


class Pairing(NamedTuple):
    partners: list[Partners]  # for each input
    unpaired: list[Input]  # truth that belongs to no input


def pair(
    inputs: Sequence[Input],
    folder: str | None,
    suffix: str,
    role: str,
    *,
    required: bool = True,
    extensions: Collection[str] = PARTNER_EXTENSIONS,
) -> Pairing:
    """Find each input's partners in `folder`, named `<stem><suffix>.<extension>`. `folder` may also be a file.

    An input has several if they are `.seg` files, or lie in a folder that is named like the input.
    """
    if folder is None:
        return Pairing([Partners()] * len(inputs), [])
    if os.path.isfile(folder):
        partners, unpaired = _with_file(inputs, os.path.abspath(folder), suffix, role)
    else:
        partners, unpaired = _with_folder(inputs, folder, suffix, role, extensions)
    for index, (file, found) in enumerate(zip(inputs, partners, strict=True)):
        if required and found == Partners():
            name = os.path.basename(stem_of(file.name))
            partners[index] = Partners(problem=f"no {role} named {name}{suffix}.* in {folder}")
        elif not required and found.shared and len(inputs) > 1:
            partners[index] = found._replace(optional=True)
    return Pairing(partners, unpaired)


def _with_file(inputs: Sequence[Input], path: str, suffix: str, role: str) -> Pairing:
    try:
        if unread := unread_format(path):
            raise unread
        layers = _shared_layers(path) if is_annotation(path) else []
    except InputError as error:
        raise UsageError(f"{role} {path}: {error}") from None
    if is_annotation(path) and _lists_images(layers):
        return _with_listed(inputs, {path: layers}, role)
    if len(inputs) == 1 or (layers and not layers[0].exhaustive):
        return Pairing([Partners((path,), shared=True)] * len(inputs), [])
    named = _with_files(inputs, [Input(os.path.basename(path), path)], suffix, role)
    if layers or any(partners != Partners() for partners in named.partners):
        return named
    return Pairing([Partners((path,), shared=True, by_place=True)] * len(inputs), [])


def _with_folder(inputs: Sequence[Input], folder: str, suffix: str, role: str, extensions: Collection[str]) -> Pairing:
    own = {file.path for file in inputs}
    files = [file for file in find_inputs([folder], extensions=extensions) if file.path not in own]
    annotations = [file.path for file in files if is_annotation(file.name)]
    if annotations and role != "image":
        files = _without_annotated(inputs, files, suffix, annotations[:MAX_COLLECTIONS])
    named = _with_files(inputs, files, suffix, role)
    if len(annotations) > MAX_COLLECTIONS or any(not _is_jpeg(path) for each in named.partners for path in each.paths):
        return named

    # Nothing is named like an input, so the folder may hold one file for all.
    collections = {}
    for path in annotations:
        with suppress(InputError):
            collections[path] = _shared_layers(path)
    if listing := {path: layers for path, layers in collections.items() if _lists_images(layers)}:
        return _with_listed(inputs, listing, role)
    if len(collections) == 1 and not next(iter(collections.values()))[0].in_pixels:
        return Pairing([Partners(tuple(collections), shared=True, by_place=True)] * len(inputs), [])
    others = [file.path for file in files if not _is_jpeg(file.name) and not file.name.endswith(NOTES)]
    if not collections and len(others) == 1 and (annotations or unread_format(others[0])):
        return _with_file(inputs, others[0], suffix, role)  # says what is wrong with it
    return named


def _without_annotated(inputs: Sequence[Input], files: list[Input], suffix: str, annotations: list[str]) -> list[Input]:
    """Leave out the pictures that annotations were drawn on. One speaks for all of its format in its folder."""
    stems = {os.path.basename(stem_of(file.name)) + suffix for file in inputs}
    groups = defaultdict(list)
    for file in files:
        stem, extension = os.path.splitext(os.path.basename(file.name))
        if stem in stems and extension.lower() in IMAGE_EXTENSIONS and not _is_jpeg(file.name):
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


def _with_files(inputs: Sequence[Input], files: Sequence[Input], suffix: str, role: str) -> Pairing:
    """Photos and notes may have the stem too, so label maps, annotations and other files are looked for apart."""
    files = [file for file in files if stem_of(file.name).endswith(suffix)]
    annotations = [file for file in files if is_annotation(file.name)]
    unread = [file for file in files if unread_format(file.name)]
    rasters = sorted({*files} - {*annotations, *unread})
    as_raster, as_annotation, as_unread = (
        Namesakes(inputs, kind, suffix).of_each(role) for kind in (rasters, annotations, unread)
    )
    claimed = {file for found in (*as_raster, *as_annotation) for file in found.files}
    if role != "image":
        as_raster = [_without_photos(*both) for both in zip(as_raster, as_annotation, strict=True)]
    if has_maps := any(_are_maps(found, role) for found in as_raster):
        as_annotation = [
            drawn if not _are_maps(raster, role) and _may_be_drawn(drawn) else Candidates([])
            for raster, drawn in zip(as_raster, as_annotation, strict=True)
        ]
    if has_maps or any(found.files for found in as_annotation):
        as_unread = [Candidates([file for file in found.files if not file.name.endswith(NOTES)]) for found in as_unread]

    partners = [
        _partners(
            raster if _are_maps(raster, role) else drawn if drawn.files else other if other.files else raster, role
        )
        for raster, drawn, other in zip(as_raster, as_annotation, as_unread, strict=True)
    ]
    if has_maps or not any(found.files for found in as_annotation):
        return Pairing(partners, [file for file in rasters if file not in claimed and not _is_jpeg(file.name)])
    return Pairing(partners, [file for file in annotations if file not in claimed and _layers_in(file.path)])


def _partners(found: Candidates, role: str) -> Partners:
    files, problem, several = found
    if files and (unread := unread_format(files[0].name)):
        return Partners(problem=f"{role} {files[0].path}: {unread}")
    if len(files) > 1 and not several and not all(file.name.endswith(".seg") for file in files):
        return Partners(problem=_ambiguous(files, role))
    return Partners(problem=problem) if problem else Partners(tuple(file.path for file in files))


def _with_listed(inputs: Sequence[Input], collections: dict[str, list[Layer]], role: str) -> Pairing:
    """Pair by the names that COCO files list, as if each were a file."""
    listed = [
        (Input(layer.image, path), Partners((path,), shared=True, layer=index))
        for path, layers in collections.items()
        for index, layer in enumerate(layers)
    ]
    entries = dict(listed)
    namesakes, partners, claimed = Namesakes(inputs, [entry for entry, _ in listed], ""), [], set[Input]()
    for file, (found, problem, several) in zip(inputs, namesakes.of_each(role), strict=True):
        found = [] if several else [each for each in found if _same_name(each.name, file.name)] or found
        claimed.update(found)
        if len(found) > 1:
            problem = _ambiguous(found, role)
        partners.append(Partners(problem=problem) if problem or not found else entries[found[0]])
    return Pairing(partners, [entry for entry in entries if entry not in claimed])


def _ambiguous(files: list[Input], role: str) -> str:
    return f"ambiguous pairing: its {role} could be any of {', '.join(file.name for file in files)}"


def _without_photos(rasters: Candidates, drawn: Candidates) -> Candidates:
    """Leave out the picture that an annotation was drawn on, and JPEGs if there is anything else."""
    files = [file for file in rasters.files if not _is_jpeg(file.name)]
    if not files:
        return rasters
    photos = [layer.image for file in drawn.files for layer in _layers_in(file.path)]
    return rasters._replace(files=[file for file in files if not any(_same_name(file.name, each) for each in photos)])


def _are_maps(found: Candidates, role: str) -> bool:
    return any(role == "image" or not _is_jpeg(file.name) for file in found.files)


def _may_be_drawn(found: Candidates) -> bool:
    """Beside label maps, JSON of another layout is taken for metadata."""
    try:
        for file in found.files:
            read_layers(file.path)
    except InputError as error:
        return not isinstance(error, UnreadFormat)
    return True


def _shared_layers(path: str) -> list[Layer]:
    """A vector file is one layer whatever it holds, so a run with nothing to do need not load GDAL to see that."""
    return [Layer([])] if path.lower().endswith(VECTOR_EXTENSIONS) else read_layers(path, shared=True)


def _layers_in(path: str) -> list[Layer]:
    try:
        return read_layers(path)
    except InputError:
        return []


def _lists_images(layers: list[Layer]) -> bool:
    return len(layers) != 1 or layers[0].listed


def _same_name(first: str, second: str) -> bool:
    return os.path.basename(first) == os.path.basename(second)


def _is_jpeg(name: str) -> bool:
    return name.lower().endswith(JPEG_EXTENSIONS)
