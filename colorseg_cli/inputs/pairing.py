"""Pair inputs with their ground truth, masks or zones: files that are named like them, or one file for all."""

import filecmp
import functools
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import NamedTuple
from urllib.parse import unquote

from ..errors import InputError, UsageError
from ..reading.annotations.formats import (
    ANNOTATION_EXTENSIONS,
    UNREAD_FORMATS,
    VECTOR_EXTENSIONS,
    UnreadFormat,
    is_annotation,
    read_layers,
    unread_format,
)
from ..reading.annotations.layer import Layer
from ..reading.truth.paired import Paired
from ..reading.truth.strokes import EXTENSION as STROKES
from ..reading.truth.strokes import is_strokes_folder, read_sheet
from ..support.layout import STATE_FOLDER
from .discovery import IMAGE_EXTENSIONS, LABEL_EXTENSIONS, Input, find_inputs, stem_of

JPEG_EXTENSIONS = (".jpg", ".jpeg")
NOTES = (".txt", ".csv", ".zip")  # these are taken for annotations only if there are no others
EXTENSIONS = LABEL_EXTENSIONS | {*ANNOTATION_EXTENSIONS, *UNREAD_FORMATS}
MAX_COLLECTIONS = 8  # a folder with more annotation files has one for each image
UPLOAD_PREFIX = re.compile(r"(?<![^/])([0-9a-f]{8})(-|__)(?=[^/]+$)")  # Label Studio's, unless all are dates


class Rule(NamedTuple):
    """A file fits an input if they have a key in common. Names are relative paths without suffix and extension."""

    of_input: Callable[[str, str], str]  # from its name and its extension
    of_file: Callable[[str], list[str]]
    several: bool = False  # whether an input may have several such files


# The first rule that finds anything decides. The examples are for the input `day1/a.jpg`.
RULES = (
    Rule(lambda name, extension: name + extension, lambda name: [name]),  # day1/a.jpg.png
    Rule(lambda name, _: name, lambda name: [name]),  # day1/a.png
    Rule(lambda name, _: name, lambda name: _endings(name)[1:-1]),  # export/day1/a.png
    Rule(lambda name, _: name.rpartition("/")[2], lambda name: [name.rpartition("/")[2]]),  # anywhere/a.png
    Rule(lambda name, _: name, lambda name: [name.rpartition("/")[0]], several=True),  # day1/a/ann.png, day1/a/bo.png
)


class Location(NamedTuple):
    """Where masks, truth or zones are: one file, or a folder of files named `<stem><suffix>.<extension>`."""

    path: str
    suffix: str = ""
    layer: str = ""  # of a GeoPackage
    pairer: "Callable[[Sequence[Input]], Pairing] | None" = None  # of a folder that knows whose its files are

    @staticmethod
    def parse(text: str, suffix: str = "") -> "Location":
        """Read a path, or `FILE.gpkg:LAYER`."""
        layered = None if os.path.exists(text) else re.fullmatch(r"(.+?\.gpkg):(.+)", text, re.IGNORECASE)
        return Location(layered[1], suffix, layered[2]) if layered else Location(text, suffix)

    def __str__(self) -> str:
        return f"{self.path}:{self.layer}" if self.layer else self.path

    def includes(self, file: Input) -> bool:
        """Whether a file is one of these, lying among the images and told from them by its suffix."""
        return bool(self.suffix and stem_of(file.name).endswith(self.suffix))


class Pairing(NamedTuple):
    paired: list[Paired]  # for each input
    unpaired: list[Input]  # files that belong to no input


class Match(NamedTuple):
    """The files that are named like one input."""

    files: list[Input]
    problem: str = ""  # why they cannot be taken for this input's
    several: bool = False  # see `Rule`


class TruthPairing(NamedTuple):
    files: list[tuple[Paired, ...]]  # for each input, what it has in each location that has anything for it
    unpaired: list[Input]  # truth that belongs to no input


