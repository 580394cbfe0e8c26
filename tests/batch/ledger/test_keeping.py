"""No result is lost, counted twice or passed off as current."""

import itertools
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import column, contents, load, rows, save, save_tiff, scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from colorseg_cli import pipeline
from colorseg_cli.batch import executor
from colorseg_cli.batch.ledger import ledger
from colorseg_cli.batch.ledger.command import Intent
from colorseg_cli.batch.ledger.plan import Action, Case, decide
from colorseg_cli.support import layout
from colorseg_cli.writing import outputs

IMAGE, PARTS = scene()
JOURNAL = Path("out/.colorseg/segment.jsonl")


def segment(run, *options, code=0):
    return run("segment", "in", "-o", "out", *options, code=code).stderr


def statuses():
    return {row["image"]: row["status"] for row in rows("out/images.csv")}


def pictures(folder="out"):
    return {name: data for name, data in contents(folder).items() if "/" in name}


def correct(path, how):
    """Change a label map as an editor would: in place, which keeps the signature, or by saving it anew."""
    if how == "saved anew":
        save(path, PARTS[::-1].copy())
    else:
        with open(path, "ab") as file:
            file.write(b"more")
    return Path(path).read_bytes()


def set_aside(folder="out"):
    return [path.read_bytes() for path in Path(folder, "set_aside").rglob("*.*")]


def test_a_result_goes_only_on_request():
    for *flags, force, remove_missing in itertools.product((False, True), repeat=len(Case._fields) + 2):
        case = Case(*flags)
        action = decide(case, Intent("out", force=force, remove_missing=remove_missing))
        if case.has_result and action is Action.REMOVE:
            assert case.unwanted or (case.gone and remove_missing)
            assert force or not case.edited
        if action is Action.SKIP:
            assert case.has_result
            assert not case.due


def test_results_stay_until_they_are_removed(run, photos):
    segment(run)
    before = contents("out")
    os.remove("in/a.png")
    assert "1 kept" in segment(run)
    assert contents("out") == before
    assert "1 removed" in segment(run, "--remove-missing")
    assert sorted(pictures()) == ["labels/b.png", "labels/c.png", "previews/b.png", "previews/c.png"]
    assert list(statuses()) == ["b.png", "c.png"]


@pytest.mark.parametrize("options", [[], ["--remove-missing"], ["--force"]])
def test_a_share_that_is_away_is_not_gone(run, photos, options):
    save("nas/deep/d.png", IMAGE)
    os.symlink("../nas", "in/nas")
    segment(run)
    before = contents("out")
    os.rename("nas", "away")
    segment(run, *options)
    assert contents("out") == before


def test_a_failure_keeps_the_last_result_and_says_that_it_is_out_of_date(run, photos):
    segment(run)
    before, data = pictures(), Path("in/b.png").read_bytes()
    Path("in/b.png").write_bytes(data[:99])
    segment(run, code=1)
    row = rows("out/images.csv")[1]
    assert (row["status"], row["labels"], bool(row["error"])) == ("stale", "labels/b.png", True)
    assert row["note"] == "out of date: its input has changed"
    assert column("out/clusters.csv", "status") == ["ok"] * 3 + ["stale"] * 3 + ["ok"] * 3
    assert pictures() == before
    Path("in/b.png").write_bytes(data)
    segment(run)
    assert set(statuses().values()) == {"ok"}


def test_a_failed_redo_leaves_a_current_result_current(run, photos):
    segment(run)
    before = contents("out")
    segment(run, "--force", "--set", "max_megapixels=0.001", code=1)
    assert [(row["status"], "redoing it failed" in row["note"]) for row in rows("out/images.csv")] == [("ok", True)] * 3
    assert "0 done, 3 unchanged" in segment(run)
    assert contents("out") == before


def test_no_file_of_a_result_is_replaced_unless_all_are(run, photos):
    segment(run, "--no-preview")
    before = contents("out")["labels/a.png"]
    save("out/previews/a.png", IMAGE)
    segment(run, "-k", 2, code=1)
    assert (contents("out")["labels/a.png"], statuses()["a.png"]) == (before, "stale")


@pytest.mark.parametrize("first", [["-k", 2], ["--model", "m.json"], ["--masks", "truth"]])
def test_other_settings_must_cover_the_earlier_inputs(run, photos, first):
    run("fit", "in", "-k", 3, "-o", "m.json")
    segment(run, *first)
    before = contents("out")
    assert "other settings" in run("segment", save("d.png", IMAGE), "-o", "out", code=2).stderr
    assert contents("out") == before
    os.remove("in/c.png")
    run("segment", "d.png", "-o", "out", "--force")
    assert statuses() == {"a.png": "ok", "b.png": "ok", "c.png": "stale", "d.png": "ok"}
    assert contents("out")["labels/c.png"] == before["labels/c.png"]
    assert "0 done" in segment(run)


def test_a_limit_redoes_nothing(run, photos):
    segment(run)
    assert "0 done, 3 unchanged" in segment(run, "--set", "max_megapixels=9")


