"""What one image contributes to a shared model: a bounded sample of its pixels, and of each true class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..features.sample import Sample, draw_sample
from ..reading.block import Block
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap

POOL_PIXELS = 1 << 19  # shared by all images, so that memory does not grow with their number
LEAST_PIXELS = 16
MAX_CLASSES = 64


class ImageSample(NamedTuple):
    depth: str
    sample: Sample
    classes: dict[int, Sample]  # by truth value

    @property
    def kind(self) -> str:
        return f"{self.sample.pixels.shape[1]} band(s) of {self.depth}"


def quota(images: int) -> int:
    """How many pixels each of so many images may contribute."""
    return max(POOL_PIXELS // max(images, 2), LEAST_PIXELS)


def class_values_in(samples: Sequence[ImageSample]) -> list[int]:
    return sorted({value for image in samples for value in image.classes})


def class_samples(samples: Sequence[ImageSample], value: int) -> list[Sample]:
    return [image.classes[value] for image in samples if value in image.classes]


def sample_image(
    raster: Raster, truths: Sequence[LabelMap], size: int, class_size: int, *, paired: bool = False
) -> ImageSample:
    """Sample an image. Each class is sampled on its own, so that a rare one is known as well as a common one.

    See `draw_sample` for `paired`.
    """
    classes: dict[int, list[Sample]] = {}
    for truth in truths:
        truth.check_shape(raster.shape, "image")
        present = np.flatnonzero(np.bincount(truth.ids.reshape(-1))[1:])
        if len(present) > MAX_CLASSES:
            raise InputError(
                f"the truth has {len(present)} values, past the limit of {MAX_CLASSES} classes; "
                "soft brushes and smooth resizing invent values"
            )
        for index in present.tolist():

            def read(rows: slice, truth: LabelMap = truth, index: int = index) -> Block:
                return raster.read(rows).masked(truth.ids[rows] == index + 1)

            sample = draw_sample(replace(raster, read=read), class_size // len(present) + 1)
            if len(sample.weights):
                classes.setdefault(int(truth.values[index]), []).append(sample)
    return ImageSample(
        raster.depth,
        draw_sample(raster, size, paired=paired),
        {key: Sample.pooled(parts) for key, parts in classes.items()},
    )
