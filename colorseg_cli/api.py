"""The Python interface: arrays in, results out. The commands run on the same code."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import pipeline
from .arrays import Array, Bools
from .config import load_config
from .errors import ColorsegError, InputError, UsageError
from .features.prepared import PreparedImage
from .measuring.arrays import labels_of_array, labels_of_result, zones_of_map
from .measuring.classes import parse_ratios
from .measuring.measurement import Measurement, Picture, measure_labels
from .measuring.question import Question, parse_pixel_size, parse_zones
from .models.corpus import Value, Visit
from .models.fitting import fit_model
from .models.model import Model
from .reading.image import read_image
from .reading.raster import Raster, any_band
from .reading.stack import read_stack
from .reading.truth.labelmap import LabelMap
from .scoring.confusion import Confusion
from .scoring.meaning import meaning_of
from .scoring.metrics import MATCH_RULES
from .scoring.scorer import Scorer
from .segmentation import Segmentation
from .settings import Settings
from .workspace import working

__all__ = [
    "ColorsegError",
    "Measurement",
    "Model",
    "Segmentation",
    "Settings",
    "evaluate",
    "fit",
    "load_settings",
    "measure",
    "read",
    "segment",
]


def load_settings(config: str | os.PathLike[str], **overrides: Any) -> Settings:
    """Read a YAML file or a preset, such as `load_settings("colorrcp-hampel", clusters=4)`."""
    return load_config(config).with_values(overrides, "load_settings").settings()


def read(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], *, max_megapixels: float = Settings.max_megapixels
) -> Raster:
    """Open an image as the commands do: upright, in sRGB, at full depth, and knowing which pixels hold no data.

    A list of paths names the band files of one scene, in their order, as `--stack` would find them.
    """
    if isinstance(path, str | os.PathLike):
        return read_image(os.fspath(path), max_megapixels)
    if not isinstance(path, Sequence) or not path or not all(isinstance(each, str | os.PathLike) for each in path):
        raise UsageError("read takes a path, or a list of the paths of a scene's bands")
    return read_stack([os.fspath(each) for each in path], max_megapixels)


def segment(
    image: Array | Raster,
    settings: Settings | None = None,
    *,
    mask: Array | None = None,
    model: Model | None = None,
    threads: int = 1,
    **overrides: Any,
) -> Segmentation:
    """Segment one image.

    Parameters
    ----------
    image
        An array (height, width) or (height, width, bands) of any real type, or what `read` returns.
        Three bands are RGB; a fourth is data, not alpha.
    settings
        By default the model's, or else `Settings()`.
    mask
        (height, width). Pixels where it is zero get label 0, as do those with a NaN.
    model
        Labels by this instead of by the image's own colors.
    threads
        Share a large image among this many. The result does not depend on it.
    overrides
        Any key of `Settings`, such as `clusters=4`.
    """
    if model:
        settings = model.settings.for_labeling(vars(settings or model.settings), overrides)
    else:
        settings = (settings or Settings()).updated(overrides)
    raster = _as_raster(image)
    if mask is not None:
        raster = raster.with_mask(Raster.from_array(np.asarray(mask)))
    with working(threads=threads):
        return pipeline.segment(PreparedImage(raster), settings.checked(), model)


def fit(
    images: Sequence[Array | Raster],
    settings: Settings | None = None,
    *,
    truths: Sequence[Array | None] | None = None,
    ignore: Sequence[int] = (),
    names: Sequence[str] = (),
    threads: int = 1,
    **overrides: Any,
) -> Model:
    """Fit one model to several images.

    `truths` has a map of classes, or None, for each image; values in `ignore` mark unlabeled pixels.
    `names` name the classes in the order of their values. A network trains on up to two `threads`, to the same result.
    """
    settings = (settings or Settings()).updated(overrides).for_fitting()
    truths = truths or [None] * len(images)
    if not images or len(truths) != len(images):
        raise UsageError("fit needs at least one image, and a truth or None for each")
    with working(threads=threads):
        return fit_model(_Arrays(images, truths, tuple(ignore), settings), settings, names).model


def measure(
    labels: Array | Segmentation,
    *,
    names: Mapping[int, str] | None = None,
    ratios: Mapping[str, str] | None = None,
    objects: str | int | Sequence[str | int] = (),
    zones: str | Array | None = None,
    pixel_size: str | None = None,
    min_size: int = 1,
    min_zone_size: int | None = None,
    split: bool = False,
    image: Array | Raster | None = None,
) -> Measurement:
    """Measure areas, ratios and objects, as the options of `colorseg measure` with these names do.

    Parameters
    ----------
    labels
        A result, in which 0 means no data, or an array (height, width), in which it is a class like any other.
    names
        Every class's name by its label. A model's result has them already.
    ratios
        Such as `{"severity": "lesion/leaf+lesion"}`.
    zones
        `"grid:4x6"`, `"objects:leaf+lesion"`, or an array in which each value but 0 is a zone.
    image
        Gives the objects their colors. A result has its own.
    """
    question = Question(
        ratios=parse_ratios(f"{name}={formula}" for name, formula in dict(ratios or {}).items()),
        objects=tuple(map(str, np.ravel(objects).tolist())),
        zones=parse_zones(zones) if isinstance(zones, str) else None,
        pixel_size=None if pixel_size is None else parse_pixel_size(str(pixel_size)),
        min_size=min_size,
        min_zone_size=min_zone_size,
        split=split,
    )
    if isinstance(zones, str) and question.zones is None:
        raise UsageError(f"zones are grid:ROWSxCOLUMNS, objects:CLASSES or an array, not {zones!r}")
    if isinstance(labels, Segmentation):
        source, image = labels_of_result(labels, names or {}), labels.raster if image is None else image
    else:
        source = labels_of_array(np.asarray(labels), _unmasked(labels), names or {})
    picture = None if image is None else Picture(_as_raster(image), Settings())
    drawn = None if zones is None or isinstance(zones, str) else zones_of_map(_as_map(zones), source.raster.shape)
    return measure_labels(
        source.placed_as(picture.raster) if picture else source, question, zones=drawn, picture=picture
    )


def evaluate(
    labels: Array | Segmentation,
    *truths: Array,
    match: str = "auto",
    ignore: Sequence[int] = (),
    unlabeled: str = "wrong",
    boundaries: bool = False,
) -> dict[str, float | None]:
    """Score a label map against one or more ground truths. Undefined scores are None.

    Label 0 means no data in a `Segmentation`, and is a segment like any other in an array. Pixels without a
    label count as wrong, unless `unlabeled` is "ignore". With `match="auto"`, the result of a model that was fitted to
    truth is compared by its own classes, and any other is matched one to one. `boundaries` adds the boundary F-measure.
    """
    if unlabeled not in ("wrong", "ignore"):
        raise UsageError(f'unlabeled is "wrong" or "ignore", not {unlabeled!r}')
    if not truths or match not in MATCH_RULES:
        raise UsageError(f"evaluate needs a ground truth, and one of the rules {', '.join(MATCH_RULES)}")
    result = labels.label_map() if isinstance(labels, Segmentation) else _as_map(labels)
    maps = [_as_map(truth).without(tuple(ignore)) for truth in truths]
    classes = labels.classes if isinstance(labels, Segmentation) and match == "auto" else ()
    within = result.ids > 0 if unlabeled == "ignore" else None
    scores = Scorer(maps, "none" if classes else match, within=within, boundaries=boundaries).score(result)
    if classes:
        model = {label: (each.name, each.value) for label, each in enumerate(classes, 1)}
        scores = scores.translated(meaning_of(model, maps[0].names, Confusion.pooled(scores.confusions)).values)
    return {name: value for name, value in scores.metrics.items() if name != "boundary_counts"}


@dataclass(frozen=True)
class _Arrays:
    """A corpus in memory. Any image that fails ends the fit."""

    images: Sequence[Array | Raster]
    truths: Sequence[Array | None]
    ignore: tuple[int, ...]
    settings: Settings

    @property
    def names(self) -> list[str]:
        return [f"image {index}" for index in range(len(self.images))]

    @property
    def has_truth(self) -> list[bool]:
        return [truth is not None for truth in self.truths]

    def map(self, function: Visit[Value], indices: Sequence[int]) -> Iterator[tuple[int, Value]]:
        for index in indices:
            raster, truth = PreparedImage(_as_raster(self.images[index])).filtered(self.settings), self.truths[index]
            yield index, function(raster, [] if truth is None else [_as_map(truth).without(self.ignore)])

    def reject(self, index: int, why: str) -> None:
        raise InputError(f"image {index}: {why}")


def _as_raster(image: Array | Raster) -> Raster:
    return image if isinstance(image, Raster) else Raster.from_array(np.asarray(image), _unmasked(image))


def _as_map(array: Array) -> LabelMap:
    return LabelMap.from_array(np.asarray(array), _unmasked(array))


def _unmasked(array: Array) -> Bools | None:
    return any_band(~np.atleast_3d(np.ma.getmaskarray(array))) if np.ma.is_masked(array) else None