def locations_of(texts: Sequence[str], suffixes: Sequence[str] = ()) -> tuple[Location, ...]:
    """The nth suffix belongs to the nth path. A single one serves each folder that has files with it."""
    if len(texts) > 1 and len(suffixes) == 1:
        suffixes = [suffixes[0] if _has_suffix(text, suffixes[0]) else "" for text in texts]
    locations = tuple(map(Location.parse, texts, chain(suffixes, repeat(""))))
    if missing := [each.path for each in locations if not os.path.exists(each.path)]:
        raise UsageError(f"{missing[0] or 'an empty path'} does not exist")
    return locations


def pair_truth(inputs: Sequence[Input], locations: Sequence[Location], *, required: bool = True) -> TruthPairing:
    """Find each input's truth in all `locations`. If it is `required`, one of them must have some."""
    pairings = [pair(inputs, each, "truth", required=required and len(locations) == 1) for each in locations]
    files = []
    for index, file in enumerate(inputs):
        found = tuple(each.paired[index]._replace(needed=required) for each in pairings if each.paired[index].found)
        files.append((_missing(file, locations, "truth"),) if required and locations and not found else found)
    return TruthPairing(files, [file for each in pairings for file in each.unpaired])


def pair(inputs: Sequence[Input], location: Location, role: str, *, required: bool = True) -> Pairing:
    """Find each input's files. It has several if they are `.seg` files, or lie in a folder that is named like it."""
    if location.pairer:
        paired, unpaired = location.pairer(inputs)
    elif os.path.isfile(location.path):
        paired, unpaired = _with_file(inputs, os.path.abspath(location.path), location.suffix, role)
    elif is_strokes_folder(location.path):
        paired, unpaired = _with_strokes(inputs, location.path, role)
    elif role == "mask" and os.path.isfile(f"{location.path}/{STATE_FOLDER}/segment.jsonl") and not location.suffix:
        paired, unpaired = _with_folder(inputs, os.path.join(location.path, "labels"), "", role)
    else:
        paired, unpaired = _with_folder(inputs, location.path, location.suffix, role)
    if location.layer:
        paired = [each._replace(layer=location.layer) for each in paired]
    if required:
        paired = _required(inputs, paired, location, role)
    elif len(inputs) > 1:
        paired = [found._replace(optional=found.shared) for found in paired]
    return Pairing(paired, unpaired)


def pair_images(label_maps: Sequence[Input], folder: str | None) -> list[Paired]:
    """Find the image that each label map was made of. Here a photo is just what is wanted."""
    if folder is None:
        return [Paired()] * len(label_maps)
    if os.path.isfile(folder):
        return pair(label_maps, Location(folder), "image").paired
    matches = _matches(label_maps, _others_in(folder, label_maps, IMAGE_EXTENSIONS), "", "image")
    paired = [_paired(match, "image") for match in matches]
    return _required(label_maps, paired, Location(folder), "image")


def pair_by_name(inputs: Sequence[Input], files: Sequence[Input], role: str) -> list[Match]:
    """Find the one of `files` that is named like each input, if there is one."""
    return [
        Match(found, problem or (_ambiguity(found, role) if found[1:] else ""))
        for found, problem, _ in _matches(inputs, files, "", role)
    ]


def _required(inputs: Sequence[Input], paired: list[Paired], location: Location, role: str) -> list[Paired]:
    pairs = zip(inputs, paired, strict=True)
    return [each if each.found else _missing(file, [location], role) for file, each in pairs]


def _missing(file: Input, locations: Sequence[Location], role: str) -> Paired:
    stem = os.path.basename(stem_of(file.name))
    return Paired(problem=f"no {role} named {' or '.join(f'{stem}{at.suffix}.* in {at.path}' for at in locations)}")


