"""How the network suits its working size to the truth."""

from dataclasses import replace

import numpy as np
import pytest

from colorseg_cli.labelers.network.learner import working_factor
from colorseg_cli.labelers.training import TrainingImage, TrainingSet
from colorseg_cli.reading.raster import Raster
from colorseg_cli.reading.truth.labelmap import LabelMap
from colorseg_cli.settings import Settings


@pytest.mark.parametrize(
    ("width", "marked", "given", "expected"),
    [(101, 200, 4, 4), (5, 200, 4, 2), (5, 200, 1, 1), (5, 20, 4, 4)],
    ids=["broad", "thin", "thin at full size", "thin in strokes"],
)
def test_only_thin_things_in_full_masks_get_a_finer_size(width, marked, given, expected):
    y, x = np.mgrid[:200, :200]
    labels = ((1 + (x // width) % 2) * (y < marked)).astype(np.uint8)
    truth = LabelMap(labels, np.array([1, 2]), complete=False)
    image = TrainingImage.read(Raster.from_array(np.dstack([100 * labels] * 3)), [truth], Settings())
    assert working_factor(replace(TrainingSet.of([image], Settings()), factor=given)) == expected
