"""Bring a `segment` folder's review page up to date, drawing only the results that have changed."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...errors import InputError, UsageError
from ...inputs.pairing import Location
from ...inputs.source import with_truth_classes
from ...measuring.question import Ratio
from ...reading.options import ReadOptions
from ...settings import Settings
from ...writing.atomic import check_replaceable, remove_own, remove_partials
from ..executor import Executor
from ..folder import OutputFolder, holding
from ..jobs import Totals
from ..journal import appending, read_journal, write_journal
from .columns import Column, folder_classes, measured_columns, score_columns
from .items import Item, Result, list_results
from .page import PAGE, PICTURES, review_page
from .pictures import DRAWN_FIELDS, Drawn, DrawTask

PICTURE_NAME = re.compile(r"[0-9a-f]+(-\w+)*\.js")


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
    if not os.path.isfile(OutputFolder(request.folder, "segment").journal):
        raise UsageError(f"{request.folder} is not an output folder of colorseg segment")
    with holding(request.folder, "review", ()) as folder:
        try:
            check_replaceable(folder.path(PAGE))
        except InputError as error:
            raise UsageError(str(error)) from None
        settings, results = list_results(folder.root, request.truth, request.reading, full_size=request.full_size)
        names = folder_classes(results, regions=settings.regions)
        for ratio in request.ratios if any(result.item.labels for result in results) else ():
            ratio.resolve(names)  # an unknown class is refused before any work
        from_tables = _table_columns(request, folder.root, results)

        totals, drawn = _draw(request, folder, settings, results, executor)
        folder.write(PAGE, [review_page(folder.root, results, drawn, names, request.ratios, from_tables)])
        _remove_unused(folder.path(PICTURES), drawn)
    return totals


def _table_columns(request: Request, root: str, results: Sequence[Result]) -> list[Column]:
    columns = []
    tables = (
        (request.measures, "measure", "ratios.csv", measured_columns),
        (request.scores, "evaluate", "metrics.csv", score_columns),
    )
    for given, command, name, read in tables:
        path = os.path.join(given or request.folder, name)
        if os.path.isfile(path) and (given or os.path.exists(OutputFolder(root, command).journal)):
            columns += read(path, root, results)
        elif given:
            raise UsageError(f"there is no {path}; give the output folder of colorseg {command}")
    asked = {ratio.name for ratio in request.ratios}
    return [column for column in columns if column.name not in asked]


def _still_drawn(folder: OutputFolder, results: Sequence[Result], *, force: bool) -> dict[str, Drawn]:
    """Find the results whose pictures are still right, by name."""
    there = set(os.listdir(folder.path(PICTURES)))
    earlier = {entry["name"]: entry for entry in read_journal(folder.journal, DRAWN_FIELDS)[1]}
    return {
        result.record.name: entry
        for result in results
        if (entry := earlier.get(result.record.name))
        and there.issuperset(map(str, entry["files"]))
        and _holds(entry, result.item, force=force)
    }


def _holds(entry: Drawn, item: Item, *, force: bool) -> bool:
    """Once the input is gone, its earlier pictures have the only photo that there is."""
    if not item.present:
        return bool(entry["key"].startswith(item.labels_key))
    return not force and entry["key"] == item.key


def _draw(
    request: Request, folder: OutputFolder, settings: Settings, results: Sequence[Result], executor: Executor
) -> tuple[Totals, list[Drawn]]:
    """Draw the rest, and return what has been drawn of each result."""
    os.makedirs(folder.path(PICTURES), exist_ok=True)
    drawn = _still_drawn(folder, results, force=request.force)
    totals, work = Totals(unchanged=len(drawn)), [each.item for each in results if each.record.name not in drawn]
    reading = replace(request.reading, max_megapixels=settings.max_megapixels)
    if work:  # all of the truth, so that its classes are the same in every run
        reading = with_truth_classes([each.item.truth for each in results if each.item.truth], reading)
    task = DrawTask(settings, reading, folder.path(PICTURES))
    write_journal(folder.journal, {}, drawn.values())
    with executor.running(task, work, [task.folder]) as outcomes, appending(folder.journal) as append:
        for item, outcome in outcomes:
            entry = drawn[item.source.name] = outcome.value or {"files": [], "problems": [outcome.error]}
            totals.count(item.source.name, "; ".join(entry["problems"]))
            if not entry["problems"]:
                append(entry)
    return totals, [drawn[result.record.name] for result in results]


def _remove_unused(pictures: str, drawn: Sequence[Drawn]) -> None:
    remove_partials(pictures)
    for name in set(os.listdir(pictures)).difference(*(entry["files"] for entry in drawn)):
        if PICTURE_NAME.fullmatch(name):
            remove_own(f"{pictures}/{name}")
