"""`colorseg evaluate`."""

import numpy as np
import pytest
import twins
from helpers import column, load, rows, save, scene
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

IMAGE, PARTS = scene()


@pytest.mark.parametrize("rule", ["one-to-one", "majority", "none"])
@pytest.mark.parametrize("labels", [2, 4, 7])
def test_class_scores_agree_with_scikit_learn(run, rule, labels):
    random = np.random.default_rng(labels)
    truth = random.choice(4, (40, 50), p=[0.4, 0.3, 0.2, 0.1]).astype(np.uint8)
    result = np.where(random.random(truth.shape) < 0.6, truth % labels, random.integers(0, labels, truth.shape)).astype(
        np.uint8
    )
    table = metrics.cluster.contingency_matrix(truth.ravel(), result.ravel())
    meaning = {"majority": table.argmax(axis=0), "none": np.arange(labels)}.get(rule, np.full(labels, -1))
    if rule == "one-to-one":
        classes, matched = linear_sum_assignment(-table)
        meaning[matched] = classes
    pair, known = (truth.ravel(), meaning[result.ravel()]), {"labels": range(4), "average": None, "zero_division": 0}

    save("truth/a.png", truth)
    run("evaluate", save("labels/a.png", result), "--truth", "truth", "--match", rule, "-o", "out")
    (summary,) = rows("out/summary.csv")
    expected = (
        metrics.cohen_kappa_score(*pair),
        metrics.accuracy_score(*pair),
        metrics.jaccard_score(*pair, **known).mean(),
    )
    assert [float(summary[name]) for name in ("kappa", "accuracy", "miou")] == pytest.approx(expected)
    assert summary["match"] == rule
    for name, function in {
        "iou": metrics.jaccard_score,
        "recall": metrics.recall_score,
        "precision": metrics.precision_score,
    }.items():
        assert_allclose(column("out/classes.csv", name, lambda cell: float(cell or 0)), function(*pair, **known))
    for row in rows("out/confusion.csv"):
        predicted = -1 if row["predicted"] == "unmatched" else int(row["predicted"])
        assert int(row["pixels"]) == ((pair[0] == int(row["true"])) & (pair[1] == predicted)).sum()


def test_colorsegs_own_label_zero_is_not_scored(run):
    save("truth/a.png", PARTS)
    run("segment", save("a.png", np.dstack([IMAGE, np.uint8(255) * (PARTS < 3)])), "-o", "out")
    for labels in ("out", "out/labels"):
        run("evaluate", labels, "--truth", "truth", "-o", "scores")
        assert (column("scores/metrics.csv", "pixels", int), column("scores/metrics.csv", "kappa")) == (
            [(PARTS < 3).sum()],
            ["1"],
        )


def test_undefined_kappa_stays_out_of_the_mean(run):
    for name, truth in (("a", PARTS), ("b", PARTS * 0)):
        save(f"labels/{name}.png", PARTS)
        save(f"truth/{name}.png", truth)
    assert "kappa" in run("evaluate", "labels", "--truth", "truth", "-o", "out").stdout
    assert column("out/metrics.csv", "kappa") + column("out/summary.csv", "kappa") == ["1", "", "1"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"labels/b.png": PARTS}, ["b.png", "no truth"]),
        ({"truth/b.png": PARTS}, ["b.png", "no label map"]),
        ({"labels/b.png": PARTS, "truth/b.png": PARTS[1:]}, ["b.png", "96x63", "96x64"]),
        ({"labels/b.png": PARTS, "truth/b.jpg": PARTS}, ["b.jpg", "JPEG"]),
        ({"labels/b.png": PARTS, "truth/x/b.png": PARTS, "truth/y/b.png": PARTS}, ["ambiguous", "x/b.png", "y/b.png"]),
        ({"labels/x/b.png": PARTS, "labels/y/b.png": PARTS, "truth/b.png": PARTS}, ["ambiguous", "x/b.png", "y/b.png"]),
    ],
)
def test_bad_pairs_are_named_and_left_out(run, files, words):
    for path, array in {"labels/deep/a.png": PARTS, "truth/a.png": PARTS, **files}.items():
        save(path, array)
    message = run("evaluate", "labels", "--truth", "truth", "-o", "out", code=1).stderr
    assert all(word in message for word in words), message
    assert rows("out/summary.csv")[0].items() >= {"images": "1", "pri": "1"}.items()
    assert "failed" in column("out/metrics.csv", "status")


def test_turi_needs_no_truth(run, photos):
    run("segment", "in", "-o", "out")
    run("evaluate", "out", "-o", "own")
    run("evaluate", "truth", "--images", "in", "-o", "other")
    expected = [twins.turi(load(f"in/{name}.png"), load(f"truth/{name}.png")) for name in "abc"]
    assert_allclose([column(f"{folder}/metrics.csv", "turi", float) for folder in ("own", "other")], [expected] * 2)
    run("evaluate", "truth", "-o", "nothing", code=2)
