"""The strokes folder that `paint` keeps, and its files as truth. Imports nothing heavy.

The folder has a list of classes, and a file for each image that the painter has seen, named like the image. That holds
the strokes as they were made, so a file stays small however large its image is, and any stroke can be undone.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from ...errors import InputError

FORMAT, VERSION = "colorseg-strokes", 1
CLASS_LIST, EXTENSION = f"{FORMAT}.json", ".strokes"
ERASER = 0  # in place of a class's id
MAX_ID, MAX_NAME, MAX_SIZE, MAX_PLACE = 255, 100, 4096, 1 << 30
MAX_BYTES = 64 << 20


class PaintedClass(NamedTuple):
    id: int  # by which strokes name it, so that a new name changes only the list
    name: str
    color: str  # #rrggbb
    value: str | None = None  # the number or color that masks have for it

    @classmethod
    def parse(cls, entry: Any) -> Self:
        with _checking("a class"):
            each = cls(**entry)
            _require(_are_whole([each.id], 1, MAX_ID) and re.fullmatch("#[0-9a-f]{6}", each.color))
            _require(isinstance(each.name, str) and isinstance(each.value, str | None))
        if not (0 < len(each.name.strip()) <= MAX_NAME and each.name.isprintable()):
            raise InputError(f"a class's name is one line of 1 to {MAX_NAME} characters")
        return each._replace(name=each.name.strip())


class Stroke(NamedTuple):
    """The path of a round brush, or a filled region. Pixels are counted from 0."""

    id: str  # tells a stroke that is sent twice from two strokes
    paint: int  # a class's id, or `ERASER`
    size: int = 1  # the brush's diameter
    points: Sequence[int] = ()  # x and y in turn: the pixels that its center goes through
    boxes: Sequence[int] = ()  # left, top, right and bottom in turn; the last two lie outside
    undone: bool = False

    @classmethod
    def parse(cls, entry: Any) -> Self:
        with _checking("a stroke"):
            each = cls(**entry)
            _require(re.fullmatch("[0-9a-z]{1,32}", each.id) and isinstance(each.undone, bool))
            _require(_are_whole([each.paint], ERASER, MAX_ID) and _are_whole([each.size], 1, MAX_SIZE))
            _require(len(each.points) % 2 == 0 and _are_whole(each.points, -MAX_PLACE, MAX_PLACE))
            _require(len(each.boxes) % 4 == 0 and _are_whole(each.boxes, 0, MAX_PLACE))
        return each._replace(points=tuple(each.points), boxes=tuple(each.boxes))

    def entry(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value != self._field_defaults.get(key)}


class Sheet(NamedTuple):
    """One image's strokes, the oldest first. Without any, it says that the painter has seen the image."""

    image: str  # its path, from the folder that the sheet lies in
    shape: tuple[int, int]
    strokes: tuple[Stroke, ...] = ()

    @property
    def standing(self) -> list[Stroke]:
        return [stroke for stroke in self.strokes if not stroke.undone]

    def text(self) -> str:
        height, width = self.shape
        return _text(
            "strokes", [stroke.entry() for stroke in self.strokes], image=self.image, width=width, height=height
        )

    def check_shape(self, shape: Sequence[int]) -> None:
        if self.shape != shape:
            (height, width), (rows, columns) = self.shape, shape
            raise InputError(f"it was painted on an image of {width}x{height}, but this one is {columns}x{rows}")


def is_strokes_folder(path: str) -> bool:
    return os.path.isfile(os.path.join(path, CLASS_LIST))


def is_strokes(path: str) -> bool:
    return path.endswith(EXTENSION)


def read_sheet(path: str) -> Sheet:
    document = _document(path)
    with _checking("its content"):
        shape = document["height"], document["width"]
        _require(_are_whole(shape, 1, MAX_PLACE) and isinstance(document["image"], str))
        return Sheet(document["image"], shape, tuple(map(Stroke.parse, document["strokes"])))


def read_classes(path: str) -> list[PaintedClass]:
    """Read the classes of a strokes folder, given the path of any file in it."""
    folder = os.path.dirname(os.path.abspath(path))
    while not is_strokes_folder(folder):
        if folder == (folder := os.path.dirname(folder)):
            raise InputError(f"its folder has no {CLASS_LIST}, which names the classes")
    document = _document(os.path.join(folder, CLASS_LIST))
    with _checking("the list of classes"):
        classes = [PaintedClass.parse(entry) for entry in document["classes"]]
        _require(len({each.id for each in classes}) == len(classes))
    return classes


def classes_text(classes: Sequence[PaintedClass]) -> str:
    return _text("classes", [{key: value for key, value in each._asdict().items() if value} for each in classes])


def _text(key: str, entries: Sequence[dict[str, Any]], **more: int | str) -> str:
    """Write one entry per line, which suits version control."""
    head = json.dumps({"format": FORMAT, "version": VERSION, **more})[:-1]
    lines = ",\n".join(json.dumps(entry, ensure_ascii=False, separators=(",", ":")) for entry in entries)
    return f'{head}, "{key}": [\n{lines}\n]}}\n'


def _document(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file, _checking("its content"):
            document: dict[str, Any] = json.loads(file.read(MAX_BYTES))
            _require(document["format"] == FORMAT)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}") from None
    if document.get("version") != VERSION:
        raise InputError(f"it has format version {document.get('version')}; this colorseg reads {VERSION}")
    return document


@contextmanager
def _checking(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(f"{what} is not as colorseg paint writes it") from None


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _are_whole(numbers: Sequence[Any], least: int, most: int) -> bool:
    return all(type(number) is int and least <= number <= most for number in numbers)
