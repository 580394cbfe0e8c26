"""List the label maps to measure, with their classes, zones and images."""

import os
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...errors import InputError, UsageError
from ...inputs.discovery import Input, stem_of
from ...inputs.source import Source, sources_of
from ...measuring.question import Names, class_list
from ...reading.truth.paired import Paired
from ...settings import Settings
from ..label_maps import find_maps, images_of, without_suffix, zones_for
from ..results import Row, is_segment_folder, read_results
from .request import Request
from .task import Item

PHOTOS = (".jpg", ".jpeg", ".png", ".heic", ".webp")


class Found(NamedTuple):
    items: list[Item]
    settings: Settings | None  # if `segment` made the label maps
    options: int  # a checksum of what was asked

    def recipe(self, item: Item) -> int:
        """Sum up all that an item's rows depend on, but for the files that it reads."""
        return zlib.crc32(ascii((item.stem, item.names, item.suspect)).encode(), self.options)


def find_label_maps(request: Request) -> Found:
    items, settings = _of_segment(request) if is_segment_folder(request.labels) else (_of_any_tool(request), None)
    if not items and not request.remove_missing:
        raise UsageError(f"found no label maps in {request.labels}")
    files = without_suffix([Input(item.name, item.path) for item in items], request.label_suffix)
    sources = _with_zones(request, items, files)
    items = [item._replace(source=source) for item, source in zip(items, sources, strict=True)]
    if request.images:
        items = _with_images(items, images_of(files, request.images))
    if not request.question.wanted_objects:  # then only a scale could be of use, which photos do not have
        items = [item._replace(image=None) if _is_photo(item.image) else item for item in items]
    zones = bool(request.zones), request.reading.class_field
    asked = request.question, request.question.tables(), zones, bool(request.images)
    return Found(items, settings, zlib.crc32(ascii(asked).encode()))


def _of_segment(request: Request) -> tuple[list[Item], Settings]:
    from ..segment.last_run import fingerprints, last_run

    results = read_results(request.labels)
    (settings, images), clusters = last_run(results.root), results.clusters()
    contents = fingerprints(results.root) if request.question.wanted_objects else {}
    current = [image for image in results.images if not image.problem] or results.images
    known = _names([row for image in current for row in clusters.get(image.name, ())])
    # Without a model, an image may have fewer clusters than the others.
    asked = {label: "" for label in request.question.look_up(known).labels if not known[label]} if known else {}
    items = [
        Item(
            Source(image.name, image.labels),
            stem_of(image.row["labels"].removeprefix("labels/")),
            {**asked, **_names(clusters.get(image.name, ()))},
            images.get(image.name),
            contents.get(image.name),
            suspect=image.suspect,
            stale=image.problem if image.labels else "",
            problem="" if image.labels else image.problem,
        )
        for image in results.images
    ]
    return items, settings


def _names(rows: Collection[Row]) -> Names:
    return {int(row["label"]): row["class"] for row in rows}


def _of_any_tool(request: Request) -> list[Item]:
    zones = request.zones
    skip = [request.output, request.images, zones.path if zones and not zones.suffix else None]
    files = find_maps(request.labels, request.label_suffix, skip)
    if zones:
        own = os.path.realpath(zones.path)
        files = [file for file in files if not zones.includes(file) and (file.path != own or len(files) == 1)]
    stems = Counter(stem_of(file.name).casefold() for file in files)
    return [
        Item(Source(*file[:2]), stem_of(file.name) if stems[stem_of(file.name).casefold()] == 1 else file.name, {})
        for file in files
    ]


def _with_zones(request: Request, items: Sequence[Item], files: Sequence[Input]) -> list[Source]:
    zones = zones_for(files, request.zones) if request.zones else ()
    return sources_of([Input(item.name, item.path) for item in items], zones=zones)


def _with_images(items: Sequence[Item], partners: Sequence[Paired]) -> list[Item]:
    images = sources_of([Input(item.name, (*each.paths, "")[0]) for item, each in zip(items, partners, strict=True)])
    return [
        item._replace(image=image, content=None, needs_image=True, problem=item.problem or each.problem)
        for item, each, image in zip(items, partners, images, strict=True)
    ]


def _is_photo(image: Source | None) -> bool:
    return image is not None and image.path.lower().endswith(PHOTOS) and not image.sidecars


def check_classes(request: Request, item: Item) -> None:
    """Refuse names that a label map from outside a `segment` folder does not carry, before all of them fail."""
    try:
        request.question.look_up(item.names)
    except UsageError as error:
        if not item.names:
            _check_against_file(request, item, error)


def _check_against_file(request: Request, item: Item, error: UsageError) -> None:
    from ...measuring.labels import LabelSource

    try:
        labels = LabelSource.open(item.path, request.reading.max_megapixels)
        if labels.names:
            request.question.look_up(labels.names)
            return
        values = set[int]().union(*labels.map(lambda runs: set(runs.values.tolist())))
    except InputError:
        raise error from None
    raise UsageError(f"{error}; {item.name} has {class_list(values)}")
