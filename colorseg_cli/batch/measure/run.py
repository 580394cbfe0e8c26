"""`colorseg measure` on the ledger: the label maps with their classes, zones and images, and what to say of them."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...errors import InputError, UsageError, some_of
from ...inputs.discovery import Input
from ...inputs.pairing import Location
from ...inputs.source import Source, sources_of
from ...measuring.question import MAX_LISTED, Question, class_list
from ...reading.options import ReadOptions
from ...settings import Settings
from ...support.layout import LABELS
from ..executor import Executor
from ..jobs import Totals, find_maps, images_of, without_suffix, zones_for
from ..ledger.command import Intent, Job, Task
from ..ledger.journal import Entry, digest_of
from ..ledger.ledger import Ledger, Tables
from ..ledger.results import LabelFile, Lookup, Result, Results, is_segment_folder
from ..ledger.rows import RowCommand, unreached_zones
from ..ledger.update import update
from .task import Item, Measurer

PHOTOS = (".jpg", ".jpeg", ".png", ".heic", ".webp")

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Request:
    labels: str
    label_suffix: str
    output: str
    question: Question
    zones: Location | None  # label maps or polygons
    images: str | None
    reading: ReadOptions
    force: bool
    remove_missing: bool
    options: str


def measure_folder(request: Request, executor: Executor) -> Totals:
    """Measure the label maps that are new or changed, and rewrite the tables."""
    results = Results.of(request.labels) if is_segment_folder(request.labels) else None
    command, jobs = _Measure(request, results), _jobs(request, results)
    intent = Intent(request.output, [request.labels], request.force, request.remove_missing, request.options)
    totals = update(command, jobs, intent, executor)
    command.sum_up(totals)
    return totals


class _Measure(RowCommand):
    name, overview = "measure", ("measured.csv", "outlines")
    notes_place = "in measured.csv"

    def __init__(self, request: Request, results: Results | None) -> None:
        self.request, self.results, question = request, results, request.question
        self.columns = question.tables()
        files = {
            "zone files": request.zones and True,
            "zone field": request.reading.class_field,
            "images": request.images and True,
        }
        self.recipe = {key: repr(value) for key, value in vars(question).items() if value != getattr(Question(), key)}
        self.recipe |= {key: str(value) for key, value in files.items() if value}
        self._remarks, self._labels = dict[str, None](), set[int]()
        self._unreached: list[str] = []

    def task(self, jobs: Sequence[Job]) -> Task:
        if jobs:
            _check_classes(self.request, jobs[0].item)
        return Measurer(
            self.request.question, self.results.settings if self.results else Settings(), self.request.reading
        )

    def tables(self, ledger: Ledger) -> Tables:
        self._unreached = unreached_zones(ledger)
        return super().tables(ledger)

    def replaces(self, job: Job, paths: Sequence[str]) -> bool:
        if os.path.isfile(path := paths[0]) and not self.request.force:
            raise UsageError(
                f"{self.request.output} has the rows of another {job.name}, from {path}; "
                "choose another output folder, or pass --force to replace them"
            )
        return True

    def drops(self, entry: Entry, path: str, *, other_recipe: bool) -> bool:
        left_segment = self.results is not None and path.startswith(f"{self.results.root}/{LABELS}")
        return left_segment or (other_recipe and self.request.force)

    def is_due(self, job: Job, entry: Entry, *, outdated: bool) -> bool:
        """An image that was moved away is no reason to lose its objects' colors, but one that is back gives them."""
        if outdated or not (job.item.image and self.request.question.wanted_objects):
            return outdated
        return bool(entry.values.get("image was away")) and os.path.exists(job.item.image.path)

    def tell(self, entry: Entry) -> Sequence[str]:
        self._remarks |= dict.fromkeys(entry.values["remarks"])
        self._labels.update(entry.values["labels"])
        return super().tell(entry)

    def sum_up(self, totals: Totals) -> None:
        for remark in self._remarks:
            log.info("%s", remark)
        if names := self._unreached:
            log.warning("%d zone(s) lie on no image, and have rows without one: %s", len(names), some_of(names))
        # Without a list of classes, a mistyped value looks like one that happens not to occur.
        if totals.done and not (totals.unchanged or self.results) and len(self._labels) <= MAX_LISTED:
            with suppress(UsageError):  # names, which were checked
                if absent := self.request.question.look_up({}).labels - self._labels:
                    log.warning("no label map has %s; they have %s", class_list(absent), class_list(self._labels))


