"""The strokes folder while `paint` holds it. A change is on disk before it counts, and sending it twice is harmless."""

import fcntl
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from typing import NamedTuple

from ..errors import BusyError, InputError, UsageError, naming
from ..inputs.discovery import Input
from ..inputs.pairing import Location, pair
from ..reading.truth.classes import IGNORED, name_key, usual_name
from ..reading.truth.strokes import (
    CLASS_LIST,
    ERASER,
    EXTENSION,
    MAX_BYTES,
    MAX_ID,
    PaintedClass,
    Sheet,
    Stroke,
    classes_text,
    is_strokes_folder,
    read_classes,
    read_sheet,
)
from ..writing.atomic import PARTIAL, publish_durably, remove_partials
from ..writing.class_colors import class_color

MAX_CLASSES = 64
MOST_SEEN = 24  # from so many images on, only painted ones are added, since each makes every fit slower


class Painting(NamedTuple):
    """All that has been painted, at one moment. Images go by their number."""

    classes: tuple[PaintedClass, ...]
    sheets: Mapping[int, Sheet]


class StrokesFolder:
    """Threads may share it. `painting` is replaced and never changed, so they may keep it as long as they like."""

    def __init__(self, root: str, images: Sequence[Input]) -> None:
        self.root, self.class_list = root, os.path.join(root, CLASS_LIST)
        self._lock = threading.RLock()
        self._descriptor = _held(root)
        if not is_strokes_folder(root):
            publish_durably(self.class_list, classes_text([]))
        self._images, (paired, _) = images, pair(images, Location(root), "strokes", required=False)
        self._paths = {number: own.only("strokes") for number, own in enumerate(paired) if own.found}
        with naming(self.class_list):
            classes = tuple(read_classes(self.class_list))
        sheets = {}
        for number, path in self._paths.items():
            with naming(path):
                sheets[number] = read_sheet(path)
        self.painting = Painting(classes, sheets)

    def close(self) -> None:
        """Wait for a change that is under way, and let no other begin."""
        self._lock.acquire()
        os.close(self._descriptor)

    def path(self, number: int) -> str:
        """Where an image's strokes are, or will be. Those of a namesake from elsewhere may have taken the name."""
        with self._lock:
            if number not in self._paths:
                stem, endings = os.path.join(self.root, self._images[number].name), (f"~{n}" for n in count(2))
                paths = (stem + ending + EXTENSION for ending in chain([""], endings))
                self._paths[number] = next(path for path in paths if not os.path.lexists(path))
            return self._paths[number]

    @property
    def last_painted(self) -> int | None:
        painted = [number for number, sheet in self.painting.sheets.items() if sheet.strokes]
        return max(painted, key=lambda number: os.stat(self._paths[number]).st_mtime_ns, default=None)

    def add(self, number: int, shape: tuple[int, int], stroke: Stroke) -> None:
        """Add a stroke, and forget those that were undone."""
        with self._lock:
            sheet = self.painting.sheets.get(number, Sheet("", shape))
            with naming(self.path(number)):
                sheet.check_shape(shape)
            if stroke.id not in (each.id for each in sheet.strokes):
                self._store(number, sheet._replace(strokes=(*sheet.standing, stroke)))

    def set_undone(self, number: int, stroke: str, *, undone: bool) -> None:
        with self._lock:
            if sheet := self.painting.sheets.get(number):
                strokes = tuple(each._replace(undone=undone) if each.id == stroke else each for each in sheet.strokes)
                self._store(number, sheet._replace(strokes=strokes))

    def add_seen(self, shapes: Mapping[int, tuple[int, int]]) -> None:
        """Note images that the painter has looked at and left alone."""
        with self._lock:
            for number, shape in shapes.items():
                if number not in self.painting.sheets and len(self.painting.sheets) < MOST_SEEN:
                    self._store(number, Sheet("", shape))

    def add_class(self, name: str, value: str | None = None, taken: Iterable[int] = ()) -> PaintedClass:
        """It gets none of the ids that are `taken`."""
        with self._lock:
            classes = self.painting.classes
            if len(classes) >= MAX_CLASSES:
                raise InputError(f"there can be at most {MAX_CLASSES} classes")
            free = min(set(range(1, MAX_ID + 1)).difference(taken, (each.id for each in classes)))
            colors = (f"#{class_color(label).hex()}" for label in range(1, MAX_ID))
            color = next(color for color in colors if color not in (each.color for each in classes))
            added = PaintedClass.parse({"id": free, "name": name, "color": color, "value": value})
            self._store_classes([*classes, added])
            return added

    def change_class(self, paint: int, **changes: str | None) -> None:
        with self._lock:
            changed = PaintedClass.parse(self.class_of(paint)._asdict() | changes)
            self._store_classes([changed if each.id == paint else each for each in self.painting.classes])

    def remove_class(self, paint: int) -> None:
        """Its strokes go first, so that the folder is sound wherever this is cut short."""
        with self._lock:
            for number, sheet in self.painting.sheets.items():
                if (others := tuple(each for each in sheet.strokes if each.paint != paint)) != sheet.strokes:
                    self._store(number, sheet._replace(strokes=others))
            self._store_classes([each for each in self.painting.classes if each.id != paint])

    def class_of(self, paint: int) -> PaintedClass:
        if found := next((each for each in self.painting.classes if each.id == paint), None):
            return found
        raise InputError("that class has been removed")

    def _store(self, number: int, sheet: Sheet) -> None:
        for paint in {stroke.paint for stroke in sheet.standing} - {ERASER}:
            self.class_of(paint)
        path = self.path(number)
        sheet = sheet._replace(
            image=os.path.relpath(self._images[number].path, os.path.realpath(os.path.dirname(path)))
        )
        if len(text := sheet.text()) > MAX_BYTES:
            raise InputError(f"the strokes of one image can take at most {MAX_BYTES >> 20} MB")
        publish_durably(path, text)
        os.utime(self.root)  # for Make, which sees no change in a subfolder
        self.painting = self.painting._replace(sheets={**self.painting.sheets, number: sheet})

    def _store_classes(self, classes: Sequence[PaintedClass]) -> None:
        _check_names(each.name for each in classes)
        publish_durably(self.class_list, classes_text(classes))
        self.painting = self.painting._replace(classes=tuple(classes))


