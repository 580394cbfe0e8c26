"""Find the files that are named like an input: by relative path, or else by a stem that is unique on both sides."""

import functools
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .discovery import Input, stem_of


class Candidates(NamedTuple):
    files: list[Input]
    problem: str = ""  # why they cannot be taken for this input's
    several: bool = False  # whether they lie in a folder that is named like the input


class Namesakes:
    """Keys are names without the suffix and the extension."""

    def __init__(self, inputs: Sequence[Input], files: Sequence[Input], suffix: str) -> None:
        self._by_path, self._by_stem, self._by_folder = (defaultdict[str, list[Input]](list) for _ in range(3))
        for file in files:
            key = _normal(stem_of(file.name).removesuffix(suffix))
            self._by_path[key].append(file)
            self._by_stem[os.path.basename(key)].append(file)
            self._by_folder[os.path.dirname(key)].append(file)
        self._by_ending = defaultdict[str, list[Input]](list)  # partners may have longer paths than the inputs
        for key, group in self._by_path.items():
            for ending in _endings(key)[1:-1]:
                self._by_ending[ending] += group
        self._inputs, self._keys = inputs, [self._key(file) for file in inputs] if files else []
        self._uses, self._stem_uses = Counter(self._keys), Counter(map(os.path.basename, self._keys))
        self._cousins = functools.cache(_cousins)

    def of_each(self, role: str) -> list[Candidates]:
        if not self._keys:
            return [Candidates([])] * len(self._inputs)
        return [self._of(file, key, role) for file, key in zip(self._inputs, self._keys, strict=True)]

    def _of(self, file: Input, key: str, role: str) -> Candidates:
        stem = os.path.basename(key)
        choices = (
            (self._by_path.get(key + os.path.splitext(file.name)[1]), 1, False),
            (self._by_path.get(key), self._uses[key], False),
            (self._by_ending.get(key), self._uses[key], False),
            (self._by_stem.get(stem), self._stem_uses[stem], False),
            (self._by_folder.get(key), self._uses[key], True),
        )
        found, uses, several = next((choice for choice in choices if choice[0]), (None, 0, False))
        if not found:
            return Candidates([])
        if uses > 1:
            names = ", ".join(each.name for each in found)
            return Candidates(found, f"ambiguous pairing: the {role} {names} fits {uses} files with this stem")
        if not several and (owner := self._other_owner(file, found[0])):
            return Candidates(found, f"no {role} of its own: {found[0].name} is that of {owner}")
        return Candidates(found, several=several)

    def _key(self, file: Input) -> str:
        """Lengthen the input's name by the folders above it, as far as a partner's path has them too.

        A file that was given as `photos/day2/a.png` is called `a.png`, but its mask is `day2/a.png`.
        """
        name, extension = os.path.splitext(_normal(file.name))
        if len(self._by_folder) == 1 and "" in self._by_folder:
            return name
        path = _normal(stem_of(file.path))
        longer = [ending for ending in _endings(path) if len(ending) > len(name)] if path.endswith(name) else []
        return next((key for key in longer if key in self._by_path or key + extension in self._by_path), name)

    def _other_owner(self, file: Input, partner: Input) -> str | None:
        """Look for a file that is no input, but lies where the partner's path points."""
        folder, name = os.path.split(file.path)
        for cousin, names in self._cousins(folder, os.path.dirname(partner.name), os.path.dirname(partner.path)):
            if name in names and os.path.realpath(other := os.path.join(cousin, name)) != os.path.realpath(file.path):
                return other
        return None


def _cousins(folder: str, relative: str, partners: str) -> list[tuple[str, set[str]]]:
    """List the folders near `folder` that a partner's `relative` folder mirrors, with what they hold."""
    if relative and folder.endswith(f"/{relative}"):
        return []
    cousins, common = [], os.path.commonpath([folder, partners])
    for _ in range(2 + relative.count("/") if relative else 1):
        if len(folder := os.path.dirname(folder)) <= len(common):
            break
        cousin = os.path.normpath(os.path.join(folder, relative))
        if os.path.isdir(cousin) and os.access(cousin, os.R_OK):
            cousins.append((cousin, set(os.listdir(cousin))))
    return cousins


def _endings(path: str) -> list[str]:
    """`a/b/c`, `b/c`, `c`."""
    parts = path.strip("/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _normal(name: str) -> str:
    """macOS and other systems store accented letters differently."""
    return unicodedata.normalize("NFC", name)
