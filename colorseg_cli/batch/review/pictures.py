"""Write a result's photo, labels and truth for the page to load, in a large and a small size.

They are scripts, because a page that is opened as a file may run those, but may not read a picture's pixels. No
search for images finds them, either.
"""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...errors import InputError
from ...reading.options import ReadOptions
from ...settings import Settings
from ...support.signature import SOFTWARE
from ...writing.atomic import publish
from .items import Item

if TYPE_CHECKING:
    from ...support.arrays import Array
    from .photos import Photo

Drawn = dict[str, Any]  # see `DrawTask`
DRAWN_FIELDS = {"key": str, "name": str, "files": list, "problems": list, "highest": int, "pixels": list}


@dataclass(frozen=True)
class DrawTask:
    """Returns the `files` that it wrote, the small picture last, and the `problems` that left something out of them.

    There is also the `highest` label and, for a corrected map, each label's `pixels`.
    """

    settings: Settings
    reading: ReadOptions
    folder: str

    def __call__(self, item: Item) -> Drawn:
        from .label_maps import reduced_labels, reduced_truth
        from .photos import photo_of

        problems: list[str] = []
        drawn: Drawn = {"key": item.key, "name": item.source.name, "problems": problems, "highest": 0, "pixels": []}
        photo, labels, maps = None, None, {}
        if item.labels:
            with _noting("the label map", problems):
                labels = reduced_labels(item, self.reading)
                maps["labels"] = labels.values
                drawn.update(highest=int(labels.values.max()), pixels=sorted(labels.pixels.items()))
        if item.present:
            with _noting("the input", problems if item.labels else []):  # without labels, `segment` has said why
                photo = photo_of(item.source, self.settings, labels.grid.shape if labels else None)
        if item.truth and labels:
            with _noting("the truth", problems):
                maps.update(("truth", truth) for truth in reduced_truth(item.truth, labels.grid, self.reading))

        scripts = _scripts(item.key, photo, maps) if photo or maps else {}
        for name, script in scripts.items():
            publish(f"{self.folder}/{name}", script)
        return {**drawn, "files": list(scripts)}


@contextmanager
def _noting(part: str, problems: list[str]) -> Iterator[None]:
    """The other parts are still worth showing."""
    try:
        yield
    except InputError as error:
        problems.append(f"{part} cannot be shown: {error}")


def _scripts(key: str, photo: "Photo | None", maps: Mapping[str, "Array"]) -> dict[str, Iterator[bytes]]:
    from .label_maps import small_map

    large, small = photo or (b"", b"")
    scripts = {f"{key}.js": _script(large, maps)}
    small_maps = {name: small_map(values) for name, values in maps.items()}
    if small != large or any(small_maps[name].shape != maps[name].shape for name in maps):
        scripts[f"{key}-small.js"] = _script(small, small_maps)
    return scripts


def _script(jpeg: bytes, maps: Mapping[str, "Array"]) -> Iterator[bytes]:
    """A map's values are deflated rows of one byte each, or of two with the low one first."""
    from isal import isal_zlib

    yield f"// {SOFTWARE}\n".encode()
    yield from (b'document.currentScript.picture = {photo: "', b64encode(jpeg), b'"')
    for name, values in maps.items():
        rows = values.astype(values.dtype.newbyteorder("<"), order="C", copy=False)
        yield f', {name}: {{height: {rows.shape[0]}, width: {rows.shape[1]}, values: "'.encode()
        yield from (b64encode(isal_zlib.compress(rows.data, 1)), b'"}')
    yield b"};\n"
