"""Write a result's photo, labels and truth as tiles for the page to load.

Tiles are scripts, because a page that is opened as a file may run those, but may not read a picture's pixels. No
search for images finds them, either.
"""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...inputs.source import Source
from ...reading.options import ReadOptions
from ...settings import Settings
from ...support.parallel import working
from ...writing.pages.pyramid import TILE, UNCUT, Address, Pyramid, step_for, tile_script
from ..ledger.command import Made
from ..ledger.folder import Stage
from ..ledger.results import LabelFile

PICTURES = "review_files"
MOST_MEGAPIXELS = 2000  # of all pictures together, which then take about a gigabyte

Drawn = dict[str, Any]  # see `DrawTask`


class Card(NamedTuple):
    """What it takes to draw one result."""

    source: Source
    present: bool  # whether the input is there
    labels: LabelFile  # whose path is empty without one
    truth: Source | None  # whose file is the label map
    step: int  # by how much its pictures are reduced; 0 without labels
    key: str = ""  # the name of its pictures


def steps_within_limit(shapes: Sequence[tuple[int, int]]) -> list[int]:
    """Choose how much to reduce each image. The longest are halved first, and none below the size of a screen."""
    side = UNCUT * step_for((max(map(max, shapes), default=1), 1), UNCUT)
    while True:
        steps = [step_for(shape, side) for shape in shapes]
        pixels = sum(math.prod(shape) / step**2 for shape, step in zip(shapes, steps, strict=True))
        if side == UNCUT or pixels <= MOST_MEGAPIXELS * 1e6:
            return steps
        side //= 2


@dataclass(frozen=True)
class DrawTask:
    """Gives the pictures' `key` and `pyramid`, if there are any, and the `problems` that left something out of them.

    There are also the numbers of the `bands` that are drawn and, for a corrected map, each label's `pixels`.
    """

    settings: Settings
    reading: ReadOptions

    def __call__(self, item: Card, stage: Stage) -> Made:
        def write(address: Address, parts: dict[str, bytes]) -> None:
            stage.write(f"{PICTURES}/{item.key}-{address.name}.js", tile_script(parts))

        drawn: Drawn = {"key": item.key, "present": item.present, "problems": []}
        if stored := _stored_tile(item, self.settings):
            write(Address(1, 0, 0), stored[1])
            return Made({**drawn, "pyramid": stored[0]})

        from .layers import Layers

        layers = Layers(item, self.settings, self.reading)
        with working(threads=1):  # more would only read ahead of the cutting, and fill the memory
            for address, parts in layers.tiles():
                write(address, parts)
        drawn.update(problems=layers.problems, bands=layers.bands, pixels=sorted(layers.pixels.items()))
        return Made({**drawn, "pyramid": layers.pyramid if stage.files else None}, "; ".join(layers.problems))


def _stored_tile(item: Card, settings: Settings) -> tuple[Pyramid, dict[str, bytes]] | None:
    """A small JPEG and its label map are a tile as they are, which takes no decoding and no NumPy."""
    from .stored import Jpeg, PlainPng

    if item.truth or item.labels.corrected or not os.path.isfile(item.labels.path):
        return None
    jpeg = Jpeg.of(item.source, settings)
    labels = jpeg and max(jpeg.shape) <= TILE and PlainPng.of(item.labels.path)
    if not (jpeg and labels and labels.shape == jpeg.shape and (photo := jpeg.for_browsers())):
        return None
    return Pyramid.of(jpeg.shape), {"photo": photo, "labels": labels.data}
