"""`colorseg evaluate` on a model's results, on partial results, and with ratios and boundaries."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from drawn import boxes, coco, flat
from helpers import PALETTE, column, load, rows, save
from sklearn import metrics

import colorseg_cli as colorseg

LEAF, LESION = (10, 8, 70, 48), (20, 20, 30, 26)
PARTS = boxes((1, *LEAF), (2, *LESION))
SWAPPED = boxes((2, *LEAF), (1, *LESION))
BACKGROUND = (PARTS == 0).mean()


@pytest.fixture
def results(run):
    """A model's results for two images. In `b`, it takes the leaf for a lesion and the lesion for a leaf."""
    save("in/a.png", PALETTE[PARTS])
    save("in/b.png", PALETTE[SWAPPED[::-1]])
    save("truth/a.png", PARTS * 10)
    save("truth/b.png", PARTS[::-1] * 10)
    names = "--names", "paper,leaf,lesion"
    run("fit", "in/a.png", "--truth", "truth/a.png", *names, "-k", 3, "--set", "smoothing=0", "-o", "model.json")
    run("segment", "in", "--model", "model.json", "-o", "out")


def scored(run, *options, labels="out", truth="truth", code=0):
    run("evaluate", labels, "--truth", truth, *options, "-o", "scores", code=code)
    return column("scores/metrics.csv", "accuracy", lambda cell: float(cell or "nan"))


@pytest.mark.parametrize("labels", ["out", "out/labels"])
def test_a_model_is_scored_by_its_own_classes(run, results, labels):
    assert scored(run, labels=labels) == pytest.approx([1, BACKGROUND])
    assert column("scores/metrics.csv", "match") + column("scores/summary.csv", "match") == ["model"] * 3
    assert column("scores/classes.csv", "name") == ["paper", "leaf", "lesion"]
    assert scored(run, "--match", "one-to-one", labels=labels) == [1, 1]


def test_the_python_api_does_the_same(run, results):
    result = colorseg.segment(PALETTE[SWAPPED], model=colorseg.Model.load("model.json"))
    assert colorseg.evaluate(result, PARTS * 10)["accuracy"] == pytest.approx(BACKGROUND)
    assert colorseg.evaluate(result, PARTS * 10, match="one-to-one")["accuracy"] == 1


def test_polygons_are_compared_by_name(run, results):
    def drawn(leaf, lesion):
        return coco("t.json", {"a.png": [(leaf, flat(*LEAF)), (lesion, flat(*LESION))]})

    for names, accuracy in ((("Leaf", "lesion"), 1), (("lesion", "leaf"), BACKGROUND)):
        assert scored(run, labels="out/labels/a.png", truth=drawn(*names)) == pytest.approx([accuracy])
    scored(run, labels="out/labels/a.png", truth=drawn("plant", "spot"), code=1)
    assert "the truth's are background, plant, spot" in rows("scores/metrics.csv")[0]["error"]


def test_truth_with_other_values_is_refused(run, results):
    for name in "ab":
        save(f"truth/{name}.png", PARTS)
    scored(run, code=1)
    assert "classes are 0, 10, 20, but the truth's are 1, 2" in rows("scores/metrics.csv")[0]["error"]


def test_a_model_without_values_gets_one_matching_for_all_images(run, results):
    model = json.loads(Path("model.json").read_text())
    model["classes"] = [{"name": each["name"], "clusters": each["clusters"]} for each in model["classes"]]
    Path("model.json").write_text(json.dumps(model))
    save("in/c.png", PALETTE[PARTS])
    save("truth/c.png", PARTS * 10)
    run("segment", "in", "--model", "model.json", "-o", "out")
    assert scored(run) == pytest.approx([1, BACKGROUND, 1])
    assert column("scores/classes.csv", "name") == ["paper", "leaf", "lesion"]


