"""No result is lost, counted twice or passed off as current."""

import itertools
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import ROOT, column, contents, load, rows, save, save_tiff, scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from colorseg_cli import pipeline
from colorseg_cli.batch import executor
from colorseg_cli.batch.segment import inventory
from colorseg_cli.batch.segment.plan import Action, Case, Intent, decide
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
        data = bytearray(Path(path).read_bytes())
        data[-30] ^= 1
        Path(path).write_bytes(data)
    return Path(path).read_bytes()


def test_a_result_goes_only_on_request():
    for flags in itertools.product((False, True), repeat=len(Case._fields) + len(Intent._fields)):
        case, intent = Case(*flags[: len(Case._fields)]), Intent(*flags[len(Case._fields) :])
        action = decide(case, intent)
        if case.has_result and action is Action.REMOVE:
            assert case.duplicate or (case.gone and intent.remove_missing)
        if case.has_result and case.corrected and action in (Action.REMOVE, Action.DO):
            assert intent.force
        if action is Action.SKIP:
            assert case.has_result
            assert not case.outdated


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
    assert "3 of its images" in run("segment", save("d.png", IMAGE), "-o", "out", code=2).stderr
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
    assert "corrected" in rows("out/images.csv")[0]["note"]
    assert "--force" in segment(run, "-k", 2, code=1)
    os.rename("in/a.png", "a.png")
    segment(run, "-k", 2, "--remove-missing")
    assert Path("out/labels/a.png").read_bytes() == mine
    os.rename("a.png", "in/a.png")
    segment(run, "--force")
    assert_array_equal(load("out/labels/a.png"), load("truth/a.png"))
    assert column("out/images.csv", "note") == [""] * 3


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_corrected_single_label_map_goes_only_with_force(run, photos, name):
    for _ in range(2):
        run("segment", "in/a.png", "-o", name)
    mine = correct(name, "in place")
    assert "--force" in run("segment", "in/a.png", "-o", name, code=2).stderr
    assert Path(name).read_bytes() == mine
    run("segment", "in/a.png", "-o", name, "--force")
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
    segment(run, *options)
    assert [Path("out", name).exists() for name in layout.DERIVED["evaluate"]] == [stays] * 4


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
    assert "0 done, 1 unchanged" in segment(run)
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
    segment(run, "-k", 2)
    assert (os.listdir("out/outlines"), os.path.exists("out/objects.csv")) == (["mine.geojson"], False)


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
    real = inventory.move
    with monkeypatch.context() as patch:  # keep the folder as a kill at the first move would leave it
        patch.setattr(
            inventory, "move", lambda *paths: (os.path.exists("dead") or shutil.copytree("out", "dead"), real(*paths))
        )
        segment(run)
    assert "2 done, 1 unchanged" in run("segment", "in", "-o", "dead").stderr
    assert contents("dead") == contents("out")


JUNK = st.recursive(
    st.none() | st.integers(-1, 2) | st.text("a/.", max_size=3), lambda inner: st.lists(inner, max_size=2)
)


def test_a_damaged_journal_loses_nothing(run, photos):
    segment(run)
    os.remove("in/c.png")
    before, text = contents("out"), JOURNAL.read_text()

    @given(st.integers(0, 3), st.data())
    def damage(line, data):
        lines = text.splitlines()
        entry = json.loads(lines[line])
        key = data.draw(st.sampled_from(sorted(entry.keys() - {"source", "name", "stem"})))
        junk = data.draw(JUNK.filter(lambda value: type(value) is not type(entry[key])))
        lines[line] = data.draw(
            st.sampled_from(["", "\0\0", "[1]", lines[line][:40], json.dumps({**entry, key: junk})])
        )
        JOURNAL.write_text("\n".join(lines) + "\n")
        segment(run)
        assert contents("out") == before

    damage()


def test_a_newer_journal_is_refused(run, photos):
    segment(run)
    JOURNAL.write_text(JOURNAL.read_text().replace('"version":2', '"version":99'))
    assert "newer" in segment(run, code=2)


class Brightness(outputs.Output):
    image_columns = ("brightest",)

    def image_values(self, subject):
        return {"brightest": int(subject.result.colors.max())}


def test_a_new_output_is_one_row_and_shifts_no_old_cell(run, photos, monkeypatch, request):
    segment(run)
    old = rows("out/images.csv")
    monkeypatch.setattr(outputs, "Brightness", Brightness, raising=False)
    monkeypatch.setattr(outputs, "OUTPUTS", {"brightness": "Brightness", **layout.OUTPUTS})
    outputs.outputs.cache_clear()
    request.addfinalizer(outputs.outputs.cache_clear)
    save("in/d.png", IMAGE)
    segment(run)
    *kept, new = rows("out/images.csv")
    assert (kept, new["brightest"]) == ([{**row, "brightest": ""} for row in old], "210")


STORED = [
    ("v1", "out", ["--model", "v1/model.json"]),
    ("v1/more", "regions", ["-c", "regions"]),
    ("v1/more", "landcover", ["-c", "landcover", "-k", 3]),
    ("v2", "out", ["-k", 3]),
]


@pytest.mark.parametrize(("folder", "name", "options"), STORED)
@pytest.mark.parametrize("more", [[], ["--keep-missing", "--force"]])
def test_a_stored_folder_opens_whole(run, folder, name, options, more):
    """The image `gone.png` of each is no more. Never regenerate `stored`."""
    shutil.copytree(ROOT / "tests/stored", ".", dirs_exist_ok=True)
    out, stored = f"{folder}/{name}", ROOT / "tests/stored" / folder / name
    for _ in range(2):
        run("segment", f"{folder}/in", "-o", out, *options, *more)
        assert column(f"{out}/images.csv", "status") == ["ok", "ok"]
        for table in ("images.csv", "clusters.csv"):
            old, new = ([row for row in rows(f"{at}/{table}") if row["image"] == "gone.png"] for at in (stored, out))
            assert [list(row.items())[: len(old[0])] for row in new] == [list(row.items()) for row in old]
        assert all(pictures(out)[path] == data for path, data in pictures(stored).items() if "gone" in path)
    run("segment", f"{folder}/in", "-o", out, "--set", "min_region=5", *options, code=2)
