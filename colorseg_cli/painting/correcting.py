"""A `segment` folder whose results are corrected."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..batch.ledger.results import Results, is_segment_folder
from ..batch.segment.run import store_correction
from ..config import load_config
from ..errors import UsageError
from ..models.model import Model
from ..reading.block import Block
from ..reading.raster import Raster, block_rows
from ..reading.truth.classes import name_key
from ..reading.truth.strokes import MAX_ID, PaintedClass, is_strokes_folder
from ..support.arrays import Bytes
from ..support.parallel import shared_cache
from .image import Windows
from .model_file import is_painted, lacking_for

if TYPE_CHECKING:
    from .job import Job


class Run:
    """Its images are in the order of the model's doubt, with the suspect ones before all others."""

    def __init__(self, folder: str) -> None:
        self.folder, self.config_path = folder, os.path.join(folder, "config.yaml")
        results, self.config = Results.of(folder), load_config(self.config_path)
        doubts = {each: float(each.image.get("doubt") or 0) + (each.suspect == "yes") for each in results.images}
        images = sorted((each for each in results.images if each.labels), key=doubts.__getitem__, reverse=True)
        if not images:
            raise UsageError(f"{folder} has no results; run segment again")
        self.inputs = [each.input for each in images]
        self.doubts = {number: doubts[each] for number, each in enumerate(images)}
        self.kept = {number: 0 for number, each in enumerate(images) if each.corrected}  # how often each was since
        self._lock, self._corrected = threading.Lock(), shared_cache(self._read_corrected, 1)

        self.model_path, self.classes = self.config.files.get("model", ""), list[tuple[str, str | None]]()
        if self.model_path:
            self.model_path = min(self.model_path, os.path.relpath(self.model_path), key=len)
            model = Model.load(self.model_path)
            self.model = replace(model, settings=model.settings.for_labeling(self.config.values, {}))
            added = (each["name"] for number in self.kept for each in images[number].classes)
            self.classes = [(name, None) for name in dict.fromkeys([*model.names, *added])]
        # Those settings were for labeling. A new model keeps how pixels are read, and finds the rest by itself.
        self.config = self.config.with_values({"clusters": "auto", "smoothing": "auto", "regions": False}, folder)

    @property
    def roots(self) -> list[str]:
        """The folders that the images' names begin in."""
        roots = {os.path.relpath(each.path.rsplit("/", each.name.count("/") + 1)[0] or "/") for each in self.inputs}
        return sorted(roots)

    def can_go_on(self, job: "Job") -> bool:
        """Whether `paint` wrote the run's model, and has all that it learned from."""
        path = self.model_path
        return is_painted(path) and is_strokes_folder(job.strokes) and not lacking_for(path, job)

    def corrected(self, number: int, classes: Sequence[PaintedClass]) -> Callable[[slice, slice, int], Bytes]:
        """Return what gives the painter's classes in a window of an image's corrected result."""
        windows, names = self._corrected((number, self.kept[number]))
        by_name = {name_key(each.name): each.id for each in classes}
        ids = np.array([0, *(by_name.get(name_key(name), 0) for name in names), 0], np.uint8)
        return lambda rows, columns, step: ids.take(windows.window(rows, columns, step).pixels[..., 0], mode="clip")

    def keep(
        self, number: int, shape: tuple[int, int], read: Callable[[slice], Bytes], classes: Sequence[PaintedClass]
    ) -> None:
        """Store a corrected result. `read` gives the painter's classes in some of its rows."""
        labels = np.zeros(MAX_ID + 1, np.uint16)
        labels[[each.id for each in classes]] = np.arange(1, len(classes) + 1)

        def block(rows: slice) -> Block:
            values = labels.take(read(rows))
            return Block(values[..., None], None).masked(values > 0)

        raster = Raster(*shape, 1, "uint16", block, stored_rows=block_rows(shape[1]))
        with self._lock:
            store_correction(self.folder, self.inputs[number].name, raster, [{"name": each.name} for each in classes])
            self.kept = {**self.kept, number: self.kept.get(number, 0) + 1}

    def _read_corrected(self, key: tuple[int, int]) -> tuple[Windows, list[str]]:
        result = next(each for each in Results.of(self.folder).images if each.name == self.inputs[key[0]].name)
        raster = result.label_map.open(self.model.settings.max_megapixels)
        return Windows(raster), [each["name"] for each in result.classes]


def open_run(paths: Sequence[str]) -> Run | None:
    """Return None if the paths are those of images."""
    if not any(map(is_segment_folder, paths)):
        return None
    if len(paths) > 1:
        raise UsageError("give either images, or one output folder of segment")
    return Run(paths[0])
