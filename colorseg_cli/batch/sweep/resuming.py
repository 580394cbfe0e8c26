"""Find what an earlier sweep in the folder has already scored."""

import json
import logging
import os
import shutil
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from ...errors import some_of
from ...reading.truth.values import values_or_names
from ...settings import Settings, Stage
from ..folder import OutputFolder
from ..journal import Entry, read_journal
from .pictures import are_reduced
from .request import Request
from .task import Trial

FIELDS = {"name": str, "stamp": list, "scores": list, "pictures": list}
V1_FOLDER = "version1"
V1_KEYS = (
    *("algorithm", "clusters", "space", "intensity_weight", "bands", "nodata", "scaling", "median", "estimator"),
    *("radius", "fuzzifier", "init", "starts", "seed", "tolerance", "max_iterations", "rough_threshold", "smoothing"),
    *("min_region", "regions", "coarseness", "preview", "memberships", "max_megapixels"),
)

log = logging.getLogger(__name__)


class Earlier(NamedTuple):
    """Entries by their image's name."""

    current: dict[str, Entry]  # of the images that need not be tried again
    missing: dict[str, Entry]  # of images that have left, and stay in the tables
    spare: list[Entry]  # these stay in the journal, in case that a later run can use them


def header_of(request: Request) -> Entry:
    """Sum up all that the scores depend on, but for the files."""
    reading = request.reading
    masking = reading.stack, values_or_names(reading.mask_values), reading.class_field
    names = tuple(each.name for each in reading.classes)
    scoring = request.match, reading.ignore, reading.outside, names if request.match == "none" else ()
    return {"grid": _digest([[settings.through(Stage.TIDYING) for settings in request.grid], masking, scoring])}


def find_earlier(folder: OutputFolder, request: Request, trials: Sequence[Trial], tables: Sequence[str]) -> Earlier:
    header, entries = read_journal(folder.journal, FIELDS)
    old = header.get("version") == 1
    same = header.get("grid") == (_version_1_digest(request) if old else header_of(request)["grid"])
    known = {entry["name"]: entry for entry in entries if same and _is_sound(entry, request)}
    if old:
        known = {name: entry for name, entry in known.items() if not name.lower().endswith((".tif", ".tiff"))}
    current = {
        trial.source.name: entry if trial.pictured else {**entry, "pictures": []}
        for trial in trials
        if (entry := known.get(trial.source.name)) and _is_current(entry, trial, request)
    }
    missing = _missing(known, request, trials) if request.keep_missing else {}
    if missing:
        log.warning(
            "%d image(s) are gone, and their scores stay unless you pass --remove-missing: %s",
            len(missing),
            some_of(list(missing)),
        )
    if old and {entry["name"] for entry in entries} - current.keys() - missing.keys():
        _set_aside(folder, tables)
    elif entries and not same:
        log.info("the grid or the scoring has changed, so this sweep replaces the folder's last one")
    given = {trial.source.name for trial in trials}
    spare = [entry for name, entry in known.items() if name not in current and (request.keep_missing or name in given)]
    return Earlier(current, missing, spare)


def _is_sound(entry: Entry, request: Request) -> bool:
    scores = entry["scores"]
    if len(scores) != len(request.grid) or not all(isinstance(row, dict) for row in scores):
        return False
    return not request.boundaries or all("boundary_counts" in row for row in scores)


def _is_current(entry: Entry, trial: Trial, request: Request) -> bool:
    undrawn = trial.pictured and (not entry["pictures"] or (request.full_size and are_reduced(entry["pictures"])))
    return entry["stamp"] == trial.stamp and not (undrawn or trial.source.problem or request.force)


def _missing(known: dict[str, Entry], request: Request, trials: Sequence[Trial]) -> dict[str, Entry]:
    """Find the images that have left a folder that is searched. Version 1 stored no paths, but names may match."""
    given = {trial.source.name for trial in trials}
    folders = [os.path.realpath(path) for path in request.paths if os.path.isdir(path)]
    contents = {tuple(trial.stamp[:2]) for trial in trials}  # a renamed file keeps its size and date

    def has_left(name: str, entry: Entry) -> bool:
        if "folder" in entry:
            return entry["folder"] in folders and not os.path.exists(os.path.join(entry["folder"], name))
        return bool(folders and given & known.keys())

    return {
        name: entry
        for name, entry in known.items()
        if name not in given and tuple(entry["stamp"][:2]) not in contents and has_left(name, entry)
    }


def _version_1_digest(request: Request) -> str | None:
    """Return what version 1 stored for this request, or None if it would score it differently today."""
    reading, defaults = request.reading, Settings().as_dict()
    if reading.stack or reading.outside or request.masks or request.match == "none":
        return None
    grid = []
    for settings in request.grid:
        values = settings.as_dict()
        if settings.regions or settings.nodata != "auto":
            return None
        if any(value != defaults[key] for key, value in values.items() if key not in V1_KEYS):
            return None
        values["preview"] = "mean" if settings.preview == "auto" else settings.preview
        grid.append({key: values[key] for key in V1_KEYS})
    return _digest([grid, request.match, reading.ignore])


def _set_aside(folder: OutputFolder, tables: Sequence[str]) -> None:
    os.makedirs(folder.path(V1_FOLDER), exist_ok=True)
    for name in tables:
        if os.path.isfile(folder.path(name)) and not os.path.lexists(copy := folder.path(f"{V1_FOLDER}/{name}")):
            shutil.copy2(folder.path(name), copy)
    log.warning("not all scores from colorseg 1.0 carry over, so its tables are kept in %s", folder.path(V1_FOLDER))


def _digest(values: object) -> str:
    return sha256(json.dumps(values).encode()).hexdigest()
