"""Images whose classes have the same colors, so that only a labeler that sees neighbors can tell them apart."""

import numpy as np

from colorseg_cli.labelers.training import TrainingImage, TrainingSet
from colorseg_cli.reading.raster import Raster
from colorseg_cli.reading.truth.labelmap import LabelMap
from colorseg_cli.settings import Settings

COLORS = np.array([(60, 110, 50), (170, 190, 90)])


def weave(seed=0, shape=(48, 64)):
    """Return an image of stripes (class 1) with a disk of checks (class 2), and its truth."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[: shape[0], : shape[1]]
    top, left = random.uniform(0.35, 0.65, 2) * shape
    truth = 1 + (np.hypot(y - top, x - left) < 0.35 * min(shape)).astype(np.uint8)
    image = COLORS[np.where(truth == 1, y, y + x) % 2] + random.normal(0, 4, (*shape, 3))
    return image.round().astype(np.uint8), truth


def coarse_weave(seed=0):
    """With threads of two pixels, which the filter bank can see."""
    return tuple(each.repeat(2, 0).repeat(2, 1) for each in weave(seed, (32, 40)))


def truth_map(labels):
    """0 is unlabeled."""
    return LabelMap(labels, np.arange(1, int(labels.max()) + 1), complete=False)


def training_image(image, labels, **settings):
    truths = [] if labels is None else [truth_map(labels)]
    return TrainingImage.read(Raster.from_array(image), truths, Settings(**settings))


def training_set(pairs, **settings):
    return TrainingSet.of([training_image(*pair, **settings) for pair in pairs], Settings(**settings))
