"""The network's kernels against plain twins, and its gradients against finite differences."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, special

from colorseg_cli.features.levels import Levels
from colorseg_cli.labelers.encoding import (
    MISSING,
    TOE,
    UNIT,
    Encoder,
    box_majority,
    box_means,
    enlarged,
    enlarged_labels,
)
from colorseg_cli.labelers.network import unet
from colorseg_cli.labelers.network.labeler import View, cells_of
from colorseg_cli.labelers.network.layers import (
    EPSILON,
    add_halving_gradient,
    add_weight_gradient,
    convolve,
    doubling_gradient,
    halved,
    input_gradient,
    layout_of,
    normalized,
    plus_doubled,
)
from colorseg_cli.labelers.network.unet import SMOOTHING, Parameters, backpropagate, loss_gradient
from colorseg_cli.reading.block import Block
from colorseg_cli.reading.raster import Raster

randoms = st.integers(0, 2**32).map(np.random.default_rng)


def planes_of(images):
    planes = layout_of(*images.shape[1:]).zeros(len(images))
    planes.images[:] = images
    return planes


def check(planes, images, tolerance=1e-4):
    """Also checks the zeros between the images."""
    assert_allclose(planes.flat, planes_of(images).flat, atol=tolerance)


def plain_convolve(images, weights):
    side = round(weights.shape[2] ** 0.5)
    wider = np.pad(images, [(0, 0), (0, 0), *[(side // 2, side // 2)] * 2])
    windows = np.lib.stride_tricks.sliding_window_view(wider, (side, side), axis=(2, 3))
    return np.tensordot(weights.reshape(*weights.shape[:2], side, side), windows, ([1, 2, 3], [0, 4, 5]))


def plain_normalize(images, affine):
    means, variances = images.mean((1, 2, 3), keepdims=True), images.var((1, 2, 3), keepdims=True)
    scales, shifts = affine[..., None, None, None]
    return ((images - means) / np.sqrt(variances + EPSILON) * scales + shifts).clip(0)


def quads(images):
    return images.reshape(*images.shape[:2], -1, 2, images.shape[3] // 2, 2)


def doubled(images):
    return images.repeat(2, axis=2).repeat(2, axis=3)


class PlainSteps:
    """The network as it is trained, in double precision."""

    def __init__(self, shapes, weights, affines):
        self.layers = zip(shapes, weights, affines, strict=True)

    def layer(self, images):
        shape, weights, affine = next(self.layers)
        sums = plain_convolve(images, weights)
        return plain_normalize(sums, affine) if shape.rectified else sums + affine[1, :, None, None, None]

    def halved(self, images):
        return quads(images).max((3, 5))

    def plus_doubled(self, fine, coarse):
        return fine + doubled(coarse)


def plain_loss(logits, labels):
    shares = special.softmax(logits.reshape(-1, labels.size)[:, labels.ravel() > 0], axis=0)
    true = np.eye(len(shares))[:, labels[labels > 0] - 1]
    dice = (2 * (shares * true).sum(1) + SMOOTHING) / (shares.sum(1) + true.sum(1) + SMOOTHING)
    return -np.log((shares * true).sum(0)).mean() - dice.mean()


@given(randoms, st.sampled_from([1, 9]), st.integers(1, 3), st.integers(1, 40), st.integers(1, 40))
def test_convolutions_and_their_adjoints(random, taps, count, height, width):
    images, passed = random.normal(size=(8, count, height, width)), random.normal(size=(12, count, height, width))
    weights, bias = random.normal(size=(12, 8, taps)).astype("f"), random.normal(size=12).astype("f")
    sums = plain_convolve(images, weights)
    check(convolve(planes_of(images), weights), sums)
    check(convolve(planes_of(images), weights, bias, rectify=True), (sums + bias[:, None, None, None]).clip(0))
    total = np.zeros_like(weights)
    add_weight_gradient(planes_of(images), planes_of(passed), total)
    products = (total * weights).sum(), (input_gradient(planes_of(passed), weights).images * images).sum()
    assert_allclose(products, (sums * passed).sum(), atol=0.05)


@given(randoms, st.integers(1, 3), st.integers(1, 20), st.integers(1, 20))
def test_pooling_and_normalization(random, count, height, width):
    fine, coarse = random.normal(size=(3, count, 2 * height, 2 * width)), random.normal(size=(3, count, height, width))
    largest, total = quads(fine).max((3, 5)), planes_of(fine)
    check(halved(planes_of(fine)), largest)
    check(plus_doubled(planes_of(fine), planes_of(coarse)), fine + doubled(coarse))
    check(doubling_gradient(planes_of(fine)), quads(fine).sum((3, 5)))
    add_halving_gradient(planes_of(fine), planes_of(coarse), total)
    check(total, fine + doubled(coarse) * (fine == doubled(largest)))
    affine = random.normal(size=(2, 3)).astype("f")
    check(normalized(planes_of(fine + 5), affine, np.empty_like(affine)), plain_normalize(fine, affine))


@pytest.fixture
def untrained():
    random, parameters = np.random.default_rng(0), Parameters(unet.shapes(8, 3))
    parameters.randomize(random)
    parameters.flat += random.normal(0, 0.02, parameters.flat.shape)
    images, labels = random.normal(size=(8, 2, 16, 24)), random.integers(0, 4, (4, 2, 16, 24))
    loss = functools.partial(loss_gradient, targets=planes_of(labels).flat.astype(np.uint8))
    return parameters, images, labels, *backpropagate(parameters, planes_of(images), loss)[:2]


def test_the_gradient_of_every_layer_against_finite_differences(untrained):
    parameters, images, labels, flat, _ = untrained
    gradient, random = Parameters(parameters.shapes), np.random.default_rng(1)
    gradient.flat[:] = flat
    weights, affines = ([part.astype(float) for part in parts] for parts in (parameters.weights, parameters.affine))

    def loss():
        return plain_loss(unet.run(PlainSteps(parameters.shapes, weights, affines), images), labels)

    here = loss()
    for values, slopes in zip(weights + affines, gradient.weights + gradient.affine, strict=True):
        direction = random.normal(size=values.shape)
        values += 1e-8 * direction
        assert (loss() - here) / 1e-8 == pytest.approx((slopes * direction).sum(), rel=2e-3, abs=1e-5)
        values -= 1e-8 * direction


def test_folding_the_batch_norms_changes_nothing(untrained):
    parameters, images, _, _, moments = untrained
    logits = unet.run(PlainSteps(parameters.shapes, parameters.weights, parameters.affine), images)
    check(unet.predict(parameters.folded(moments), planes_of(images)), logits)


@given(randoms, st.sampled_from([1, 2, 4]), st.integers(1, 11), st.integers(1, 11), st.booleans())
def test_boxes(random, factor, height, width, gaps):
    pixels, labels = random.integers(0, 256, (height, width, 3), "u1"), random.integers(0, 3, (height, width), "u1")
    valid = random.random((height, width)) < 0.5 if gaps else np.ones((height, width), bool)
    means, present = box_means(Block(pixels, None).masked(valid), factor)
    for (y, x), winner in np.ndenumerate(box_majority(labels, factor)):
        box = np.s_[y * factor : (y + 1) * factor, x * factor : (x + 1) * factor]
        assert present[y, x] == valid[box].any()
        if present[y, x]:
            assert_allclose(means[:, y, x], pixels[box][valid[box]].mean(axis=0), rtol=1e-6)
        votes = np.bincount(labels[box].ravel(), minlength=3) * [0, 1, 1]
        assert (votes[winner], winner > 0) == (votes.max(), votes.any())


def test_encoding():
    random = np.random.default_rng(0)
    pixels, valid = random.integers(0, 256, (6, 10, 3), "u1"), random.random((6, 10)) < 0.8
    encoder = Encoder(Levels.between(3, 0, 255), np.float32([4, 5, 3]), random.normal(size=(2, 3)).astype("f"), True)
    planes = np.moveaxis((np.log(pixels + float(TOE)) - encoder.center) @ encoder.whitening.T, 2, 0)
    encoded = encoder.encode(Raster.from_array(pixels, valid), 1)
    codes = encoded.window(slice(0, 6), slice(0, 10))
    assert_allclose(codes, np.where(valid, planes * UNIT, MISSING), atol=0.51)
    relative = planes - planes[:, valid].mean(axis=1)[:, None, None]
    inputs = quads(np.vstack([planes * valid, relative * valid, [~valid]])[:, None])
    check(cells_of(encoder, [View(codes, encoded.mean)]), inputs.transpose(0, 3, 5, 1, 2, 4).reshape(-1, 1, 3, 5), 1e-3)


@given(randoms, st.sampled_from([1, 2, 3, 4, 8]), st.integers(1, 4))
def test_enlarging(random, factor, classes):
    logits = random.normal(size=(classes, 7, 9)).astype("f")
    zoomed = ndimage.zoom(logits, (1, factor, factor), order=1, mode="nearest", grid_mode=True)
    zoomed = zoomed[:, factor:-factor, factor:-factor]
    assert_allclose(enlarged(logits, factor), zoomed, atol=1e-5)
    assert_array_equal(enlarged_labels(logits, factor), zoomed.argmax(axis=0) + 1)
