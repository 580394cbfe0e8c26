"""Scenes that are made of several files: one file for each band, or a VRT and its sources."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from ..errors import UsageError
from ..reading.sidecars import VRT, sidecars_of
from .discovery import Input, distinct, stem_of

Bands = dict[str, list[Input]]  # the files of one scene, by ending


def parse_endings(text: str) -> tuple[str, ...]:
    """Split a value such as `_B2,_B3,_B4`."""
    endings = tuple(ending.strip() for ending in text.split(",")) if text else ()
    if "" in endings or len(set(endings)) < len(endings):
        raise UsageError(f"--stack takes different endings with commas between them, such as _B2,_B3,_B4, not {text}")
    return endings


def check_order(endings: Sequence[str], fitted: Sequence[str]) -> None:
    """Refuse a model's bands in another order. Other endings may be right: sensors number their bands differently."""
    given, known = ([ending.strip("_-. ").casefold() for ending in each] for each in (endings, fitted))
    if [band for band in given if band in known] != [band for band in known if band in given]:
        raise UsageError(
            f"the model was fitted to the bands {','.join(fitted)} in this order, not {','.join(endings)}; "
            "leave out --stack to use the model's"
        )


def has_bands(files: Sequence[Input], endings: Sequence[str]) -> bool:
    return any(stem_of(file.path).endswith(tuple(endings)) for file in files)


def stacked(files: Sequence[Input], endings: Sequence[str]) -> list[Input]:
    """Join the files whose stems differ only in `endings` into scenes. Other files are left out."""
    groups: dict[tuple[str, str], Bands] = defaultdict(lambda: defaultdict(list))
    longest_first = sorted(endings, key=len, reverse=True)
    for file in files:
        folder, stem = os.path.split(stem_of(file.path))
        if ending := next((ending for ending in longest_first if stem.endswith(ending)), None):
            groups[folder, stem.removesuffix(ending)][ending].append(file)
    if files and not groups:
        raise UsageError(f"--stack: no input's stem ends in {' or '.join(endings)}; the first is {files[0].name}")
    return sorted(distinct([_scene(common, bands, endings) for common, bands in _across_folders(groups, endings)]))


def without_parts(files: Sequence[Input], named: Collection[str]) -> list[Input]:
    """Leave out the files that a VRT among them is built from, unless the user named them."""
    parts = {part for file in files if file.path.lower().endswith(VRT) for part in sidecars_of(file.path)}
    if not parts:
        return list(files)
    hidden = {*map(os.path.realpath, parts)} - {*map(os.path.realpath, named)}
    # A VRT that its own parts refer to stays, so that it fails by name.
    return [file for file in files if os.path.realpath(file.path) not in hidden or _in_a_loop(file.path)]


def _in_a_loop(path: str) -> bool:
    nested = (part for part in sidecars_of(path, ()) if part.lower().endswith(VRT))
    return any(os.path.realpath(path) in map(os.path.realpath, sidecars_of(part)) for part in nested)


def _across_folders(groups: dict[tuple[str, str], Bands], endings: Sequence[str]) -> Iterable[tuple[str, Bands]]:
    """Join the parts of a scene that lie in neighboring folders, as Sentinel-2 has one for each resolution."""
    partial: dict[tuple[str, str], list[Bands]] = defaultdict(list)
    for (folder, common), bands in groups.items():
        if common and len(bands) < len(endings):
            partial[os.path.dirname(folder), common].append(bands)
        else:
            yield common, bands
    for (_, common), parts in partial.items():
        joined = {ending: files for part in parts for ending, files in part.items()}
        fitting = sum(map(len, parts)) == len(joined) == len(endings)
        yield from ((common, bands) for bands in ([joined] if fitting else parts))


def _scene(common: str, bands: Bands, endings: Sequence[str]) -> Input:
    files = [file for ending in endings for file in bands.get(ending, ())]
    first, problem = files[0], ""
    if missing := [ending for ending in endings if ending not in bands]:
        problem = f"the scene lacks a band: there is no file named {', '.join(f'{common}{end}.*' for end in missing)}"
    elif twice := next((bands[ending] for ending in endings if len(bands[ending]) > 1), None):
        problem = f"one of the scene's bands could be any of {', '.join(file.name for file in twice)}"
    folder = os.path.commonpath([os.path.dirname(file.name) for file in files])
    name = os.path.join(folder, common) if common else folder or os.path.basename(os.path.dirname(first.path))
    if stem_of(name) != name:  # or the end of the name would be taken for an extension
        name += os.path.splitext(first.path)[1]
    return Input(name, first.path, tuple(file.path for file in files), problem)
