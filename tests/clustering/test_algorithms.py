"""What the algorithms find, through the Python interface."""

import numpy as np
import pytest
import twins
from helpers import PALETTE, ROOT, load, scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import colorseg_cli as colorseg
from colorseg_cli import settings
from colorseg_cli.clustering import algorithms, colorrcp
from colorseg_cli.config import presets
from colorseg_cli.features.space import IJK

PHOTO = load(ROOT / "sample_images/photos/coffee.jpg")
FOUR = np.array([(180, 60, 50), (60, 160, 70), (60, 80, 180), (190, 180, 70)])


def test_the_tables_match_the_settings():
    assert tuple(algorithms.ALGORITHMS) == settings.ALGORITHMS
    assert tuple(colorrcp.ESTIMATORS) == settings.ESTIMATORS


@pytest.mark.parametrize("preset", presets())
@pytest.mark.parametrize("clusters", [3, 8, "auto"])
def test_every_preset_finds_flat_colors_and_invents_none(preset, clusters):
    image, parts = scene()
    result = colorseg.segment(image, colorseg.load_settings(preset, clusters=clusters))
    assert result.clusters == 3
    assert (result.labels == parts).mean() >= (0.99 if preset == "regions" else 1)


@pytest.mark.parametrize("preset", presets())
@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 9, 3), (9, 1), (2, 3, 2), (7, 5, 6)])
def test_tiny_flat_and_empty_images(preset, shape):
    chosen = colorseg.load_settings(preset, clusters=4)
    noisy = colorseg.segment(np.random.default_rng(0).integers(0, 256, shape, np.uint8), chosen)
    assert noisy.labels.shape == shape[:2]
    assert set(noisy.labels.ravel()) == set(range(1, noisy.clusters + 1))
    assert (colorseg.segment(np.full(shape, 77, np.uint8), chosen).labels == 1).all()
    assert not colorseg.segment(np.full(shape, np.nan), chosen).labels.any()


@pytest.mark.parametrize("space", settings.SPACES)
@pytest.mark.parametrize("fuzzifier", [1, 1.05, 2, 5])
def test_spaces_and_fuzzifiers(space, fuzzifier):
    image, parts = scene(noise=4)
    assert_array_equal(colorseg.segment(image, space=space, fuzzifier=fuzzifier, clusters=3).labels, parts)


@pytest.mark.parametrize("bands", [1, 3])
def test_gray_images_use_intensity_even_in_jk(bands):
    parts = scene()[1]
    assert_array_equal(colorseg.segment(np.dstack([parts * 80] * bands), space="jk", clusters=3).labels, parts)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize("noise", [0, 3, 8])
def test_auto_counts_noisy_flat_colors(count, noise):
    image = FOUR[np.arange(9600).reshape(80, 120) * count // 9600] + np.random.default_rng(0).normal(
        0, noise, (80, 120, 3)
    )
    assert colorseg.segment(image.astype(np.uint8)).clusters == count


