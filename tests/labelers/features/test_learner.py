"""Fitting the perceptron: from masks and strokes, again and again, and with the backbone."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, load, scene
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from textures import coarse_weave, training_image, training_set, truth_map

import colorseg_cli as colorseg
from colorseg_cli.labelers.features.labeler import Perceptron
from colorseg_cli.labelers.features.learner import fit_features, gradient
from colorseg_cli.reading.raster import Raster
from colorseg_cli.support.parallel import working


def strokes_on(truth):
    return truth * np.isin(np.arange(len(truth)), [2, 3, 27, 28, 36, 37, 60, 61])[:, None]


def labels_of(labeler, image):
    return labeler.label(Raster.from_array(image)).store[:]


def test_the_gradient_is_that_of_the_cross_entropy():
    random = np.random.default_rng(0)
    features, classes, flat = random.normal(size=(6, 3)), random.integers(2, size=6), random.normal(size=26)

    def perceptron(flat):
        return Perceptron(flat[:12].reshape(3, 4), flat[12:16], flat[16:24].reshape(4, 2), flat[24:])

    def loss(flat):
        return -log_softmax(perceptron(flat).logits(features), axis=0)[classes, np.arange(6)].mean()

    numerical = [(loss(flat + step) - loss(flat - step)) / 2e-6 for step in 1e-6 * np.eye(26)]
    assert_allclose(gradient(perceptron(flat), features, classes), numerical, atol=1e-6)


@pytest.mark.parametrize(("mark", "least"), [(np.asarray, 0.95), (strokes_on, 0.9)], ids=["masks", "strokes"])
def test_texture_is_learned(mark, least):
    labeler = fit_features(training_set([(image, mark(truth)) for image, truth in map(coarse_weave, range(2))]))
    image, truth = coarse_weave(9)
    assert (labels_of(labeler, image) == truth).mean() > least


def test_a_rare_class_in_a_gray_picture_neither_vanishes_nor_spreads():
    """It has as many painted pixels as the common one. The picture is stored in color, as many gray ones are."""
    random, truth = np.random.default_rng(0), np.ones((96, 96), np.uint8)
    truth[4::12, 4::12] = truth[5::12, 4::12] = 2
    image = (100 + 40 * truth[..., None] + random.normal(0, 10, (96, 96, 1)).repeat(3, 2)).astype(np.uint8)
    strokes = truth * (truth == 2)
    strokes[[10, 58]] = 1
    found = labels_of(fit_features(training_set([(image, strokes)])), image)
    assert np.mean(found[truth == 2] == 2) > 0.9
    assert np.mean(found == 2) < 0.08


def test_edges_follow_the_colors_though_no_stroke_comes_near_one():
    image, truth = (load(ROOT / "sample_images" / folder / "leaf1.png") for folder in ("scenes", "truth"))
    strokes = np.zeros_like(truth)
    strokes[10:14, 20:90], strokes[66:70, 65:105], strokes[94:98, 120:128] = 1, 2, 3
    assert np.mean(labels_of(fit_features(training_set([(image, strokes)])), image) == truth) > 0.995


def test_replaced_truth_gives_what_a_new_start_gives():
    (image, truth), other = coarse_weave(), coarse_weave(9)[0]
    training = training_set([(image, strokes_on(truth))])
    fit_features(training)
    changed = training.images[0].with_truth(Raster.from_array(image), truth_map(3 - truth), training.settings)
    again = replace(training, images=(changed,))
    labelers = fit_features(again), fit_features(training_set([(image, 3 - truth)]))
    assert_array_equal(*(labels_of(labeler, other) for labeler in labelers))


def test_an_image_that_was_left_alone_is_weak_truth_and_one_without_truth_is_not():
    (image, truth), other = coarse_weave(), coarse_weave(1)[0]
    training = training_set([(image, strokes_on(truth))])
    plain, unseen, seen = (
        fit_features(replace(training, images=(*training.images, *more))).perceptron.first
        for more in ([], [training_image(other, None)], [training_image(other, 0 * truth)])
    )
    assert (np.array_equal(plain, unseen), np.array_equal(plain, seen)) == (True, False)


def test_a_fit_is_canceled_by_its_watch_and_can_be_started_again():
    def impatient(steps, _):
        for done, step in enumerate(steps):
            if done == 10:
                raise InterruptedError
            yield step

    training = training_set([coarse_weave()])
    with working(watch=impatient), pytest.raises(InterruptedError):
        fit_features(training)
    assert_array_equal(
        fit_features(training).perceptron.first, fit_features(training_set([coarse_weave()])).perceptron.first
    )


@pytest.mark.parametrize("bands", [1, 2, 40])
def test_any_number_of_bands_with_gaps(bands):
    (image, truth), (other, other_truth) = coarse_weave(0), coarse_weave(1)
    mixing = np.random.default_rng(0).uniform(0, 1e-3, (3, bands))
    spectra = image @ mixing
    spectra[:5] = np.nan
    model = colorseg.fit([spectra], truths=[truth], learner="features")
    assert (colorseg.segment(other @ mixing, model=model).labels == other_truth).mean() > 0.9


@pytest.mark.parametrize("shape", [(1, 2), (1, 300), (40, 40)])
@pytest.mark.parametrize("classes", [1, 2])
def test_flat_and_tiny_images(shape, classes):
    image, truth = np.full((*shape, 3), 90, np.uint8), np.ones(shape, np.uint8)
    truth[0, 0] = classes
    result = colorseg.segment(image, model=colorseg.fit([image], truths=[truth], learner="features"))
    assert (result.pixels.sum(), 0 <= result.doubt < 1) == (truth.size, True)


def test_kept_tokens_label_like_fresh_ones(tiny_backbone):
    training = training_set([scene(seed, noise=4) for seed in range(2)], pretrained=True)
    labeler, example = fit_features(training), training.examples[0]
    kept, fresh = example.labeled_by(labeler), labeler.label(example.raster)
    assert_allclose(kept.memberships(slice(None), None), fresh.memberships(slice(None), None), atol=1e-4)
    assert (fresh.store[:] == example.ids).mean() > 0.95
