"""What the network is shown while it is trained, and the course of the training."""

import numpy as np
import pytest
from helpers import scene
from numpy.testing import assert_allclose, assert_array_equal

from colorseg_cli.features.levels import Levels
from colorseg_cli.labelers.encoding import CAMERA, MISSING, TOE, UNIT, Encoder, Light
from colorseg_cli.labelers.network import unet
from colorseg_cli.labelers.network.labeler import View, channels_of, pixel_logits
from colorseg_cli.labelers.network.learner import (
    CROPS,
    FIRST_LOOK,
    Batches,
    Relighting,
    Trainer,
    cut_out,
    has_stalled,
)
from colorseg_cli.reading.raster import Raster
from colorseg_cli.support.parallel import working

# Its components are the logarithms of the bands, less 4.
ENCODER = Encoder(Levels.between(3, 0, 255), np.full(3, 4, np.float32), np.eye(3, dtype=np.float32), relative=False)
STEADY = Light(0, 0, 0, clips=False)


def examples_of(image, labels):
    return cut_out(Raster.from_array(image), labels, ENCODER, 1, labels.size)


def gray_examples(labels):
    """An image whose gray says what the label is."""
    return examples_of(np.dstack([50 * labels] * 3), labels)


def crops(batches, count):
    """Draw batches. Returns each crop's gray levels, which pixels it lacks, and its labels."""
    random, parts = np.random.default_rng(0), []
    for _ in range(count):
        cells, targets = batches.draw(random)
        planes = np.vstack([np.exp(cells.images[:4] + 4) - TOE, cells.images[-4:], cells.layout.images(targets)])
        by_pixel = planes.reshape(3, 2, 2, *planes.shape[1:]).transpose(0, 3, 4, 1, 5, 2)
        parts.append(by_pixel.reshape(3, CROPS, 2 * cells.layout.height, -1))
    return np.concatenate(parts, axis=1)


@pytest.mark.parametrize("shape", [(70, 90), (20, 200), (1, 5)])
def test_labels_stay_on_their_pixels_however_a_crop_is_turned_and_stretched(shape):
    labels = np.random.default_rng(0).integers(1, 5, shape, np.uint8)
    grays, missing, drawn = crops(Batches(gray_examples(labels), ENCODER, STEADY, 32), 20)
    assert missing.any()
    assert_array_equal(drawn == 0, missing)
    assert_allclose(grays[drawn > 0], 50 * drawn[drawn > 0], atol=0.3)


def test_a_class_of_a_few_pixels_in_one_image_gets_its_share_of_the_crops():
    plain, rare = np.ones((2, 200, 200), np.uint8)
    rare[150:153, 20:23] = 2
    *_, drawn = crops(Batches(gray_examples(plain) * 5 + gray_examples(rare), ENCODER, STEADY, 32), 50)
    assert 0.4 < (drawn == 2).any(axis=(1, 2)).mean() < 0.6


def test_crops_come_in_all_eight_orientations():
    labels = np.kron(np.uint8([[1, 2], [3, 4]]), np.ones((8, 8), np.uint8))
    *_, drawn = crops(Batches(gray_examples(labels), ENCODER, STEADY), 30)
    whole = [crop for crop in drawn if set(crop.flat) >= {1, 2, 3, 4}]
    assert len({tuple(dict.fromkeys(crop[crop > 0])) for crop in whole}) == 8


def test_other_light_changes_a_crop_and_its_images_mean_alike_and_stops_at_white():
    codes = np.int16(UNIT * (np.log(np.float32([[[30, 90, 255, 0]]] * 3) + TOE) - 4))
    codes[..., 3] = MISSING
    random, relighting = np.random.default_rng(0), Relighting(ENCODER, CAMERA)
    views = [relighting.relit(codes, codes[:, 0, :3], random) for _ in range(200)]
    relit, means = (np.array(part) for part in zip(*views, strict=True))
    assert (relit[..., 3] == MISSING).all()
    assert_allclose(relit[..., 0, :3].mean(axis=2) / UNIT, means, atol=2 / UNIT)
    assert relit.max() == pytest.approx(codes.max(), abs=1)
    assert 0.15 < np.std(relit[:, 0, 0, 1] / UNIT) < 0.3
    assert 0.08 < np.std((relit[:, 0, 0, 1] - relit[:, 2, 0, 1]) / UNIT) < 0.18


def test_each_weight_belongs_to_one_optimizer():
    parameters = unet.Parameters(unet.shapes(8, 3))
    for part in *parameters.hidden, parameters.others:
        part += 1
    assert (parameters.flat == 1).all()
    parameters.others[:] = 0
    assert [bool(weights.any()) for weights in parameters.weights] == [False, *[True] * 13, False]


@pytest.mark.parametrize(("gain", "noise", "stalls"), [(0.002, 0.005, True), (0.03, 0.005, False), (0, 0.1, False)])
def test_a_training_has_stalled_only_if_its_gain_is_surely_small(gain, noise, stalls):
    scores = gain * np.log2(np.arange(1, 201)) + noise * (-1) ** np.arange(200)
    assert has_stalled(scores.tolist()) == stalls
    assert not has_stalled(scores[: FIRST_LOOK - 1].tolist())


def test_a_task_that_is_soon_learned_gets_few_steps():
    labels, taken = np.kron(np.eye(2, dtype=np.uint8) + 1, np.ones((8, 8), np.uint8)), []
    with working(watch=lambda steps, _: map(taken.append, steps)):
        Trainer(channels_of(ENCODER), 2, seed=0).train(Batches(gray_examples(labels), ENCODER, STEADY), 1000)
    assert FIRST_LOOK < len(taken) <= 2 * FIRST_LOOK


def test_a_few_dozen_steps_learn_a_plain_scene():
    trainer = Trainer(channels_of(ENCODER), 3, seed=0)
    trainer.train(Batches(examples_of(*scene(noise=4)), ENCODER, CAMERA, 32), 60)
    image, parts = scene(1, noise=4)
    encoded = ENCODER.encode(Raster.from_array(image), 1)
    logits = pixel_logits(trainer.layers, ENCODER, View(encoded.window(slice(None), slice(None)), encoded.mean))
    assert np.mean(logits.argmax(axis=0) + 1 == parts) > 0.97


def test_whoever_watches_the_training_sees_each_step_and_can_end_it():
    seen = []

    def watch(steps, total):
        for done, step in enumerate(steps, 1):
            seen.append((done, total))
            if done == 3:
                raise InterruptedError
            yield step

    batches = Batches(examples_of(*scene()), ENCODER, CAMERA, 16)
    with working(watch=watch, threads=2), pytest.raises(InterruptedError):
        Trainer(channels_of(ENCODER), 3, seed=0).train(batches, 10**9)
    assert seen == [(1, 10**9), (2, 10**9), (3, 10**9)]