def _has_suffix(path: str, suffix: str) -> bool:
    names = (name for _, _, names in os.walk(path) for name in names) if os.path.isdir(path) else [path]
    return any(stem_of(name).endswith(suffix) for name in names)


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
        return Pairing([Paired((path,), shared=True)] * len(inputs), [])
    named = _by_name(inputs, [Input(os.path.basename(path), path)], suffix, role)
    if layers or any(paired != Paired() for paired in named.paired):
        return named
    return Pairing([Paired((path,), shared=True, by_place=True)] * len(inputs), [])


def _with_folder(inputs: Sequence[Input], folder: str, suffix: str, role: str) -> Pairing:
    files = _others_in(folder, inputs, EXTENSIONS)
    annotations = [file.path for file in files if is_annotation(file.name)]
    if annotations:
        files = _without_annotated(inputs, files, suffix, annotations[:MAX_COLLECTIONS])
    named = _by_name(inputs, files, suffix, role)
    if len(annotations) > MAX_COLLECTIONS or any(not _is_jpeg(path) for each in named.paired for path in each.paths):
        return named

    # Nothing is named like an input, so the folder may hold one file for all.
    collections = {}
    for path in annotations:
        with suppress(InputError):
            collections[path] = _shared_layers(path)
    if listing := {path: layers for path, layers in collections.items() if _lists_images(layers)}:
        return _with_listed(inputs, listing, role)
    if len(collections) == 1 and not next(iter(collections.values()))[0].in_pixels:
        return Pairing([Paired(tuple(collections), shared=True, by_place=True)] * len(inputs), [])
    others = [file.path for file in files if not _is_jpeg(file.name) and not file.name.endswith(NOTES)]
    if not collections and len(others) == 1 and (annotations or unread_format(others[0])):
        return _with_file(inputs, others[0], suffix, role)  # says what is wrong with it
    return named


def _with_strokes(inputs: Sequence[Input], folder: str, role: str) -> Pairing:
    """Strokes know the path of their image. They go by name only to a copy of it, or if it is no longer there."""
    files, origins = find_inputs([folder], extensions=[STROKES]), {}
    for file in files:
        with suppress(InputError):
            origins[file] = os.path.normpath(os.path.join(os.path.dirname(file.path), read_sheet(file.path).image))
    paths = {each.path for each in inputs}
    by_path = {path: file for file, path in origins.items() if path in paths}
    others, found = [file for file in files if file not in by_path.values()], []
    for each, match in zip(inputs, _matches(inputs, others, "", role), strict=True):
        fitting = [file for file in match.files if not _differs(origins.get(file, ""), each.path)]
        found.append(Match([by_path[each.path]]) if each.path in by_path else match if fitting else Match([]))
    claimed = {file for match in found for file in match.files}
    return Pairing([_paired(match, role) for match in found], [file for file in files if file not in claimed])


def _differs(first: str, second: str) -> bool:
    with suppress(OSError):
        return not filecmp.cmp(first, second)
    return False


def _with_listed(inputs: Sequence[Input], collections: dict[str, list[Layer]], role: str) -> Pairing:
    """Pair by the names that COCO files list, as if each were a file."""
    listed = [
        (Input(layer.image, path), Paired((path,), shared=True, entry=index), bool(layer.features))
        for path, layers in collections.items()
        for index, layer in enumerate(layers)
    ]
    matches = _matches(inputs, [entry for entry, *_ in listed], "", role)
    prefixes = [UPLOAD_PREFIX.search(entry.name) for entry, *_ in listed]
    if not any(match.files for match in matches) and not all(each[1].isdigit() for each in prefixes if each):
        listed = [
            (Input(unquote(UPLOAD_PREFIX.sub("", at.name)), at.path), files, drawn) for at, files, drawn in listed
        ]
        matches = _matches(inputs, [entry for entry, *_ in listed], "", role)

    entries, drawn_on = {entry: files for entry, files, _ in listed}, {entry for entry, _, drawn in listed if drawn}
    paired, claimed = [], set[Input]()
    for file, (found, problem, several) in zip(inputs, matches, strict=True):
        found = [] if several else [each for each in found if _same_name(each.name, file.name)] or found
        claimed.update(found)
        if len({each.name for each in found}) == 1:  # each of several exports may list all images
            found = [each for each in found if each in drawn_on] or found[:1]
        if len(found) > 1:
            problem = _ambiguity(found, role)
        paired.append(Paired(problem=problem) if problem or not found else entries[found[0]])
    return Pairing(paired, [entry for entry in entries if entry in drawn_on and entry not in claimed])


