"""The regions stage: its kernels against plain twins, and its promises."""

import itertools

import numpy as np
import pytest
import twins
from helpers import ROOT, column, load, rows, save, scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

import colorseg_cli as colorseg
from colorseg_cli import settings
from colorseg_cli.labelers.regions import (
    appearance,
    constants,
    filters,
    graph,
    hierarchy,
    merging,
    resampling,
    superpixels,
)

PHOTO = load(ROOT / "sample_images/photos/chelsea.jpg")
CUES, COSTS = constants.Cues(), constants.Costs()


@pytest.fixture(scope="module")
def small():
    """A piece of a photo: its appearance, superpixels and graph."""
    look = appearance.describe(PHOTO[90:131, 140:191].copy(), None, colorseg.Settings(), CUES)
    ids, count = superpixels.superpixels(look.gradient, look.lab, None, 25)
    return look, ids, graph.build_graph(ids, count, look, CUES)


def assert_connected(result):
    assert len(list(twins.patches(result.labels))) == result.clusters == result.labels.max()


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (30, 70), (9, 7, 5)])
def test_filters(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    assert_allclose(
        filters.blur(image, 1.3), ndimage.gaussian_filter(image, 1.3, mode="nearest", radius=4, axes=(0, 1)), atol=1e-5
    )
    plane = image.reshape(shape[0], -1)
    for axis, slope in zip((1, 0), filters.derivatives(plane), strict=True):
        assert_allclose(slope, ndimage.correlate1d(plane, [-0.5, 0, 0.5], axis, mode="nearest"), atol=1e-6)


def test_gradient_and_texture_responses(small):
    lab = small[0].lab
    blurred = [
        filters.blur(plane, sigma)
        for plane, sigma in zip(lab, (CUES.lightness_blur, *[CUES.chroma_blur] * 2), strict=True)
    ]
    assert_allclose(
        small[0].gradient, np.sqrt(sum(s**2 for plane in blurred for s in filters.derivatives(plane))), atol=1e-4
    )

    (x, y), soft = filters.derivatives(lab[0]), filters.derivatives(blurred[0])
    responses = np.pad(
        np.abs([x, y, (x + y) / 2**0.5, (x - y) / 2**0.5, *soft, lab[0] - blurred[0]]), ((0, 0), (0, 1), (0, 1)), "edge"
    )
    halves = responses.reshape(7, 21, 2, 26, 2).mean(axis=(2, 4))
    logs = np.log([filters.blur(plane, CUES.texture_blur) + CUES.texture_floor for plane in halves])
    expected = CUES.texture_gain * (logs - CUES.texture_contrast * logs.mean(axis=0))
    assert_allclose(appearance._texture(lab[0], blurred[0], soft, CUES), expected, atol=1e-3)


def test_superpixels_are_basins_joined_up_to_a_size(small):
    look, ids, _ = small
    basins = superpixels.superpixels(look.gradient, look.lab, None, 1)[0]
    assert_array_equal(basins, np.unique(twins.basins(look.gradient), return_inverse=True)[1].reshape(ids.shape) + 1)
    assert len(np.unique(basins * 1000 + ids)) == basins.max()
    assert len(list(twins.patches(ids))) == ids.max()
    assert np.bincount(ids.ravel())[1:].min() >= 25


def test_the_graph(small):
    look, ids, found = small
    onehot = ids == np.arange(ids.max() + 1)[:, None, None]
    assert_allclose(found.sums, np.einsum("nyx,cyx->nc", onehot, [np.ones(ids.shape), *look.lab]), rtol=1e-4, atol=0.01)
    counts = np.eye(len(look.softening))[look.colors] @ look.softening
    assert_allclose(found.colors, np.einsum("nyx,yxc->nc", onehot, counts), atol=1e-3)
    framed = np.pad(onehot, ((0, 0), (1, 1), (1, 1)))
    assert_array_equal(found.perimeters, sum(np.diff(framed, axis=axis).sum(axis=(1, 2)) for axis in (1, 2)))

    cell = constants.FINE_CELL
    cells = np.pad(counts, ((0, 7), (0, 5), (0, 0))).reshape(48 // cell, cell, 56 // cell, cell, -1).sum(axis=(1, 3))
    cells = filters.blur(cells.astype(np.float32), CUES.fine_blur)
    pairs = [
        (p, q) for p in np.ndindex(ids.shape) for q in ((p[0] + 1, p[1]), (p[0], p[1] + 1)) if q[0] < 41 and q[1] < 51
    ]
    assert found.lengths.sum() == sum(ids[p] != ids[q] for p, q in pairs)
    for edge, (a, b) in enumerate(found.ends):
        steps = [(p, q) for pair in pairs for p, q in (pair, pair[::-1]) if (ids[p], ids[q]) == (a, b)]
        assert found.lengths[edge] == len(steps)
        assert found.gradient[edge] == pytest.approx(
            np.mean([max(look.gradient[p], look.gradient[q]) for p, q in steps]), rel=1e-4
        )
        normal = np.diff(steps, axis=1).sum(axis=(0, 1))
        reach = CUES.fine_reach * normal / max(np.hypot(*normal), 1e-9)
        places = (np.mean(steps, axis=(0, 1))[:, None] + np.outer(reach, [1, -1]) + 0.5) / cell - 0.5
        sides = np.array(
            [ndimage.map_coordinates(plane, places, order=1, mode="nearest") for plane in cells.transpose(2, 0, 1)]
        )
        assert found.fine_color[edge] ** 2 == pytest.approx(
            1 - np.sqrt((sides / sides.sum(axis=0)).prod(axis=1)).sum(), abs=1e-4
        )


def test_each_merge_is_the_cheapest_by_the_formula(small):
    g, w = small[2], COSTS
    strength = merging.boundary_strength(g, w)

    def cost(a, b, owners):
        ends = owners[g.ends]
        shared = (np.sort(ends) == sorted((a, b))).all(axis=1)
        if not shared.any():
            return np.inf
        areas, perimeters, colors, textons = (
            np.array([table[owners == node].sum(axis=0) for node in (a, b)])
            for table in (g.sums[:, 0], g.perimeters, g.colors, g.textons)
        )
        perimeters -= [2 * g.lengths[(ends == node).all(axis=1)].sum() for node in (a, b)]
        color, texton = (1 - np.sqrt(table.prod(axis=0) / areas.prod()).sum() for table in (colors, textons))
        return (
            w.boundary * np.log(np.average(strength[shared], weights=g.lengths[shared]))
            + w.size * np.log(areas.prod() / areas.sum() / 1000 * constants.MAX_AREA_GAIN)
            - w.contact * np.log(g.lengths[shared].sum() / perimeters.min())
            + w.histograms * np.log(color + w.texton_share * texton + w.histogram_floor)
        )

    tree, owners = merging.merge(g, w), np.arange(len(g.sums))
    assert len(tree.costs) == tree.leaves - 1
    for (a, b), price in zip(tree.merges, tree.costs, strict=True):
        assert price == pytest.approx(cost(a, b, owners), abs=5e-3)
        assert price <= min(cost(*pair, owners) for pair in itertools.combinations(np.unique(owners), 2)) + 5e-3
        owners[owners == b] = a


def test_shrinking_averages_areas_with_data():
    image = np.tile(PHOTO, (2, 1, 1))
    valid = np.random.default_rng(0).random(image.shape[:2]) > 0.1
    result = colorseg.segment(image, mask=valid, clusters=1)
    rgb, kept = resampling.shrink(result.raster, result.space)
    down, across = (twins.area_weights(big, little) for big, little in zip(valid.shape, rgb.shape[:2], strict=True))
    weights = down @ valid @ across.T
    assert kept is None or ((weights > 0) == kept).all()
    assert_allclose(rgb[..., 1], down @ (image[..., 1] * valid) @ across.T / np.maximum(weights, 1e-12), atol=0.501)


@pytest.mark.parametrize("count", [1, 2, 7, 300])
@pytest.mark.parametrize("size", [(451, 300), (30, 20), (1203, 800)])
def test_exactly_so_many_connected_regions(count, size):
    result = colorseg.segment(np.asarray(Image.fromarray(PHOTO).resize(size)), regions=True, clusters=count)
    assert result.clusters == count
    assert_connected(result)


def test_a_flat_image_is_one_region_whatever_the_count():
    assert colorseg.segment(np.full((321, 481, 3), 90, np.uint8), regions=True, clusters=1024).clusters == 1


def test_coarseness_gives_nested_regions():
    fine, coarse = (colorseg.segment(PHOTO, regions=True, coarseness=value) for value in (-2, 0))
    assert fine.clusters > coarse.clusters
    assert len(np.unique(fine.labels.astype(int) * 1000 + coarse.labels)) == fine.clusters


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
    monkeypatch.setattr(hierarchy, "merge", lambda *arguments: built.append(1) or merging.merge(*arguments))
    run("sweep", "in", "-c", "regions", "--grid", "clusters=auto,2..4", "--grid", "coarseness=0,1", "-o", "out")
    assert len(built) == 3
    assert column("out/summary.csv", "found", float)[2:] == [2, 2, 3, 3, 4, 4]
