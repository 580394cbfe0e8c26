"""Each step of the two papers, on inputs that are small enough to work by hand."""

import numpy as np
import pytest
import tifffile
import twins
from numpy.testing import assert_allclose, assert_array_equal

import colorseg_cli as colorseg
from colorseg_cli import Settings
from colorseg_cli.clustering import baselines, colorrcp, objective, rough
from colorseg_cli.clustering.objective import Loss, Stop, Work
from colorseg_cli.clustering.partition import least_squared_gap, partition, turi_index
from colorseg_cli.clustering.prototypes import HARD, Solver
from colorseg_cli.features.histogram import Histogram, PointCloud
from colorseg_cli.features.space import IJK

SIMPLE_CUT = Loss(objective.SIMPLE_CUT, classical=False, fuzzifier=2.0)


def line(values, counts=None):
    return Histogram(np.array([values], "f"), np.array(counts or [1] * len(values), "f"))


def centers(*values):
    return np.array(values, "f")[:, None]


def found(algorithm, histogram, **settings):
    return sorted(algorithm(PointCloud(histogram, 512), Settings(**settings)).centers.tolist())


# ColorRcP


def test_the_jk_plane_leaves_out_intensity():
    image = np.array([[(255, 0, 0), (0, 120, 60), (100, 220, 160)]], np.uint8)
    result = colorseg.segment(image, space="jk", clusters=3)
    assert result.labels.tolist() == [[1, 2, 2]]
    assert_allclose(result.prototypes, [(120.21, 0), (-42.43, 24.49)], atol=0.01)


def test_a_bin_stands_for_its_pixels():
    binned = line([3, 7, 3, 3]).binned(8)
    assert (binned.points.tolist(), binned.weights.tolist()) == ([[3, 7]], [3, 1])


@pytest.mark.parametrize(
    ("name", "loss", "influence"),
    [
        ("simple-cut", 0.2048, 0.64),
        ("hampel", 0.12385, 0.18),
        ("geman-mcclure", 0.14529, 0.32210),
        ("asad", 0.12203, 0.29551),
        ("insha", 0.18488, 0.46931),
    ],
)
def test_table_2_at_four_fifths_of_the_radius(name, loss, influence):
    work, rule = Work.empty(1, 1), colorrcp.robust_loss(Settings(estimator=name))
    assert objective.weigh(*line([8]), centers(0), np.array([10.0]), rule, work) == pytest.approx(loss, abs=1e-4)
    assert (work.pulls * work.factor).item() == pytest.approx(influence, abs=1e-4)


def test_equations_16_and_17():
    """With z = 0.01 and 0.04, the losses are 0.00005 and 0.0008, which is 1 to 16."""
    work = Work.empty(2, 1)
    total = objective.weigh(*line([1], [5]), centers(0, 3), np.full(2, 10.0), SIMPLE_CUT, work)
    assert_allclose(work.shares[:, 0] / work.shares.sum(), [16 / 17, 1 / 17], rtol=1e-5)
    assert total == pytest.approx(5 * ((16 / 17) ** 2 * 0.00005 + (1 / 17) ** 2 * 0.0008), rel=1e-4)


def test_equation_18_and_a_step_of_a_third():
    """The pulls n·ψ are 3·0.04, 1·0.36 and 0, so the target is (0.12·−2 + 0.36·6) / 0.48 = 4."""
    solver = Solver(line([-2, 6, 50], [3, 1, 9]), SIMPLE_CUT, 10.0, Settings())
    assert solver.descend(centers(0), Stop(0.0, 0.0, 1)).centers.item() == pytest.approx(4 / 3)


@pytest.mark.parametrize("clusters", [1, "auto"])
def test_colorrcp_goes_on_to_the_least_objective_and_ignores_an_outlier(clusters):
    """8·c⁴ + (6 − c)⁴ is least at c = 2."""
    histogram = line([0, 6, 90], [800, 100, 1])
    assert_allclose(found(colorrcp.colorrcp, histogram, clusters=clusters, radius=30), [[2]], atol=0.03)
    assert_allclose(found(baselines.fcm, histogram, clusters=1), [[690 / 901]], atol=0.03)


def test_the_descent_goes_on_from_any_start():
    solver = Solver(line([0, 6], [800, 100]), SIMPLE_CUT, 30.0, Settings(radius=30))
    assert colorrcp.settled(solver, centers(5)).item() == pytest.approx(2, abs=0.03)


def test_the_best_start_goes_on():
    solver = Solver(line([0, 100], [11, 9]), SIMPLE_CUT, 10.0, Settings(init="random"))
    for seed in range(10):
        solver.settings = Settings(init="random", starts=12, seed=seed)
        assert solver.best_start(1).centers.item() == 0


