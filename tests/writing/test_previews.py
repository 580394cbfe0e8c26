"""What each style of preview shows."""

import shutil

import numpy as np
import pytest
from helpers import ROOT, column, load, rows
from numpy.testing import assert_allclose, assert_array_equal

from colorseg_cli.writing.class_colors import class_palette

CLASS_COLORS = np.frombuffer(class_palette(3), np.uint8).reshape(-1, 3)


@pytest.mark.parametrize(
    ("options", "style"),
    [
        ("-k 3", "mean"),
        ("-k 3 --set preview=classes", "classes"),
        ("--model m.json", "classes"),
        ("--model m.json --set preview=mean", "mean"),
        ("--model m.json --set preview=overlay", "overlay"),
    ],
)
def test_styles(run, photos, options, style):
    run("fit", "in", "-k", 3, "-o", "m.json")
    run("segment", "in/a.png", "-o", "out", *options.split())
    preview, labels = load("out/previews/a.png"), load("out/labels/a.png")
    if style == "mean":
        means = np.array([list(bytes.fromhex(row["color"][1:])) for row in rows("out/clusters.csv")])
        assert_array_equal(preview, means[labels - 1])
    elif style == "classes":
        assert_array_equal(preview, CLASS_COLORS[labels])
    else:
        assert_allclose(preview, CLASS_COLORS[labels] / 2 + load("in/a.png") / 2, atol=1)


def test_a_model_of_release_1_gets_class_colors_and_its_folder_stays(run):
    shutil.copytree(ROOT / "tests/stored/v1", "v1")
    arguments = "segment", "v1/in", "--model", "v1/model.json", "-o"
    run(*arguments, "new")
    assert_array_equal(load("new/previews/a.png"), CLASS_COLORS[load("new/labels/a.png")])
    run(*arguments, "v1/out")  # other settings would be refused, since one of its inputs is gone
    assert column("v1/out/images.csv", "status") == ["ok", "ok"]
