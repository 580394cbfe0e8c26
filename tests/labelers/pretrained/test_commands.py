"""`--pretrained` from the command line."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import load, save
from textures import weave

from colorseg_cli.labelers.pretrained import dinov2
from colorseg_cli.labelers.pretrained.weights import FOLDER_VARIABLE

FIT = "fit", "in", "--truth", "truth", "--pretrained", "--set", "learner=features", "-o", "model.json"


@pytest.fixture
def weaves(run):
    for index in range(2):
        for folder, array in zip(("in", "truth"), weave(index, (64, 64)), strict=True):
            save(f"{folder}/{index}.png", array)


def test_the_real_weights_label_a_new_image_and_stay_out_of_the_model(real_backbone, run, weaves):
    run(*FIT)
    assert json.loads(Path("model.json").read_text())["pretrained"]["name"] == "facebook/dinov2-small"
    assert Path("model.json").stat().st_size < 500_000
    image, truth = weave(9, (64, 64))
    run("segment", save("new.png", image), "--model", "model.json", "-o", "out")
    assert np.mean(load("out/labels/new.png") == truth) > 0.9


@pytest.mark.parametrize("lacking", ["extra", "weights"])
def test_what_is_lacking_is_said_once_before_any_work(tiny_backbone, run, weaves, monkeypatch, lacking):
    run(*FIT)
    dinov2._loaded.cache_clear()
    if lacking == "extra":
        monkeypatch.setitem(sys.modules, "safetensors", None)
    else:
        monkeypatch.setenv(FOLDER_VARIABLE, "elsewhere")
    Path("in/1.png").write_text("which would be an error of its own")
    for command in (*FIT[:-1], "other.json"), ("segment", "in", "--model", "model.json", "-o", "out"):
        message = run(*command, code=2).stderr
        assert message.count("pip install" if lacking == "extra" else "hf download") == 1
        assert "1.png" not in message
    assert not Path("other.json").exists()
    assert not list(Path().glob("out/labels/*"))
