"""Try a grid of settings on many images, resuming where an earlier run stopped."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ...config import Masks, path_lines
from ...errors import UsageError
from ...inputs.pairing import pair_truth
from ...inputs.source import sources_of, with_truth_classes
from ...scoring.metrics import BOUNDARY_METRICS, USUAL_METRICS
from ...settings import STAGES, Stage
from ...writing.tables import csv_text, path_cell, table_text, text_cell
from ..executor import Executor
from ..jobs import Totals, find_images, warn_unpaired
from ..ledger.command import Command, Intent, Job, Task
from ..ledger.journal import UNKNOWN, Entry, Json, recipe_of
from ..ledger.ledger import Ledger, Tables
from ..ledger.plan import GONE
from ..ledger.update import update
from .pictures import are_reduced
from .ranking import Ranking
from .report import report_page
from .task import Request, SweepTask, Trial

MAX_THUMBNAILS = 900
MAX_PICTURED = 24
MAX_RESULTS = 5_000_000


def sweep_files(request: Request, executor: Executor) -> tuple[Totals, Ranking]:
    jobs = _jobs(request)
    request = replace(request, reading=with_truth_classes([job.item.source for job in jobs], request.reading))
    command = _Sweep(request, {job.name: job.item.pictured for job in jobs})
    intent = Intent(request.output, request.paths, request.force, not request.keep_missing, request.options)
    return update(command, jobs, intent, executor), command.ranking


def _jobs(request: Request) -> list[Job]:
    inputs = find_images(request.paths, request.output, *request.masks, *request.truth, reading=request.reading)
    if not inputs or len(inputs) * len(request.grid) > MAX_RESULTS:
        raise UsageError(
            f"a sweep takes 1 to {MAX_RESULTS} pairs of image and setting, not {len(inputs) * len(request.grid)}"
        )
    pairing = pair_truth(inputs, request.truth)
    if not request.subset:
        warn_unpaired(pairing)
    count = min(len(inputs), MAX_PICTURED, max(MAX_THUMBNAILS // len(request.grid), 2))
    pictured = {place * len(inputs) // count for place in range(count)}
    sources = sources_of(inputs, request.masks, pairing.files)
    return [Job.of(source, Trial(source, index in pictured)) for index, source in enumerate(sources)]


class _Sweep(Command):
    name, marks_stale, note_level = "sweep", False, logging.INFO
    ranking: Ranking  # once the tables are written

    def __init__(self, request: Request, pictured: dict[str, bool]) -> None:
        self.request, self.pictured, reading = request, pictured, request.reading
        grid = [
            {key: value for key, value in recipe_of(each).items() if STAGES[key] < Stage.OUTPUT}
            for each in request.grid
        ]
        keys = {
            key: getattr(reading, key) for key in ("stack", "mosaic", "mask_values", "class_field", "ignore", "outside")
        }
        keys["classes"] = [each.name for each in reading.classes] if request.match == "none" else []
        self.recipe = {"grid": grid, "match": request.match, **{key: value for key, value in keys.items() if value}}

    def task(self, jobs: Sequence[Job]) -> Task:
        request = self.request
        return SweepTask(request.grid, request.match, request.boundaries, request.reading, request.full_size)

    def is_due(self, job: Job, entry: Entry, *, outdated: bool) -> bool:
        pictures = entry.values["pictures"]
        undrawn = job.item.pictured and (not pictures or (self.request.full_size and are_reduced(pictures)))
        return outdated or undrawn or not self._is_whole(entry)

    def _is_whole(self, entry: Entry) -> bool:
        return not self.request.boundaries or all(
            "boundary_counts" in row or "error" in row for row in entry.values["scores"]
        )

    def drops(self, entry: Entry, path: str, *, other_recipe: bool) -> bool:
        """The folder holds one grid."""
        return other_recipe or (bool(entry.digests) and not self._is_whole(entry))

    def tables(self, ledger: Ledger) -> Tables:
        """Other inputs' scores wait in the ledger for a later run. Only those of images that have left are shown."""
        folders = tuple(f"{os.path.realpath(path)}/" for path in self.request.paths if os.path.isdir(path))
        shown: dict[str, Json] = {}
        for entry in ledger.in_order():
            if entry.name in self.pictured:
                failed = {"scores": [{"error": entry.error}] * len(self.request.grid)}
                shown[entry.name] = entry.values if entry.status == "ok" or entry.stale == GONE else failed
            elif entry.stale == GONE and (UNKNOWN in (path := ledger.path(entry.reads[0])) or path.startswith(folders)):
                shown[entry.name] = entry.values
        if self.request.match == "none":
            _check_values(shown)
        self.ranking = Ranking(self.request, {name: values["scores"] for name, values in shown.items()})
        pictures = {name: values.get("pictures") for name, values in shown.items() if self.pictured.get(name, True)}
        return _tables(self.request, self.ranking, {name: each for name, each in pictures.items() if each})


def _check_values(entries: dict[str, Json]) -> None:
    """Labels that are compared as they are need a truth that has the same values in every image."""
    from ...reading.truth.labelmap import Legend, classes_of

    classes_of(
        (name, Legend(tuple(values), tuple(names), tuple(colors)))
        for name, entry in entries.items()
        for values, names, colors, *_ in entry.get("legends", ())
    )


def _tables(request: Request, ranking: Ranking, pictures: dict[str, list[str]]) -> Tables:
    match = request.match if request.truth else None
    boundaries = BOUNDARY_METRICS * request.boundaries
    spreads, more = (
        [column for metric in metrics for column in (metric, f"{metric}_std")]
        for metrics in ((*USUAL_METRICS, "found"), boundaries)
    )
    summary = ("setting", *request.keys, "rank", *spreads, "match", "images", "failed", "scored", *more)
    tables: dict[str, Iterable[str]] = {
        "results.csv": _results(ranking, match, ("scored", *boundaries)),
        "summary.csv": [table_text(summary, ({**row, "match": match} for row in ranking.rows))],
        "optima.csv": [table_text(("metric", "ods", "ois", "setting", *request.keys), ranking.optima())],
        "report.html": [report_page(request, ranking, pictures)],
    }
    if ranking.metric in ranking.metrics:
        stack = path_lines(None, Masks(), stack=",".join(request.reading.stack), mosaic=request.reading.mosaic)
        tables["best.yaml"] = [f"# The best setting by {ranking.metric}.\n", ranking.best.to_yaml(), *stack]
    return tables


def _results(ranking: Ranking, match: str | None, more: Sequence[str]) -> Iterator[str]:
    metrics = (*USUAL_METRICS, "found", "pixels")
    yield csv_text([("setting", *ranking.keys, "image", *metrics, "match", "status", "error", *more)])
    for index in range(len(ranking.grid)):
        values = list(ranking.values(index).values())
        yield csv_text(
            (*values, path_cell(name), *map(row.get, metrics), match, *_status(row), *map(row.get, more))
            for name, row in ((name, image[index]) for name, image in ranking.scores.items())
        )


def _status(row: Json) -> tuple[str, str]:
    return ("failed", text_cell(row["error"])) if "error" in row else ("ok", "")
