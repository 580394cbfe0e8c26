"""Pair files with their ground truth or masks: by relative path, or else by a stem that is unique on both sides."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..errors import InputError
from .discovery import LABEL_EXTENSIONS, Input, find_inputs, stem_of

JPEG_EXTENSIONS = (".jpg", ".jpeg")


class Partners(NamedTuple):
    """The files that belong to one input, or why it has none."""

    paths: tuple[str, ...] = ()
    problem: str = ""

    def get(self) -> tuple[str, ...]:
        if self.problem:
            raise InputError(self.problem)
        return self.paths


class Pairing(NamedTuple):
    partners: list[Partners]  # for each input
    unpaired: list[Input]  # files in the folder that belong to no input


def pair(
    inputs: Sequence[Input],
    folder: str | None,
    suffix: str,
    role: str,
    *,
    required: bool = True,
    extensions: Collection[str] = LABEL_EXTENSIONS,
    skip: Collection[str] = (),
) -> Pairing:
    """Find each input's partners in `folder`, named `<stem><suffix>.<extension>`.

    An input has several if they are `.seg` files, or lie in a folder that is named like the input.
    """
    if folder is None:
        return Pairing([Partners()] * len(inputs), [])
    if len(inputs) == 1 and os.path.isfile(folder):
        return Pairing([Partners((os.path.abspath(folder),))], [])
    own = {file.path for file in inputs}
    files = [
        file
        for file in find_inputs([folder], extensions=extensions, skip=skip)
        if file.path not in own and stem_of(file.name).endswith(suffix)
    ]

    by_path, by_stem, by_folder = defaultdict(list), defaultdict(list), defaultdict(list)
    for file in files:
        key = _key(stem_of(file.name).removesuffix(suffix))
        by_path[key].append(file)
        by_stem[os.path.basename(key)].append(file)
        by_folder[os.path.dirname(key)].append(file)
    paths = [_key(stem_of(file.name)) for file in inputs]
    path_uses, stem_uses = Counter(paths), Counter(map(os.path.basename, paths))

    partners, claimed = [], set[Input]()
    for file, path in zip(inputs, paths, strict=True):
        stem = os.path.basename(path)
        choices = (
            (by_path.get(_key(file.name)), 1, False),
            (by_path.get(path), path_uses[path], False),
            (by_stem.get(stem), stem_uses[stem], False),
            (by_folder.get(path), path_uses[path], True),
        )
        found, uses, several = next((choice for choice in choices if choice[0]), ([], 0, False))
        claimed.update(found or ())
        partners.append(_choose(found or [], uses, several, role))
        if required and not found:
            partners[-1] = Partners(problem=f"no {role} named {stem}{suffix}.* in {folder}")
    return Pairing(partners, [file for file in files if file not in claimed and not _is_jpeg(file)])


def _choose(found: list[Input], uses: int, several: bool, role: str) -> Partners:
    if role != "image":  # a data set's root holds its photos beside their truth
        found = [file for file in found if not _is_jpeg(file)] or found
    names = ", ".join(file.name for file in found)
    if len(found) > 1 and not several and not all(file.name.endswith(".seg") for file in found):
        return Partners(problem=f"ambiguous pairing: its {role} could be any of {names}")
    if uses > 1:
        return Partners(problem=f"ambiguous pairing: the {role} {names} fits {uses} files with this stem")
    return Partners(tuple(file.path for file in found))


def _is_jpeg(file: Input) -> bool:
    return file.name.lower().endswith(JPEG_EXTENSIONS)


def _key(name: str) -> str:
    """macOS and other systems store accented letters differently."""
    return unicodedata.normalize("NFC", name)
