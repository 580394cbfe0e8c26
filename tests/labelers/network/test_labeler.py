"""What a network is trained on, and how its scores are corrected."""

import numpy as np
import pytest
from helpers import ROOT
from numpy.testing import assert_allclose
from textures import weave

import colorseg_cli as colorseg
from colorseg_cli.labelers.network import learner
from colorseg_cli.labelers.network.learner import favoring_rare, rebalanced
from colorseg_cli.reading import raster

MODEL = colorseg.Model.load(ROOT / "tests/stored/v2/network.json")


def test_a_large_image_gives_windows_of_every_class():
    labels = np.ones((1000, 1000), np.uint8)
    labels[900, 10] = 2
    image = raster.Raster.from_array(np.zeros((1000, 1000, 3), np.uint8))
    cut = learner.cut_out(image, labels, MODEL.labeler.encoder, 1, 3 * learner.WINDOW**2)
    assert len(cut) == 3
    assert {label for example in cut for label in example.anchors} == {1, 2}


def test_strokes_that_favor_a_rare_class_are_corrected():
    image, truth = weave(9)
    strokes = np.zeros_like(truth)
    for label in (1, 2):
        strokes.flat[np.flatnonzero(truth == label)[:200]] = label
    network = MODEL.labeler
    cut = learner.cut_out(raster.Raster.from_array(image), strokes, network.encoder, 1, 10_000)
    shifts = rebalanced(network.layers, network.encoder, cut)[-1].bias - network.layers[-1].bias
    assert_allclose(shifts, np.log(2 * np.bincount(truth.ravel())[1:] / truth.size).repeat(4), atol=0.05)


@pytest.mark.parametrize(("rare_rows", "favor"), [(24, 0), (16, 0.277), (1, 0.5)])
def test_a_rare_class_gets_a_bounded_head_start(rare_rows, favor):
    labels, network = np.ones((48, 64), np.uint8), MODEL.labeler
    labels[:rare_rows] = 2
    cut = learner.cut_out(raster.Raster.from_array(weave()[0]), labels, network.encoder, 1, 10_000)
    shifts = favoring_rare(network.layers, cut)[-1].bias - network.layers[-1].bias
    assert_allclose(shifts, np.repeat([0, favor], 4), atol=1e-3)