@pytest.mark.parametrize("how", ["in place", "saved anew"])
def test_a_corrected_label_map_goes_only_with_force(run, photos, how):
    segment(run)
    mine = correct("out/labels/a.png", how)
    segment(run)
    assert column("out/images.csv", "corrected") == ["yes", "no", "no"]
    assert "--force" in segment(run, "-k", 2, code=1)
    os.rename("in/a.png", "a.png")
    segment(run, "-k", 2, "--remove-missing")
    assert Path("out/labels/a.png").read_bytes() == mine
    os.rename("a.png", "in/a.png")
    assert "out/set_aside/" in segment(run, "--force")
    assert_array_equal(load("out/labels/a.png"), load("truth/a.png"))
    assert (column("out/images.csv", "corrected"), set_aside()) == (["no"] * 3, [mine])


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_corrected_single_label_map_goes_only_with_force(run, photos, name):
    for _ in range(2):
        run("segment", "in/a.png", "-o", name)
    mine = correct(name, "in place")
    assert "--force" in run("segment", "in/a.png", "-o", name, code=2).stderr
    assert Path(name).read_bytes() == mine
    run("segment", "in/a.png", "-o", name, "--force")
    assert set_aside(".") == [mine]
    assert_array_equal(load(name), load("truth/a.png"))


def test_a_label_map_with_a_new_date_is_not_taken_for_corrected(run, photos):
    segment(run)
    os.utime("out/labels/a.png", (0, 0))
    assert "3 done" in segment(run, "-k", 2)


@pytest.mark.parametrize(
    ("change", "options", "stays"),
    [
        (lambda: None, [], True),
        (lambda: None, ["--force"], True),
        (lambda: None, ["-k", 2], False),
        (lambda: save("in/a.png", IMAGE[::-1]), [], False),
        (lambda: os.remove("in/a.png"), ["--remove-missing"], False),
        (lambda: os.utime(save("out/labels/a.png", PARTS), (2**32, 2**32)), [], False),
    ],
)
def test_scores_stay_only_while_they_hold(run, photos, change, options, stays):
    segment(run)
    run("evaluate", "out", "--truth", "truth", "-o", "out")
    change()
    assert ("matrix.csv, evaluate-options.yaml are removed" in segment(run, *options)) != stays
    assert {Path("out", name).exists() for name in layout.TABLES["evaluate"]} == {stays}


@pytest.mark.parametrize(
    "link",
    [
        lambda: os.symlink("day", "in/0latest"),
        lambda: os.symlink("day/a.png", "in/0.png"),
        lambda: os.link("in/day/a.png", "in/z.png"),
    ],
)
@pytest.mark.parametrize("later", [False, True])
def test_a_linked_image_counts_once(run, link, later):
    save("in/day/a.png", IMAGE)
    if later:
        segment(run)
    link()
    segment(run)
    for path in Path("in").rglob("*.png"):
        run("segment", path, "-o", "out")
    assert column("out/images.csv", "image") == ["day/a.png"]


@pytest.mark.parametrize(("old", "new", "name"), [("day", "monday", "monday/a.png"), ("day/a.png", "b.png", "b.png")])
def test_a_result_follows_a_renamed_image(run, old, new, name):
    save("in/day/a.png", IMAGE)
    segment(run)
    mine = correct("out/labels/day/a.png", "saved anew")
    os.rename(f"in/{old}", f"in/{new}")
    segment(run)
    assert (list(statuses()), sorted(pictures())) == ([name], [f"labels/{name}", f"previews/{name}"])
    assert Path("out/labels", name).read_bytes() == mine


def test_another_image_of_the_same_size_and_date_is_no_renamed_one(run):
    os.utime(save("in/monday/a.bmp", IMAGE), (0, 0))
    segment(run)
    shutil.rmtree("in/monday")
    os.utime(save("in/tuesday/a.bmp", IMAGE[::-1]), (0, 0))
    segment(run)
    assert_array_equal([load(f"out/{path}") for path in column("out/images.csv", "labels")], [PARTS, PARTS[::-1]])


def test_a_scene_that_loses_its_first_band_keeps_its_one_result(run):
    for band, plane in enumerate(np.moveaxis(IMAGE, 2, 0)):
        save(f"in/scene_{band}.png", plane)
    segment(run, "--stack", "_0,_1,_2")
    os.rename("in/scene_0.png", "away.png")
    segment(run, "--stack", "_0,_1,_2", code=1)
    assert statuses() == {"scene": "stale"}
    os.rename("away.png", "in/scene_0.png")
    segment(run, "--stack", "_2,_1,_0")
    assert (statuses(), sorted(pictures())) == ({"scene": "ok"}, ["labels/scene.png", "previews/scene.png"])


def test_a_users_own_outlines_outlive_the_derived_ones(run, photos):
    segment(run)
    run("measure", "out", "--objects", 2, "--outlines", "-o", "out")
    Path("out/outlines/mine.geojson").write_text("{}")
    assert "counts.csv, objects.csv are removed" in run("measure", "out", "-o", "out").stderr
    assert os.listdir("out/outlines") == ["mine.geojson"]


