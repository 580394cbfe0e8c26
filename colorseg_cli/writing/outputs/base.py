"""What every output has in common."""

import functools
import pkgutil
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, ClassVar

from ...layout import OUTPUTS
from ...reading.raster import block_rows
from ...segmentation import Segmentation
from ...settings import Settings
from ...slices import spans
from ..png import compressed_rows

Writer = Callable[[BinaryIO], object]


class Subject:
    """One segmentation, as all of its outputs see it."""

    def __init__(self, result: Segmentation, settings: Settings) -> None:
        self.result, self.settings = result, settings
        self._compressed: list[bytes] | None = None

    def compressed_labels(self) -> Iterable[bytes]:
        """The labels as PNG data. A label map and its preview share them, unless they do not fit in memory."""
        if self._compressed is None:
            raster = self.result.raster
            chunks = compressed_rows(map(self.result.rows, spans(raster.height, block_rows(raster.width))))
            if raster.streamed:
                return chunks
            self._compressed = list(chunks)
        return self._compressed


class Output:
    """Adds files, columns or both. Values are stored by their columns' names, so a new column shifts no old row."""

    image_columns: ClassVar[tuple[str, ...]] = ()  # in images.csv
    cluster_columns: ClassVar[tuple[str, ...]] = ()  # in clusters.csv

    def is_wanted(self, settings: Settings) -> bool:
        return True

    def files(self, subject: Subject) -> dict[str, Writer]:
        """Map the ending of each file, such as ".png", to what writes it. Its path is `<folder>/<stem><ending>`."""
        return {}

    def image_values(self, subject: Subject) -> dict[str, Any]:
        return {}

    def cluster_values(self, subject: Subject) -> dict[str, list[Any]]:
        """Map each column to its value for each label. A column that is left out stays empty."""
        return {}


@functools.cache
def outputs() -> dict[str, Output]:
    return {name: pkgutil.resolve_name(f"{__package__}.{place}")() for name, place in OUTPUTS.items()}
