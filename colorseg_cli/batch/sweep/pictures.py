"""The contact sheet's pictures of one image: its photo with its truth, and its labels under each setting."""

import math
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...writing.pages.pyramid import TILE, Address, Pyramid, step_for

if TYPE_CHECKING:
    from ...reading.raster import Raster
    from ...reading.truth.labelmap import LabelMap
    from ...segmentation import Segmentation
    from ...support.arrays import Array, Bytes

MOST_MEGAPIXELS = 8  # in all pictures of one image, which keeps the report small enough to send

Picture = dict[str, Any]  # JSON, which `writing/pages/scripts/report.js` describes


def pyramid_for(shape: tuple[int, int], settings: int, *, full_size: bool) -> Pyramid:
    """Halve an image until its pictures are within the limit, or each is a single tile."""
    step = 1
    while not full_size and step < step_for(shape, TILE):
        if (settings + 2) * math.prod(shape) / step**2 <= MOST_MEGAPIXELS * 1e6:
            break
        step *= 2
    return Pyramid.of(shape, step)


def are_reduced(pictures: Sequence[Picture]) -> bool:
    return bool(pictures) and ("thumbnail" in pictures[0] or pictures[0]["pyramid"]["steps"][0] > 1)


def labels_picture(pyramid: Pyramid, result: "Segmentation") -> Picture:
    from ...support.arrays import spans
    from ...writing.pages.tiles import map_tiles

    tiles = map_tiles(pyramid, map(result.rows, spans(pyramid.height, TILE)))
    return _picture(pyramid, {"labels": tiles}, pixels=dict(enumerate(result.pixels.tolist(), 1)))


def photo_picture(pyramid: Pyramid, raster: "Raster", result: "Segmentation", truth: "LabelMap | None") -> Picture:
    """Show a raster as a result's preview would."""
    from ...writing.pages.tiles import Photo, photo_tiles

    photo = Photo(result.display.srgb, ())
    tiles = list(photo_tiles(pyramid, raster.map(lambda _, block: photo.rgb(block))))
    if not truth:
        return _picture(pyramid, {"photo": tiles})

    from ...writing.previews import reduced_image

    step = pyramid.steps[-1]
    return _with_truth(pyramid, tiles, truth, _dark_to_light(truth, reduced_image(result, step), step))


def _dark_to_light(truth: "LabelMap", rgb: "Bytes", step: int) -> "Array":
    """List the ids that occur in the order that labels have, so that a right result gets the truth's colors."""
    import numpy as np

    from ...features.display import LUMA

    ids, count = truth.ids[::step, ::step].reshape(-1), len(truth.values) + 1
    lumas = np.bincount(ids, rgb.reshape(-1, 3) @ LUMA, count) / np.bincount(ids, minlength=count).clip(1)
    present = truth.values.searchsorted(truth.occurring()) + 1
    return present[np.argsort(lumas[present], kind="stable")][: np.iinfo(np.uint16).max]


def _with_truth(pyramid: Pyramid, photo: Iterable[tuple[Address, bytes]], truth: "LabelMap", ids: "Array") -> Picture:
    """The truth's `ids` become the labels from 1 up."""
    import numpy as np

    from ...reading.truth.values import class_name, names_of
    from ...support.arrays import spans
    from ...writing.pages.tiles import map_tiles

    labels, blocks = np.zeros(len(truth.values) + 1, np.min_scalar_type(len(ids))), list(spans(pyramid.height, TILE))
    labels[ids] = np.arange(1, len(ids) + 1)
    counts = np.sum([np.bincount(truth.ids[rows].reshape(-1), minlength=len(labels)) for rows in blocks], axis=0)
    values = truth.values[ids - 1].tolist()
    names = [names_of(truth.names).get(value) or f"class {class_name(value)}" for value in values]
    return _picture(
        pyramid,
        {"photo": photo, "truth": map_tiles(pyramid, (labels.take(truth.ids[rows]) for rows in blocks))},
        pixels=dict(enumerate(counts[ids].tolist(), 1)),
        names=dict(enumerate(["unlabeled", *names])),
    )


def _picture(pyramid: Pyramid, parts: Mapping[str, Iterable[tuple[Address, bytes]]], **more: Any) -> Picture:
    tiles: dict[str, dict[str, str]] = {}
    for part, files in parts.items():
        for address, data in files:
            tiles.setdefault(address.name, {})[part] = b64encode(data).decode()
    return {"pyramid": pyramid._asdict(), "tiles": tiles, **more}
