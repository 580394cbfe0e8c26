"""The algorithms on real data. These tests skip without the data sets."""

import subprocess
import sys

import numpy as np
import pytest
import twins
from helpers import ROOT, load
from scipy import ndimage

import colorseg_cli as colorseg


def test_table_1(data, tmp_path):
    printed = subprocess.run(
        [sys.executable, ROOT / "scripts/paper.py", data / "bsds500", tmp_path],
        capture_output=True,
        text=True,
        check=True,
    )
    *estimators, regions = (
        [[float(number.strip("()")) for number in cell.split()] for cell in line.split("|")[2:-1]]
        for line in printed.stdout.splitlines()[2:8]
    )
    for pri, voi, gce, _ in estimators:
        assert (pri[0] >= pri[1], voi[0] <= voi[1]) == (True, True)
        assert (regions[0][0] > pri[1], regions[1][0] < voi[1], regions[2][0] < gce[1]) == (True, True, True)


def test_rough_kmeans_halves_the_index_of_scikit_learns_kmeans(data):
    kmeans = pytest.importorskip("sklearn.cluster").KMeans
    indices = []
    for path in sorted((data / "bsds500/images/val").glob("*.jpg")):
        image = load(path)
        rough, pixels = (
            colorseg.segment(image, colorseg.load_settings("rough-kmeans-joint")),
            image.reshape(-1, 3)[::37],
        )
        labels = kmeans(rough.clusters, init="random", n_init=1, random_state=0).fit_predict(pixels.astype("f"))
        indices.append((rough.turi, twins.turi(pixels, labels + 1)))
    rough, plain = np.mean(indices, axis=0)
    assert rough <= plain / 2


def test_auto_finds_lesions_on_most_leaves(data):
    found = []
    for path in sorted((data / "coffee-leaves/check/images").iterdir())[::2]:
        lesion = load(data / f"coffee-leaves/check/truth/{path.stem}.png") == 3
        if lesion.mean() > 0.002:
            result = colorseg.segment(colorseg.read(path))
            found.append(
                (np.bincount(result.labels[lesion], minlength=result.clusters + 1)[1:] > result.pixels / 2).any()
            )
    assert np.mean(found) >= 0.7


@pytest.mark.parametrize("name", ["check/images/1073", "check/images/1117", "fit/images/1066", "fit/images/1624"])
def test_a_leaf_that_is_nearly_the_hue_of_its_background_is_found(data, name):
    image = colorseg.read(data / f"coffee-leaves/{name}.jpg")
    assert colorseg.segment(image, colorseg.load_settings("colorrcp-hampel")).clusters > 1


def scenes(data):
    for folder in [data / "landsat5-amazon", *sorted((data / "scenes").iterdir())]:
        (image,), (truth,) = (folder / "images").iterdir(), (folder / "truth").iterdir()
        yield colorseg.read(image), load(truth)


def test_land_cover_without_truth(data):
    def kappa(image, truth, seed):
        result = colorseg.segment(image, colorseg.load_settings("landcover"), clusters=int(truth.max()), seed=seed)
        return colorseg.evaluate(result, truth, ignore=[0])["kappa"]

    kappas = np.array([[kappa(*scene, seed) for seed in range(4)] for scene in scenes(data)])
    assert kappas[0].min() >= 0.99
    assert kappas.mean(axis=0).min() >= 0.70


@pytest.mark.parametrize("kind", [1, 2, 4])
@pytest.mark.parametrize("taught", [False, True])
def test_land_cover_keeps_the_area_of_real_pixels_pasted_into_forest(data, kind, taught):
    (image, truth), settings = next(scenes(data)), colorseg.load_settings("landcover", clusters=4)
    how = {"model": colorseg.fit([image], settings, truths=[truth], ignore=[0])} if taught else {"settings": settings}
    before = colorseg.segment(image, **how).labels
    forest = ndimage.binary_erosion(before == np.median(before[truth == 3]), np.ones((12, 12)))
    squares, pixels = np.zeros(truth.shape, bool), image.whole().pixels.copy()
    for index, (y, x) in enumerate(12 * np.argwhere(forest[::12, ::12])[:60] - 3):
        squares[max(y, 0) : y + 3 + index % 4, max(x, 0) : x + 3 + index % 4] = True
    pixels[squares] = np.random.default_rng(0).choice(pixels[truth == kind], squares.sum())
    labels = colorseg.segment(pixels, **how).labels
    found = labels[ndimage.binary_dilation(squares, iterations=2)] == np.median(labels[(truth == kind) & ~squares])
    assert found.sum() == pytest.approx(squares.sum(), rel=0.1)


def test_land_cover_with_half_of_the_polygons(data):
    kappas = []
    for image, truth in scenes(data):
        for half in (0, 1):
            taught = np.zeros(truth.shape, bool)
            for value in range(1, truth.max() + 1):
                polygons, count = ndimage.label(truth == value, np.ones((3, 3)))
                taught |= (polygons > 0) & ((polygons % 2 == half) | (count == 1))
            model = colorseg.fit([image], colorseg.load_settings("landcover"), truths=[truth * taught], ignore=[0])
            labels = colorseg.segment(image, model=model).labels
            kappas.append(colorseg.evaluate(labels, truth * ~taught, match="none", ignore=[0])["kappa"])
    assert np.mean(kappas) >= 0.76