def test_our_own_pictures_are_no_inputs(run, photos):
    run("segment", "in/a.png", "-o", "in/a_labels.tif")
    segment(run)
    assert list(statuses()) == ["a.png", "b.png", "c.png"]


def test_a_new_sidecar_is_noticed(run):
    save_tiff("in/a.tif", IMAGE)
    segment(run)
    flags = "".join(f'<Item name="INTERNAL_MASK_FLAGS_{band}">2</Item>' for band in (1, 2, 3))
    metadata = 42112, "s", 0, f"<GDALMetadata>{flags}</GDALMetadata>", True
    tifffile.imwrite("in/a.tif.msk", np.uint8(255) * (PARTS < 3), extratags=[metadata])
    segment(run)
    assert sum(column("out/clusters.csv", "pixels", int)) == (PARTS < 3).sum()


@pytest.mark.parametrize("command", ["segment", "sweep"])
def test_a_file_that_is_replaced_meanwhile_fails_and_is_tried_again(run, monkeypatch, command):
    save("in/a.png", IMAGE)
    real = pipeline.segment
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "segment", lambda *given: save("in/a.png", IMAGE[1:]) and real(*given))
        assert "changed while" in run(command, "in", "-o", "out", code=1).stderr
    assert "1 done" in run(command, "in", "-o", "out").stderr


def test_a_task_that_outlives_its_run_writes_nothing(run, photos, monkeypatch):
    calls, real = [], executor.attempt
    monkeypatch.setattr(executor, "attempt", lambda *call: calls.append(call) or real(*call))
    segment(run, "-k", 2)
    segment(run)
    before = contents("out")
    assert "cannot write" in real(*calls[0]).error
    assert contents("out") == before


def test_a_run_that_is_killed_before_its_files_are_in_place_is_finished_by_the_next(run, photos, monkeypatch):
    segment(run, "-k", 2)
    real = ledger.move

    def move(source, target):  # keep the folder as a kill at the first label map would leave it
        if "/labels/" in target and not os.path.exists("dead"):
            shutil.copytree("out", "dead")
        real(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(ledger, "move", move)
        segment(run)
    assert "3 done" in run("segment", "in", "-o", "dead").stderr
    assert contents("dead") == contents("out")


def test_a_damaged_journal_loses_nothing(run, photos):
    segment(run)
    os.remove("in/c.png")
    before, data = contents("out"), JOURNAL.read_bytes()

    @given(st.integers(0, len(data) - 1), st.sampled_from([b"", b"\0", b"7", b"\n"]), st.sampled_from([1, 40, 9999]))
    def damage(start, junk, length):
        JOURNAL.write_bytes(data[:start] + junk + data[start + length :])
        segment(run)
        shutil.rmtree("out/set_aside", ignore_errors=True)  # a table that the journal no longer knows is kept there too
        assert contents("out") == before

    damage()


def test_a_newer_journal_is_refused(run, photos):
    segment(run)
    JOURNAL.write_text(JOURNAL.read_text().replace('"version":3', '"version":99'))
    assert "newer" in segment(run, code=2)


class Brightness(outputs.Output):
    image_columns = ("brightest",)

    def image_values(self, subject):
        return {"brightest": int(subject.result.colors.max())}


def test_a_new_output_is_one_row_and_shifts_no_old_cell(run, photos, monkeypatch):
    segment(run)
    old = rows("out/images.csv")
    monkeypatch.setattr(outputs, "OUTPUTS", {"brightness": Brightness(), **outputs.OUTPUTS})
    save("in/d.png", IMAGE)
    segment(run)
    *kept, new = rows("out/images.csv")
    assert (kept, new["brightest"]) == ([{**row, "brightest": ""} for row in old], "210")


def test_review_shows_an_image_whose_label_map_is_gone(run, photos):
    segment(run)
    run("review", "out")
    os.remove("out/labels/a.png")
    run("review", "out")
    assert "one of its files is missing" in Path("out/review.html").read_text()


def test_a_sweep_keeps_the_scores_of_a_listed_file_that_is_gone(run, photos):
    sweep, listed = ("sweep", "--files-from", "-", "-o", "sweep", "--grid"), "in/a.png\nin/b.png"
    run(*sweep, "clusters=2,3", stdin=listed)
    before = rows("sweep/results.csv")
    os.remove("in/a.png")
    run(*sweep, "clusters=2,3", stdin=listed)
    assert rows("sweep/results.csv") == before
    assert "a.png: " in run(*sweep, "clusters=3,4", stdin=listed, code=1).stderr


def test_notes_on_many_images_are_cut_short(run):
    for number in range(12):
        save(f"in/{number}.png", scene(number, noise=20, shape=(16, 24))[0])
    said = segment(run, "-k", 2, "--set", "algorithm=rough-kmeans")
    assert (said.count(".png: "), "2 more notes are in images.csv" in said) == (10, True)
    assert all(column("out/images.csv", "note"))
