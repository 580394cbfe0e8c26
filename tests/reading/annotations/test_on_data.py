"""Real annotation files give the class maps that were made from them."""

import numpy as np
import pytest
from helpers import column, load
from PIL import Image

import colorseg_cli as colorseg


def test_labelme_files_give_labelmes_own_maps(data):
    folder = data / "annotations"
    photos = sorted(folder.glob("labelme/*.jpg"))
    listed = ["background", *(folder / "expected/class_names.txt").read_text().splitlines()[1:]]
    for photo, truth in zip(photos, colorseg.read_truth(folder / "labelme", photos), strict=True):
        (drawn,) = truth.maps
        values = np.array([255, *(listed.index(each.name) for each in drawn.names)])[drawn.ids]
        assert (values == np.asarray(Image.open(folder / f"expected/{photo.stem}.png"))).mean() > 0.999


@pytest.mark.parametrize("name", ["landsat7-raleigh", "sentinel2-leipzig", "sentinel2-para"])
def test_a_scenes_vectors_give_its_truth(run, data, name):
    folder = data / "scenes" / name
    run("evaluate", folder / "truth", "--truth", folder / "vectors", "--unlabeled", "ignore", "-o", "drawn")
    assert column("drawn/metrics.csv", "accuracy") == ["1"]
    assert column("drawn/metrics.csv", "pixels", int) == [np.count_nonzero(load(folder / "truth/scene.tif"))]
