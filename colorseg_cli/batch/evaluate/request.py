"""What an `evaluate` run was asked to do, and the label maps that this leads to."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...errors import UsageError
from ...inputs.discovery import Input
from ...inputs.pairing import Location, pair_truth
from ...inputs.source import Source, sources_of
from ...measuring.question import Ratio
from ...reading.class_tables import StoredClass, stored_classes
from ...reading.options import ReadOptions
from ...reading.truth.paired import Paired
from ..label_maps import find_maps, images_of, segment_folder_of, without_suffix
from ..results import ImageResult, Results, is_segment_folder, read_results

MOST_TRIED = 64  # label maps that are asked for the colors of a model's truth


@dataclass(frozen=True, kw_only=True)
class Request:
    labels: str
    label_suffix: str
    output: str
    truth: tuple[Location, ...]
    images: str | None
    match: str
    unlabeled: str
    boundaries: bool
    ratios: Sequence[Ratio]
    objects: tuple[str, ...]  # CLASSES
    min_size: int | None
    split: bool
    reading: ReadOptions
    subset: bool  # whether truth without a label map is expected


class LabelFile(NamedTuple):
    source: Source  # whose file is the label map
    image: Paired
    turi: float | None  # as `segment` recorded it
    problem: str

    @property
    def files(self) -> tuple[str, ...]:
        return *self.source.files, *self.image.paths


class Work(NamedTuple):
    items: list[LabelFile]
    unpaired: list[Input]  # truth that has no label map
    classes: dict[int, StoredClass]  # of the model that made the label maps, if one did
    config: str | None  # the path of the settings that `segment` made them with


def find_work(request: Request) -> Work:
    root = segment_folder_of(request.labels)
    results = read_results(root) if root else Results("", [], {})
    recorded: list[ImageResult | None]
    if is_segment_folder(request.labels):
        files, recorded = [Input(each.name, each.labels or results.root) for each in results.images], [*results.images]
    elif request.truth or request.images:
        skip = [request.output, request.images, *(each.path for each in request.truth if not each.suffix)]
        files = find_maps(request.labels, request.label_suffix, skip)
        files = [file for file in files if not any(each.includes(file) for each in request.truth)]
        by_path = {each.labels: each for each in results.images}
        recorded = [by_path.get(file.path) for file in files]
    else:
        raise UsageError("nothing to score against; give --truth, --images or both")
    if not files:
        raise UsageError(f"found no label maps in {request.labels}")
    if not request.truth and (request.ratios or request.objects or request.boundaries):
        raise UsageError("--ratio, --objects and --boundaries need --truth")
    if not request.objects and (request.split or request.min_size is not None):
        raise UsageError("--min-size and --split need --objects")

    named = without_suffix(files, request.label_suffix)
    truths, images = pair_truth(named, request.truth), images_of(named, request.images)
    items = [
        LabelFile(source, image, *((each.turi, each.problem) if each else (None, "")))
        for source, image, each in zip(sources_of(files, truth=truths.files), images, recorded, strict=True)
    ]
    config = os.path.join(root, "config.yaml") if root else None
    paths = [item.source.path for item in items if not item.problem and request.truth]
    classes = _classes_in_tables(results, paths) if root else _classes_in_files(paths, request.match)
    return Work(items, [] if request.subset else truths.unpaired, classes, config)


def _classes_in_tables(results: Results, paths: Sequence[str]) -> dict[int, StoredClass]:
    """Only the label maps have the colors of the model's truth, and one that was corrected may have lost them."""
    tried = map(stored_classes, paths[:MOST_TRIED] if results.classes else ())
    colors = {label: each.color for label, each in next(filter(None, tried), {}).items()}
    return {label: StoredClass(*each, colors.get(label)) for label, each in results.classes.items()}


def _classes_in_files(paths: Sequence[str], match: str) -> dict[int, StoredClass]:
    kinds = {tuple(stored_classes(path).items()): path for path in paths if match == "auto"}
    kinds.pop((), None)
    if len(kinds) > 1:
        raise UsageError(
            f"{' and '.join(list(kinds.values())[:2])} are of models with different classes; "
            "score them apart, or pass --match one-to-one"
        )
    return dict(next(iter(kinds), ()))
