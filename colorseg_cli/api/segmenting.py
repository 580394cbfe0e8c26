"""Segment an array, and fit a model to several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .. import pipeline
from ..config import warn_of_idle_keys
from ..errors import InputError, UsageError
from ..features.prepared import PreparedImage
from ..models.corpus import Value, Visit
from ..models.fitting import fit_model
from ..models.model import Model
from ..reading.raster import Raster
from ..segmentation import Segmentation
from ..settings import Settings
from ..support.arrays import Array
from ..support.parallel import working
from .arguments import Truth, checked, list_of, raster_of, settings_of, thread_count, truths_of, values_of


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
    if model is not None:
        given = checked(model, Model, "model", "Model.load reads one from a file").settings
        settings = given.for_labeling(vars(given if settings is None else settings_of(settings)), overrides)
    else:
        settings = settings_of(settings).updated(overrides)
        warn_of_idle_keys([settings])
    raster = raster_of(image)
    if mask is not None:
        raster = raster.with_mask(raster_of(mask))
    with working(threads=thread_count(threads)):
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
    settings = settings_of(settings).updated(overrides).for_fitting()
    images = list_of(images, "images")
    truths = [None] * len(images) if truths is None else list_of(truths, "truths")
    if not images or len(truths) != len(images):
        raise UsageError("fit needs at least one image, and a truth or None for each")
    from threadpoolctl import threadpool_limits

    # Training multiplies small matrices, which BLAS's own threads would only slow down, and round differently.
    with working(threads=thread_count(threads)), threadpool_limits(1, "blas"):
        return fit_model(_Arrays(images, truths, values_of(ignore), settings), settings, list_of(names, "names")).model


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
            raster, truth = PreparedImage(raster_of(self.images[index])).filtered(self.settings), self.truths[index]
            yield index, function(raster, [] if truth is None else truths_of(truth, self.ignore))

    def reject(self, index: int, why: str) -> None:
        raise InputError(f"image {index}: {why}")