def _jobs(request: Request, results: Results | None) -> list[Job]:
    found: Sequence[Result | None]
    if results:
        found = results.images
        files = [Input(each.name, each.labels or f"{results.root}/{LABELS}{each.name}") for each in results.images]
    else:
        files, lookup = _of_any_tool(request), Lookup()
        found = [lookup.result(file.path) for file in files]
    if not files and not request.remove_missing:
        raise UsageError(f"found no label maps in {request.labels}")
    named = without_suffix(files, request.label_suffix)
    partners, zones = images_of(named, request.images), zones_for(named, request.zones) if request.zones else ()
    if request.images:
        images = sources_of(
            [Input(file.name, (*each.paths, "")[0]) for file, each in zip(files, partners, strict=True)]
        )
    else:
        images = results.sources() if results else []
    asked = _asked_labels(request.question, results) if results else {}
    settings = results.settings if results else Settings()

    jobs = []
    for at, (source, result) in enumerate(zip(sources_of(files, zones=zones), found, strict=True)):
        image = images[at] if images and (request.question.wanted_objects or not _is_photo(images[at])) else None
        item = Item(source, LabelFile(source.path), image=image, needs_image=bool(request.images))
        details, problem = source.details, partners[at].problem
        if result:
            item = item._replace(
                labels=result.label_map,
                names={**asked, **result.names},
                least_sizes=result.least_sizes,
                suspect=result.suspect,
                image=image if request.images or not result.stale else None,
            )
            details += digest_of([asked, settings.bands, settings.nodata]) if asked or image else ""
            problem = problem if os.path.exists(result.labels) else result.problem
        if source.zones.optional:
            item, details = item._replace(is_first=not at), details + ("tile" if at else "first tile")
        reads = (*source.files, *(image.files if image and request.images else ()))
        jobs.append(Job(source.name, reads, item, details, problem, (result.origin,) if result else ()))
    return jobs


def _asked_labels(question: Question, results: Results) -> dict[int, str]:
    """Without a model, an image may have fewer clusters than the others, and still gets rows for those asked for."""
    current = [each for each in results.images if not each.problem] or results.images
    known = {label: name for each in current for label, name in each.names.items()}
    return {label: "" for label in sorted(question.look_up(known).labels) if not known[label]} if known else {}


def _of_any_tool(request: Request) -> list[Input]:
    zones = request.zones
    skip = [request.output, request.images, zones.path if zones and not zones.suffix else None]
    files = find_maps(request.labels, request.label_suffix, skip)
    if zones:
        own = os.path.realpath(zones.path)
        files = [file for file in files if not zones.includes(file) and (file.path != own or len(files) == 1)]
    return files


def _is_photo(image: Source) -> bool:
    """Without objects only a scale could be of use, which photos do not have."""
    return image.path.lower().endswith(PHOTOS) and not image.sidecars


def _check_classes(request: Request, item: Item) -> None:
    """Refuse names that a label map from outside a `segment` folder does not carry, before all of them fail."""
    try:
        request.question.look_up(item.names or {})
    except UsageError as error:
        if not item.names:
            _check_against_file(request, item, error)


def _check_against_file(request: Request, item: Item, error: UsageError) -> None:
    from ...measuring.labels import LabelSource

    try:
        labels = LabelSource.open(item.source.path, request.reading.max_megapixels)
        if labels.names:
            request.question.look_up(labels.names)
            return
        values = set[int]().union(*labels.map(lambda runs: set(runs.values.tolist())))
    except InputError:
        raise error from None
    raise UsageError(f"{error}; {item.source.name} has {class_list(values)}")
