"""`colorseg review` on the ledger: draw the results that have changed, and write the page."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...errors import UsageError
from ...inputs.discovery import Input
from ...inputs.pairing import Location, pair_truth
from ...inputs.source import Source, sources_of, with_truth_classes
from ...measuring.question import Ratio
from ...reading.options import ReadOptions
from ...support.signature import stamp
from ...writing.atomic import check_replaceable
from ..executor import Executor
from ..jobs import Totals
from ..ledger.command import Command, Intent, Job, Task
from ..ledger.journal import Entry, digest, digest_of
from ..ledger.ledger import Ledger, Tables
from ..ledger.results import Results, is_segment_folder
from ..ledger.update import update_held
from .page import PAGE, Column, folder_classes, measured_columns, review_page, score_columns
from .pictures import Card, DrawTask, steps_within_limit


@dataclass(frozen=True)
class Request:
    folder: str
    ratios: Sequence[Ratio]
    measures: str | None  # where `measure` wrote, if not into the folder
    scores: str | None  # and `evaluate`
    truth: tuple[Location, ...]
    reading: ReadOptions
    force: bool
    full_size: bool


def review_folder(request: Request, executor: Executor) -> Totals:
    if not is_segment_folder(request.folder):
        raise UsageError(f"{request.folder} is not an output folder of colorseg segment")
    check_replaceable(os.path.join(request.folder, PAGE))
    with Ledger.holding(request.folder, "review") as ledger:
        command = _Review(request, Results.of(request.folder))
        return update_held(ledger, command, command.jobs(), Intent(request.folder, force=request.force), executor)


class _Review(Command):
    name, marks_stale = "review", False

    def __init__(self, request: Request, results: Results) -> None:
        self.request, self.results, self.settings, self.recipe = request, results, results.settings, {}
        self.names = folder_classes(results.images, regions=self.settings.regions)
        for ratio in request.ratios if any(each.labels for each in results.images) else ():
            ratio.resolve(self.names)  # an unknown class is refused before any work
        self.items = self._items()
        self.from_tables = self._table_columns()

    def _items(self) -> list[Card]:
        images, truths = self.results.images, self._truths()
        shapes = [(max(height, 1), max(width, 1)) for height, width in (each.label_map.shape for each in images)]
        steps = [1] * len(images) if self.request.full_size else steps_within_limit(shapes)
        return [
            Card(source, os.path.exists(source.path), each.label_map, truths.get(each.name), step * bool(each.labels))
            for each, source, step in zip(images, self.results.sources(), steps, strict=True)
        ]

    def _truths(self) -> dict[str, Source]:
        """Pair as `evaluate` does, except that an image need not have truth."""
        if not (truth := self.request.truth):
            return {}
        label_maps = [Input(each.name, each.labels) for each in self.results.images if each.labels]
        sources = sources_of(label_maps, truth=pair_truth(label_maps, truth, required=False).files)
        paired = {source.name: source for source in sources if source.truth}
        if sources and not paired:
            places = " or ".join(map(str, truth))
            raise UsageError(f"no file in {places} is named like an image; is --truth-suffix needed?")
        return paired

    def _table_columns(self) -> list[Column]:
        request, images = self.request, self.results.images
        columns = [
            *measured_columns(request.measures, self.results.root, images),
            *score_columns(request.scores, self.results.root, images, [item.truth for item in self.items]),
        ]
        return [column for column in columns if column.name not in {ratio.name for ratio in request.ratios}]

    def jobs(self) -> list[Job]:
        jobs, shown = [], (self.settings.bands, self.settings.nodata, self.settings.product_scale)
        for item, result in zip(self.items, self.results.images, strict=True):
            of_truth = item.truth.files[1:] if item.truth else ()
            files = (*[result.labels] * bool(result.labels), *result.files, *of_truth)
            details = digest_of([shown, item.step, item.truth and (item.truth.details, self.request.reading)])
            # The pictures' names change with them, so that a browser can cache them.
            item = item._replace(key=digest_of([result.name, details, stamp(files)]))
            jobs.append(Job(result.name, files, item, details, identity=len(files)))
        return jobs

    def task(self, jobs: Sequence[Job]) -> Task:
        reading = replace(self.request.reading, max_megapixels=self.settings.max_megapixels)
        if jobs:  # all of the truth, so that its classes are the same in every run
            reading = with_truth_classes([item.truth for item in self.items if item.truth], reading)
        return DrawTask(self.settings, reading)

    def is_due(self, job: Job, entry: Entry, *, outdated: bool) -> bool:
        """Once the input is gone, its earlier pictures have the only photo that there is."""
        if job.item.present:
            return outdated or not entry.values.get("present")
        return not entry.revision or entry.digests[0] != digest(job.files[0])

    def drops(self, entry: Entry, path: str, *, other_recipe: bool) -> bool:
        return True

    def tables(self, ledger: Ledger) -> Tables:
        entries = [ledger.entries[each.name] for each in self.results.images]
        drawn = [each.values if each.status == "ok" else {"problems": [each.error]} for each in entries]
        shown = list(zip(self.results.images, self.items, drawn, strict=True))
        return {PAGE: [review_page(ledger.root, shown, self.names, self.request.ratios, self.from_tables)]}
