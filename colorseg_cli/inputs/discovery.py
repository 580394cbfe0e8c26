"""Turn the paths that the user gave into a list of uniquely named files."""

import codecs
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..reading.sidecars import HEADER, is_raw_scene
from ..support.layout import OUTPUT_FOLDERS, STATE_FOLDER
from ..support.signature import is_signed

IMAGE_EXTENSIONS = frozenset(
    [
        ".png",
        ".apng",
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".mpo",
        ".tif",
        ".tiff",
        ".btf",
        ".tf8",
        ".gtiff",
        ".svs",
        ".vrt",
        ".img",
        ".webp",
        ".avif",
        ".bmp",
        ".gif",
        ".ppm",
        ".pgm",
        ".pbm",
        ".pnm",
        ".jp2",
        ".j2k",
        ".j2c",
        ".jpf",
        ".jpx",
        ".heic",
        ".heif",
        ".hif",
    ]
)
LABEL_EXTENSIONS = IMAGE_EXTENSIONS | {".mat", ".seg", ".npy"}
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
SWATCH_SUFFIX = ".swatch.png"
SIGNED_EXTENSIONS = (".png", ".tif", ".tiff")  # of the pictures that colorseg writes


class Input(NamedTuple):
    name: str  # relative to the folder that it was found in, or the bare name of a file that was given
    path: str  # absolute
    bands: tuple[str, ...] = ()  # the files of a stack in their order, `path` being the first
    problem: str = ""  # why they make no scene


def find_inputs(
    paths: Iterable[str],
    *,
    extensions: Collection[str] = IMAGE_EXTENSIONS,
    skip: Iterable[str | None] = (),
    own_pictures: bool = True,
    links: bool = True,
) -> list[Input]:
    """List files in order of name, searching folders recursively but never those in `skip`.

    Without `own_pictures`, a search passes over what colorseg wrote. Without `links`, a file that can be reached
    under several names comes once.
    """
    skipped = {os.path.realpath(folder) for folder in skip if folder}
    found: dict[str, str] = {}
    for path in paths:
        if os.path.isdir(path):
            root = os.path.realpath(path)
            for name in _walk(root, "", extensions, skipped | {root}):
                if own_pictures or not _is_own_picture(f"{root}/{name}"):
                    found.setdefault(f"{root.rstrip('/')}/{name}", name)
        else:
            folder, name = os.path.split(path)
            found.setdefault(os.path.join(os.path.realpath(folder), name), name)
    files = [Input(name, path) for path, name in found.items()]
    return sorted(distinct(files if links else _once_each(files)))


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


def _walk(folder: str, prefix: str, extensions: Collection[str], closed: set[str]) -> Iterator[str]:
    """Yield relative names. `closed` holds the folders to stay out of, with the ancestors, since links can loop."""
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError:
        yield prefix.rstrip("/") or "."  # it then fails by name, as an unreadable file does
        return
    passed_over = SYSTEM_FOLDERS + (OUTPUT_FOLDERS if os.path.isdir(os.path.join(folder, STATE_FOLDER)) else ())
    headers = {entry.name for entry in entries if entry.name.endswith((HEADER, HEADER.upper()))}
    for entry in entries:
        name = entry.name
        if name.startswith(".") or name.endswith(SWATCH_SUFFIX):
            continue
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            real = os.path.realpath(entry.path)
            if name not in passed_over and real not in closed:
                yield from _walk(real, f"{prefix}{name}/", extensions, closed | {real})
        elif name[name.rfind(".") :].lower() in extensions or (headers and is_raw_scene(name, headers)):
            yield prefix + name


def distinct(files: list[Input]) -> list[Input]:
    """Lengthen names until no two are the same."""
    while len(counts := Counter(file.name for file in files)) < len(files):
        files = [longer_name(file) if counts[file.name] > 1 else file for file in files]
    return files


def _is_own_picture(path: str) -> bool:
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
