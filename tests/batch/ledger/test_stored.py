"""Folders that released versions wrote open whole. The image `gone.png` of each is no more. Never regenerate them."""

import json
import os
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, column, contents, rows

STORED = ROOT / "tests/stored"
FOLDERS = [
    ("v1", "out", ["--model", "v1/model.json"]),
    ("v1/more", "regions", ["-c", "regions"]),
    ("v1/more", "landcover", ["-c", "landcover", "-k", 3]),
    ("v2", "out", ["-k", 3]),
]
SEGMENT = "segment", "in", "--model", "model.json", "-o", "out"
MEASURE = "measure", "out", "-o", "out", "--ratio", "r=disk/box+disk", "--objects", "disk", "--outlines"
SWEEP = "sweep", "in", "--truth", "truth", "--grid", "clusters=2,3", "-o", "sweep"


def pictures(folder):
    return {name: data for name, data in contents(folder).items() if "/" in name}


def starts_as(new, old):
    """Whether rows have the old cells in the old places."""
    return [list(row.items())[: len(old[0])] for row in new] == [list(row.items()) for row in old]


@pytest.mark.parametrize(("folder", "name", "options"), FOLDERS)
@pytest.mark.parametrize("more", [[], ["--keep-missing", "--force"]])
def test_a_segment_folder_keeps_the_result_of_an_image_that_is_gone(run, folder, name, options, more):
    shutil.copytree(STORED / folder, folder)
    out, stored = f"{folder}/{name}", STORED / folder / name
    for _ in range(2):
        run("segment", f"{folder}/in", "-o", out, *options, *more)
        assert column(f"{out}/images.csv", "status") == ["ok", "ok"]
        for table in ("images.csv", "clusters.csv"):
            assert starts_as(
                *([row for row in rows(f"{at}/{table}") if row["image"] == "gone.png"] for at in (out, stored))
            )
        assert all(pictures(out)[path] == data for path, data in pictures(stored).items() if "gone" in path)
    run("segment", f"{folder}/in", "-o", out, "--set", "min_region=5", *options, code=2)


def test_a_result_of_release_1_follows_a_renamed_image(run):
    shutil.copytree(STORED / "v1", ".", dirs_exist_ok=True)
    date = json.loads(Path("out/.colorseg/segment.jsonl").read_text().splitlines()[1])["stamp"][1]
    os.utime(shutil.move("in/a.png", "in/z.png"), ns=(date, date))
    assert "0 done, 1 unchanged" in run(*SEGMENT).stderr
    assert column("out/images.csv", "image") == sorted(os.listdir("out/labels")) == ["gone.png", "z.png"]


@pytest.fixture(
    params=[(path.parent, dated) for path in sorted(STORED.glob("*/project/dates.json")) for dated in (0, 1)],
    ids=lambda each: f"{each[0].parent.name}-{each[1]}",
)
def project(run, request):
    """Results of a model with b.png corrected, their measurements with the outlines of a.png edited, and more."""
    stored, dated = request.param
    shutil.copytree(stored, ".", dirs_exist_ok=True, copy_function=shutil.copy)
    for name, date in json.loads(Path("dates.json").read_text()).items() if dated else ():
        os.utime(name, ns=(date, date))
    return stored, dated


def test_a_project_keeps_its_corrections_measurements_and_scores(run, project):
    stored, _ = project
    assert column("out/measured.csv", "status") == ["ok"] * 3
    shutil.copy("in/a.png", "in/new.png")
    assert "1 unchanged, 1 kept" in run(*SEGMENT).stderr.replace("2 unchanged", "1 unchanged")
    assert column("out/images.csv", "corrected") == ["no", "yes", "no", "no"]
    for name in ("labels/b.png", "outlines/a.geojson", "ratios.csv", "objects.csv"):
        assert Path("out", name).read_bytes() == (stored / "out" / name).read_bytes()
    assert not os.path.exists("out/set_aside")
    run("review", "out")
    assert "were edited" not in run(*MEASURE, "--force").stderr
    assert column("out/ratios.csv", "r")[:3] == column(stored / "out/ratios.csv", "r")
    assert [path.name for path in Path("out/set_aside").rglob("*.*")] == ["a.geojson"]


def test_its_rows_go_stale_with_their_label_map(run, project):
    os.remove("out/labels/b.png")
    run(*SEGMENT)
    assert column("out/ratios.csv", "status") == ["ok", "stale", "ok"]
    assert not os.path.exists("out/metrics.csv")


def test_its_sweep_keeps_its_scores(run, project):
    stored, dated = project
    said = run(*SWEEP).stderr
    assert "0 done, 2 unchanged, 1 kept" in said or not dated
    assert starts_as(rows("sweep/results.csv"), rows(stored / "sweep/results.csv"))


def test_its_land_cover_follows_the_preset(run, project):
    run("segment", "in", "-c", "landcover", "-k", 3, "-o", "landcover")
    assert column("landcover/images.csv", "status") == ["ok"] * 3


def test_it_can_be_copied_once_it_was_opened(run, project):
    run(*SEGMENT)
    run(*MEASURE, "--force")
    for folder in ("in", "out"):
        shutil.copytree(folder, f"copy/{folder}", copy_function=shutil.copy)
    assert "0 done" in run("segment", "copy/in", "--model", "model.json", "-o", "copy/out").stderr
    assert "0 done" in run("measure", "copy/out", "-o", "copy/out", *MEASURE[4:]).stderr


def test_a_copy_of_version_3_is_current_throughout(run):
    shutil.copytree(STORED / "v3/project", ".", dirs_exist_ok=True, copy_function=shutil.copy)
    for command in (SEGMENT, MEASURE, SWEEP):
        assert " 0 done" in run(*command).stderr
    assert {"metrics.csv", "review.html", "set_aside"} - {*os.listdir("out")} == {"set_aside"}
