"""What the regions stage promises."""

import itertools

import numpy as np
import pytest
import twins
from helpers import ROOT, column, load, rows, save, scene
from numpy.testing import assert_array_equal
from PIL import Image

import colorseg_cli as colorseg
from colorseg_cli import settings
from colorseg_cli.labelers.regions import labeler, merging

PHOTO = load(ROOT / "sample_images/photos/chelsea.jpg")


def assert_connected(result):
    assert len(list(twins.patches(result.labels))) == result.clusters == result.labels.max()


@pytest.mark.parametrize("count", [1, 2, 7, 300])
@pytest.mark.parametrize("size", [(451, 300), (30, 20), (1203, 800)])
def test_exactly_so_many_connected_regions(count, size):
    result = colorseg.segment(np.asarray(Image.fromarray(PHOTO).resize(size)), regions=True, clusters=count)
    assert result.clusters == count
    assert_connected(result)


def test_a_flat_image_is_one_region_whatever_the_count():
    assert colorseg.segment(np.full((321, 481, 3), 90, np.uint8), regions=True, clusters=1024).clusters == 1


@pytest.mark.parametrize("count", [5, 200])
@pytest.mark.parametrize("shape", [(40, 256), (321, 481), (700, 900)])
@pytest.mark.parametrize("slant", [0, 1])
def test_a_smooth_ramp_has_as_many_regions_as_asked_for(count, shape, slant):
    y, x = np.indices(shape)
    ramp = (255.9 * (x + slant * y) / (x + slant * y).max()).astype(np.uint8)
    assert colorseg.segment(ramp, regions=True, clusters=count).clusters == count


@pytest.mark.parametrize(
    ("side", "noise", "scale"), [(80, 0, 1), (80, 5, 1), (32, 0, 1), (40, 3, 1), (80, 0, 1.7), (80, 5, 1.25)]
)
@pytest.mark.parametrize("colors", [[[0, 0, 0], [255, 255, 255]], [[200, 60, 50], [60, 90, 180]]])
def test_a_checkerboards_cells_are_found(side, noise, scale, colors):
    row, column = np.indices((round(320 * scale), round(480 * scale))) // round(side * scale)
    image = np.array(colors)[(row + column) % 2] + np.random.default_rng(0).normal(0, noise, (*row.shape, 3))
    result = colorseg.segment(image.clip(0, 255).astype(np.uint8), regions=True)
    assert result.clusters == 320 * 480 // side**2
    assert colorseg.evaluate(result, 100 * row + column)["covering"] > 0.95


@pytest.mark.parametrize("spread", [3, 60])
def test_noise_is_one_region(spread):
    noise = np.random.default_rng(0).normal(128, spread, (200, 300, 3)).clip(0, 255).astype(np.uint8)
    assert colorseg.segment(noise, regions=True).clusters == 1


def test_coarseness_gives_nested_regions_and_about_a_third_fewer_at_each_step():
    results = [colorseg.segment(PHOTO, regions=True, coarseness=value) for value in (-12, -8, -4, 0)]
    for fine, coarse in itertools.pairwise(results):
        assert 1.2 < (fine.clusters / coarse.clusters) ** (1 / 4) < 1.9
    fine, coarse = results[-2:]
    assert len(np.unique(fine.labels.astype(int) * 1000 + coarse.labels)) == fine.clusters


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (5, 7), (1, 3000)])
@pytest.mark.parametrize("clusters", ["auto", 4])
def test_tiny_images_with_holes(shape, clusters):
    random = np.random.default_rng(0)
    image, mask = random.integers(0, 256, (*shape, 3), np.uint8), random.random(shape) < 0.8
    result = colorseg.segment(image, mask=mask, regions=True, clusters=clusters)
    assert_array_equal(result.labels > 0, mask)
    assert_connected(result)


@pytest.mark.parametrize("bands", [[0], [0, 2], [0, 0, 0, 1, 1, 1, 2, 2, 2]])
def test_any_number_of_deep_bands(bands):
    image, parts = scene(noise=4)
    result = colorseg.segment(image[..., bands].astype(np.uint16) * 40, regions=True)
    assert colorseg.evaluate(result, parts)["covering"] > 0.95


def test_the_feature_space_changes_nothing():
    dim = PHOTO[:100, :150] // 2
    usual, other = (colorseg.segment(dim, regions=True, space=space, scaling="log") for space in ("ijk", "bands"))
    assert_array_equal(usual.labels, other.labels)


@pytest.mark.parametrize("algorithm", settings.ALGORITHMS)
def test_any_algorithm_supplies_the_prototypes(algorithm):
    image, parts = scene(noise=8)
    assert (colorseg.segment(image, regions=True, algorithm=algorithm, clusters=3).labels == parts).mean() > 0.98


@pytest.mark.parametrize("scale", [1, 3])
def test_masks_split_regions_and_hide_what_is_under_them(scale):
    image = PHOTO.repeat(scale, axis=0).repeat(scale, axis=1)
    mask = np.ones(image.shape[:2], bool)
    mask[:, 200] = mask[:50] = False
    result = colorseg.segment(image, mask=mask, regions=True, smoothing=2)
    assert_array_equal(result.labels > 0, mask)
    assert_connected(result)
    assert_array_equal(
        colorseg.segment(image * mask[..., None], mask=mask, regions=True, smoothing=2).labels, result.labels
    )


def test_a_large_image_gets_boundaries_at_its_own_resolution():
    image, parts = scene(shape=(1500, 2200), noise=3)
    assert (
        colorseg.segment(image, regions=True, clusters=3).labels != parts
    ).sum() < 300  # blocks would get 4,000 wrong


def test_geometry_and_overlay(run):
    save("a.png", scene(noise=3)[0])
    run("segment", "a.png", "-o", "out", "-c", "regions", "--set", "preview=boundaries")
    labels = load("out/labels/a.png")
    for row in rows("out/clusters.csv"):
        y, x = np.nonzero(labels == int(row["label"]))
        found = [float(row[key]) for key in ("x", "y", "left", "top", "right", "bottom")]
        assert found == pytest.approx([x.mean(), y.mean(), x.min(), y.min(), x.max(), y.max()], abs=0.01)
    drawn = (load("out/previews/a.png") != load("a.png")).any(axis=2)
    assert_array_equal(drawn[:-1, :-1], (labels[:-1, :-1] != labels[1:, :-1]) | (labels[:-1, :-1] != labels[:-1, 1:]))


def test_a_sweep_builds_one_tree_for_each_image(run, photos, monkeypatch):
    built = []
    monkeypatch.setattr(labeler, "merge", lambda *arguments: built.append(1) or merging.merge(*arguments))
    run("sweep", "in", "-c", "regions", "--grid", "clusters=auto,2..4", "--grid", "coarseness=0,1", "-o", "out")
    assert len(built) == 3
    assert column("out/summary.csv", "found", float)[2:] == [2, 2, 3, 3, 4, 4]
