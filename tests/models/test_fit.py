"""`colorseg fit` and `segment --model`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, column, contents, load, rows, save, save_tiff, scene
from numpy.testing import assert_array_equal
from PIL import Image

import colorseg_cli as colorseg
from colorseg_cli import settings
from colorseg_cli.labelers import samples

IMAGE, PARTS = scene(noise=4)


def edit(change):
    document = json.loads(Path("model.json").read_text())
    change(document)
    Path("model.json").write_text(json.dumps(document), encoding="utf-8-sig")


@pytest.mark.parametrize("algorithm", settings.ALGORITHMS)
@pytest.mark.parametrize("supervised", [False, True])
def test_a_label_means_the_same_in_every_image(run, algorithm, supervised):
    for seed in range(2):
        for folder, array in zip(("in", "truth"), scene(seed), strict=True):
            save(f"{folder}/{seed}.png", array)
    run(
        "fit",
        "in",
        "--set",
        f"algorithm={algorithm}",
        "--set",
        "smoothing=0",
        *["--truth", "truth"] * supervised,
        "-o",
        "m/model.json",
    )
    run("segment", save("new.png", IMAGE[32:]), "--model", "m/model.json", "-o", "out")
    assert_array_equal(load("out/labels/new.png"), PARTS[32:])
    assert [(row["class"], row["pixels"] == "0") for row in rows("out/clusters.csv")] == [
        ("1", False),
        ("2", True),
        ("3", False),
    ]
    assert column("out/images.csv", "clusters") == ["2"]
    assert load("m/model.swatch.png").ndim == 3


def test_strokes_on_one_image_name_the_classes_in_the_order_of_their_values(run, photos):
    strokes = np.zeros_like(PARTS)
    strokes[::9] = np.uint8([0, 200, 7, 30])[PARTS[::9]]
    save("strokes/a_strokes.png", strokes)
    run(
        "fit",
        "in",
        "--truth",
        "strokes",
        "--truth-suffix",
        "_strokes",
        "--ignore",
        0,
        "--names",
        "red,=green,blue",
        "-o",
        "model.json",
    )
    run("segment", "in", "--model", "model.json", "-o", "out")
    assert (np.uint8([0, 2, 3, 1])[load("out/labels/c.png")] == load("truth/c.png")).mean() > 0.99
    assert column("out/clusters.csv", "class")[:3] == ["red", "'=green", "blue"]
    assert "1, 2, 3" in run("fit", "in", "--truth", "truth", "--names", "a,b", "-o", "model.json", code=2).stderr


def test_color_classes_are_named_by_color(run, photos):
    save("colors/a.png", np.uint8([(0, 0, 0), (0, 255, 0), (0, 0, 255)])[PARTS - 1])
    arguments = "fit", "in", "--truth", "colors", "-o", "model.json", "--names"
    assert "0=NAME,#0000ff=NAME" in run(*arguments, "background,leaf,lesion", code=2).stderr
    printed = run(*arguments, "#00ff00=leaf,#0000FF=lesion,#000000=background").stdout
    assert " ".join(printed.split()[4:]) == "1 background 0 1.0000 2 lesion #0000ff 1.0000 3 leaf #00ff00 1.0000"
    run("segment", "in/a.png", "--model", "model.json", "-o", "out")
    assert "no truth values" in run("evaluate", "out", "--truth", "colors", "--match", "none", "-o", "out").stderr


def test_strokes_taken_for_full_masks_get_a_warning(run, photos):
    save("strokes/a.png", PARTS * (np.arange(96) % 20 == 0))
    assert "--ignore 0" in run("fit", "in", "--truth", "strokes", "-k", 8, "-o", "model.json", "-q").stderr


def test_edits_are_not_lost_to_a_new_fit(run, photos):
    for _ in range(2):
        run("fit", "in", "-o", "model.json")
    edit(lambda d: d["classes"][0].update(name="mine"))
    run("fit", "in", "-o", "model.json", code=2)
    assert "mine" in Path("model.json").read_text()
    run("fit", "in", "-o", "model.json", "--force")


@pytest.mark.parametrize("damaged", ["truth/b.png", "in/b.png"])
def test_a_fit_that_lacks_some_truth_keeps_the_earlier_model(run, photos, damaged):
    arguments = "fit", "in", "--truth", "truth", "-o"
    run(*arguments, "m/model.json")
    before = contents("m")
    Path(damaged).write_bytes(b"cut off")
    assert "stays as it is" in run(*arguments, "m/model.json", "--force", code=1).stderr
    assert contents("m") == before
    assert "2 done, 1 failed" in run(*arguments, "new.json", code=1).stderr
    assert Path("new.json").exists()


def test_fit_says_what_it_left_out_of_a_file(run):
    save("in/a.gif", IMAGE, save_all=True, append_images=[Image.fromarray(255 - IMAGE)])
    assert "a.gif: has several frames" in run("fit", "in", "-o", "model.json", "-q").stderr


def test_polygons_name_the_classes(run, photos):
    shapes = [
        {"label": name, "shape_type": "rectangle", "points": points}
        for name, points in {"rust": [[2, 2], [20, 20]], "sky": [[70, 2], [90, 20]]}.items()
    ]
    Path("drawn").mkdir()
    Path("drawn/a.json").write_text(json.dumps({"shapes": shapes, "imageWidth": 96, "imageHeight": 64}))
    arguments = "fit", "in", "--truth", "drawn", "--outside", "ignore", "-o", "model.json"
    run(*arguments)
    assert colorseg.Model.load("model.json").classes == (("rust", 1, "rust", None, 0), ("sky", 1, "sky", None, 0))
    run(*arguments, "--names", "sky=blue,rust=red")
    assert colorseg.Model.load("model.json").classes == (("red", 1, "rust", None, 0), ("blue", 1, "sky", None, 0))


def test_a_rare_class_close_to_a_common_one():
    random = np.random.default_rng(0)
    truth = np.ones((400, 400), np.uint8)
    truth[:8, :8] = 2
    image = (np.array([(0, 0, 0), (90, 140, 60), (130, 140, 60)])[truth] + random.normal(0, 6, (400, 400, 3))).astype(
        np.uint8
    )
    result = colorseg.segment(image, model=colorseg.fit([image], truths=[truth], smoothing=0, learner="prototypes"))
    assert colorseg.evaluate(result, truth, match="none")["miou"] > 0.9


@pytest.mark.parametrize(("noise", "smoothed"), [(2, False), (45, True)])
def test_smoothing_is_learned_only_where_it_helps(noise, smoothed):
    image, parts = scene(noise=noise)
    model = colorseg.fit([image], truths=[parts], clusters=8)
    assert (model.settings.smoothing > 0) == smoothed
    assert (colorseg.segment(scene(noise=noise)[0], model=model).labels == parts).mean() > 0.99


def test_a_rim_that_only_the_masks_show_is_learned(tmp_path):
    truth = np.ones((120, 120), np.uint8)
    truth[40:80, 40:80] = 2
    image = np.zeros((120, 120, 3), np.uint8)
    image[41:79, 41:79] = 200, 90, 30
    colorseg.fit([image], truths=[truth]).save(tmp_path / "m.json")
    assert (
        colorseg.segment(image, model=colorseg.Model.load(tmp_path / "m.json")).labels != truth
    ).sum() < 40  # of 156


def test_merging_by_hand_redoes_the_folder(run, photos):
    run("fit", "in", "-k", 3, "-o", "model.json")
    run("segment", "in", "--model", "model.json", "-o", "out", "--set", "memberships=true")
    edit(
        lambda d: d.update(
            classes=[
                {"name": "red", "clusters": [2]},
                {"name": "grün", "clusters": [1]},
                {"name": "grün", "clusters": [3]},
            ]
        )
    )
    run("segment", "in", "-c", "out/config.yaml", "-o", "out")
    assert_array_equal(load("out/labels/a.png"), 2 - (PARTS == 2))
    assert_array_equal(load("out/memberships/a.tif").argmax(axis=2), PARTS != 2)
    assert column("out/clusters.csv", "class")[:2] == ["red", "grün"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda d: d["classes"].pop(), "no class lists cluster 3"),
        (lambda d: d["classes"][0]["clusters"].append(2), "listed twice"),
        (lambda d: d["classes"][0]["clusters"].append(9), "does not exist"),
        (lambda d: d["clusters"][0]["prototype"].pop(), "3 coordinates"),
        (lambda d: d["space"]["levels"]["gain"].pop(), "do not fit"),
        (lambda d: d.pop("loss"), "missing"),
        (lambda d: d.update(version=99), "version 99"),
        (lambda d: d.clear(), "not a colorseg model"),
    ],
)
def test_a_bad_model_is_refused_and_results_stay(run, photos, change, words):
    run("fit", "in", "-k", 3, "-o", "model.json")
    run("segment", "in", "--model", "model.json", "-o", "out")
    before = contents("out")
    edit(change)
    assert words in run("segment", "in", "--model", "model.json", "-o", "out", code=2).stderr
    assert contents("out") == before


def test_what_a_model_does_not_suit(run, photos):
    save("in/gray.png", PARTS)
    save_tiff("in/deep.tif", IMAGE * np.uint16(257))
    assert "2 failed" in run("fit", "in", "-o", "model.json", code=1).stderr
    message = run("segment", "in", "--model", "model.json", "-o", "out", code=1).stderr
    assert ("has 1 of uint8" in message, "has 3 of uint16" in message) == (True, True)
    assert "fixes clusters" in run("segment", "in", "--model", "model.json", "-k", 9, "-o", "out", code=2).stderr
    run("fit", "in", "-c", "regions", "-o", "model.json", code=2)
    run("fit", "in", "-o", "in/a.png", code=2)


def test_other_lighting_stands_out(run, photos):
    run("fit", "in", "-o", "model.json")
    save("in/d.png", (IMAGE * [1.2, 1, 0.3]).astype(np.uint8))
    run("segment", "in", "--model", "model.json", "-o", "out")
    *usual, odd = column("out/images.csv", "unexplained", float)
    assert (max(usual), odd > 0.5) == (0, True)


@pytest.mark.parametrize(
    "overrides", [{"space": "lab"}, {"space": "bands", "scaling": "log", "median": 1}, {"algorithm": "rcp"}]
)
def test_a_saved_model_labels_like_the_fitted_one_with_one_scale_for_all(tmp_path, overrides):
    photo = load(ROOT / "sample_images/photos/rocket.jpg") * np.int16(30)
    model = colorseg.fit([photo, photo[::2]], clusters=6, **overrides)
    model.save(tmp_path / "m.json")
    labels = colorseg.segment(photo, model=model).labels
    assert_array_equal(
        colorseg.segment(photo[:80], model=colorseg.Model.load(tmp_path / "m.json")).labels[:70], labels[:70]
    )


def test_the_pool_does_not_grow_with_the_images():
    assert max(samples.quota(images) * images for images in (1, 50, 30_000)) <= samples.POOL_PIXELS


def test_version_1_files_still_open(run):
    """`stored/v1` was written by release 1.0. Never regenerate it."""
    shutil.copytree(ROOT / "tests/stored/v1", "v1")
    before = rows("v1/out/clusters.csv")
    run("segment", "v1/in", "--model", "v1/model.json", "-o", "v1/out", "--keep-missing")
    assert column("v1/out/images.csv", "image") == ["a.png", "gone.png"]
    assert (load("v1/out/labels/a.png") == load(ROOT / "tests/stored/v1/out/labels/a.png")).all()
    assert [{name: row[name] for name in before[0]} for row in rows("v1/out/clusters.csv")] == before
    assert colorseg.load_settings(ROOT / "tests/stored/v1/out/config.yaml").space == "ijk"