def test_rcps_scales_are_four_weighted_medians():
    histogram = line([-1, 2, 9, 100, 195, 203, 240], [1, 1, 5, 4, 2, 3, 2])
    assert baselines._scales(histogram, centers(0, 100, 200)).tolist() == [36, 1, 20]


def test_a_cluster_without_pixels_leaves_the_others_scales_alone():
    assert baselines._scales(line([2, 203]), centers(0, 100, 200))[[0, 2]].tolist() == [8, 12]


def test_rcp_gives_each_cluster_its_own_scale():
    """The pixels at 9 are within the common radius, but beyond the first cluster's own."""
    histogram = line([-1, 0, 1, 9, 190, 200, 210], [30, 30, 30, 10, 30, 30, 30])
    result = baselines.rcp(PointCloud(histogram, 512), Settings(clusters=2))
    assert_allclose(sorted(zip(result.centers[:, 0], result.radii, strict=True)), [(0, 4), (200, 40)], atol=0.3)


@pytest.mark.parametrize("clusters", [4, "auto"])
@pytest.mark.parametrize("noise", [2, 6])
def test_the_radius_follows_the_spread_of_close_colors(noise, clusters):
    colors = np.array([(175, 95, 70), (75, 150, 85), (90, 95, 175), (190, 185, 90)])
    errors = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        image = colors[np.arange(40000).reshape(200, 200) // 10000] + random.normal(0, noise, (200, 200, 3))
        image = np.where(random.random((200, 200, 1)) < 0.3, random.integers(0, 256, image.shape), image)
        for preset in ("colorrcp-hampel", "fcm"):
            result = colorseg.segment(image.astype(np.uint8), colorseg.load_settings(preset, clusters=clusters))
            errors.append(twins.squared_distances(result.prototypes.T, colors @ IJK[1:].T).min(axis=1) ** 0.5)
    assert np.mean(errors[::2]) <= np.mean(errors[1::2]) / 2


def test_the_least_gap_follows_the_noise():
    """Two shaded areas 11 levels apart are two classes. Noise that spreads as wide, or far wider, is one."""
    ramp = np.tile(np.linspace(-5, 5, 100), (100, 1))
    shaded = np.vstack([ramp, ramp + 11.5])[..., None] * IJK[2] * 3 + 128
    noisy = np.random.default_rng(0).normal(128, 25, shaded.shape)
    for image, count in ((shaded, 2), (noisy, 1)):
        image[0, :2] = [[0], [255]]  # so that it is not stretched
        assert colorseg.segment(image.clip(0, 255).astype(np.uint8), space="jk").clusters == count


# Rough-set K-means

# The mean is 100, and those of the values below and above it are 40 and 160. All three radii are 60.
CANDIDATES = np.array([[0.0, 30, 40, 50, 80, 100, 120, 150, 160, 170, 200]])
LOW, MEDIUM, HIGH, NONE = [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]


@pytest.mark.parametrize(("pixels", "count"), [(100, 256), (90_000, 300), (10**8, 4096)])
def test_the_candidates_are_the_root_of_the_pixels(pixels, count):
    drawn = rough.draw_candidates(line([10, 20], [0.8 * pixels, 0.2 * pixels]), seed=0)
    assert drawn.shape == (1, count)
    assert np.mean(drawn == 10) == pytest.approx(0.8, abs=0.1)


def test_equation_5():
    low, medium, high = rough.pi_memberships(CANDIDATES)[:, 0]
    assert_allclose(low, [2 / 9, 17 / 18, 1, 17 / 18, 2 / 9, 0, 0, 0, 0, 0, 0])
    assert_allclose(medium, [0, 0, 0, 1 / 18, 7 / 9, 1, 7 / 9, 1 / 18, 0, 0, 0])
    assert_allclose(high, low[::-1])


def test_the_decision_table():
    rows = [NONE, LOW, LOW, LOW, MEDIUM, MEDIUM, MEDIUM, HIGH, HIGH, HIGH, NONE]
    assert_array_equal(rough.decision_table(CANDIDATES, 0.5), rows)
    rows[4] = rows[6] = NONE
    assert_array_equal(rough.decision_table(CANDIDATES, 0.8), rows)


def test_candidates_with_one_row_become_their_mean():
    """At 0.2, the rows are low, low and medium, medium, medium and high, and high."""
    assert sorted(rough.rough_centers(CANDIDATES, 0.2).flat) == [30, 80, 100, 120, 170]


def test_one_table_for_all_planes():
    planes = np.array([[0.0, 2, 0, 2, 98, 100, 98, 100], [0, 2, 98, 100, 0, 2, 98, 100]])
    assert sorted(rough.rough_centers(planes, 0.5).tolist()) == [[1, 1], [1, 99], [99, 1], [99, 99]]


@pytest.mark.parametrize(("threshold", "levels"), [(0.5, [10, 100, 210]), (0.2, [10, 75, 100, 125, 210])])
def test_k_means_goes_on_from_the_tables_centers(monkeypatch, threshold, levels):
    monkeypatch.setattr(rough, "draw_candidates", lambda *_: CANDIDATES)
    histogram = line([0, 20, 75, 100, 125, 200, 220])
    assert_allclose(np.ravel(found(rough.rough_kmeans, histogram, rough_threshold=threshold)), levels)


def test_the_joint_form_starts_from_the_table_and_merges_the_closest(monkeypatch):
    """K-means keeps the table's 40, 100 and 160 apart, although the two ends hold nearly all of the scatter."""
    monkeypatch.setattr(rough, "draw_candidates", lambda *_: CANDIDATES)
    monkeypatch.setattr(rough, "pushed_apart", lambda _, centers: rough.RatedCenters(0, centers))
    histogram = line([0, 40, 100, 140, 200], [4, 4, 2, 4, 4])
    assert found(rough.rough_kmeans_joint, histogram, clusters=3) == [[20], [100], [170]]
    assert found(rough.rough_kmeans_joint, histogram, clusters=2) == [[20], [156]]


def test_the_joint_form_keeps_the_count_with_the_least_index():
    clumps = [middle + offset for middle in (0, 50, 100, 150, 200) for offset in (-1, 0, 1)]
    result = found(rough.rough_kmeans_joint, line(clumps, [999] * 15), rough_threshold=0.2)
    assert_allclose(np.ravel(result), [0, 50, 100, 150, 200], atol=0.1)


def test_the_joint_form_gives_an_outlying_color_a_center(monkeypatch):
    monkeypatch.setattr(rough, "rough_centers", lambda *_: centers(0, 50))
    result = found(rough.rough_kmeans_joint, line([0, 50, 200], [5000, 5000, 100]))
    assert_allclose(np.ravel(result), [0, 5400 / 102, 200], atol=0.1)  # the others stay where K-means left them


def test_the_joint_form_pushes_close_centers_apart_and_rough_fcm_lets_them_go():
    histogram = Histogram(np.random.default_rng(0).normal(0, 30, (3, 500)).astype("f"), np.ones(500, "f"))
    joint, fuzzy = (
        np.array(found(each, histogram, clusters=7), "f") for each in (rough.rough_kmeans_joint, rough.rough_fcm)
    )
    settled = Solver(histogram, HARD, 1.0, Settings()).descend(joint).centers
    assert np.abs(joint - partition(histogram, joint).means).max() > 3
    assert least_squared_gap(partition(histogram, joint).means) > least_squared_gap(settled)
    pulls = twins.weigh(*histogram, fuzzy, np.ones(7), (objective.SQUARED, False, 2.0))[2]
    assert_allclose(pulls @ histogram.points.T / pulls.sum(axis=1, keepdims=True), fuzzy, atol=0.2)


def test_planes_are_clustered_apart_and_then_combined():
    planes = np.array([[0, 10, 100, 110], [200, 200, 40, 40]], "f")
    expected = [[5, 40], [5, 200], [105, 40], [105, 200]]
    assert found(rough.rough_kmeans, Histogram(planes, np.full(4, 100, "f")), clusters=2) == expected


def test_equation_11():
    assert turi_index(2, 3, 6) == pytest.approx((25 * 0.39894 + 1) / 2, rel=1e-4)
    assert turi_index(4, 3, 6) == pytest.approx((25 * 0.053991 + 1) / 2, rel=1e-4)


@pytest.mark.parametrize(("command", "output"), [("segment", "out"), ("fit", "model.json")])
def test_more_labels_than_were_asked_for_are_explained(run, command, output):
    scene = np.random.default_rng(0).integers(1, 3000, (40, 40, 6), np.uint16)
    tifffile.imwrite("a.tif", scene, photometric="minisblack", planarconfig="contig")
    told = run(command, "a.tif", "-c", "rough-kmeans", "-k", 2, "-o", output).stderr
    assert "gave 64 labels" in told
    assert "rough-kmeans-joint" in told
    assert "gave" not in run(command, "a.tif", "-c", "rough-kmeans-joint", "-k", 2, "-o", f"joint-{output}").stderr
