"""Look at the inputs and at an output folder, and find the facts that `plan` decides on. Nothing is written."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from ...inputs.source import Source
from ..journal import stamp
from .inventory import Inventory
from .migration import UNKNOWN, V1_RENEWED
from .plan import Case
from .records import Recipe, Record, differences
from .twins import Twins, is_only_touched

TIFF_EXTENSIONS = (".tif", ".tiff", ".btf")
OTHER_SETTINGS = "it was made with other settings"
NO_LABELS = "its label map is missing"


class Finding(NamedTuple):
    record: Record
    case: Case
    stale: str  # why the result is out of date, as far as the run knows
    source: Source | None = None  # if it is among the inputs
    stamp: Sequence[int] = ()


class FolderSurvey:
    def __init__(self, inventory: Inventory, recipe: Recipe, folders: Sequence[str]) -> None:
        """`folders` are those that were searched for the inputs."""
        self._inventory = inventory
        self._searched = [os.path.join(os.path.realpath(folder), "") for folder in folders]
        self._duplicates: set[str] = set()
        self._beside: set[str] = set()  # the inputs' folders, since a list of files leaves out those that are gone
        self._changes = {index: changes_by_user(old, recipe) for index, old in enumerate(inventory.recipes)}
        self._renewed = {index for index, old in enumerate(inventory.recipes) if differences(old, recipe)}
        self._version_1 = {index for index, old in enumerate(inventory.recipes) if old.get("version") == 1}

    def findings(self, sources: Sequence[Source]) -> list[Finding]:
        """Give every input a record, and say how things stand with every record."""
        inventory = self._inventory
        given = {inventory.source_of(source.path): source for source in sources}
        if others := [record for key, record in inventory.records.items() if key not in given and record.files]:
            self._follow(others, given)
        inventory.admit([source for key, source in given.items() if key not in inventory.records])
        searched, self._beside = tuple(self._searched), {os.path.dirname(source.path) for source in sources}
        return [
            *(self._of_input(inventory.records[key], source) for key, source in given.items()),
            *(self._of_other(record, searched) for key, record in inventory.records.items() if key not in given),
        ]

    def _of_input(self, record: Record, source: Source) -> Finding:
        now = stamp(source.files)
        if not record.files:
            return Finding(record, Case(given=True), "", source, now)
        if now[0] < 0 and is_gone(source.path):
            return self._of_other(record, (source.path,))._replace(source=source)
        whole, corrected = self._inventory.inspect(record)
        if corrected and record.stamp != now and is_only_touched(record, source, now):
            record.stamp, self._inventory.tables = now, None  # other results are simply done again
        upgradable = not corrected  # a new release is no reason to doubt a person's work
        if self._changes.get(record.recipe, True) or (upgradable and record.recipe in self._renewed):
            stale = OTHER_SETTINGS
        elif record.stamp != now or source.problem:
            stale = "its input has changed"
        elif not whole and not corrected:
            stale = "one of its files is missing"
        elif upgradable and record.recipe in self._version_1 and source.path.lower().endswith(TIFF_EXTENSIONS):
            stale = "release 1.0 read TIFF files differently"
        else:
            stale = ""
        unstacked = bool(record.bands) and not source.bands.paths
        case = Case(given=True, has_result=True, outdated=bool(stale), corrected=corrected, unstacked=unstacked)
        return Finding(record, case, stale, source, now)

    def _of_other(self, record: Record, searched: tuple[str, ...]) -> Finding:
        path, other_settings = self._inventory.path_of(record.source), bool(self._changes.get(record.recipe))
        lost_labels = bool(record.files) and is_gone(self._inventory.folder.path(record.labels))
        gone, untraceable = is_gone(path), lost_labels and record.source.startswith(UNKNOWN)
        case = Case(
            searched=path.startswith(searched) or untraceable or (gone and os.path.dirname(path) in self._beside),
            gone=gone,
            has_result=bool(record.files),
            outdated=other_settings,
            corrected=self._inventory.inspect(record).corrected,
            duplicate=record.source in self._duplicates,
        )
        earlier = "" if record.stale == OTHER_SETTINGS and record.recipe not in self._renewed else record.stale
        if not earlier or earlier == NO_LABELS:
            earlier = NO_LABELS if lost_labels else ""
        return Finding(record, case, OTHER_SETTINGS if other_settings else earlier)

    def _follow(self, others: list[Record], given: dict[str, Source]) -> None:
        """Find the records whose inputs are among those given, under another name."""
        inventory, twins = self._inventory, Twins(given, self._inventory.records)
        by_name = {source.name: key for key, source in given.items()}
        for record in others:
            path, namesake = inventory.path_of(record.source), by_name.get(record.name)
            if namesake and namesake not in inventory.records and self._is_heir(record, given[namesake]):
                twin: str | None = namesake
            else:
                twin = twins.moved(record, namesake) if is_gone(path) else twins.linked(record, path)
            other = inventory.records.get(twin or "")
            if other and not (is_gone(path) and inventory.can_replace(record, other)):
                self._duplicates.add(record.source)
            elif twin:
                if self._searched and not os.path.exists(left := path.removesuffix(record.name)):
                    self._searched.append(left)  # a whole input folder was renamed
                inventory.hand_over(record, given[twin], rename=is_gone(path))

    def _is_heir(self, record: Record, namesake: Source) -> bool:
        """Whether a record is that of a new input with its name: it was mended, or is of a stack with other bands."""
        folders = {os.path.dirname(self._inventory.source_of(path)) for path in namesake.bands.paths}
        return record.source.startswith(UNKNOWN) or not folders.isdisjoint(map(os.path.dirname, record.bands))


def changes_by_user(old: Recipe, new: Recipe) -> list[str]:
    """List the keys that differ, less those that an upgrade changed."""
    renewed = V1_RENEWED if old.get("version") == 1 else {}
    return [key for key in differences(old, new) if renewed.get(key) != (old.get(key), new[key])]


def is_gone(path: str) -> bool:
    """Whether a file is surely gone. Behind a link that leads nowhere, it may be on a share that is away."""
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        while not os.path.lexists(path):
            path = os.path.dirname(path)
        return os.path.exists(path)
    except OSError:
        pass
    return False
