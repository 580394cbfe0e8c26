"""What operators do to inputs and results between two runs."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from gis import reflectance, write_scene
from helpers import column, load, save, save_tiff, scene
from numpy.testing import assert_array_equal

from colorseg_cli.batch.ledger import folder, ledger

CORRECTION = scene()[1][::-1].copy()
JOURNAL = Path("out/.colorseg/segment.jsonl")


def segment(run, *options, code=0):
    return run("segment", "in", "-o", "out", *options, code=code).stderr


def images():
    return column("out/images.csv", "image")


def copy_and_delete(old, new):
    shutil.copyfile(old, new)
    os.remove(old)


@pytest.mark.parametrize("rename", [os.replace, copy_and_delete])
@pytest.mark.parametrize(
    ("moves", "left"), [(["az"], "bcz"), (["ab"], "bc"), (["bz", "ab"], "bcz"), (["az", "ba", "zb"], "abc")]
)
def test_a_renamed_image_counts_once(run, photos, rename, moves, left):
    segment(run)
    for old, new in moves:
        rename(f"in/{old}.png", f"in/{new}.png")
    segment(run)
    run("segment", "in", "-o", "fresh")
    assert images() == sorted(os.listdir("out/labels")) == [f"{name}.png" for name in left]
    assert Path("out/clusters.csv").read_text() == Path("fresh/clusters.csv").read_text()


def test_a_copy_that_had_its_own_result_does_not_end_the_originals(run, photos):
    shutil.copy2("in/a.png", "in/z.png")
    segment(run)
    os.remove("in/a.png")
    os.utime("in/z.png")
    segment(run)
    assert images() == ["a.png", "b.png", "c.png", "z.png"]


def test_a_folder_that_was_copied_to_another_disk_counts_once(run):
    save_tiff("old/a.tif", scene()[0])
    run("segment", "old", "-o", "out")
    shutil.copytree("old", "in", copy_function=shutil.copyfile)
    shutil.rmtree("old")
    segment(run)
    assert images() == ["a.tif"]


@pytest.mark.parametrize("touch", [os.utime, lambda path: os.chmod(path, 0o400)])
def test_a_correction_stays_current_while_its_image_is_the_same(run, photos, touch):
    segment(run)
    save("out/labels/a.png", CORRECTION)
    touch("in/a.png")
    segment(run)
    assert column("out/images.csv", "status") == ["ok"] * 3
    assert_array_equal(load("out/labels/a.png"), CORRECTION)


@pytest.mark.parametrize("seen", [False, True])
def test_a_correction_outlives_the_journal(run, photos, seen):
    segment(run)
    save("out/labels/a.png", CORRECTION)
    if seen:
        segment(run)
    JOURNAL.write_bytes(b"")
    for _ in range(2):
        assert "corrected" in segment(run, code=1)
        assert_array_equal(load("out/labels/a.png"), CORRECTION)
    segment(run, "--force")


def test_a_kept_result_without_its_label_map_is_not_ok(run, photos):
    segment(run)
    os.remove("in/a.png")
    os.rename("out/labels/a.png", "a.png")
    segment(run)
    assert column("out/images.csv", "status") == ["stale", "ok", "ok"]
    os.rename("a.png", "out/labels/a.png")
    segment(run)
    assert column("out/images.csv", "status") == ["ok"] * 3


@pytest.mark.parametrize(("output", "labels"), [("out", "out/labels/a.tif"), ("map/a.tif", "map/a.tif")])
def test_what_a_gis_made_of_a_label_map_goes_with_it(run, output, labels):
    write_scene("in/a.tif", reflectance())
    run("segment", "in", "-o", output, "-k", 2)
    shutil.copy(labels, f"{labels}.ovr")
    Path(f"{labels}.aux.xml").write_text("<PAMDataset/>")
    run("segment", "in", "-o", output, "-k", 3)
    assert os.listdir(os.path.dirname(labels)) == ["a.tif"]


def test_overviews_follow_their_label_map(run):
    write_scene("in/a.tif", reflectance())
    segment(run, "-k", 2)
    shutil.copy("out/labels/a.tif", "out/labels/a.tif.ovr")
    os.rename("in/a.tif", "in/b.tif")
    segment(run, "-k", 2)
    assert sorted(os.listdir("out/labels")) == ["b.tif", "b.tif.ovr"]


def test_a_single_file_clears_up_after_its_own_killed_run_only(run, photos, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(folder.shutil, "rmtree", lambda *_, **__: None)
        run("segment", "in/a.png", "-o", "maps/a.png")
        run("segment", "in/b.png", "-o", "maps/b.png")
    for name, left in (("a.png", 3), ("b.png", 2)):
        run("segment", f"in/{name}", "-o", f"maps/{name}")
        assert len(os.listdir("maps")) == left


@pytest.mark.parametrize("name", ["A.png", "a.PNG"])
def test_a_new_spelling_gives_the_files_of_a_first_run(run, photos, name):
    segment(run)
    os.rename("in/a.png", f"in/{name}")
    segment(run)
    assert sorted(os.listdir("out/labels")) == [f"{name[0]}.png", "b.png", "c.png"]


@pytest.mark.parametrize("name", ["a.png", "d.tif"])
def test_a_label_map_that_is_cut_off_is_made_again(run, photos, name):
    write_scene("in/d.tif", scene()[0])
    segment(run)
    whole = Path("out/labels", name).read_bytes()
    os.truncate(f"out/labels/{name}", len(whole) - 60)
    assert "1 done" in segment(run)
    assert Path("out/labels", name).read_bytes() == whole


def test_a_renamed_label_map_is_measured_once(run, photos):
    run("measure", "truth", "-o", "m")
    os.rename("truth/a.png", "truth/z.png")
    run("measure", "truth", "-o", "m")
    assert set(column("m/areas.csv", "image")) == {"b.png", "c.png", "z.png"}


def test_a_correction_follows_its_image_over_another(run, photos):
    segment(run)
    save("out/labels/a.png", CORRECTION)
    os.replace("in/a.png", "in/b.png")
    segment(run)
    assert images() == sorted(os.listdir("out/labels")) == ["b.png", "c.png"]
    assert_array_equal(load("out/labels/b.png"), CORRECTION)


def test_a_correction_of_the_same_size_is_seen_without_a_checksum(run):
    write_scene("in/a.tif", scene()[0])
    segment(run)
    tifffile.imwrite("out/labels/a.tif", np.ones_like(CORRECTION), software="written by colorseg")
    os.utime("out/images.csv")
    JOURNAL.write_bytes(b"")
    assert "corrected" in segment(run, code=1)
    assert tifffile.imread("out/labels/a.tif").max() == 1


def test_results_of_lost_settings_do_not_pass_for_those_of_new_ones(run, photos):
    segment(run, "-k", 3)
    JOURNAL.write_text(JOURNAL.read_text().replace('"recipe"', '"damage"'))
    segment(run, "-k", 2)
    assert column("out/images.csv", "clusters", int) == [2, 2, 2]


def test_remove_missing_also_looks_beside_files_that_are_named(run, photos):
    save("away/d.png", scene(3)[0])
    run("segment", "in", "away", "-o", "out")
    os.remove("in/a.png")
    shutil.rmtree("away")
    run("segment", "in/b.png", "-o", "out", "--remove-missing")
    assert images() == ["b.png", "c.png", "d.png"]


def test_a_correction_stays_current_without_its_preview(run, photos):
    segment(run)
    save("out/labels/a.png", CORRECTION)
    shutil.rmtree("out/previews")
    segment(run)
    assert column("out/images.csv", "status") == ["ok"] * 3


def test_a_forgotten_stack_does_not_replace_a_scene_by_its_first_band(run):
    for band in range(3):
        write_scene(f"in/x_B{band}.tif", reflectance()[..., band])
    segment(run, "--stack", "_B0,_B1,_B2", "-k", 3)
    before = Path("out/clusters.csv").read_text()
    assert "other settings (stack)" in segment(run, "-k", 3, code=2)
    assert Path("out/clusters.csv").read_text() == before


def test_a_rerun_with_nothing_to_do_reads_no_entry_and_any_change_ends_that(run, photos, monkeypatch):
    parsed, real = [], ledger.parse
    monkeypatch.setattr(ledger, "parse", lambda data: parsed.append(data) or real(data))
    segment(run)
    for path in ("in/a.png", "out/labels/b.png", "out/previews/c.png", "out/images.csv", JOURNAL):
        parsed.clear()
        assert "3 unchanged" in segment(run)
        assert not parsed
        os.utime(path, (7, 7))
        assert "3 unchanged" in segment(run)
        assert parsed
