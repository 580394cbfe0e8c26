"""Write a result's photo and labels for the page to load.

They are scripts, because a page that is opened as a file may run those, but may not read a picture's pixels. No
search for images finds them, either.
"""

from base64 import b64encode
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...errors import InputError
from ...settings import Settings
from ...signature import SOFTWARE
from ...writing.atomic import publish
from .items import Item

if TYPE_CHECKING:
    from ...arrays import Array

Drawn = dict[str, Any]  # see `DrawTask`
DRAWN_FIELDS = {"key": str, "name": str, "files": list, "problems": list}


@dataclass(frozen=True)
class DrawTask:
    """Returns the `files` that it wrote, the small picture last, and the `problems` that left something out of them.

    With labels there is the `highest` one, and with corrected ones each label's `pixels`.
    """

    settings: Settings
    folder: str

    def __call__(self, item: Item) -> Drawn:
        from .label_maps import reduced_labels
        from .photos import LARGE, SMALL, photo_of

        photo, labels, problems = None, None, []
        try:
            photo = photo_of(item.source, self.settings) if item.present else None
        except InputError as error:
            if item.labels:  # otherwise `segment` has failed on it, and has said why
                problems.append(f"the input cannot be shown: {error}")
        try:
            labels = reduced_labels(item, LARGE, self.settings.max_megapixels) if item.labels else None
        except InputError as error:
            problems.append(f"the label map cannot be shown: {error}")
        if photo and labels and photo.shape != labels.shape:
            photo = None
            problems.append("the input is not of the label map's size, so it is left out")

        drawn: Drawn = {"key": item.key, "name": item.source.name, "files": [], "problems": problems}
        pictures = {f"{item.key}.js": (photo.large if photo else b"", labels.values if labels else None)}
        step = -(-max(labels.values.shape) // SMALL) if labels else 1
        if step > 1 or (photo and photo.small):
            middle = step // 2 if labels and min(labels.values.shape) > step else 0
            small = labels.values[middle::step, middle::step] if labels else None
            pictures[f"{item.key}-small.js"] = (photo.small or photo.large) if photo else b"", small
        if photo or labels:
            for name, picture in pictures.items():
                publish(f"{self.folder}/{name}", _script(*picture))
            drawn["files"] = list(pictures)
        if labels:
            drawn.update(highest=int(labels.values.max()), pixels=labels.pixels and sorted(labels.pixels.items()))
        return drawn


def _script(jpeg: bytes, labels: "Array | None") -> list[bytes]:
    """The labels are deflated rows of one byte, or of two with the low one first."""
    from isal import isal_zlib

    parts = [f"// {SOFTWARE}\n".encode(), b'document.currentScript.picture = {photo: "', b64encode(jpeg), b'"']
    if labels is not None:
        rows = labels.astype(labels.dtype.newbyteorder("<"), order="C", copy=False)
        parts += b', height: %d, width: %d, labels: "' % rows.shape, b64encode(isal_zlib.compress(rows.data, 1)), b'"'
    return [*parts, b"};\n"]
