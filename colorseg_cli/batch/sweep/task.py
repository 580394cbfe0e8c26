"""What a sweep was asked to do, and trying every setting on one image, which is decoded once with its truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ...errors import InputError
from ...inputs.pairing import Location
from ...inputs.source import Source
from ...reading.options import ReadOptions
from ...settings import Settings, Stage
from ..ledger import folder
from ..ledger.command import Made
from .pictures import Picture, labels_picture, photo_picture, pyramid_for

if TYPE_CHECKING:
    from ...reading.raster import Raster
    from ...support.arrays import Bools


@dataclass(frozen=True, kw_only=True)
class Request:
    paths: Sequence[str]
    output: str
    grid: Sequence[Settings]
    keys: Sequence[str]
    presets: Sequence[str]  # for each setting, if `preset` is among the keys
    masks: tuple[Location, ...]
    truth: tuple[Location, ...]
    match: str
    boundaries: bool
    reading: ReadOptions
    rank: str
    subset: bool
    force: bool
    keep_missing: bool
    full_size: bool
    options: str


class Trial(NamedTuple):
    source: Source
    pictured: bool  # whether it is on the contact sheet


@dataclass(frozen=True)
class SweepTask:
    grid: Sequence[Settings]
    match: str
    boundaries: bool
    reading: ReadOptions
    full_size: bool

    def __call__(self, trial: Trial, stage: folder.Stage) -> Made:
        """Give each setting's `scores` or error, the `pictures`, the truths' `legends`, and `notes` on the files."""
        from ...features.prepared import PreparedImage
        from ...pipeline import segment
        from ...reading.truth.labelmap import legend_of
        from ...scoring.scorer import Scorer

        raster = trial.source.open(self.reading)
        truths = trial.source.truths(raster.grid, self.reading)
        image, scorer = PreparedImage(raster), None
        if truths:
            scorer = Scorer(truths, self.match, within=_with_data(raster), boundaries=self.boundaries)
        scores: list[dict[str, Any]] = [{}] * len(self.grid)
        pictures: list[Picture] = []
        pyramid = pyramid_for(raster.shape, len(self.grid), full_size=self.full_size)
        for index, settings in sorted(enumerate(self.grid), key=lambda entry: _stage_order(entry[1])):
            try:
                result = segment(image, settings)
                metrics = scorer.score(result.label_map()).metrics if scorer else {}
            except InputError as error:
                scores[index] = {"error": str(error)}
                continue
            scores[index] = {
                **metrics,
                "turi": result.turi,
                "found": result.clusters,
                "labeled": int(result.pixels.sum()),
            }
            if trial.pictured:
                if not pictures:
                    photo = photo_picture(pyramid, image.shown(settings), result, next(iter(truths), None))
                    pictures = [photo, *[{}] * len(self.grid)]
                pictures[1 + index] = labels_picture(pyramid, result)
        legends = [legend_of(truth) for truth in truths] if self.match == "none" else []
        notes = [*raster.notes, *(note for truth in truths for note in truth.notes)]
        failure = next((row["error"] for row in scores if "error" in row), "")
        return Made({"scores": scores, "pictures": pictures, "legends": legends, "notes": notes}, failure)


def _with_data(raster: "Raster") -> "Bools | None":
    """Find the pixels that a setting could label: those inside the mask where the file has data. None means all."""
    import numpy as np

    parts = list(raster.map(lambda rows, block: (rows, block.valid)))
    if all(valid is None for _, valid in parts):
        return None
    with_data = np.empty(raster.shape, bool)
    for rows, valid in parts:
        with_data[rows] = True if valid is None else valid
    return with_data


def _stage_order(settings: Settings) -> list[str]:
    """Settings that agree on the early stages share the costliest work, so they are tried one after another."""
    return [str(value) for value in settings.through(Stage.OUTPUT)]
