"""A `segment` folder's results, as they are now."""

import hashlib
from typing import NamedTuple

from ... import __version__
from ...errors import UsageError
from ...inputs.discovery import Input
from ...inputs.pairing import Location, pair_truth
from ...inputs.source import Source, sources_of
from ...reading.options import ReadOptions
from ...settings import Settings
from ..folder import OutputFolder
from ..journal import stamp
from ..segment.inventory import Inventory
from ..segment.last_run import last_run
from ..segment.records import Record
from .pictures import steps_within_limit


class Item(NamedTuple):
    """What it takes to draw one result."""

    source: Source
    present: bool  # whether the input is there
    labels: str  # the path of the label map; empty without one
    corrected: bool
    truth: Source | None  # whose file is the label map
    step: int  # by how much its pictures are reduced; 0 without labels
    labels_key: str  # changes when the label map does
    input_key: str  # and this when the input, the truth or the step does

    @property
    def key(self) -> str:
        """The name of its pictures. A browser can cache them, and a stopped run's worker can spoil none."""
        return self.labels_key + self.input_key

    @property
    def files(self) -> tuple[str, ...]:
        return (*self.source.files, self.labels) if self.labels else self.source.files


class Result(NamedTuple):
    item: Item
    record: Record
    stale: str  # why it is out of date
    written: int  # the label map's date


def list_results(
    root: str, truth: tuple[Location, ...], reading: ReadOptions, *, full_size: bool
) -> tuple[Settings, list[Result]]:
    settings, sources = last_run(root)
    inventory = Inventory(OutputFolder(root, "segment"))
    records = inventory.in_order()
    label_maps = [Input(record.name, record.labels and f"{root}/{record.labels}") for record in records]
    truths, results = _truths(label_maps, truth), []
    shapes = [(int(record.image.get("height") or 1), int(record.image.get("width") or 1)) for record in records]
    steps = [1] * len(records) if full_size else steps_within_limit(shapes)
    for record, label_map, step in zip(records, label_maps, steps, strict=True):
        source, labels, its_truth = sources[record.name], label_map.path, truths.get(record.name)
        of_truth = its_truth and (its_truth.truth, stamp(its_truth.files[1:]), reading)
        of_input, of_labels = stamp(source.files), stamp([labels])[:2]
        item = Item(
            source=source,
            present=of_input[0] >= 0,
            labels=labels,
            corrected=inventory.inspect(record).corrected,
            truth=its_truth,
            step=step if labels else 0,
            labels_key=_key(__version__, record.name, of_labels),
            input_key=_key(of_input, settings.bands, settings.nodata, of_truth, step),
        )
        changed = item.present and labels and record.stamp[:2] not in ([], of_input[:2])
        results.append(Result(item, record, record.stale or ("its input has changed" if changed else ""), of_labels[1]))
    return settings, results


def _truths(label_maps: list[Input], truth: tuple[Location, ...]) -> dict[str, Source]:
    """Pair as `evaluate` does, except that an image need not have truth."""
    label_maps = [each for each in label_maps if each.path]
    if not (truth and label_maps):
        return {}
    sources = sources_of(label_maps, truth=pair_truth(label_maps, truth, required=False).files)
    if not (paired := {source.name: source for source in sources if source.truth}):
        raise UsageError(f"no file in {' or '.join(map(str, truth))} is named like an image; is --truth-suffix needed?")
    return paired


def _key(*facts: object) -> str:
    return hashlib.blake2s(repr(facts).encode(), digest_size=8).hexdigest()
