"""Lengths, widths and skeletons, against drawn shapes and plain versions."""

import itertools

import numpy as np
import pytest
import shapely
from scipy import ndimage
from scipy.sparse.csgraph import shortest_path
from skimage.morphology import thin

import colorseg_cli as colorseg
from colorseg_cli.measuring import lengths, shapes, skeletons
from colorseg_cli.measuring.objects import Objects
from colorseg_cli.measuring.runs import Runs
from colorseg_cli.measuring.stack import Stack

Y, X = np.mgrid[-130:130, -130:130] + 0.2
ANGLES = np.radians([0, 10, 22, 34, 45, 63, 90, 101, 135, 172])


def measured(mask, **options):
    objects = colorseg.measure(mask, objects=1, shape=True, **options).objects
    return {name: cells[objects["pixels"].argmax()] for name, cells in objects.items()}


def bar(angle, start, stop, width):
    along, across = X * np.cos(angle) + Y * np.sin(angle), Y * np.cos(angle) - X * np.sin(angle)
    return (start < along) & (along < stop) & (np.abs(across) < width / 2)


def blob(seed, side=12):
    """The largest piece of smoothed noise."""
    pieces, _ = ndimage.label(
        ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), 0.7) > -0.1
    )
    return pieces == np.bincount(pieces[pieces > 0]).argmax()


def stack_of(mask, metric=(1, 0, 1)):
    return Stack.of(Objects.of(Runs.of(mask, mask)).runs, np.array(metric, float)[:, None])


@pytest.mark.parametrize("width", [1.1, 3, 8])
def test_lines_have_their_length_at_any_angle(width):
    for angle in ANGLES:
        line = measured(bar(angle, -100, 100, width))
        assert [line["length"], line["skeleton_length"]] == pytest.approx([200, 200], rel=0.015)
        assert [line["width"], line["mean_width"]] == pytest.approx([width, width], abs=0.75)  # drawn in stairs
        assert line["tips"] == 2


@pytest.mark.parametrize(("radius", "width"), [(50, 1.2), (40, 5), (100, 9)])
def test_arcs_have_their_length_at_any_angle(radius, width):
    for angle, span in zip(2 * ANGLES, itertools.cycle([2, np.pi, 5])):
        arc = measured(
            (np.abs(np.hypot(X, Y) - radius) < width / 2) & ((np.arctan2(Y, X) - angle) % (2 * np.pi) < span)
        )
        assert [arc["length"], arc["skeleton_length"]] == pytest.approx([radius * span] * 2, rel=0.03)
        assert arc["tips"] == 2


def test_the_skeleton_of_a_blunt_bar_does_not_end_in_its_corners():
    found = [measured(bar(angle, -50, 50, 15))["skeleton_length"] for angle in np.radians(range(0, 180, 7))]
    assert found == pytest.approx([100] * len(found), rel=0.03)


def test_a_rough_edge_has_no_branches_and_a_root_has():
    noise = np.random.default_rng(0).random(X.shape) < 0.4
    for angle in ANGLES:
        rough = measured(bar(angle, -100, 100, 5) | (bar(angle, -100, 100, 8) & noise))
        assert (rough["tips"], rough["skeleton_length"]) == (2, pytest.approx(200, rel=0.03))
        root = measured(bar(angle, -100, 100, 5) | bar(angle + 1.4, 0, 60, 3))
        assert (root["tips"], root["skeleton_length"]) == (3, pytest.approx(260, rel=0.03))
        assert root["length"] == pytest.approx(200, rel=0.015)


def test_a_loop_is_gone_around_and_a_pinhole_is_not():
    ring = measured(np.abs(np.hypot(X, Y) - 100) < 3)
    assert [ring["length"], ring["skeleton_length"], ring["tips"]] == pytest.approx([314, 628, 0], rel=0.01)
    disk = measured((np.hypot(X, Y) < 100) & (np.random.default_rng(0).random(X.shape) > 0.1))
    assert [disk["length"], disk["skeleton_length"], disk["tips"]] == pytest.approx([200, 200, 0], rel=0.01)


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (1, 9), (4, 30), (41, 7)])
def test_a_box_has_its_sides(rows, columns):
    box, (short, long) = measured(np.ones((rows, columns), int)), sorted([rows, columns])
    assert (box["width"], box["solidity"]) == (short, 1)
    assert [box["skeleton_length"], box["mean_width"]] == pytest.approx([long, short])


def test_a_huge_object_is_reduced(monkeypatch):
    monkeypatch.setattr(shapes, "MOST_RUNS", 150)
    monkeypatch.setattr(shapes, "MOST_PIXELS", 300)
    arc = measured((np.abs(np.hypot(X, Y) - 100) < 3) & (X > -50))
    assert [arc["length"], arc["skeleton_length"]] == pytest.approx([419, 419], rel=0.03)


@pytest.mark.parametrize("seed", range(12))
def test_the_longest_way_is_a_shortest_one_between_pixels(seed):
    """Without a width, the way hugs the corners. The plain version joins all points that see each other."""
    mask = blob(seed, 9)
    y, x = np.nonzero(mask)
    shape = shapely.union_all(shapely.box(x, y, x + 1, y + 1))
    points = np.vstack([np.c_[x, y] + 0.5, np.unique(shapely.get_coordinates(shape), axis=0)])
    lines = shapely.linestrings(np.stack(np.broadcast_arrays(points[:, None], points), axis=2))
    shapely.prepare(shape)
    ways = shortest_path(shapely.length(lines) * shapely.covers(shape, lines))[: len(x), : len(x)]
    (found,) = lengths.longest_ways(stack_of(mask), np.zeros(1))
    assert 0.7 <= found - ways[ways[0].argmax()].max() <= 1 + 1e-9  # half a pixel at each end


@pytest.mark.parametrize("metric", [(1, 0, 1), (1, 0, 9), (4, 1, 1)])
def test_no_disc_is_wider_than_the_one_found(metric):
    for seed in range(15):
        mask = np.pad(blob(seed).repeat(2, 0).repeat(2, 1), 4)
        frame = np.linalg.cholesky(np.array(metric)[[[0, 1], [1, 2]]])
        centers = np.argwhere(ndimage.zoom(mask, (2 * len(mask) - 1) / len(mask), float, order=1) > 0.1)[:, ::-1] / 2
        outside = np.argwhere(~mask)[:, ::-1]
        expected = np.linalg.norm((centers[:, None] - outside) @ frame, axis=2).min(axis=1).max()
        stack, discs = stack_of(mask, metric), np.empty((2, 1))
        lengths._widest_discs(stack.rows, stack.tops, stack.metric, np.zeros((2, 1)), discs)
        assert -1e-9 < expected**2 - discs[0, 0] ** 2 < metric[0] / 4 + 1e-9  # it does not slip between two pixels


def test_thinning_equals_scikit_images():
    for seed in range(30):
        mask = blob(seed).repeat(3, 0).repeat(2, 1)
        assert skeletons.thinned(stack_of(mask))[2].tolist() == np.flatnonzero(thin(mask)[mask]).tolist()


def test_the_least_feret_diameter_is_the_narrowest_gap_to_pass():
    angles = np.linspace(0, np.pi, 3600)
    for seed in range(10):
        middles = (np.argwhere(blob(seed))[:, None] + [(0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)]).reshape(-1, 2)
        gaps = np.ptp(middles * (2, 1) @ [np.cos(angles), np.sin(angles)], axis=0)
        assert measured(blob(seed), pixel_size="1x2mm")["feret_min"] == pytest.approx(gaps.min(), abs=0.02)
