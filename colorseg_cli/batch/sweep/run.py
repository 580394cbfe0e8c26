"""Try a grid of settings on many images, resuming where an earlier run stopped."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...config import Masks, path_lines
from ...errors import UsageError
from ...inputs.pairing import pair_truth
from ...inputs.source import sources_of, with_truth_classes
from ...scoring.metrics import BOUNDARY_METRICS, USUAL_METRICS
from ...writing.tables import csv_text, path_cell, table_text, text_cell
from ..executor import Executor, Outcome
from ..folder import OutputFolder, holding
from ..jobs import Totals, find_images, warn_unpaired
from ..journal import Entry, appending, stamp, write_journal
from .ranking import Ranking
from .report import report_page
from .request import Request
from .resuming import find_earlier, header_of
from .task import SweepTask, Trial, Tried

FILES = ("results.csv", "summary.csv", "optima.csv", "best.yaml", "report.html")
MAX_THUMBNAILS = 900
MAX_PICTURED = 24
MAX_RESULTS = 5_000_000

log = logging.getLogger(__name__)


def sweep_files(request: Request, executor: Executor) -> tuple[Totals, Ranking]:
    trials = _plan(request)
    request = replace(request, reading=with_truth_classes([trial.source for trial in trials], request.reading))
    with holding(request.output, "sweep", FILES) as folder:
        entries, missing, spare = find_earlier(folder, request, trials, FILES)
        totals = Totals(unchanged=len(entries), kept=len(missing))
        task = SweepTask(
            request.grid, request.match, request.boundaries, request.reading, request.full_size, folder.state
        )
        work = [trial for trial in trials if trial.source.name not in entries]
        with executor.running(task, work, [folder.state]) as outcomes:
            write_journal(folder.journal, header_of(request), [*spare, *entries.values()])
            with appending(folder.journal) as append:
                for trial, outcome in outcomes:
                    entry = entries[trial.source.name] = _entry(trial, outcome, len(request.grid))
                    error = next((row["error"] for row in entry["scores"] if "error" in row), "")
                    totals.count(trial.source.name, error)
                    if not error:
                        append(entry)

        entries = dict(sorted((entries | missing).items()))
        if request.match == "none":
            _check_values(entries)
        scores = {name: entry["scores"] for name, entry in entries.items()}
        ranking = Ranking(request, scores)
        _write(
            folder, request, ranking, {name: entry["pictures"] for name, entry in entries.items() if entry["pictures"]}
        )
    return totals, ranking


def _plan(request: Request) -> list[Trial]:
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
    jobs = sources_of(inputs, request.masks, pairing.files)
    return [Trial(job, index in pictured, stamp(job.files)) for index, job in enumerate(jobs)]


def _entry(trial: Trial, outcome: Outcome[Tried], settings: int) -> Entry:
    name, tried = trial.source.name, outcome.value or Tried([{"error": outcome.error}] * settings, [], [], [])
    for note in tried.notes:
        log.info("%s: %s", name, note)
    folder = trial.source.path.rsplit("/", 1 + name.count("/"))[0]
    entry = {"name": name, "folder": folder, "stamp": trial.stamp, "scores": tried.scores, "pictures": tried.pictures}
    return {**entry, "legends": tried.legends} if tried.legends else entry


def _check_values(entries: dict[str, Entry]) -> None:
    """Labels that are compared as they are need a truth that has the same values in every image."""
    from ...reading.truth.labelmap import Legend, classes_of

    classes_of(
        (name, Legend(tuple(values), tuple(names), tuple(colors)))
        for name, entry in entries.items()
        for values, names, colors, *_ in entry.get("legends", ())
    )


def _write(folder: OutputFolder, request: Request, ranking: Ranking, pictures: dict[str, list[str]]) -> None:
    match = request.match if request.truth else None
    boundaries = BOUNDARY_METRICS * request.boundaries
    spreads, more = (
        [column for metric in metrics for column in (metric, f"{metric}_std")]
        for metrics in ((*USUAL_METRICS, "found"), boundaries)
    )
    summary = ("setting", *request.keys, "rank", *spreads, "match", "images", "failed", "scored", *more)
    folder.write("results.csv", _results(ranking, match, ("scored", *boundaries)))
    folder.write("summary.csv", [table_text(summary, ({**row, "match": match} for row in ranking.rows))])
    folder.write("optima.csv", [table_text(("metric", "ods", "ois", "setting", *request.keys), ranking.optima())])
    folder.write("report.html", [report_page(request, ranking, pictures)])
    if ranking.metric in ranking.metrics:
        stack = path_lines(None, Masks(), stack=",".join(request.reading.stack), mosaic=request.reading.mosaic)
        folder.write("best.yaml", [f"# The best setting by {ranking.metric}.\n", ranking.best.to_yaml(), *stack])
    elif os.path.exists(folder.path("best.yaml")):
        os.unlink(folder.path("best.yaml"))


def _results(ranking: Ranking, match: str | None, more: Sequence[str]) -> Iterator[str]:
    metrics = (*USUAL_METRICS, "found", "pixels")
    yield csv_text([("setting", *ranking.keys, "image", *metrics, "match", "status", "error", *more)])
    for index in range(len(ranking.grid)):
        values = list(ranking.values(index).values())
        yield csv_text(
            (*values, path_cell(name), *map(row.get, metrics), match, *_status(row), *map(row.get, more))
            for name, row in ((name, image[index]) for name, image in ranking.scores.items())
        )


def _status(row: Entry) -> tuple[str, str]:
    return ("failed", text_cell(row["error"])) if "error" in row else ("ok", "")
