"""Try every setting on one image, which is decoded once and whose ground truth is prepared once."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ...errors import InputError
from ...settings import Settings
from ..executor import Worker
from ..jobs import Job

if TYPE_CHECKING:
    from ...arrays import Bytes

THUMBNAIL_SIDE = 160
# Settings that agree on the first keys share the costliest stages, so they are tried one after another.
FIRST_KEYS = ("nodata", "bands", "median", "space", "intensity_weight", "scaling")
LAST_KEYS = ("clusters", "coarseness", "smoothing", "min_region")


class Trial(NamedTuple):
    job: Job
    pictured: bool  # whether it is on the contact sheet
    stamp: list[int]

    @property
    def path(self) -> str:
        return self.job.path


class Tried(NamedTuple):
    scores: list[dict[str, Any]]  # for each setting: its metrics, or its "error"
    pictures: list[str]  # JPEGs in base64: the image, then one for each setting; empty if it is not pictured


@dataclass(frozen=True)
class SweepTask:
    grid: Sequence[Settings]
    match: str
    ignore: tuple[int, ...]
    scratch: str

    def __call__(self, trial: Trial, worker: Worker) -> Tried:
        from ...pipeline import Scene
        from ...scoring.scorer import Scorer
        from ...writing import previews

        limit = max(settings.max_megapixels for settings in self.grid)
        truths = trial.job.read_truths(self.ignore, limit)
        raster = trial.job.read_image(limit, worker, self.scratch)
        for truth in truths:
            truth.check_shape(raster.shape, "image")
        scene, scorer = Scene(raster), Scorer(truths, self.match) if truths else None
        scores: list[dict[str, Any]] = [{}] * len(self.grid)
        pictures = [""] * (1 + len(self.grid)) if trial.pictured else []
        for index, settings in sorted(enumerate(self.grid), key=lambda entry: _stage_order(entry[1])):
            try:
                result = scene.segment(settings)
                metrics = scorer.score(result.label_map()).metrics if scorer else {}
            except InputError as error:
                scores[index] = {"error": str(error)}
                continue
            scores[index] = {**metrics, "turi": result.turi, "found": result.clusters}
            if trial.pictured:
                step = previews.step_to_fit(result, THUMBNAIL_SIDE)
                pictures[0] = pictures[0] or _encoded(previews.reduced_image(result, step))
                pictures[1 + index] = _encoded(previews.mean_colors(result, step))
        return Tried(scores, pictures)


def _stage_order(settings: Settings) -> list[str]:
    values = vars(settings)
    return [str(values[key]) for key in (*FIRST_KEYS, *(key for key in values if key not in LAST_KEYS))]


def _encoded(rgb: "Bytes") -> str:
    import imageio.v3 as imageio

    return base64.b64encode(imageio.imwrite("<bytes>", rgb, extension=".jpg", quality=80)).decode()
