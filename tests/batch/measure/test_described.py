"""What the command adds to the measures of objects: images, a model's least sizes, and a scale for each photo."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import column, rows, save, save_tiff, scene


def test_images_of_different_bands_share_one_table(run):
    mask = np.pad(np.ones((4, 4), np.uint8), 3)
    for name in "abc":
        save(f"masks/{name}.png", mask)
    save("in/a.png", mask * 7)
    save_tiff("in/b.tif", mask[..., None] * np.array([1000, 2000, 3000], np.uint16))
    result = run("measure", "masks", "--images", "in", "--intensity", "--positive", "mean_1>10", "-o", "m", code=1)
    assert "c.png" in result.stderr
    found = [(row["mean_1"], row["max_3"], row["positive"]) for row in rows("m/objects.csv")]
    assert found == [("7", "", "no"), ("1000", "3000", "yes")]
    assert column("m/counts.csv", "positive_fraction") == ["0", "1"]


def test_a_models_least_size_is_the_default_and_is_told(run, photos):
    run("fit", "in", "--truth", "truth", "--names", "ground,box,disk", "-k", 3, "-o", "model.json")
    model = json.loads(Path("model.json").read_text())
    model["classes"][2]["min_size"] = 5
    Path("model.json").write_text(json.dumps(model))
    image, parts = scene()
    image[:2, :2] = image[parts == 3][0]
    run("segment", save("new/a.png", image), "--model", "model.json", "--set", "smoothing=0", "-o", "out")
    for index, labels in enumerate(("out", "out/labels")):
        told = run("measure", labels, "--objects", "disk", "-o", f"m{index}").stderr
        assert ("disk: objects under 5 pixels" in told, column(f"m{index}/counts.csv", "objects")) == (True, ["1"])
    told = run("measure", "out", "--objects", "disk", "--min-size", 1, "-o", "all").stderr
    assert ("under 5" in told, column("all/counts.csv", "objects")) == (False, ["2"])


def test_each_photo_has_its_own_scale_or_fails_by_name(run):
    near = np.zeros((40, 80), np.uint8)
    near[5:17, 5:17], near[20:32, 30:66] = 1, 2
    save("masks/far.png", near), save("masks/near.png", near.repeat(2, 0).repeat(2, 1))
    save("masks/without.png", near & 2)
    result = run("measure", "masks", "--objects", 2, "--scale", "1=4cm2", "--min-size", "11cm2", "-o", "m", code=1)
    assert "without.png" in result.stderr
    assert column("m/objects.csv", "area", float) == pytest.approx([12, 12])
    assert column("m/measured.csv", "status") == ["ok", "ok", "failed"]
