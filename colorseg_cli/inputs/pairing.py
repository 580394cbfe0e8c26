"""Pair inputs with their ground truth, masks or zones: files that are named like them, or one file for all."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import InputError, UsageError
from ..reading.annotations.files import (
    ANNOTATION_EXTENSIONS,
    UNREAD_FORMATS,
    is_annotation,
    read_layers,
    unread_format,
)
from ..reading.annotations.layer import Layer
from ..reading.truth.partners import Partners
from .discovery import LABEL_EXTENSIONS, Input, find_inputs, stem_of
from .namesakes import Namesakes

__all__ = ["Pairing", "Partners", "pair"]

JPEG_EXTENSIONS = (".jpg", ".jpeg")
PARTNER_EXTENSIONS = LABEL_EXTENSIONS | {*ANNOTATION_EXTENSIONS, *UNREAD_FORMATS}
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
        layers = read_layers(path, shared=True) if is_annotation(path) else []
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
    named = _with_files(inputs, files, suffix, role)
    annotations = [file.path for file in files if is_annotation(file.name)]
    if len(annotations) > MAX_COLLECTIONS or any(not _is_jpeg(path) for each in named.partners for path in each.paths):
        return named

    # Nothing is named like an input, so the folder may hold one file for all.
    collections = {}
    for path in annotations:
        with suppress(InputError):
            collections[path] = read_layers(path, shared=True)
    if listing := {path: layers for path, layers in collections.items() if _lists_images(layers)}:
        return _with_listed(inputs, listing, role)
    if len(collections) == 1 and not next(iter(collections.values()))[0].in_pixels:
        return Pairing([Partners(tuple(collections), shared=True, by_place=True)] * len(inputs), [])
    if not collections and len(annotations) == 1:
        return _with_file(inputs, annotations[0], suffix, role)  # says what is wrong with it
    return named


def _with_files(inputs: Sequence[Input], files: Sequence[Input], suffix: str, role: str) -> Pairing:
    files = [file for file in files if stem_of(file.name).endswith(suffix)]
    namesakes, partners, claimed = Namesakes(inputs, files, suffix), [], set[Input]()
    for file in inputs:
        found, problem, several = namesakes.of(file, role)
        claimed.update(found)
        found = _likeliest(found, role)
        if found and (unread := unread_format(found[0].name)):
            problem = f"{role} {found[0].path}: {unread}"
        elif len(found) > 1 and not several and not all(each.name.endswith(".seg") for each in found):
            problem = f"ambiguous pairing: its {role} could be any of {', '.join(each.name for each in found)}"
        partners.append(Partners(problem=problem) if problem else Partners(tuple(each.path for each in found)))

    # What is left may be photos or notes. It counts if it is the same kind of file as the partners are.
    kinds = {is_annotation(path) for each in partners for path in each.paths} or {False}
    left = [file for file in files if file not in claimed and not _is_jpeg(file.name) and not unread_format(file.name)]
    left = [file for file in left if is_annotation(file.name) in kinds]
    return Pairing(partners, [file for file in left if not is_annotation(file.name) or _layers_in(file)])


def _with_listed(inputs: Sequence[Input], collections: dict[str, list[Layer]], role: str) -> Pairing:
    """Pair by the names that COCO files list, as if each were a file."""
    listed = [
        (Input(layer.image, path), Partners((path,), shared=True, layer=index))
        for path, layers in collections.items()
        for index, layer in enumerate(layers)
    ]
    entries = dict(listed)
    namesakes, partners, claimed = Namesakes(inputs, [entry for entry, _ in listed], ""), [], set[Input]()
    for file in inputs:
        found, problem, several = namesakes.of(file, role)
        found = [] if several else [each for each in found if _same_name(each.name, file.name)] or found
        claimed.update(found)
        if len(found) > 1:
            problem = f"ambiguous pairing: its {role} could be any of {', '.join(each.name for each in found)}"
        partners.append(Partners(problem=problem) if problem or not found else entries[found[0]])
    return Pairing(partners, [entry for entry in entries if entry not in claimed])


def _likeliest(found: list[Input], role: str) -> list[Input]:
    """Tell truth from the photos and notes that have its stem."""
    if len(found) < 2 or role == "image":
        return found
    drawn = {file: layers for file in found if is_annotation(file.name) and (layers := _layers_in(file))}
    photos = [layer.image for layers in drawn.values() for layer in layers]
    rasters = [
        file
        for file in found
        if not (is_annotation(file.name) or unread_format(file.name) or _is_jpeg(file.name))
        and not any(_same_name(file.name, photo) for photo in photos)
    ]
    broken = [file for file in found if is_annotation(file.name)]
    return rasters or list(drawn) or broken or [file for file in found if unread_format(file.name)] or found


def _layers_in(file: Input) -> list[Layer]:
    try:
        return read_layers(file.path)
    except InputError:
        return []


def _lists_images(layers: list[Layer]) -> bool:
    return len(layers) != 1 or layers[0].listed


def _same_name(first: str, second: str) -> bool:
    return os.path.basename(first) == os.path.basename(second)


def _is_jpeg(name: str) -> bool:
    return name.lower().endswith(JPEG_EXTENSIONS)