def test_the_error_in_a_ratio(run, results):
    scored(run, "--ratio", "severity=lesion/leaf+20")
    for table, expected in (("metrics", [0.025, 0.025, 0.025, 0.975, 0, 0.95]), ("summary", [0.025, 0.5, 0.475])):
        cells = [column(f"scores/{table}.csv", f"severity_{part}", float) for part in ("true", "predicted", "error")]
        assert np.ravel(cells) == pytest.approx(expected)
    assert (
        "lesion (20)" in run("evaluate", "out", "--truth", "truth", "--ratio", "r=rust/leaf", "-o", "s", code=2).stderr
    )


@pytest.mark.parametrize("labels", ["out", "out/labels"])
def test_a_stale_result_is_not_scored(run, results, labels):
    os.truncate("in/b.png", 50)
    run("segment", "in", "--model", "model.json", "-o", "out", code=1)
    scored(run, labels=labels, code=1)
    assert [row["error"][:28] for row in rows("scores/metrics.csv")] == ["", "its label map is out of date"]


def test_pixels_outside_a_mask_count_as_wrong_unless_the_user_says_otherwise(run, results):
    mask = save("mask.png", boxes((255, 0, 0, 48, 64)))
    run("segment", "in/a.png", "--model", "model.json", "--masks", mask, "-o", "half")
    assert scored(run, "--subset", labels="half") == [0.5]
    assert "unlabeled" in column("scores/confusion.csv", "predicted")
    assert scored(run, "--subset", "--unlabeled", "ignore", labels="half") == [1]
    assert column("scores/metrics.csv", "scored") + column("scores/summary.csv", "scored") == ["0.5"] * 2


def test_boundary_scores_come_on_request_and_pool_their_counts(run):
    for name, labels in (("a", boxes((1, 0, 0, 48, 64))), ("b", boxes((1, 0, 0, 20, 64), (2, 70, 0, 96, 64)))):
        save(f"labels/{name}.png", labels)
        save(f"truth/{name}.png", boxes((1, 0, 0, 48, 64)))
    scored(run, labels="labels")
    assert "boundary_f" not in rows("scores/summary.csv")[0]
    scored(run, "--boundaries", labels="labels")
    assert column("scores/metrics.csv", "boundary_f", float) == [1, 0]
    summary = [float(rows("scores/summary.csv")[0][f"boundary_{name}"]) for name in ("recall", "precision", "f")]
    assert summary == pytest.approx([1 / 2, 1 / 3, 2 / 5])


def test_every_class_score_follows_from_the_matrix_also_under_a_mask(run, results):
    mask = save("mask.png", boxes((255, 0, 0, 25, 64)))
    for name in "ab":
        save(f"masks/{name}.png", load(mask))
    run("segment", "in", "--model", "model.json", "--masks", "masks", "-o", "part")
    printed = run("evaluate", "part", "--truth", "truth", "-o", "scores").stdout
    assert printed.split()[:3] == ["accuracy", "kappa", "miou"]
    assert all(words in printed for words in ("producer's accuracy", "user's accuracy", "lesion"))

    true = np.ravel([PARTS, PARTS[::-1]])
    said = np.where(load(mask), [PARTS, SWAPPED[::-1]], 3).ravel()
    known = {"labels": range(3), "average": None}
    (summary,), (*matrix, _, users) = rows("scores/summary.csv"), rows("scores/matrix.csv")
    names = ["paper", "leaf", "lesion", "unlabeled"]
    assert [[int(row[name]) for name in names] for row in matrix] == metrics.confusion_matrix(true, said)[:3].tolist()
    for name, in_matrix, function in (
        ("precision", [users[name] for name in names[:3]], metrics.precision_score),
        ("recall", [row["producer's accuracy"] for row in matrix], metrics.recall_score),
        ("iou", [row["iou"] for row in matrix], metrics.jaccard_score),
    ):
        assert column("scores/classes.csv", name) == in_matrix
        assert list(map(float, in_matrix)) == pytest.approx(function(true, said, **known))
    expected = (
        (true == said).mean(),
        metrics.cohen_kappa_score(true, said),
        metrics.jaccard_score(true, said, **known).mean(),
    )
    assert [float(summary[f"pooled_{name}"]) for name in ("accuracy", "kappa", "miou")] == pytest.approx(expected)
