"""The Gaussian mixture against SciPy's densities, and on clusters that K-means cannot part."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import colorseg_cli as colorseg
from colorseg_cli.clustering.mixture import Shapes, refine

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
PARTS = np.repeat([1, 2, 3], [1000, 1400, 1600]).reshape(50, 80)


def mixture(random, clusters, axes):
    roots = random.normal(0, 2, (clusters, axes, axes))
    covariances = roots @ roots.transpose(0, 2, 1) + np.eye(axes)
    return random.normal(0, 4, (clusters, axes)).astype("f"), covariances, random.uniform(0.1, 1, clusters)


def posteriors(points, centers, covariances, weights, freedom=None):
    laws = [
        stats.multivariate_t(center, shape, freedom) if freedom else stats.multivariate_normal(center, shape)
        for center, shape in zip(centers.astype(float), covariances, strict=True)
    ]
    return special.softmax([law.logpdf(points.T) for law in laws] + np.log(weights)[:, None], axis=0)


def uneven(bands, seed=0):
    """One uniform class beside two that vary a lot in brightness."""
    random, ramp = np.random.default_rng(seed), np.linspace(-1, 1, bands)
    spectra = np.array([1000 + 0 * ramp, 1300 + 110 * ramp, 2400 - 200 * ramp])
    light = np.array([0.002, 0.11, 0.03])[PARTS - 1, None] * random.normal(size=(*PARTS.shape, 1))
    return (spectra[PARTS - 1] * (1 + light) + random.normal(0, 6, (*PARTS.shape, bands))).astype(np.uint16)


@given(seeds, st.integers(1, 5), st.integers(1, 7), st.sampled_from([None, 4.0]), st.booleans())
def test_labels_and_memberships_follow_the_densities(random, clusters, axes, freedom, reduced):
    centers, covariances, weights = mixture(random, clusters, axes)
    basis = random.normal(0, 0.4, (axes, 9)).astype("f") if reduced else None
    matrix = basis if reduced else np.eye(axes)
    points = random.normal(0, 5, (matrix.shape[1], 700)).astype("f")
    centers = random.normal(0, 4, (clusters, matrix.shape[1])).astype("f")
    shapes = Shapes(basis, covariances, weights, freedom)
    expected = posteriors(matrix @ points, centers @ matrix.T, covariances, weights, freedom)
    assert_allclose(shapes.posteriors(points, centers), expected, atol=1e-3)
    labels, distances = shapes.likeliest(points, centers, np.arange(clusters, dtype=np.uint16))
    assert_allclose(expected[labels, np.arange(700)], expected.max(axis=0), atol=1e-3)
    offsets = (points.T - centers[labels]) @ matrix.T
    squares = np.einsum("ni,nij,nj->n", offsets, np.linalg.inv(covariances)[labels], offsets)
    assert_allclose(distances, squares, rtol=1e-3, atol=1e-3)


@given(seeds, st.integers(1, 4), st.integers(1, 6))
def test_one_round_of_expectation_maximization(random, clusters, axes):
    fitted = mixture(random, clusters, axes)
    points, counts = random.normal(0, 5, (axes, 500)).astype("f"), random.integers(1, 9, 500).astype("f")
    shares = posteriors(points, *fitted) * counts
    refine((points, counts), fitted, 0.5, 1, np.empty((axes, axes)), np.empty((clusters + 2, 500), "f"))
    for share, center, covariance, weight in zip(shares, *fitted, strict=True):
        assert weight == pytest.approx(share.sum(), rel=1e-3)
        assert_allclose(center, np.average(points, 1, share), atol=0.01)
        assert_allclose(covariance, np.cov(points, aweights=share, bias=True) + 0.5 * np.eye(axes), atol=0.05)


@pytest.mark.parametrize("bands", [4, 200])
def test_it_parts_what_kmeans_cannot(bands):
    plain, shaped = (
        colorseg.evaluate(colorseg.segment(uneven(bands), algorithm=algorithm, clusters=3), PARTS)["kappa"]
        for algorithm in ("kmeans", "mixture")
    )
    assert plain < 0.9
    assert shaped > 0.99


@pytest.mark.parametrize("bands", [4, 200])
@pytest.mark.parametrize("truths", [None, [PARTS]])
def test_a_model_file_labels_as_its_model(tmp_path, bands, truths):
    model = colorseg.fit([uneven(bands)], truths=truths, algorithm="mixture", scaling="auto", clusters=3)
    model.save(tmp_path / "model.json")
    fitted, loaded = (
        colorseg.segment(uneven(bands, 1), model=each) for each in (model, colorseg.Model.load(tmp_path / "model.json"))
    )
    assert model.labeler.space.logarithmic == bool(truths)
    assert colorseg.evaluate(fitted, PARTS)["kappa"] > 0.99
    assert_array_equal(loaded.labels, fitted.labels)
    assert_array_equal(loaded.memberships(), fitted.memberships())


def test_negative_values_get_no_logarithm():
    decibels = uneven(4) / 100 - 30
    model = colorseg.fit([decibels], truths=[PARTS], algorithm="mixture", scaling="auto", clusters=3)
    assert (colorseg.segment(decibels, model=model).labels == PARTS).mean() > 0.99


def test_a_class_of_several_kinds_gets_several_shapes():
    kinds = np.arange(4000).reshape(50, 80) // 500
    image = (100 + 100 * kinds[..., None] + np.random.default_rng(0).normal(0, 5, (50, 80, 4))).astype(np.uint16)
    model = colorseg.fit([image], colorseg.load_settings("landcover", denoise=False), truths=[kinds % 2 + 1])
    assert (colorseg.segment(image, model=model).labels == kinds % 2 + 1).mean() > 0.99


@pytest.mark.parametrize(
    "damage", [{"weights": [1, 1]}, {"weights": [1, 0, 1]}, {"covariances": [[[0] * 4] * 4] * 3}, {"basis": [[1]]}]
)
def test_damaged_shapes_are_refused(tmp_path, damage):
    document = json.loads(colorseg.fit([uneven(4)], algorithm="mixture", clusters=3).to_json())
    document["shapes"] |= damage
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(colorseg.ColorsegError, match="shapes"):
        colorseg.Model.load(tmp_path / "model.json")
