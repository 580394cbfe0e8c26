"""Bring a `segment` folder's review page up to date, drawing only the results that have changed."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import InputError, UsageError
from ...measuring.classes import Ratio
from ...settings import Settings
from ...writing.atomic import check_replaceable, remove_own, remove_partials
from ..executor import Executor
from ..folder import OutputFolder, holding
from ..jobs import Totals
from ..journal import appending, read_journal, write_journal
from .classes import classes_of, pixels_of, with_painted
from .columns import Column, image_columns, measured_columns, ratio_column, score_columns, share_columns
from .items import Result, list_results
from .page import PAGE, PICTURES, review_page
from .pictures import DRAWN_FIELDS, Drawn, DrawTask

PICTURE_NAME = re.compile(r"[0-9a-f]+(-small)?\.js")


@dataclass(frozen=True)
class Request:
    folder: str
    ratios: Sequence[Ratio] = ()
    measures: str | None = None  # where `measure` wrote, if not into the folder
    scores: str | None = None  # and `evaluate`
    force: bool = False


def review_folder(request: Request, executor: Executor) -> Totals:
    if not os.path.isfile(OutputFolder(request.folder, "segment").journal):
        raise UsageError(f"{request.folder} is not an output folder of colorseg segment")
    with holding(request.folder, "review", ()) as folder:
        try:
            check_replaceable(folder.path(PAGE))
        except InputError as error:
            raise UsageError(str(error)) from None
        settings, results = list_results(folder.root)
        names = classes_of(results, regions=settings.regions)
        for ratio in request.ratios:
            ratio.resolve(names)  # an unknown class is refused before any work
        from_tables = _table_columns(request, folder.root, results)

        totals = Totals()
        drawn = _draw(folder, settings, results, executor, totals, force=request.force)
        pixels = [pixels_of(*each, names) for each in zip(results, drawn, strict=True)]
        names = with_painted(names, pixels)
        columns = [
            *share_columns(names, pixels),
            *(ratio_column(ratio, names, pixels) for ratio in request.ratios),
            *from_tables,
            *image_columns(results),
        ]
        folder.write(PAGE, [review_page(folder.root, results, drawn, names, columns)])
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


def _draw(
    folder: OutputFolder,
    settings: Settings,
    results: Sequence[Result],
    executor: Executor,
    totals: Totals,
    *,
    force: bool,
) -> list[Drawn]:
    """Return what has been drawn of each result."""
    pictures = folder.path(PICTURES)
    os.makedirs(pictures, exist_ok=True)
    there = set(os.listdir(pictures))
    earlier = {entry["name"]: entry for entry in read_journal(folder.journal, DRAWN_FIELDS)[1]}
    drawn = {
        result.record.name: entry
        for result in results
        if (entry := earlier.get(result.record.name))
        and there.issuperset(entry["files"])
        and _holds(entry, result, force=force)
    }
    totals.unchanged = len(drawn)
    work = [result.item for result in results if result.record.name not in drawn]
    if work or len(earlier) != len(drawn):
        write_journal(folder.journal, {}, drawn.values())
    with (
        executor.running(DrawTask(settings, pictures), work, [pictures]) as outcomes,
        appending(folder.journal) as append,
    ):
        for item, outcome in outcomes:
            entry = outcome.value or {"files": [], "problems": [outcome.error]}
            drawn[item.source.name] = entry
            totals.count(item.source.name, "; ".join(entry["problems"]))
            if not entry["problems"]:
                append(entry)
    return [drawn[result.record.name] for result in results]


def _holds(entry: Drawn, result: Result, *, force: bool) -> bool:
    """Whether earlier pictures are still right. Once the input is gone, they have the only photo that there is."""
    if not result.item.present:
        return bool(entry["key"].startswith(result.item.labels_key))
    return not force and entry["key"] == result.item.key


def _remove_unused(pictures: str, drawn: Sequence[Drawn]) -> None:
    remove_partials(pictures, recursive=False)
    for name in set(os.listdir(pictures)).difference(*(entry["files"] for entry in drawn)):
        if PICTURE_NAME.fullmatch(name):
            remove_own(f"{pictures}/{name}")
