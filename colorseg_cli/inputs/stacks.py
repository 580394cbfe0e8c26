"""Scenes that are made of several files: one file for each band, the tiles of a mosaic, or a VRT and its sources."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from ..errors import UsageError
from ..reading.sidecars import VRT, sidecars_of
from ..settings import TRUTH_WORDS
from .discovery import Input, distinct, left_out, stem_of

RESOLUTION = re.compile(r"_[126]0m$")  # Sentinel-2's level 2A has most bands in several, each in a folder of its own
RESOLUTION_FOLDER = re.compile(r"/R[126]0m$")
SEPARATORS = "_-. "

Bands = dict[str, list[Input]]  # the files of one scene, by ending


def parse_endings(text: str) -> tuple[str, ...]:
    """Split a value such as `_B2,_B3,_B4`."""
    endings = tuple(ending.strip() for ending in text.split(",")) if text else ()
    if "" in endings or len(set(endings)) < len(endings):
        raise UsageError(f"--stack takes different endings with commas between them, such as _B2,_B3,_B4, not {text}")
    return endings


def parse_mosaic(text: str) -> bool:
    if text.lower() not in TRUTH_WORDS:
        raise UsageError(f"mosaic is true or false, not {text}")
    return TRUTH_WORDS[text.lower()]


def check_order(endings: Sequence[str], fitted: Sequence[str]) -> None:
    """Refuse a model's bands in another order. Other endings may be right: sensors number their bands differently."""
    given, known = ([ending.strip(SEPARATORS).casefold() for ending in each] for each in (endings, fitted))
    if [band for band in given if band in known] != [band for band in known if band in given]:
        raise UsageError(
            f"the model was fitted to the bands {','.join(fitted)} in this order, not {','.join(endings)}; "
            "leave out --stack to use the model's"
        )


def stacked(files: Sequence[Input], endings: Sequence[str], *, keep_others: bool = False) -> list[Input]:
    """Join the files whose stems differ only in `endings` into scenes, and leave out the scenes' other files.

    Files that belong to no such scene are left out too, unless `keep_others` takes them for whole scenes.
    """
    groups = _grouped(files, endings)
    if files and not groups and not keep_others:
        raise UsageError(f"--stack: no input's stem ends in {' or '.join(endings)}; the first is {files[0].name}")
    scenes = [_scene(common, bands, endings) for common, bands in _across_folders(groups, endings)]
    used = {path for scene in scenes for path in scene.bands}
    starts = {(RESOLUTION_FOLDER.sub("", at), common.rstrip(SEPARATORS).removesuffix("_SR")) for at, common in groups}
    unused = {file: _is_of_a_scene(file, starts) for file in files if file.path not in used}
    left_out([file.name for file in unused if unused[file]], "other files of a scene than the bands that are used")
    others = [file for file in unused if not unused[file]]
    if not keep_others:
        left_out([file.name for file in others], f"not named like the bands {','.join(endings)}", surprising=True)
    return sorted(distinct(scenes + others if keep_others else scenes))


def mosaic_of(tiles: Sequence[Input]) -> Input:
    """Make one scene of all `tiles`, and name it by their folder."""
    files = [tile.bands or (tile.path,) for tile in tiles]
    problem = next((f"tile {tile.name}: {tile.problem}" for tile in tiles if tile.problem), "")
    if odd := next((tile for tile, own in zip(tiles, files, strict=True) if len(own) != len(files[0])), None):
        problem = problem or f"tile {odd.name} is not made of as many band files as {tiles[0].name}"
    folder = os.path.commonpath([os.path.dirname(tile.path) for tile in tiles])
    name = _scene_name(os.path.basename(folder) or "mosaic", tiles[0])
    return Input(
        name,
        tiles[0].path,
        tuple(path for own in files for path in own),
        problem,
        len(tiles),
        tuple(tile.name for tile in tiles),
    )


def without_parts(files: Sequence[Input], named: Collection[str]) -> list[Input]:
    """Leave out the files that a VRT among them is built from, unless the user named them."""
    parts = {part for file in files if file.path.lower().endswith(VRT) for part in sidecars_of(file.path)}
    if not parts:
        return list(files)
    hidden = {*map(os.path.realpath, parts)} - {*map(os.path.realpath, named)}
    # A VRT that its own parts refer to stays, so that it fails by name.
    is_part = {file: os.path.realpath(file.path) in hidden and not _in_a_loop(file.path) for file in files}
    left_out([file.name for file in files if is_part[file]], "parts of a VRT")
    return [file for file in files if not is_part[file]]


def _in_a_loop(path: str) -> bool:
    nested = (part for part in sidecars_of(path, ()) if part.lower().endswith(VRT))
    return any(os.path.realpath(path) in map(os.path.realpath, sidecars_of(part)) for part in nested)


def _grouped(files: Sequence[Input], endings: Sequence[str]) -> dict[tuple[str, str], Bands]:
    """Sort band files by folder and by the rest of their stem. `_B02` also finds the finest, such as `_B02_10m`."""
    groups: dict[tuple[str, str], Bands] = defaultdict(lambda: defaultdict(list))
    longest_first, finest = sorted(endings, key=len, reverse=True), dict[tuple[str, str], str]()
    for file in sorted(files, key=lambda file: os.path.basename(file.path)):
        folder, stem = os.path.split(stem_of(file.path))
        if not stem.endswith(tuple(endings)) and (resolution := RESOLUTION.search(stem)):
            folder, stem = RESOLUTION_FOLDER.sub("", folder), stem[: resolution.start()]
            if finest.setdefault((folder, stem), resolution[0]) != resolution[0]:
                continue
        if ending := next((ending for ending in longest_first if stem.endswith(ending)), None):
            groups[folder, stem.removesuffix(ending)][ending].append(file)
    return groups


def _is_of_a_scene(file: Input, starts: Collection[tuple[str, str]]) -> bool:
    """Whether a file lies with a scene's bands and starts as they do, as a quality band or a thumbnail does."""
    folder, stem = os.path.split(stem_of(file.path))
    folder = RESOLUTION_FOLDER.sub("", folder)
    return any((folder, stem[:at]) in starts for at, char in enumerate(stem) if at == 0 or char in SEPARATORS)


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
    return Input(_scene_name(name, first), first.path, tuple(file.path for file in files), problem)


def _scene_name(name: str, first: Input) -> str:
    """A name with a dot in it gets an extension, or its end would be taken for one."""
    return name if stem_of(name) == name else name + os.path.splitext(first.path)[1]
