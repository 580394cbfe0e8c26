"""A corrected label map is a result like any other, however it was saved and whichever model comes later."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import column, contents, load, rows, save, scene, with_palette
from numpy.testing import assert_array_equal
from PIL import Image

from colorseg_cli.batch.segment.run import store_correction
from colorseg_cli.reading.raster import Raster
from colorseg_cli.writing.class_colors import class_palette

MINE = scene(0)[1].copy()
MINE[-4:], MINE[0] = 3, 0
COUNTS = [int((label == MINE).sum()) for label in (1, 2, 3)]
COLORS = np.frombuffer(class_palette(3), np.uint8).reshape(-1, 3)
FORMS = {
    "gray": MINE,
    "16 bits": MINE.astype(np.uint16),
    "gray as RGB": np.dstack([MINE] * 3),
    "grays in a palette": with_palette(3 - MINE, np.repeat([3, 2, 1, 0], 3)),
    "class colors": COLORS[MINE],
    "class colors with alpha": np.dstack([COLORS[np.maximum(MINE, 1)], np.uint8(255) * (MINE > 0)]),
    "the preview's palette": with_palette(MINE, COLORS),
    "a palette in another order": with_palette(3 - MINE, COLORS[::-1]),
    "an inverted table of grays": with_palette(MINE, np.repeat(np.arange(255, -1, -1), 3)),
    "a table of grays with more contrast": with_palette(MINE, np.repeat(np.minimum(np.arange(256) * 85, 255), 3)),
    "gray with alpha": np.dstack([np.maximum(MINE, 1), np.uint8(255) * (MINE > 0)]),
    "a palette of its own": with_palette(MINE, [(9, 9, 0), (200, 0, 0), (0, 200, 0), (0, 0, 200)]),
}


def fit(run, names, truth="truth"):
    run("fit", "in", "--truth", truth, "--names", names, "-k", 3, "-o", "model.json")


def segment(run, *options, code=0):
    return run("segment", "in", "--model", "model.json", "-o", "out", *options, code=code).stderr


def pixels(table, image="a.png"):
    return {row["class"]: int(row["pixels"]) for row in rows(table) if row["image"] == image}


@pytest.fixture
def results(run, photos):
    fit(run, "ground,box,disk")
    segment(run)


@pytest.mark.parametrize("form", FORMS)
def test_every_command_reads_it_as_it_was_saved(run, results, form):
    mine = Path(save("out/labels/a.png", FORMS[form])).read_bytes()
    expected = dict(zip(("ground", "box", "disk"), COUNTS, strict=True))
    run("measure", "out", "-o", "out")
    segment(run)
    assert pixels("out/clusters.csv") == pixels("out/areas.csv") == expected
    assert column("out/images.csv", "corrected") == column("out/ratios.csv", "corrected") == ["yes", "no", "no"]
    assert set(column("out/areas.csv", "status")) == {"ok"}
    run("evaluate", "out", "--truth", "out", "--subset", "-o", "scores", code=1)
    assert rows("scores/metrics.csv")[0]["accuracy"] == "1"
    run("review", "out")
    assert Path("out/labels/a.png").read_bytes() == mine


@pytest.mark.parametrize(
    ("saved", "cause"),
    [(MINE[::2, ::2], "48x32"), (np.where((MINE == 2)[..., None], np.uint8([9, 200, 9]), COLORS[MINE]), "#09c809")],
)
def test_one_that_cannot_be_meant_fails_and_stays(run, results, saved, cause):
    mine = Path(save("out/labels/a.png", saved)).read_bytes()
    assert cause in run("measure", "out", "-o", "m", code=1).stderr
    assert cause in segment(run, code=1)
    assert (column("out/images.csv", "status"), Path("out/labels/a.png").read_bytes()) == (["stale", "ok", "ok"], mine)


def test_a_value_that_is_no_class_is_pointed_out(run, results):
    save("out/labels/a.png", np.where(MINE == 3, 255, MINE))
    assert "no class: 255" in segment(run)


def test_one_with_another_extension_is_pointed_out(run, results):
    save("out/labels/a.tif", MINE)
    for _ in range(2):
        assert "labels/a.tif: not used" in segment(run)


def test_it_is_not_blamed_for_a_mask_that_is_missing(run, results):
    for name in "abc":
        save(f"masks/{name}.png", np.full_like(MINE, 255))
    segment(run, "--masks", "masks")
    save("out/labels/a.png", MINE)
    os.rename("masks/a.png", "away.png")
    said = segment(run, "--masks", "masks", code=1)
    assert ("mask" in said, "--force" in said) == (True, False)
    save("masks/a.png", np.uint8(255) * (MINE > 1))
    assert "its input has changed, but labels/a.png was edited" in segment(run, "--masks", "masks", code=1)
    os.replace("away.png", "masks/a.png")
    segment(run, "--masks", "masks")
    assert column("out/images.csv", "corrected") == ["yes", "no", "no"]


def test_it_takes_the_numbers_of_a_model_with_another_order(run, results):
    mine = Path(save("out/labels/a.png", COLORS[MINE])).read_bytes()
    for name in "abc":
        save(f"turned/{name}.png", 4 - load(f"truth/{name}.png"))
    fit(run, "disk,box,ground", "turned")
    for _ in range(2):
        segment(run)
        assert_array_equal(load("out/labels/a.png"), np.where(MINE, 4 - MINE, 0))
        assert column("out/images.csv", "corrected") == ["yes", "no", "no"]
        assert [path.read_bytes() for path in Path("out/set_aside").rglob("*.png")] == [mine]


def test_a_model_without_its_classes_does_not_get_it(run, results):
    save("out/labels/a.png", MINE)
    fit(run, "ground,box,coin")
    assert "the class disk" in segment(run, code=1)
    assert column("out/images.csv", "status") == ["stale", "ok", "ok"]
    assert_array_equal(load("out/labels/a.png"), MINE)


def test_it_is_counted_also_when_its_image_is_gone(run, results):
    os.rename("in/a.png", "a.png")
    save("out/labels/a.png", MINE)
    segment(run)
    assert (list(pixels("out/clusters.csv").values()), rows("out/images.csv")[0]["status"]) == (COUNTS, "ok")
    os.rename("a.png", "in/z.png")
    segment(run)
    assert list(pixels("out/clusters.csv", "z.png").values()) == COUNTS


def test_it_is_kept_under_a_better_model_though_images_are_gone(run, results):
    for name in "ab":
        save(f"out/labels/{name}.png", MINE)
    for name in "abc":
        save(f"turned/{name}.png", 4 - load(f"truth/{name}.png"))
    fit(run, "disk,box,ground", "turned")
    os.remove("in/b.png")
    os.remove("in/c.png")
    assert "1 of its images (c.png)" in (said := segment(run, code=2))
    assert "--keep-missing" in said
    assert "2 done" in segment(run, "--keep-missing")
    assert "0 done" in segment(run)
    assert column("out/images.csv", "status") == ["ok", "ok", "stale"]
    expected = dict(zip(("ground", "box", "disk"), COUNTS, strict=True))
    assert pixels("out/clusters.csv") == pixels("out/clusters.csv", "b.png") == expected


def test_rows_do_not_outlive_one_that_segment_never_saw(run, results):
    for keep_date in (shutil.copy2, shutil.copy):
        shutil.copy2("out/labels/a.png", "backup.png")
        save("out/labels/a.png", MINE)
        run("measure", "out", "-o", "out")
        keep_date("backup.png", "out/labels/a.png")
        segment(run)
        assert column("out/measured.csv", "status") == ["stale", "ok", "ok"]


def test_the_preview_of_a_correction_can_be_painted_in_turn(run, photos):
    for rows_painted in (0, 20, 30):
        if rows_painted:
            colors = np.array(Image.open("out/previews/a.png").convert("RGB"))
            colors[:rows_painted] = colors[-1, 0]
            save("out/labels/a.png", colors)
        run("segment", "in", "-o", "out", "-k", 3)
        expected = scene(0)[1].copy()
        expected[:rows_painted] = 1
        assert column("out/clusters.csv", "pixels", int)[:3] == np.bincount(expected.ravel())[1:].tolist()


def test_edited_outlines_stay_while_they_would_be_drawn_the_same(run, results):
    measure = "measure", "out", "-o", "out", "--objects", "disk", "--outlines"
    run(*measure)
    path = Path("out/outlines/a.geojson")
    path.write_text(mine := path.read_text().replace('"disk"', '"coin"'))
    run(*measure, "--ratio", "r=disk/box")
    assert (column("out/ratios.csv", "status"), path.read_text()) == (["ok"] * 3, mine)
    assert "a.geojson was edited" in run(*measure, "--objects", "box", code=1).stderr
    assert path.read_text() == mine


def test_a_folder_as_truth_gives_only_its_corrections_and_only_to_their_images(run, results):
    save("out/labels/a.png", MINE)
    os.makedirs("more")
    shutil.copy("in/a.png", "more/copy.png")
    shutil.copy("in/b.png", "more/a.png")
    run("sweep", "more", "--truth", "out", "-k", 3, "-o", "sweep", code=1)
    assert [(row["image"], row["status"]) for row in rows("sweep/results.csv")] == [
        ("a.png", "failed"),
        ("copy.png", "ok"),
    ]
    run("fit", "in", "--truth", "out", "-k", 3, "-o", "again.json")
    assert "disk" in run("classes", "again.json").stdout


def test_a_program_can_store_one_with_classes_in_any_order(run, results):
    labels = Raster.from_array(np.array([0, 3, 2, 1], np.uint16)[MINE], raw=True)
    store_correction("out", "a.png", labels, [{"name": name} for name in ("disk", "box", "ground")])
    assert_array_equal(load("out/labels/a.png"), MINE)
    assert list(pixels("out/clusters.csv").values()) == COUNTS
    before = contents("out")
    assert "0 done, 3 unchanged" in segment(run)
    assert contents("out") == before


def test_a_score_is_shown_only_beside_its_own_label_map_and_truth(run, results):
    run("evaluate", "out", "--truth", "truth", "-o", "scores")
    assert "not of these files" not in run("review", "out", "--scores", "scores", "--truth", "truth").stderr
    shutil.copytree("truth", "other")
    save("other/b.png", MINE)
    save("out/labels/a.png", MINE)
    assert "a.png, b.png in" in run("review", "out", "--scores", "scores", "--truth", "other").stderr


def test_an_edited_table_is_set_aside(run, results):
    Path("out/images.csv").write_text(mine := Path("out/images.csv").read_text() + "my own note\n")
    assert "set_aside" in segment(run)
    assert [path.read_text() for path in Path("out/set_aside").rglob("*.csv")] == [mine]
    assert len(rows("out/images.csv")) == 3


def test_the_options_are_recorded_as_they_were_typed(run, results):
    run("measure", "out", "-o", "m", "--ratio", "r=disk/box+disk", "--objects", "disk", "--split", "-j", 1)
    _, *lines = Path("m/measure-options.yaml").read_text().splitlines()
    assert lines == [
        "command: measure",
        'labels: "out"',
        'ratio: ["r=disk/box+disk"]',
        'objects: ["disk"]',
        "split: true",
    ]
