"""Pair inputs with their ground truth, masks or zones."""

import functools
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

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
from .discovery import IMAGE_EXTENSIONS, LABEL_EXTENSIONS, Input, find_inputs, stem_of

# Find the files that are named like an input: by relative path, or else by a stem that is unique on both sides.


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


# Choose among the files that are named like an input, which may be label maps, annotations, photos or notes.

JPEG_EXTENSIONS = (".jpg", ".jpeg")
NOTES = (".txt", ".csv", ".zip")  # these are taken for annotations only if there are no others


class Pairing(NamedTuple):
    partners: list[Paired]  # for each input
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


def partners_of(found: Candidates, role: str) -> Paired:
    files, problem, several = found
    if files and (unread := unread_format(files[0].name)):
        return Paired(problem=f"{role} {files[0].path}: {unread}")
    if len(files) > 1 and not several and not all(file.name.endswith(".seg") for file in files):
        return Paired(problem=ambiguity(files, role))
    return Paired(problem=problem) if problem else Paired(tuple(file.path for file in files))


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


# Pair inputs with their ground truth, masks or zones: files that are named like them, or one file for all.

PARTNER_EXTENSIONS = LABEL_EXTENSIONS | {*ANNOTATION_EXTENSIONS, *UNREAD_FORMATS}
MAX_COLLECTIONS = 8  # a folder with more annotation files has one for each image


class Location(NamedTuple):
    """Where masks, truth or zones are: one file, or a folder of files named `<stem><suffix>.<extension>`."""

    path: str
    suffix: str = ""
    layer: str = ""  # of a GeoPackage

    def __str__(self) -> str:
        return f"{self.path}:{self.layer}" if self.layer else self.path

    def includes(self, file: Input) -> bool:
        """Whether a file is one of these, lying among the images and told from them by its suffix."""
        return bool(self.suffix and stem_of(file.name).endswith(self.suffix))


class TruthPairing(NamedTuple):
    files: list[tuple[Paired, ...]]  # for each input, what it has in each location that has anything for it
    unpaired: list[Input]  # truth that belongs to no input


def pair_truth(inputs: Sequence[Input], locations: Sequence[Location], *, required: bool = True) -> TruthPairing:
    """Find each input's truth in all `locations`. If it is `required`, one of them must have some."""
    pairings = [pair(inputs, each, "truth", required=required and len(locations) == 1) for each in locations]
    files = []
    for index, file in enumerate(inputs):
        found = tuple(each.partners[index] for each in pairings if each.partners[index].found)
        files.append((_missing(file, locations, "truth"),) if required and locations and not found else found)
    return TruthPairing(files, [file for each in pairings for file in each.unpaired])


def pair(inputs: Sequence[Input], location: Location, role: str, *, required: bool = True) -> Pairing:
    """Find each input's files. It has several if they are `.seg` files, or lie in a folder that is named like it."""
    if os.path.isfile(location.path):
        partners, unpaired = _with_file(inputs, os.path.abspath(location.path), location.suffix, role)
    else:
        partners, unpaired = _with_folder(inputs, location.path, location.suffix, role)
    if required:
        partners = _required(inputs, partners, location, role)
    elif len(inputs) > 1:
        partners = [found._replace(optional=found.shared) for found in partners]
    return Pairing(partners, unpaired)


def pair_images(label_maps: Sequence[Input], folder: str | None) -> list[Paired]:
    """Find the image that each label map was made of. Here a photo is just what is wanted."""
    if folder is None:
        return [Paired()] * len(label_maps)
    if os.path.isfile(folder):
        return pair(label_maps, Location(folder), "image").partners
    namesakes = Namesakes(label_maps, _others_in(folder, label_maps, IMAGE_EXTENSIONS), "")
    partners = [partners_of(found, "image") for found in namesakes.of_each("image")]
    return _required(label_maps, partners, Location(folder), "image")


def _required(inputs: Sequence[Input], partners: list[Paired], location: Location, role: str) -> list[Paired]:
    pairs = zip(inputs, partners, strict=True)
    return [each if each.found else _missing(file, [location], role) for file, each in pairs]


def _missing(file: Input, locations: Sequence[Location], role: str) -> Paired:
    stem = os.path.basename(stem_of(file.name))
    return Paired(problem=f"no {role} named {' or '.join(f'{stem}{at.suffix}.* in {at.path}' for at in locations)}")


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
    named = pair_by_name(inputs, [Input(os.path.basename(path), path)], suffix, role)
    if layers or any(partners != Paired() for partners in named.partners):
        return named
    return Pairing([Paired((path,), shared=True, by_place=True)] * len(inputs), [])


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
        return Pairing([Paired(tuple(collections), shared=True, by_place=True)] * len(inputs), [])
    others = [file.path for file in files if not is_jpeg(file.name) and not file.name.endswith(NOTES)]
    if not collections and len(others) == 1 and (annotations or unread_format(others[0])):
        return _with_file(inputs, others[0], suffix, role)  # says what is wrong with it
    return named


def _with_listed(inputs: Sequence[Input], collections: dict[str, list[Layer]], role: str) -> Pairing:
    """Pair by the names that COCO files list, as if each were a file."""
    listed = [
        (Input(layer.image, path), Paired((path,), shared=True, entry=index))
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
        partners.append(Paired(problem=problem) if problem or not found else entries[found[0]])
    return Pairing(partners, [entry for entry in entries if entry not in claimed])


def _shared_layers(path: str) -> list[Layer]:
    """A vector file is one layer whatever it holds, so a run with nothing to do need not load GDAL to see that."""
    return [Layer([])] if path.lower().endswith(VECTOR_EXTENSIONS) else read_layers(path, shared=True)


def _lists_images(layers: list[Layer]) -> bool:
    return len(layers) != 1 or layers[0].listed
