"""`clusters: auto` finds small classes, and takes no outliers for classes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage

import colorseg_cli as colorseg
from colorseg_cli.clustering.small import densest_clump
from colorseg_cli.features.histogram import Histogram

SPOTS = [(170, 60, 30), (200, 180, 40), (90, 50, 30), (120, 40, 140)]


def leaf(side):
    image = np.full((side, side, 3), 235.0)
    image[side // 6 : -side // 6, side // 6 : -side // 6] = 40, 140, 40
    return image


def photographed(image, noise):
    return (image + np.random.default_rng(0).normal(0, noise, image.shape)).clip(0, 255).astype(np.uint8)


def spotted(side, share, color):
    image, spots = leaf(side), np.zeros((side, side), bool)
    width = round(side * (share / 2) ** 0.5)
    for corner in (side // 4, side // 2):
        spots[corner : corner + width, corner : corner + width] = True
    image[spots] = color
    return image, spots


def plain_clump(points, weights, neighbors, distances, ends):
    solid = weights * (((points - neighbors) ** 2).sum(axis=1) < distances / 2)
    blends = np.linspace(*ends, 2001)
    clumps = []
    for point, distance in zip(points[solid > 0], distances[solid > 0], strict=True):
        offsets = np.linalg.norm(points - point, axis=1) / distance**0.5
        dense = (offsets < 0.3).sum() >= 0.6 * (offsets < 1).sum() + 5
        blend = ((blends - point) ** 2).sum(axis=1).min() < distance / 4
        if (dense or not blend) and solid[offsets < 0.5].sum() >= weights[offsets < 0.5].sum() / 2:
            clumps.append(solid * (offsets < 0.5))
    return np.average(points, 0, max(clumps, key=sum)) if clumps else None


@given(st.integers(0, 10_000), st.integers(1, 4), st.sampled_from([1, 15]))
def test_the_densest_clump(seed, dimensions, spread):
    random = np.random.default_rng(seed)
    ends, weights = random.normal(0, 30, (2, dimensions)).astype("f"), random.uniform(1, 2, 50).astype("f")
    points = (random.normal(0, 20, dimensions) + random.normal(0, spread, (50, dimensions))).astype("f")
    neighbors = points + random.normal(0, 8, points.shape).astype("f")
    distances = ((points[:, None] - ends) ** 2).sum(axis=2).min(axis=1)
    found = densest_clump(Histogram(points.T.copy(), weights), neighbors.T.copy(), distances, ends)
    expected = plain_clump(points, weights, neighbors, distances, ends)
    assert (found is None) == (expected is None)
    if found is not None:
        assert_allclose(found[0], expected, atol=1e-3)


@pytest.mark.parametrize("color", SPOTS)
@pytest.mark.parametrize(
    ("side", "share", "noise"), [(150, 0.005, 0), (300, 0.005, 12), (500, 0.003, 6), (90, 0.02, 9)]
)
def test_a_small_class_is_found(side, share, noise, color):
    image, spots = spotted(side, share, color)
    result = colorseg.segment(photographed(image, noise))
    assert result.clusters == 3
    assert ((result.labels == result.pixels.argmin() + 1) != spots).sum() <= 0.02 * spots.sum()


@pytest.mark.parametrize("algorithm", ["rcp", "kmeans", "fcm", "mixture"])
def test_the_baselines_find_it_too(algorithm):
    image, spots = spotted(200, 0.005, SPOTS[0])
    assert colorseg.segment(photographed(image, 6), algorithm=algorithm).pixels.min() == spots.sum()


@pytest.mark.parametrize("gray", [True, False])
def test_a_small_class_may_lie_between_two_others(gray):
    image, spots = spotted(300, 0.005, (140, 190, 140))
    assert colorseg.segment(photographed(image[..., 0] if gray else image, 4)).pixels.min() == spots.sum()


def test_a_model_finds_it_too():
    image, spots = spotted(300, 0.005, SPOTS[0])
    photo = photographed(image, 6)
    assert colorseg.segment(photo, model=colorseg.fit([photo, photo[::-1]])).pixels.min() == spots.sum()


def test_two_small_classes_among_outliers():
    image, spots = spotted(300, 0.005, SPOTS[0])
    image[200:221, 80:101] = 40, 60, 200
    random = np.random.default_rng(1)
    image = np.where(random.random((300, 300, 1)) < 0.02, random.integers(0, 256, image.shape), image)
    result = colorseg.segment(photographed(image, 5))
    assert result.clusters == 4
    assert (
        len({np.median(result.labels[at]) for at in (spots, np.s_[200:221, 80:101], np.s_[:9], np.s_[240, 60:240])})
        == 4
    )


@pytest.mark.parametrize("share", [0.003, 0.01, 0.04])
@pytest.mark.parametrize("colors", [[(255, 0, 0)], [(0, 0, 0), (255, 255, 255)], SPOTS])
def test_specks_are_no_class(share, colors):
    image, random = leaf(200), np.random.default_rng(2)
    hit = random.random((200, 200)) < share
    image[hit] = random.choice(colors, hit.sum())
    assert colorseg.segment(photographed(image, 4)).clusters == 2


@pytest.mark.parametrize("slope", [0, 1, 0.4])
def test_thin_lines_are_no_specks(slope):
    image, (y, x) = leaf(200), np.mgrid[:200, :200]
    image[(x + (slope * y).astype(int)) % 25 == 0] = SPOTS[0]
    assert colorseg.segment(photographed(image, 3)).clusters == 3


def test_soft_edges_are_no_class():
    assert colorseg.segment(photographed(ndimage.gaussian_filter(leaf(900), (2, 2, 0)), 8)).clusters == 2
