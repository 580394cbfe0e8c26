"""What an `evaluate` run was asked to do, and the label maps that this leads to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...errors import UsageError
from ...inputs.discovery import Input
from ...inputs.pairing import Location, pair_truth
from ...inputs.source import Source, sources_of
from ...measuring.question import Ratio
from ...reading.class_tables import StoredClass, class_names, stored_classes
from ...reading.options import ReadOptions
from ...reading.truth.classes import BACKGROUND, name_key
from ...reading.truth.paired import Paired
from ...reading.truth.values import NamedClass
from ..label_maps import find_maps, images_of, without_suffix
from ..ledger.results import LabelFile, Result, Results, by_label, is_segment_folder, segment_folder_of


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
    options: str


class Item(NamedTuple):
    source: Source  # whose file is the label map
    labels: LabelFile
    image: Paired
    turi: float | None  # as `segment` recorded it
    problem: str
    least_sizes: dict[int, int] | None = None  # likewise; a correction has lost those in the file

    @property
    def files(self) -> tuple[str, ...]:
        return *self.source.files, *self.image.paths


class Work(NamedTuple):
    items: list[Item]
    unpaired: list[Input]  # truth that has no label map
    classes: dict[int, StoredClass]  # of the model that made the label maps, if one did
    covers_all: bool  # whether `segment` made them, and labeled all pixels that have data in their files


def find_work(request: Request) -> Work:
    results = Results.of(root) if (root := segment_folder_of(request.labels)) else None
    recorded: list[Result | None]
    if results and is_segment_folder(request.labels):
        files, recorded = [Input(each.name, each.labels or results.root) for each in results.images], [*results.images]
    elif request.truth or request.images:
        skip = [request.output, request.images, *(each.path for each in request.truth if not each.suffix)]
        files = find_maps(request.labels, request.label_suffix, skip)
        files = [file for file in files if not any(each.includes(file) for each in request.truth)]
        by_path = {each.labels: each for each in results.images} if results else {}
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
        Item(source, each.label_map, image, each.turi, each.problem, each.least_sizes)
        if each
        else Item(source, LabelFile(source.path), image, None, "")
        for source, image, each in zip(sources_of(files, truth=truths.files), images, recorded, strict=True)
    ]
    paths = [item.source.path for item in items if not item.problem and request.truth]
    classes = by_label(results.model_classes()) if results else _classes_in_files(paths, request.match)
    covers_all = results is not None and "masked" not in results.recipe and isinstance(results.settings.nodata, str)
    return Work(items, [] if request.subset else truths.unpaired, classes, covers_all)


def classes_named_like(truth: Sequence[NamedClass], items: Sequence[Item]) -> dict[int, StoredClass]:
    """Return the classes in the tables of another tool's label maps, if the truth has any of their names."""
    tables = (class_names(item.source.path, None if item.source.sidecars else ()) for item in items if truth)
    entries = {entry for table in tables for entry in table.items()}
    if not {name_key(name) for _, name in entries} & {name_key(each.name) for each in truth} - {BACKGROUND}:
        return {}
    if len({label for label, _ in entries}) < len({(label, name_key(name)) for label, name in entries}):
        raise UsageError(
            "the label maps number their classes differently; score them apart, or pass --match one-to-one"
        )
    return {label: StoredClass(name, None, None) for label, name in sorted(entries)}


def _classes_in_files(paths: Sequence[str], match: str) -> dict[int, StoredClass]:
    kinds = {tuple(stored_classes(path).items()): path for path in paths if match == "auto"}
    kinds.pop((), None)
    if len(kinds) > 1:
        raise UsageError(
            f"{' and '.join(list(kinds.values())[:2])} are of models with different classes; "
            "score them apart, or pass --match one-to-one"
        )
    return dict(next(iter(kinds), ()))
