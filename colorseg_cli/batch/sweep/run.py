"""Try a grid of settings on many images, resuming where an earlier run stopped."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

from ...errors import UsageError
from ...reading.options import ReadOptions
from ...scoring.metrics import DIRECTIONS
from ...settings import Settings
from ...writing.tables import csv_text, path_cell, table_text, text_cell
from ..executor import Executor
from ..folder import OutputFolder, holding
from ..jobs import Companions, Totals, find_images, warn_unpaired, with_companions
from ..journal import Entry, appending, read_journal, stamp, write_journal
from .ranking import Ranking
from .report import report_page
from .task import SweepTask, Trial

FILES = ("results.csv", "summary.csv", "optima.csv", "best.yaml", "report.html")
MAX_THUMBNAILS = 900
MAX_PICTURED = 24
MAX_RESULTS = 5_000_000


@dataclass(frozen=True)
class Request:
    paths: Sequence[str]
    output: str
    grid: Sequence[Settings]
    keys: Sequence[str]
    masks: Companions
    truth: Companions
    match: str
    reading: ReadOptions
    rank: str
    subset: bool
    force: bool


def sweep_files(request: Request, executor: Executor) -> tuple[Totals, Ranking]:
    trials = _plan(request)
    totals = Totals()
    with holding(request.output, "sweep", FILES) as folder:
        header = {"grid": _digest(request)}
        entries = _finished(folder, header, trials) if not request.force else {}
        totals.unchanged = len(entries)
        task = SweepTask(request.grid, request.match, request.reading, folder.state)
        with executor.running(
            task, [trial for trial in trials if trial.source.name not in entries], [folder.state]
        ) as outcomes:
            write_journal(folder.journal, header, entries.values())
            with appending(folder.journal) as append:
                for trial, outcome in outcomes:
                    scores, pictures = outcome.value or ([{"error": outcome.error}] * len(request.grid), [])
                    error = next((row["error"] for row in scores if "error" in row), "")
                    totals.count(trial.source.name, error)
                    entry = {"name": trial.source.name, "stamp": trial.stamp, "scores": scores, "pictures": pictures}
                    entries[trial.source.name] = entry
                    if not error:
                        append(entry)

        ordered = [entries[trial.source.name] for trial in trials]
        ranking = Ranking(
            request.grid, request.keys, {entry["name"]: entry["scores"] for entry in ordered}, request.rank
        )
        _write(folder, request, ranking, {entry["name"]: entry["pictures"] for entry in ordered if entry["pictures"]})
    return totals, ranking


def _plan(request: Request) -> list[Trial]:
    inputs = find_images(request.paths, request.output, request.masks, request.truth)
    if not inputs or len(inputs) * len(request.grid) > MAX_RESULTS:
        raise UsageError(
            f"a sweep takes 1 to {MAX_RESULTS} pairs of image and setting, not {len(inputs) * len(request.grid)}"
        )
    pairing = request.truth.pair(inputs, "truth")
    if not request.subset:
        warn_unpaired(pairing)
    count = min(len(inputs), MAX_PICTURED, max(MAX_THUMBNAILS // len(request.grid), 2))
    pictured = {place * len(inputs) // count for place in range(count)}
    jobs = with_companions(inputs, request.masks, pairing.partners)
    return [Trial(job, index in pictured, stamp(job.files)) for index, job in enumerate(jobs)]


def _digest(request: Request) -> str:
    grid = [settings.as_dict() for settings in request.grid]
    return sha256(json.dumps([grid, request.match, request.reading.ignore]).encode()).hexdigest()


def _finished(folder: OutputFolder, header: Entry, trials: list[Trial]) -> dict[str, Entry]:
    old_header, entries = read_journal(folder.journal)
    by_name = {entry["name"]: entry for entry in entries} if old_header.get("grid") == header["grid"] else {}
    return {
        trial.source.name: entry if trial.pictured else {**entry, "pictures": []}
        for trial in trials
        if (entry := by_name.get(trial.source.name))
        and entry["stamp"] == trial.stamp
        and (entry["pictures"] or not trial.pictured)
        and not (trial.source.truth.problem or trial.source.mask.problem)
    }


def _write(folder: OutputFolder, request: Request, ranking: Ranking, pictures: dict[str, list[str]]) -> None:
    match = request.match if request.truth.folder else None
    spreads = [column for metric in (*DIRECTIONS, "found") for column in (metric, f"{metric}_std")]
    summary = ("setting", *request.keys, "rank", *spreads, "match", "images", "failed")
    folder.write("results.csv", _results(ranking, match))
    folder.write("summary.csv", [table_text(summary, ({**row, "match": match} for row in ranking.rows))])
    folder.write("optima.csv", [table_text(("metric", "ods", "ois", "setting", *request.keys), ranking.optima())])
    folder.write("report.html", [report_page(ranking, match, pictures)])
    if ranking.metric in ranking.metrics:
        folder.write("best.yaml", [f"# The best setting by {ranking.metric}.\n", ranking.best.to_yaml()])
    elif os.path.exists(folder.path("best.yaml")):
        os.unlink(folder.path("best.yaml"))


def _results(ranking: Ranking, match: str | None) -> Iterator[str]:
    metrics = (*DIRECTIONS, "found", "pixels")
    yield csv_text([("setting", *ranking.keys, "image", *metrics, "match", "status", "error")])
    for index in range(len(ranking.grid)):
        values = list(ranking.values(index).values())
        yield csv_text(
            (*values, path_cell(name), *map(row.get, metrics), match, "failed" if error else "ok", text_cell(error))
            for name, image in ranking.scores.items()
            for row, error in [(image[index], image[index].get("error", ""))]
        )
