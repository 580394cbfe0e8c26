"""The scripts behind `make train-regions`."""

import importlib

import numpy as np
import pytest
from helpers import ROOT, load, save, scene
from numpy.testing import assert_allclose
from scipy import io

import colorseg_cli as colorseg
from colorseg_cli.labelers.regions import cues


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module


def test_the_gradient_is_the_slope_of_the_loss(script):
    random = np.random.default_rng(0)
    inputs, targets, weights, flat = random.normal(size=(3, 20)), *random.random((2, 20)), random.normal(size=21)

    def network(flat):
        return cues.Network(flat[:12].reshape(4, 3), *np.split(flat[12:], [4, 8]))

    def loss(flat):
        odds = network(flat).output(inputs)
        return np.mean(weights * (np.logaddexp(0, odds) - targets * odds))

    slopes = [(loss(flat + step) - loss(flat - step)) / 2e-6 for step in 1e-6 * np.eye(21)]
    assert_allclose(script("regions_fitting").gradient(network(flat), inputs, targets, weights), slopes, atol=1e-6)


def test_training_writes_weights_that_find_the_regions_it_was_shown(script, tmp_path, monkeypatch):
    (tmp_path / "groundTruth/train").mkdir(parents=True)
    for seed in range(3):
        image, parts = scene(seed, noise=6)
        save(tmp_path / f"images/train/{seed}.jpg", image)
        io.savemat(tmp_path / f"groundTruth/train/{seed}.mat", {"Segmentation": parts})
    script("train_regions").main([str(tmp_path), "--output", str(tmp_path / "weights.json")], standalone_mode=False)

    monkeypatch.setattr(cues, "WEIGHTS", tmp_path / "weights.json")
    monkeypatch.setattr("colorseg_cli.labelers.regions.labeler.trained_networks", cues.trained_networks.__wrapped__)
    assert (
        colorseg.evaluate(colorseg.segment(load(tmp_path / "images/train/2.jpg"), regions=True), parts)["covering"]
        > 0.9
    )
