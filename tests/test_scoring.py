"""The metrics, and `colorseg evaluate`."""

import itertools
import os
from pathlib import Path

import numpy as np
import pytest
import twins
from helpers import PALETTE, column, load, rows, save, save_tiff, scene, with_palette
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import loadmat, savemat
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

import colorseg_cli as colorseg
from colorseg_cli.reading.matlab import read_segmentations
from colorseg_cli.scoring.matching import assign

IMAGE, PARTS = scene()
GUESS = np.roll(PARTS, 5, axis=1)
seeds = st.integers(0, 10_000).map(np.random.default_rng)


def write_mat(path, *truths, compress=True):
    cells = np.empty((1, len(truths)), object)
    cells[0] = [{"Segmentation": truth.astype(np.uint16), "Boundaries": twins.boundary(truth)} for truth in truths]
    savemat(path, {"groundTruth": cells}, do_compression=compress)


def write_seg(path, truth):
    lines = ["format ascii cr", f"width {truth.shape[1]}", f"height {truth.shape[0]}", "segments 3", "data"]
    for y, row in enumerate(truth):
        edges = [0, *np.flatnonzero(np.diff(row)) + 1, len(row)]
        lines += [f"{row[start] - 1} {y} {start} {stop - 1}" for start, stop in itertools.pairwise(edges)]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines))


def test_four_pixels_by_hand():
    scores = colorseg.evaluate(np.array([[1, 1, 1, 2]]), np.array([[5, 5, 7, 7]]))
    expected = {
        "pri": 1 / 2,
        "voi": 0.75 * np.log2(3),
        "gce": 1 / 4,
        "covering": 7 / 12,
        "bde": 1 / 2,
        "kappa": 1 / 2,
        "accuracy": 3 / 4,
        "miou": 7 / 12,
    }
    assert scores == pytest.approx({**expected, "pixels": 4})


@given(seeds, st.integers(1, 8), st.integers(2, 8), st.integers(1, 4), st.integers(1, 5))
def test_partition_scores_against_their_definitions(random, height, width, grain, count):
    result, truth = (
        random.integers(0, n, (height, width)).repeat(grain, axis=0).repeat(grain, axis=1) for n in (count, 3)
    )
    expected, scores = twins.partition_scores(result, truth), colorseg.evaluate(result, truth)
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-5)


@given(seeds, st.sampled_from([(1, 300), (200, 3), (90, 140)]), st.sampled_from([1, 3, 200]))
def test_boundary_distances_near_and_far(random, shape, specks):
    result, truth = np.zeros((2, *shape), int)
    result.flat[random.integers(0, result.size, specks)] = truth.flat[random.integers(0, truth.size, 2)] = 1
    on = twins.boundary(result), twins.boundary(truth)
    expected = np.mean([twins.ndimage.distance_transform_edt(~a)[b].mean() for a, b in (on, on[::-1])])
    assert colorseg.evaluate(result, truth)["bde"] == pytest.approx(expected, rel=1e-5)


@given(seeds, st.integers(1, 12), st.integers(0, 12), st.sampled_from([2, 1000]))
def test_assignment_is_optimal(random, count, extra, top):
    costs = -random.integers(0, top, (count, count + extra))
    owners = assign(costs)
    assert sorted(owners[owners >= 0]) == list(range(count))
    assert costs[owners, np.arange(len(owners))][owners >= 0].sum() == costs[linear_sum_assignment(costs)].sum()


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


