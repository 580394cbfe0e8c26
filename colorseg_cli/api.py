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
from .inputs.discovery import Input
from .inputs.pairing import pair
from .inputs.source import sources_of, surveyed
from .measuring.arrays import labels_of_array, labels_of_result, zones_of_map
from .measuring.classes import parse_ratios
from .measuring.labels import Labels
from .measuring.measurement import Measurement, Picture, measure_labels
from .measuring.question import Question, parse_pixel_size, parse_zones
from .models.corpus import Value, Visit
from .models.fitting import fit_model
from .models.model import Model
from .reading.options import OUTSIDE, ReadOptions
from .reading.raster import Raster, any_band
from .reading.truth.labelmap import LabelMap
from .reading.truth.soft import hardened
from .reading.truth.values import values_or_names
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
    "read_truth",
    "segment",
]


FilePath = str | os.PathLike[str]
ImagePath = FilePath | Sequence[FilePath]  # one file, or the band files of a scene


@dataclass(frozen=True)
class Truth:
    """One image's ground truth, as `read_truth` returns it."""

    maps: list[LabelMap]  # one for each person who drew it


def load_settings(config: str | os.PathLike[str], **overrides: Any) -> Settings:
    """Read a YAML file or a preset, such as `load_settings("colorrcp-hampel", clusters=4)`."""
    return load_config(config).with_values(overrides, "load_settings").settings()


def read(
    path: ImagePath,
    *,
    mask: FilePath | None = None,
    mask_values: Sequence[int | str] = (),
    class_field: str | None = None,
    max_megapixels: float = Settings.max_megapixels,
) -> Raster:
    """Open an image as the commands do: upright, in sRGB, at full depth, and knowing which pixels hold no data.

    A list of paths names the band files of one scene, in their order, as `--stack` would find them. `mask` is a file
    or a folder, as for `--masks`.
    """
    file = _as_input(path)
    (source,) = sources_of([file], pair([file], _existing(mask), "", "mask").partners)
    values = values_or_names(map(str, np.ravel(mask_values).tolist()))
    return source.open(ReadOptions(max_megapixels=max_megapixels, mask_values=values, class_field=class_field))


def read_truth(
    path: FilePath,
    images: Sequence[ImagePath],
    *,
    suffix: str = "",
    class_field: str | None = None,
    outside: str | None = None,
    ignore: Sequence[int | str] = (),
    max_megapixels: float = Settings.max_megapixels,
) -> list[Truth | None]:
    """Read the ground truth of some image files from a file or a folder, as `--truth` and its options do.

    Returns each image's truth, for `fit` or `evaluate`, or None if it has none.
    """
    if isinstance(images, str | os.PathLike) or outside not in (None, *OUTSIDE):
        raise UsageError(f"read_truth takes a list of images, and outside is {' or '.join(OUTSIDE)}")
    files = [_as_input(image) for image in images]
    sources = sources_of(files, truths=pair(files, _existing(path), suffix, "truth", required=False).partners)
    ignored = values_or_names(map(str, np.ravel(ignore).tolist()))
    options = ReadOptions(max_megapixels=max_megapixels, class_field=class_field, outside=outside, ignore=ignored)
    options = surveyed(sources, options)
    found = (source.truths(source.open(options).grid, options) if source.truth.get() else [] for source in sources)
    return [Truth(maps) if maps else None for maps in found]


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
    truths: Sequence[Array | Truth | None] | None = None,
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
    labels: Array | Segmentation | str | os.PathLike[str],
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
        A label map's file is read as the command reads it, with its georeference and scale.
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
    elif isinstance(labels, str | os.PathLike):
        source = Labels.open(os.fspath(labels), Settings.max_megapixels)
        source = source._replace(names=names or source.names)
    else:
        source = labels_of_array(np.asarray(labels), _unmasked(labels), names or {})
    picture = None if image is None else Picture(_as_raster(image), Settings())
    drawn = None if zones is None or isinstance(zones, str) else zones_of_map(_as_map(zones), source.raster.shape)
    return measure_labels(
        source.placed_as(picture.raster) if picture else source, question, zones=drawn, picture=picture
    )


def evaluate(
    labels: Array | Segmentation,
    *truths: Array | Truth,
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
    maps = [each for truth in truths for each in _as_truths(truth, ignore)]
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
    truths: Sequence[Array | Truth | None]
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
            yield index, function(raster, [] if truth is None else _as_truths(truth, self.ignore))

    def reject(self, index: int, why: str) -> None:
        raise InputError(f"image {index}: {why}")


def _as_raster(image: Array | Raster) -> Raster:
    return image if isinstance(image, Raster) else Raster.from_array(np.asarray(image), _unmasked(image))


def _as_input(path: ImagePath) -> Input:
    paths = [path] if isinstance(path, str | os.PathLike) else path
    if not isinstance(paths, Sequence) or not paths or not all(isinstance(each, str | os.PathLike) for each in paths):
        raise UsageError("an image is a path, or a list of the paths of a scene's bands")
    files = tuple(map(os.path.abspath, paths))
    return Input(os.path.basename(files[0]), files[0], files if paths is path else ())


def _existing(path: FilePath | None) -> str | None:
    if path is not None and not os.path.exists(path):
        raise UsageError(f"{path} does not exist")
    return None if path is None else os.fspath(path)


def _as_truths(truth: Array | Truth, ignore: Sequence[int]) -> list[LabelMap]:
    return [each.without(ignore) for each in (truth.maps if isinstance(truth, Truth) else [hardened(_as_map(truth))])]


def _as_map(array: Array) -> LabelMap:
    return LabelMap.from_array(np.asarray(array), _unmasked(array))


def _unmasked(array: Array) -> Bools | None:
    return any_band(~np.atleast_3d(np.ma.getmaskarray(array))) if np.ma.is_masked(array) else None