def _by_name(inputs: Sequence[Input], files: Sequence[Input], suffix: str, role: str) -> Pairing:
    """Photos and notes may have an input's stem too, so each kind of file is matched apart.

    An input takes the first kind that it has: label maps, annotations, formats that are not read, and last JPEGs.
    """
    files = [file for file in files if stem_of(file.name).endswith(suffix)]
    annotations = [file for file in files if is_annotation(file.name)]
    unread = [file for file in files if unread_format(file.name)]
    rasters = sorted({*files} - {*annotations, *unread})
    pictures, drawn, others = (_matches(inputs, kind, suffix, role) for kind in (rasters, annotations, unread))
    claimed = {file for match in (*pictures, *drawn) for file in match.files}

    maps = [_maps_among(*both) for both in zip(pictures, drawn, strict=True)]
    has_maps, has_drawn = (any(match.files for match in kind) for kind in (maps, drawn))
    jpegs = [match if all(_is_jpeg(file.name) for file in match.files) else Match([]) for match in pictures]
    if has_maps:
        drawn = [
            Match([]) if own.files or _is_metadata(match) else match for own, match in zip(maps, drawn, strict=True)
        ]
    if has_maps or has_drawn:
        others = [Match([file for file in match.files if not file.name.endswith(NOTES)]) for match in others]
    ranked = zip(maps, drawn, others, jpegs, strict=True)
    paired = [_paired(next((match for match in kinds if match.files), Match([])), role) for kinds in ranked]

    if has_maps or not has_drawn:
        return Pairing(paired, [file for file in rasters if file not in claimed and not _is_jpeg(file.name)])
    return Pairing(paired, [file for file in annotations if file not in claimed and _layers_in(file.path)])


def _matches(inputs: Sequence[Input], files: Sequence[Input], suffix: str, role: str) -> list[Match]:
    """Apply the `RULES` to each input."""
    if not files:
        return [Match([])] * len(inputs)
    names = [_normal(stem_of(file.name).removesuffix(suffix)) for file in files]
    nested = set(names) if any("/" in name for name in names) else set()
    own_names = [_full_name(file, nested) for file in inputs]
    matches, nearby = dict[int, Match](), functools.cache(_mirrored_folders)
    for rule in RULES:
        if len(matches) == len(inputs):
            break
        by_key = defaultdict(list)
        for file, name in zip(files, names, strict=True):
            for key in rule.of_file(name):
                by_key[key].append(file)
        keys = [rule.of_input(*name) for name in own_names]
        uses = Counter(keys)
        for index, key in enumerate(keys):
            if index in matches or not (found := by_key.get(key)):
                continue
            problem = ""
            if uses[key] > 1:
                listed = ", ".join(each.name for each in found)
                problem = f"ambiguous pairing: the {role} {listed} fits {uses[key]} files with this stem"
            elif not rule.several and (owner := _other_owner(inputs[index], found[0], nearby)):
                problem = f"no {role} of its own: {found[0].name} is that of {owner}"
            matches[index] = Match(found, problem, rule.several and not problem)
    return [matches.get(index, Match([])) for index in range(len(inputs))]


def _full_name(file: Input, names: Collection[str]) -> tuple[str, str]:
    """Return an input's name and extension. The name takes in the folders above it, as far as one of `names` does.

    A file that was given as `photos/day2/a.png` is called `a.png`, but its mask is `day2/a.png`.
    """
    name, extension = os.path.splitext(_normal(file.name))
    if names and (path := _normal(stem_of(file.path))).endswith(name):
        longer = (ending for ending in _endings(path) if len(ending) > len(name))
        name = next((ending for ending in longer if ending in names or ending + extension in names), name)
    return name, extension