def strays_in(root: str, images: Sequence[Input]) -> list[str]:
    """Name the files with strokes that belong to none of these images."""
    unpaired = pair(images, Location(root), "strokes", required=False).unpaired if is_strokes_folder(root) else []
    with suppress(InputError):
        unpaired = [file for file in unpaired if read_sheet(file.path).standing]
    return [file.name for file in unpaired]


def _check_names(names: Iterable[str]) -> None:
    keys = set()
    for name in names:
        if usual_name(name) == IGNORED:
            raise InputError(f"{name} means unlabeled, so no class can be called that")
        if name_key(name) in keys:
            raise InputError(f"there is a class called {name} already")
        keys.add(name_key(name))


def _held(root: str) -> int:
    """Make the folder, and lock it until the returned descriptor is closed or the process ends."""
    try:
        os.makedirs(root, exist_ok=True)
        descriptor = os.open(root, os.O_RDONLY)
    except OSError as error:
        raise UsageError(f"cannot keep strokes in {root}: {error.strerror}; choose a folder with --strokes") from None
    if not is_strokes_folder(root) and not all(name.endswith(PARTIAL) for name in os.listdir(root)):
        raise UsageError(f"{root} holds other files than those of colorseg paint; choose a folder with --strokes")
    with suppress(OSError):  # some network file systems have no locks
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(f"another colorseg paint is using {root}") from None
    for folder, _, _ in os.walk(root):
        remove_partials(folder)
    return descriptor
