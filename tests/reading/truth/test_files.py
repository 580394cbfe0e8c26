"""Ground truth in the forms that people have it."""

import itertools
import os
from pathlib import Path

import numpy as np
import pytest
import twins
from helpers import PALETTE, column, rows, save, save_tiff, scene, with_palette
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import loadmat, savemat

import colorseg_cli as colorseg
from colorseg_cli.reading.truth.berkeley import read_segmentations
from colorseg_cli.reading.truth.labelmap import LabelMap

IMAGE, PARTS = scene()
GUESS = np.roll(PARTS, 5, axis=1)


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


@pytest.mark.parametrize("values", [(0, 3, 9), (0, 5, 255), (0, 2, 70_000), range(-5, 300)])
def test_a_map_that_is_indexed_in_blocks_keeps_its_values(values):
    array = np.sort(np.random.default_rng(0).choice(values, 1200)).reshape(40, 30)
    valid = np.random.default_rng(1).random(array.shape) > 0.1
    labels = LabelMap.stacked(
        [LabelMap.from_array(array[top : top + 7], valid[top : top + 7]) for top in range(0, 40, 7)]
    )
    assert ((labels.ids > 0) == valid).all()
    assert (labels.values[labels.ids[valid] - 1] == array[valid]).all()
    assert labels.ids.itemsize == (1 if len(labels.values) < 256 else 4)
