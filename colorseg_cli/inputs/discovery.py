"""Turn the paths that the user gave into a list of uniquely named files."""

import codecs
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import some_of
from ..reading.formats import SIGNATURES
from ..reading.products import SENTINEL_FILES
from ..reading.sidecars import HEADER, is_raw_scene
from ..support.layout import OUTPUT_FOLDERS, STATE_FOLDER
from ..support.signature import is_signed

IMAGE_EXTENSIONS = frozenset(
    [
        *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".webp", ".avif", ".heic", ".heif", ".hif"),
        *(".tif", ".tiff", ".btf", ".tf8", ".gtiff", ".svs", ".vrt", ".img", ".jp2", ".j2k", ".j2c", ".jpf", ".jpx"),
        *(".bmp", ".gif", ".ppm", ".pgm", ".pbm", ".pnm"),
    ]
)
OTHER_IMAGES = frozenset(  # of cameras, microscopes, editors and archives
    [
        *(".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".orf", ".rw2", ".raf", ".pef", ".srw", ".raw"),
        *(".czi", ".nd2", ".lif", ".lsm", ".oib", ".oir", ".vsi", ".ims", ".mrxs", ".isyntax", ".dcm", ".fits"),
        *(".psd", ".xcf", ".jxl", ".tga", ".exr", ".pcx", ".nc", ".hdf", ".h5", ".ecw", ".sid", ".bil", ".bsq", ".bip"),
    ]
)
NO_IMAGES = (".msk", ".ovr", ".json", ".geojson", ".xml", ".txt", ".csv", ".yaml", ".html", ".mat", ".seg")
IMAGE_STARTS = tuple(start for name in ("GTiff", "JPEG", "PNG", "JP2OpenJPEG", "GIF") for start in SIGNATURES[name])
LABEL_EXTENSIONS = IMAGE_EXTENSIONS | {".mat", ".seg", ".npy"}
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
SWATCH_SUFFIX = ".swatch.png"
SIGNED_EXTENSIONS = (".png", ".tif", ".tiff")  # of the pictures that colorseg writes
MOST_NAMED = 20
OWN = "written by colorseg"
SECOND_FORM = "inputs in a second format, such as a camera's raw files"
UNSUPPORTED = "images in other formats, or without their usual extension"

log = logging.getLogger(__name__)


class Input(NamedTuple):
    name: str  # relative to the folder that it was found in, or the bare name of a file that was given
    path: str  # absolute
    bands: tuple[str, ...] = ()  # the files of a stack in their order, `path` being the first
    problem: str = ""  # why they make no scene
    tiles: int = 0  # of a mosaic; `bands` then lists the files of one after another
    tile_names: tuple[str, ...] = ()


def find_inputs(
    paths: Iterable[str],
    *,
    extensions: Collection[str] = IMAGE_EXTENSIONS,
    skip: Iterable[str | None] = (),
    passes_over: Callable[[str], bool] = lambda path: False,
    links: bool = True,
    tell: bool = False,
) -> list[Input]:
    """List files in order of name, searching folders recursively but never those in `skip`.

    A search `passes_over` the paths that colorseg wrote. Without `links`, a file that can be reached
    under several names comes once. With `tell`, all that is left out is named.
    """
    skipped = {os.path.realpath(folder) for folder in skip if folder}
    search, found = _Search(extensions, tell), dict[str, str]()
    for path in paths:
        if os.path.isdir(path):
            root = os.path.realpath(path)
            for name in search.walk(root, "", skipped | {root}):
                if not passes_over(f"{root}/{name}"):
                    found.setdefault(f"{root.rstrip('/')}/{name}", name)
                else:
                    search.passed[f"{root}/{name}"] = name, OWN
                    search.inodes.discard(os.lstat(f"{root}/{name}").st_ino)
        else:
            folder, name = os.path.split(path)
            found.setdefault(os.path.join(os.path.realpath(folder), name), name)
    files = [Input(name, path) for path, name in found.items()]
    once = files if links or len(search.inodes) == len(files) else _once_each(files)
    if tell:
        stems = {stem_of(path) for path in found} if search.passed else set()
        passed = sorted(
            (name, SECOND_FORM if why == UNSUPPORTED and stem_of(path) in stems else why)
            for path, (name, why) in search.passed.items()
            if path not in found
        )
        for why in dict.fromkeys(why for _, why in passed):
            left_out([name for name, own in passed if own == why], why, surprising=why == UNSUPPORTED)
        if len(once) < len(files):
            left_out(sorted(file.name for file in {*files} - {*once}), "links to other inputs", surprising=True)
    return sorted(distinct(once))


def left_out(names: Sequence[str], why: str, *, surprising: bool = False) -> None:
    """Name what a run passes over. What the user may not expect is a warning, whose list is whole."""
    if names:
        level, most = (logging.WARNING, len(names)) if surprising else (logging.INFO, MOST_NAMED)
        log.log(level, "left out %d (%s): %s", len(names), why, some_of(names, most))


def longer_name(file: Input) -> Input:
    """Put the next folder of the path in front of the name."""
    parts = file.path.split("/")
    return file._replace(name="/".join(parts[max(len(parts) - file.name.count("/") - 2, 1) :]))


def stem_of(name: str) -> str:
    return os.path.splitext(name)[0]


def parse_file_list(data: bytes) -> list[str]:
    """Split a list of paths, one per line or separated by NUL. Windows PowerShell writes such lists in UTF-16."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16", "replace") if wide else os.fsdecode(data.removeprefix(codecs.BOM_UTF8))
    if "\0" in text:
        return [path for path in text.split("\0") if path]
    lines = text.replace("\r", "\n").split("\n")
    return [line if os.path.lexists(line) else line.strip().strip('"') for line in lines if line.strip()]


@dataclass
class _Search:
    extensions: Collection[str]
    thorough: bool  # whether to look into files with unknown extensions, to see if an image is passed over
    passed: dict[str, tuple[str, str]] = field(default_factory=dict)  # by path: the name, and why
    inodes: set[int] = field(default_factory=set)  # if there is one for each file, none is a link to another

    def walk(self, folder: str, prefix: str, closed: set[str]) -> Iterator[str]:
        """Yield relative names. `closed` holds the folders to stay out of, with the ancestors, since links can loop."""
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            yield prefix.rstrip("/") or "."  # it then fails by name, as an unreadable file does
            return
        headers = {name for name in entries if name.endswith((HEADER, HEADER.upper()))}
        is_product = "GRANULE" in entries and any(name in entries for name in SENTINEL_FILES)
        for name, entry in entries.items():
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            extension = name[name.rfind(".") :].lower()
            if name == STATE_FOLDER or name.startswith("._"):  # macOS keeps a file's attributes under such a name
                continue
            if not (is_folder or extension in self.extensions or (headers and is_raw_scene(name, headers))):
                why = UNSUPPORTED if self.thorough and name[0] != "." and _is_other_image(entry, extension) else ""
            elif name[0] == "." or name in SYSTEM_FOLDERS:
                why = "hidden, or kept by the system"
            elif name.endswith(SWATCH_SUFFIX) or (is_folder and name in OUTPUT_FOLDERS and STATE_FOLDER in entries):
                why = OWN
            elif (is_product and name != "GRANULE") or (name == "QI_DATA" and "IMG_DATA" in entries):
                why = "no bands of their Sentinel-2 product"
            elif not is_folder:
                if not entry.is_symlink():
                    self.inodes.add(entry.inode())
                yield prefix + name
                continue
            elif (real := os.path.realpath(entry.path)) not in closed:
                yield from self.walk(real, f"{prefix}{name}/", closed | {real})
                continue
            else:
                why = "" if os.path.isdir(f"{real}/{STATE_FOLDER}") else "masks, truth, or a link to a folder above"
            if why:
                self.passed[entry.path] = prefix + name + "/" * is_folder, why


def _is_other_image(entry: os.DirEntry[str], extension: str) -> bool:
    if extension in OTHER_IMAGES:
        return True
    with suppress(OSError):
        if extension not in NO_IMAGES and entry.is_file():
            with open(entry.path, "rb", buffering=0) as file:
                return file.read(16).startswith(IMAGE_STARTS)
    return False


def distinct(files: list[Input]) -> list[Input]:
    """Lengthen names until no two are the same."""
    while len(counts := Counter(file.name for file in files)) < len(files):
        files = [longer_name(file) if counts[file.name] > 1 else file for file in files]
    return files


def is_own_picture(path: str) -> bool:
    with suppress(OSError):
        return path.lower().endswith(SIGNED_EXTENSIONS) and os.path.isfile(path) and is_signed(path)
    return False


def _once_each(files: list[Input]) -> list[Input]:
    """Of the names of one file, keep the first that leads through no link."""
    by_file: dict[object, list[Input]] = defaultdict(list)
    for file in files:
        try:
            status = os.stat(file.path)
        except OSError:
            by_file[file.path].append(file)
        else:
            by_file[status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns].append(file)
    return [file for names in by_file.values() for file in (names if len(names) == 1 else _most_direct(names))]


def _most_direct(names: list[Input]) -> list[Input]:
    """Some network file systems give all files one number, so only a count of links proves a hard one."""
    names = sorted(names, key=_directness)
    if os.stat(names[0].path).st_nlink > 1:
        return names[:1]
    by_target: dict[str, Input] = {}
    for file in names:
        by_target.setdefault(os.path.realpath(file.path), file)
    return list(by_target.values())


def _directness(file: Input) -> tuple[bool, str]:
    return os.path.realpath(file.path) != file.path, file.name
