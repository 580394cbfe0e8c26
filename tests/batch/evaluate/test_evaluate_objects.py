"""`colorseg evaluate --objects`."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import boxes
from helpers import PALETTE, column, rows, save
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse

import colorseg_cli as colorseg

METRICS = "objects_true", "objects_found", "object_f1"
LEAF = 1, 5, 5, 90, 60
TRUTH = boxes(LEAF, (2, 10, 10, 20, 20), (2, 30, 10, 40, 20), (2, 50, 10, 60, 20))
FOUND = boxes(LEAF, (2, 11, 10, 21, 20), (2, 36, 10, 46, 20), (2, 70, 40, 72, 42), (2, 80, 40, 82, 42))


def scores(table="metrics", prefix=""):
    return [[float(row[prefix + name]) for name in METRICS] for row in rows(f"scores/{table}.csv")]


@given(st.integers(0, 1000), st.integers(1, 4), st.sampled_from([0.02, 0.1]))
def test_counts_and_matches_agree_with_scipy(seed, min_size, noise):
    random = np.random.default_rng(seed)
    truth = (random.random((12, 30)) < 0.2).repeat(2, axis=0)
    result = truth ^ (random.random(truth.shape) < noise)
    (true, count), (found, _) = (ndimage.label(each, np.ones((3, 3))) for each in (truth, result))
    kept = [number for number in range(1, found.max() + 1) if (found == number).sum() >= min_size]
    pairs = [[(true == one, found == other) for other in kept] for one in range(1, count + 1)]
    close = sparse.csr_array([[2 * (a & b).sum() >= (a | b).sum() for a, b in row] for row in pairs])
    matched = (sparse.csgraph.maximum_bipartite_matching(close) >= 0).sum()
    scored = colorseg.evaluate(7 - result, truth, objects=1, min_size=min_size)
    assert [scored[name] for name in METRICS] == pytest.approx([count, len(kept), 2 * matched / (count + len(kept))])


def test_a_models_objects_are_named_by_its_classes_and_pooled(run):
    for name, found in (("a", TRUTH), ("b", FOUND)):
        save(f"in/{name}.png", PALETTE[found])
        save(f"truth/{name}.png", TRUTH * 10)
    names = "--names", "paper,leaf,lesion"
    run("fit", "in/a.png", "--truth", "truth/a.png", *names, "-k", 3, "--set", "smoothing=0", "-o", "model.json")
    run("segment", "in", "--model", "model.json", "-o", "out")
    command = "evaluate", "out", "--truth", "truth", "-o", "scores", "--objects", "lesion"
    run(*command, "--min-size", 1)
    assert scores() + scores("summary") == pytest.approx(np.array([[3, 3, 1], [3, 4, 2 / 7], [6, 7, 8 / 13]]))
    run(*command, "--min-size", 5, "--objects", "leaf+lesion")
    assert [scores()[1], scores(prefix="lesion_")[1]] == pytest.approx(np.array([[4, 3, 4 / 7], [3, 2, 2 / 5]]))
    assert "lesion (20)" in run(*command[:-1], "rust", code=2).stderr


def test_the_models_least_size_is_the_default_as_in_measure(run):
    model = colorseg.fit([PALETTE[TRUTH]], truths=[TRUTH], clusters=3, smoothing=0)
    model = replace(model, classes=tuple(each._replace(min_size=5) for each in model.classes))
    model.save("model.json")
    run("segment", save("in/a.png", PALETTE[FOUND]), "--model", "model.json", "-o", "out")
    run("evaluate", "out", "--truth", save("a.png", TRUTH), "-o", "scores", "--objects", 2)
    run("measure", "out", "-o", "out", "--objects", "3")
    assert column("scores/metrics.csv", "objects_found") == column("out/counts.csv", "objects") == ["2"]
    result = colorseg.segment(PALETTE[FOUND], model=model)
    assert [colorseg.evaluate(result, TRUTH, objects=2, min_size=size)["objects_found"] for size in (None, 0)] == [2, 4]


def test_numbered_objects_that_touch_stay_apart(run):
    save("truth/a.png", boxes((1, 10, 10, 20, 20), (2, 20, 10, 30, 20), (3, 30, 10, 40, 20)))
    save("labels/a.png", boxes((9, 10, 10, 20, 20), (4, 20, 10, 41, 20)))
    run("evaluate", "labels", "--truth", "truth", "--objects", "each", "-o", "scores")
    assert scores() == [[3, 2, 0.4]]


def test_what_is_found_where_the_truth_is_unlabeled_does_not_count(run):
    save("truth/a.png", np.where(np.arange(96) < 65, TRUTH, 9).astype(np.uint8))
    save("labels/a.png", FOUND)
    run("evaluate", "labels", "--truth", "truth", "--ignore", 9, "--match", "none", "--objects", 2, "-o", "scores")
    assert column("scores/metrics.csv", "objects_found") == ["2"]
