"""A `segment` folder's results, as they are now."""

import hashlib
from typing import NamedTuple

from ... import __version__
from ...inputs.source import Source
from ...settings import Settings
from ..folder import OutputFolder
from ..journal import stamp
from ..segment.inventory import Inventory
from ..segment.records import Record
from ..segment.stored import stored_run


class Item(NamedTuple):
    """What it takes to draw one result."""

    source: Source
    present: bool  # whether the input is there
    labels: str  # the path of the label map; empty without one
    corrected: bool
    labels_key: str  # changes when the label map does
    input_key: str

    @property
    def key(self) -> str:
        """The name of its pictures. A browser can cache them, and a stopped run's worker can spoil none."""
        return self.labels_key + self.input_key

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def files(self) -> tuple[str, ...]:
        return (*self.source.files, self.labels) if self.labels else self.source.files


class Result(NamedTuple):
    item: Item
    record: Record
    stale: str  # why it is out of date
    written: int  # the label map's date


def list_results(root: str) -> tuple[Settings, list[Result]]:
    settings, sources = stored_run(root)
    inventory = Inventory(OutputFolder(root, "segment"))
    results = []
    for record in inventory.in_order():
        source, labels = sources[record.name], record.labels and f"{inventory.root}/{record.labels}"
        of_input, of_labels = stamp(source.files), stamp([labels])[:2]
        item = Item(
            source=source,
            present=of_input[0] >= 0,
            labels=labels,
            corrected=inventory.inspect(record).corrected,
            labels_key=_key(__version__, record.name, of_labels),
            input_key=_key(of_input, settings.bands, settings.nodata),
        )
        changed = item.present and labels and record.stamp[:2] not in ([], of_input[:2])
        results.append(Result(item, record, record.stale or ("its input has changed" if changed else ""), of_labels[1]))
    return settings, results


def _key(*facts: object) -> str:
    return hashlib.blake2s(repr(facts).encode(), digest_size=8).hexdigest()