def _other_owner(file: Input, found: Input, nearby: Callable[[str, str, str], dict[str, set[str]]]) -> str | None:
    """Look for an image that is no input, but lies where the path of the file that was `found` points."""
    folder, name = os.path.split(file.path)
    for mirrored, names in nearby(folder, os.path.dirname(found.name), os.path.dirname(found.path)).items():
        if name in names and os.path.realpath(other := os.path.join(mirrored, name)) != os.path.realpath(file.path):
            return other
    return None


def _mirrored_folders(folder: str, relative: str, found_in: str) -> dict[str, set[str]]:
    """List the folders near `folder` that a file's `relative` folder mirrors, with what they hold."""
    if relative and folder.endswith(f"/{relative}"):
        return {}
    folders, common = {}, os.path.commonpath([folder, found_in])
    for _ in range(2 + relative.count("/") if relative else 1):
        if len(folder := os.path.dirname(folder)) <= len(common):
            break
        mirrored = os.path.normpath(os.path.join(folder, relative))
        if os.path.isdir(mirrored) and os.access(mirrored, os.R_OK):
            folders[mirrored] = set(os.listdir(mirrored))
    return folders


def _paired(match: Match, role: str) -> Paired:
    files, problem, several = match
    if files and (unread := unread_format(files[0].name)):
        return Paired(problem=f"{role} {files[0].path}: {unread}")
    if len(files) > 1 and not several and not all(file.name.endswith(".seg") for file in files):
        return Paired(problem=_ambiguity(files, role))
    return Paired(problem=problem) if problem else Paired(tuple(file.path for file in files))


def _maps_among(pictures: Match, drawn: Match) -> Match:
    """Leave out JPEGs, and the picture that an annotation was drawn on."""
    files = [file for file in pictures.files if not _is_jpeg(file.name)]
    photos = [layer.image for file in drawn.files if files for layer in _layers_in(file.path)]
    return pictures._replace(files=[file for file in files if not any(_same_name(file.name, each) for each in photos)])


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
    from ..reading.truth.files import is_photo

    listed = {os.path.join(os.path.dirname(path), layer.image) for path, layer in layers if layer.listed}
    photos = {
        (folder, kind) for (folder, kind), (one, *_) in groups.items() if one.path in listed or is_photo(one.path)
    }
    return [file for file in files if (os.path.dirname(file.path), os.path.splitext(file.path)[1]) not in photos]


def _is_metadata(match: Match) -> bool:
    """Whether the files are JSON of another layout than annotations have."""
    try:
        for file in match.files:
            read_layers(file.path)
    except InputError as error:
        return isinstance(error, UnreadFormat)
    return False


def _layers_in(path: str) -> list[Layer]:
    try:
        return read_layers(path)
    except InputError:
        return []


def _shared_layers(path: str) -> list[Layer]:
    """A vector file is one layer whatever it holds, so a run with nothing to do need not load GDAL to see that."""
    return [Layer([])] if path.lower().endswith(VECTOR_EXTENSIONS) else read_layers(path, shared=True)


def _lists_images(layers: list[Layer]) -> bool:
    return len(layers) != 1 or layers[0].listed


def _ambiguity(files: list[Input], role: str) -> str:
    return f"ambiguous pairing: its {role} could be any of {', '.join(file.name for file in files)}"


def _same_name(first: str, second: str) -> bool:
    return os.path.basename(first) == os.path.basename(second)


def _is_jpeg(name: str) -> bool:
    return name.lower().endswith(JPEG_EXTENSIONS)


def _endings(path: str) -> list[str]:
    """`a/b/c`, `b/c`, `c`."""
    parts = path.strip("/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _normal(name: str) -> str:
    """macOS and other systems store accented letters differently."""
    return unicodedata.normalize("NFC", name)
