"""Which images a model labels, which it doubts, and which it refuses."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import scene
from numpy.testing import assert_array_equal

import colorseg_cli as colorseg
from colorseg_cli.labelers.base import doubt_of, expected_confusion
from colorseg_cli.reading.raster import Raster

IMAGE, PARTS = scene(7, noise=4)


def fitted(convert=np.asarray):
    images, truths = zip(*(scene(seed, noise=4) for seed in range(3)), strict=True)
    return colorseg.fit(list(map(convert, images)), truths=truths, clusters=12)


def test_unexplained_is_the_share_of_strange_pixels():
    model, image = fitted(), IMAGE.copy()
    assert colorseg.segment(image, model=model).unexplained < 0.03
    image[:16] = 150, 20, 150
    assert colorseg.segment(image, model=model).unexplained == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(
    ("image", "suspect"),
    [
        (IMAGE, False),
        (IMAGE[32:], False),
        (IMAGE * [1.2, 1, 0.8], True),
        (IMAGE * 0.6, True),
    ],
    ids=["another", "a part", "warm", "dim"],
)
def test_suspect(image, suspect):
    assert colorseg.segment(image.clip(0, 255).astype(np.uint8), model=fitted()).suspect is suspect


def test_known_colors_in_another_texture():
    flat = np.full((40, 60, 3), 120, np.uint8)
    rough, model = flat - 6 + np.uint8(np.arange(60) % 8 < 4)[:, None] * 12, colorseg.fit([flat])
    assert [colorseg.segment(image, model=model).suspect for image in (flat + 6, rough)] == [False, True]


def test_a_few_pixels_in_a_large_mask_are_judged():
    image, mask = np.full((900, 900, 3), (150, 20, 150), np.uint8), np.zeros((900, 900))
    mask[400:403, 500:503] = 1
    assert colorseg.segment(image, model=fitted(), mask=mask).unexplained == 1


@pytest.mark.parametrize(("scale", "first"), [(1, np.uint8), (1, np.float32), (20, np.uint16), (20, np.int16)])
def test_the_same_values_in_another_type(scale, first):
    model = fitted(lambda image: image.astype(first) * scale)
    for dtype in (np.uint16, np.int16, np.int32, np.float64, *[np.uint8] * (scale == 1)):
        result = colorseg.segment(IMAGE.astype(dtype) * scale, model=model)
        assert_array_equal(result.labels, PARTS)
        assert not result.suspect


SCALES = [np.asarray, lambda image: image * np.uint16(257), lambda image: image / 255]


@pytest.mark.parametrize(("first", "second"), [(a, b) for a in SCALES for b in SCALES if a is not b])
def test_values_on_another_scale_are_refused(first, second):
    with pytest.raises(colorseg.ColorsegError, match="another scale"):
        colorseg.segment(second(IMAGE), model=fitted(first))


def test_a_model_of_stored_numbers_refuses_scaled_ones():
    with pytest.raises(colorseg.ColorsegError, match="fit the model again"):
        colorseg.segment(replace(Raster.from_array(IMAGE * 0.9), scaled=True), model=fitted())


def test_doubt_worked_by_hand():
    """Of 1,000 pixels, 900 are surely of one class, and 100 are of the other with a probability of 0.75."""
    probabilities = np.repeat(np.float32([[1, 0.25], [0, 0.75]]), [900, 100], axis=1)
    assert doubt_of(expected_confusion(probabilities)) == pytest.approx(1 - (902 / 927 + 77 / 102) / 2)


@pytest.mark.parametrize("learner", ["prototypes", "features"])
def test_colors_between_the_classes_are_doubted_and_suspect(learner):
    """The model has seen them in an image without truth, so they are not unexplained."""
    images, truths = zip(*(scene(seed, noise=4) for seed in range(3)), strict=True)
    pale = np.where(PARTS[..., None] == 2, IMAGE // 2 + scene()[0][-1, 0] // 2, IMAGE)
    model = colorseg.fit([*images, pale, pale], truths=[*truths, None, None], learner=learner)
    clear, unclear = (colorseg.segment(image, model=model) for image in (IMAGE, pale))
    assert (clear.suspect, unclear.suspect, unclear.unexplained < 0.1) == (False, True, True)
    assert unclear.doubt > clear.doubt + 0.1


@pytest.mark.parametrize("masks", [4, 5])
def test_a_class_that_was_always_large_must_not_vanish(tmp_path, masks):
    images, truths = zip(*(scene(seed, noise=4) for seed in range(masks)), strict=True)
    colorseg.fit(images, truths=truths, clusters=3).save(tmp_path / "m.json")
    model = colorseg.Model.load(tmp_path / "m.json")
    assert [colorseg.segment(image, model=model).suspect for image in (IMAGE, IMAGE[32:])] == [False, masks == 5]