@pytest.mark.parametrize("outliers", ["impulses", "random"])
@pytest.mark.parametrize("seed", range(3))
def test_hampel_halves_the_error_of_fcm_under_outliers(outliers, seed):
    random = np.random.default_rng(seed)
    image = FOUR[np.arange(40000).reshape(200, 200) // 10000] + random.normal(0, 8, (200, 200, 3))
    hit = random.random((200, 200)) < (0.1 if outliers == "impulses" else 0.3)
    image[hit] = (
        random.integers(0, 2, (hit.sum(), 3)) * 255
        if outliers == "impulses"
        else random.integers(0, 256, (hit.sum(), 3))
    )

    def error(preset):
        found = colorseg.segment(image.astype(np.uint8), colorseg.load_settings(preset, clusters=4)).prototypes
        return np.sqrt(twins.squared_distances(found.T, FOUR @ IJK[1:].T).min(axis=1)).mean()

    assert error("colorrcp-hampel") <= error("fcm") / 2


@pytest.mark.parametrize("noise", [8, 16])
def test_no_class_is_lost_among_outliers(noise):
    for seed in range(60):
        random = np.random.default_rng(seed)
        image = FOUR[random.choice(4, (64, 64), p=[0.45, 0.3, 0.15, 0.1])] + random.normal(0, noise, (64, 64, 3))
        image = np.where(random.random((64, 64, 1)) < 0.3, random.integers(0, 256, image.shape), image.clip(0, 255))
        found = colorseg.segment(image.astype(np.uint8), space="jk", clusters=4, seed=seed).prototypes
        assert twins.squared_distances(found.T, FOUR @ IJK[1:].T).min(axis=1).max() < 5**2


@pytest.mark.parametrize("algorithm", settings.ALGORITHMS)
def test_labels_follow_exact_colors_and_statistics_follow_labels(algorithm):
    result = colorseg.segment(PHOTO, algorithm=algorithm, space="rgb", clusters=4)
    pixels, labels = PHOTO.reshape(-1, 3), result.labels.ravel()
    closeness = -twins.squared_distances(pixels.T, result.prototypes)
    if algorithm == "mixture":
        closeness = result.memberships().reshape(len(pixels), -1).T
    assert (closeness.argmax(axis=0) + 1 == labels).mean() > 0.9999
    assert_array_equal(result.pixels, np.bincount(labels)[1:])
    assert_allclose(result.colors, [pixels[labels == label].mean(axis=0) for label in np.unique(labels)], atol=0.5)
    assert result.turi == pytest.approx(twins.turi(pixels, labels))


@pytest.mark.parametrize("preset", ["default", "landcover", "regions", "rough-kmeans"])
def test_threads_do_not_change_the_result(preset):
    image, chosen = np.tile(PHOTO, (2, 2, 1)), colorseg.load_settings(preset, min_region=9)
    assert_array_equal(colorseg.segment(image, chosen).labels, colorseg.segment(image, chosen, threads=3).labels)


@given(st.integers(0, 1000))
def test_numbering_does_not_depend_on_the_start(seed):
    image, parts = scene(noise=5)
    assert_array_equal(colorseg.segment(image, clusters=3, seed=seed).labels, parts)


def test_random_starts_differ_by_seed_and_repeat():
    first, again, other = (
        colorseg.segment(PHOTO, clusters=9, init="random", starts=1, seed=s).prototypes for s in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    "convert", [lambda a: a * np.uint16(257), lambda a: a / 255, lambda a: a.astype(np.int64), np.asfortranarray]
)
def test_the_sample_type_does_not_matter(convert):
    plain, other = colorseg.segment(PHOTO, clusters=4), colorseg.segment(convert(PHOTO), clusters=4)
    assert (plain.labels == other.labels).mean() > 0.995
    assert_allclose(other.colors, plain.colors, atol=1)


@pytest.mark.parametrize("value", [1e30, -3e38])
def test_one_wild_pixel_does_not_flatten_the_rest(value):
    image, parts = scene(noise=3)
    image = image / 255
    image[5, 5] = value
    assert (colorseg.segment(image, clusters=3).labels != parts).sum() <= 1


def test_a_spare_cluster_finds_a_detail_that_the_sample_misses():
    image = scene(shape=(600, 900))[0]
    image[301, 17] = 255
    assert colorseg.segment(image, clusters=4).pixels[-1] == 1


def test_a_small_mask_is_sampled_in_full():
    mask = np.zeros(PHOTO.shape[:2], bool)
    mask[100:108, 200:230] = True
    labels = colorseg.segment(PHOTO, mask=mask, clusters=3).labels
    assert not labels[~mask].any()
    assert_array_equal(labels[100:108, 200:230], colorseg.segment(PHOTO[100:108, 200:230], clusters=3).labels)


def test_masked_arrays_hold_no_data():
    image, parts = scene()
    assert_array_equal(colorseg.segment(np.ma.array(image, mask=image == PALETTE[2])).labels, parts % 3)


@pytest.mark.parametrize("algorithm", settings.ALGORITHMS)
def test_memberships_sum_to_one_and_peak_at_the_label(algorithm):
    image, parts = scene(noise=3)
    result = colorseg.segment(image, mask=parts < 3, algorithm=algorithm, clusters=2)
    memberships = result.memberships()
    assert_allclose(memberships.sum(axis=2), parts < 3, atol=1e-5)
    assert_array_equal((memberships.argmax(axis=2) + 1) * (parts < 3), result.labels)


def test_rough_kmeans_counts_levels_per_plane():
    result = colorseg.segment(PHOTO, colorseg.load_settings("rough-kmeans", clusters=3))
    assert [len(np.unique(plane)) for plane in result.prototypes.T] == [3, 3, 3]
    assert 3 < result.clusters <= 27


@pytest.mark.parametrize("scaling", settings.SCALINGS)
def test_all_bands_count_whatever_their_gain(scaling):
    parts = scene()[1]
    image = np.random.default_rng(0).normal(1000, 2, (*parts.shape, 6))
    image[..., 4] += 400 * (parts == 2)
    image[..., 5] += 400 * (parts == 3)
    image[..., :4] = 1000
    for gain in (1, 1e-4):
        assert colorseg.evaluate(colorseg.segment(image * gain, scaling=scaling, clusters=3), parts)["kappa"] == 1


@pytest.mark.parametrize("image", [np.zeros(5), np.zeros((0, 4, 3)), np.zeros((2, 2, 2, 2)), np.zeros((4, 4), complex)])
def test_arrays_that_are_no_images(image):
    with pytest.raises(colorseg.ColorsegError):
        colorseg.segment(image)