FORMS = {
    "gray.png": lambda p, a: save(p, a),
    "deep.png": lambda p, a: save(p, a * np.uint16(20000)),
    "palette.png": lambda p, a: save(p, with_palette(a, np.zeros((4, 3)))),
    "color.png": lambda p, a: save(p, np.uint8([(0, 0, 0), (255, 0, 0), (0, 255, 0)])[a - 1]),
    "opaque.png": lambda p, a: save(p, Image.fromarray(PALETTE[a - 1]).convert("RGBA")),
    "sparse.tif": lambda p, a: save_tiff(p, a + np.int32(2**30), "minisblack"),
    "float.tif": lambda p, a: save_tiff(p, a - np.float32(2), "minisblack"),
    "array.npy": lambda p, a: np.save(p, a * np.int64(-(2**40))),
    "bsds500.mat": write_mat,
    "bsds300.seg": write_seg,
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_truth_and_labels(run, form):
    for folder, array in (("labels", GUESS), ("truth", PARTS)):
        os.mkdir(folder)
        FORMS[form](f"{folder}/{form}", array)
    run("evaluate", "labels", "--truth", "truth", "-o", "out")
    expected = colorseg.evaluate(GUESS, PARTS)
    assert {name: float(rows("out/metrics.csv")[0][name]) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("compress", [True, False])
def test_the_mat_reader_agrees_with_scipy(tmp_path, compress):
    write_mat(tmp_path / "a.mat", PARTS, GUESS[:5, :3], compress=compress)
    found = read_segmentations((tmp_path / "a.mat").read_bytes())
    for ours, theirs in zip(found, loadmat(tmp_path / "a.mat")["groundTruth"][0], strict=True):
        assert_array_equal(ours, theirs["Segmentation"][0, 0], strict=True)


@pytest.mark.parametrize("layout", ["mat", "seg", "folder"])
def test_several_truths_are_averaged(run, layout):
    os.mkdir("truth")
    if layout == "mat":
        write_mat("truth/a.mat", PARTS, GUESS)
    for person, truth in enumerate((PARTS, GUESS)):
        if layout != "mat":
            write_seg(f"truth/{person}/a.seg", truth) if layout == "seg" else save(f"truth/a/{person}.png", truth)
    run("evaluate", save("labels/a.png", GUESS), "--truth", "truth", "-o", "out")
    assert column("out/summary.csv", "pri", float) == pytest.approx([(1 + colorseg.evaluate(GUESS, PARTS)["pri"]) / 2])


@pytest.mark.parametrize(("name", "options"), [("a.tif", {"compression": "jpeg"}), ("a.webp", {}), ("a.avif", {})])
def test_lossy_truth_is_refused(run, name, options):
    assert (
        "lossy"
        in run(
            "evaluate", save("l/a.png", PARTS), "--truth", save(name, PARTS * 80, **options), "-o", "out", code=1
        ).stderr
    )


@pytest.mark.parametrize("white", [5, 255, 1000, 65535])
@pytest.mark.parametrize("plain", [False, True])
def test_pgm_truth_keeps_its_values(run, white, plain):
    body = " ".join(map(str, PARTS.flat)).encode() if plain else PARTS.astype(">u2" if white > 255 else "u1").tobytes()
    Path("a.pgm").write_bytes(b"P%d 96 64 %d\n" % (2 if plain else 5, white) + body)
    run("evaluate", save("l/a.png", PARTS), "--truth", "a.pgm", "-o", "out")
    assert column("out/classes.csv", "class") == ["1", "2", "3"]


def test_masked_truth_is_not_scored():
    assert colorseg.evaluate(GUESS, np.ma.array(PARTS, mask=PARTS != GUESS))["accuracy"] == 1


def test_thousands_of_regions():
    assert colorseg.evaluate(np.arange(PARTS.size).reshape(PARTS.shape) * 7, PARTS, match="majority")["kappa"] == 1


def test_zero_is_a_class_unless_ignored_or_declared(run):
    save("labels/a.png", PARTS - 1)
    save("binary/a_mask.png", np.uint8(255) * (PARTS > 1))
    save_tiff("declared/a.tif", PARTS % 3, "minisblack", extratags=[(42113, "s", 0, "0", True)])

    def scored(*options):
        run("evaluate", "labels", *options, "-o", "out")
        return column("out/metrics.csv", "pixels", int)[0]

    assert scored("--truth", "binary", "--truth-suffix", "_mask") == PARTS.size
    assert column("out/classes.csv", "class") == ["0", "255"]
    assert scored("--truth", "binary", "--truth-suffix", "_mask", "--ignore", 0) == (PARTS > 1).sum()
    assert scored("--truth", "declared") == (PARTS < 3).sum()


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
