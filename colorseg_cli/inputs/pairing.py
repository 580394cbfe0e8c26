"""Pair inputs with their ground truth, masks or zones: files that are named like them, or one file for all."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress

from ..errors import InputError, UsageError
from ..reading.annotations.files import (
    ANNOTATION_EXTENSIONS,
    UNREAD_FORMATS,
    VECTOR_EXTENSIONS,
    is_annotation,
    read_layers,
    unread_format,
)
from ..reading.annotations.layer import Layer
from ..reading.truth.partners import Partners
from .by_name import NOTES, Pairing, ambiguity, is_jpeg, pair_by_name, partners_of, same_name, without_annotated
from .discovery import IMAGE_EXTENSIONS, LABEL_EXTENSIONS, Input, find_inputs, stem_of
from .namesakes import Namesakes

PARTNER_EXTENSIONS = LABEL_EXTENSIONS | {*ANNOTATION_EXTENSIONS, *UNREAD_FORMATS}
MAX_COLLECTIONS = 8  # a folder with more annotation files has one for each image


def pair(inputs: Sequence[Input], folder: str | None, suffix: str, role: str, *, required: bool = True) -> Pairing:
    """Find each input's partners in `folder`, named `<stem><suffix>.<extension>`. `folder` may also be a file.

    An input has several if they are `.seg` files, or lie in a folder that is named like the input.
    """
    if folder is None:
        return Pairing([Partners()] * len(inputs), [])
    if os.path.isfile(folder):
        partners, unpaired = _with_file(inputs, os.path.abspath(folder), suffix, role)
    else:
        partners, unpaired = _with_folder(inputs, folder, suffix, role)
    if required:
        partners = _required(inputs, partners, folder, suffix, role)
    elif len(inputs) > 1:
        partners = [found._replace(optional=found.shared) for found in partners]
    return Pairing(partners, unpaired)


def pair_images(label_maps: Sequence[Input], folder: str | None) -> list[Partners]:
    """Find the image that each label map was made of. Here a photo is just what is wanted."""
    if folder is None or os.path.isfile(folder):
        return pair(label_maps, folder, "", "image").partners
    namesakes = Namesakes(label_maps, _others_in(folder, label_maps, IMAGE_EXTENSIONS), "")
    partners = [partners_of(found, "image") for found in namesakes.of_each("image")]
    return _required(label_maps, partners, folder, "", "image")


def _required(inputs: Sequence[Input], partners: list[Partners], folder: str, suffix: str, role: str) -> list[Partners]:
    def missing(file: Input) -> Partners:
        return Partners(problem=f"no {role} named {os.path.basename(stem_of(file.name))}{suffix}.* in {folder}")

    return [missing(file) if found == Partners() else found for file, found in zip(inputs, partners, strict=True)]


def _others_in(folder: str, inputs: Sequence[Input], extensions: Collection[str]) -> list[Input]:
    own = {file.path for file in inputs}
    return [file for file in find_inputs([folder], extensions=extensions) if file.path not in own]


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
    named = pair_by_name(inputs, [Input(os.path.basename(path), path)], suffix, role)
    if layers or any(partners != Partners() for partners in named.partners):
        return named
    return Pairing([Partners((path,), shared=True, by_place=True)] * len(inputs), [])


def _with_folder(inputs: Sequence[Input], folder: str, suffix: str, role: str) -> Pairing:
    files = _others_in(folder, inputs, PARTNER_EXTENSIONS)
    annotations = [file.path for file in files if is_annotation(file.name)]
    if annotations:
        files = without_annotated(inputs, files, suffix, annotations[:MAX_COLLECTIONS])
    named = pair_by_name(inputs, files, suffix, role)
    if len(annotations) > MAX_COLLECTIONS or any(not is_jpeg(path) for each in named.partners for path in each.paths):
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
    others = [file.path for file in files if not is_jpeg(file.name) and not file.name.endswith(NOTES)]
    if not collections and len(others) == 1 and (annotations or unread_format(others[0])):
        return _with_file(inputs, others[0], suffix, role)  # says what is wrong with it
    return named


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
        found = [] if several else [each for each in found if same_name(each.name, file.name)] or found
        claimed.update(found)
        if len(found) > 1:
            problem = ambiguity(found, role)
        partners.append(Partners(problem=problem) if problem or not found else entries[found[0]])
    return Pairing(partners, [entry for entry in entries if entry not in claimed])


def _shared_layers(path: str) -> list[Layer]:
    """A vector file is one layer whatever it holds, so a run with nothing to do need not load GDAL to see that."""
    return [Layer([])] if path.lower().endswith(VECTOR_EXTENSIONS) else read_layers(path, shared=True)


def _lists_images(layers: list[Layer]) -> bool:
    return len(layers) != 1 or layers[0].listed
