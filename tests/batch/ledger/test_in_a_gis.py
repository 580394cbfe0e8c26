"""What a GIS does to scenes and their label maps, and scenes of several files."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from gis import PLACE, write_scene
from helpers import column, rows, save, save_tiff, scene

from colorseg_cli.writing.class_colors import class_palette

IMAGE, PARTS = scene(0, noise=2)
MINE = PARTS.copy()
MINE[-4:], MINE[0] = 3, 0
COUNTS = np.bincount(MINE.ravel())[1:].tolist()
COLORS = np.frombuffer(class_palette(3), np.uint8).reshape(-1, 3)
LABELS = "out/labels/a.tif"


def in_place(path):
    with rasterio.open(path, "r+", IGNORE_COG_LAYOUT_BREAK="YES") as file:
        file.write(MINE, 1)


def with_its_profile(path):
    with rasterio.open(path) as file:
        profile = file.profile
    with rasterio.open(path, "w", **profile) as file:  # which deletes the .aux.xml
        file.write(MINE, 1)


SAVES = {
    "in place": in_place,
    "with its profile": with_its_profile,
    "calculated": lambda path: write_scene(path, np.where(MINE, np.float32(MINE), -9999), nodata=-9999),
    "rendered": lambda path: write_scene(path, np.dstack([COLORS[MINE], np.uint8(255) * (MINE > 0)]), alpha="YES"),
    "32 bits without a place": lambda path: save_tiff(path, MINE.astype(np.int32), "minisblack"),
    "colors without a place": lambda path: save_tiff(path, COLORS[MINE]),
}


def segment(run, *options, code=0):
    return run("segment", "in", "--model", "model.json", "-o", "out", *options, code=code).stderr


def look_at(path):
    """As QGIS does when it adds a layer."""
    with rasterio.open(path) as file:
        file.stats()
    assert "STATISTICS_MEAN" in Path(f"{path}.aux.xml").read_text()


@pytest.fixture
def results(run):
    write_scene("in/a.tif", IMAGE)
    write_scene("truth/a.tif", PARTS[..., None])
    run("fit", "in", "--truth", "truth", "--names", "ground,box,disk", "-k", 3, "-o", "model.json")
    segment(run)


@pytest.mark.parametrize("how", SAVES)
def test_a_correction_keeps_its_place_however_it_was_saved(run, results, how):
    shutil.copytree("out", "before")
    SAVES[how](LABELS)
    assert "1 done" in segment(run)
    assert "0 done" in segment(run)
    run("measure", "out", "-o", "m")
    assert column("m/areas.csv", "pixels", int) == column("out/clusters.csv", "pixels", int) == COUNTS
    assert column("m/areas.csv", "area", float) == pytest.approx(column("out/clusters.csv", "area", float))

    write_scene("corner/a.tif", PARTS[8:, 8:, None], transform=PLACE * PLACE.translation(8, 8))
    run("evaluate", "out", "--truth", "corner", "-o", "scores")
    assert float(rows("scores/metrics.csv")[0]["accuracy"]) == pytest.approx((MINE == PARTS)[8:, 8:].mean(), abs=1e-5)
    for dates in (("before", "out"), ("out", "before")):
        run("change", *dates, "-o", "change")
        changed = [row for row in rows("change/changes.csv") if row["from"] == "ground" != row["to"] != ""]
        assert sum(int(row["pixels"]) for row in changed) == (dates[1] == "out") * ((PARTS == 1) & (MINE == 3)).sum()


def test_looking_at_files_in_a_gis_changes_nothing(run, results):
    in_place(LABELS)
    segment(run)
    run("measure", "out", "-o", "out")
    run("evaluate", "out", "--truth", "truth", "-o", "out")
    for path in ("in/a.tif", "truth/a.tif", LABELS):
        look_at(path)
    assert "0 done, 1 unchanged" in segment(run)
    assert "0 done, 1 unchanged" in run("measure", "out", "-o", "out").stderr
    assert os.path.exists("out/metrics.csv")


def test_only_what_a_sidecar_says_counts(run, results):
    said = "<PAMDataset><PAMRasterBand band='1'><Description>{}</Description></PAMRasterBand></PAMDataset>"
    for name in ("red", "blue"):
        Path("in/a.tif.aux.xml").write_text(said.format(name))
        assert "1 done" in segment(run)
        look_at("in/a.tif")
        assert "0 done" in segment(run)


def test_a_mosaic_that_loses_its_first_folder_keeps_its_one_result(run):
    for number in range(3):
        write_scene(f"in/{number}/tile.tif", IMAGE, transform=PLACE * PLACE.translation(96 * number, 0))
    run("segment", "in", "--mosaic", "-k", 3, "-o", "out")
    shutil.rmtree("in/0")
    run("segment", "in", "--mosaic", "-k", 3, "-o", "out")
    assert column("out/images.csv", "width") == ["192"]


def test_a_result_follows_its_mask_to_another_folder(run):
    save("in/a.png", IMAGE)
    save("first/a.png", np.uint8(255) * (PARTS < 3))
    shutil.copytree("first", "second")
    run("segment", "in", "--masks", "first", "-k", 2, "-o", "out")
    assert "0 done" in run("segment", "in", "--masks", "second", "-k", 2, "-o", "out").stderr
    save("first/a.png", np.uint8(255) * (PARTS > 1))
    run("measure", "out", "-o", "m")
    shutil.copy("first/a.png", "second")
    assert "run segment again" in run("measure", "out", "-o", "m", code=1).stderr
