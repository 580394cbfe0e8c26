"""No image is left out without a word."""

import os
from pathlib import Path

import pytest
from gis import reflectance, write_scene, write_vrt
from helpers import column, save, scene

IMAGE = scene()[0]


def left_out(result):
    return "\n".join(line for line in result.stderr.splitlines() if "left out" in line)


PASSED_OVER = {
    "hard.png": lambda: os.link("in/a.png", "in/hard.png"),
    "soft.png": lambda: os.symlink("a.png", "in/soft.png"),
    "loop/": lambda: os.symlink(".", "in/loop"),
    ".hidden.png": lambda: save("in/.hidden.png", IMAGE),
    ".old/": lambda: save("in/.old/b.png", IMAGE),
    "@eaDir/": lambda: save("in/@eaDir/b.png", IMAGE),
    "m.swatch.png": lambda: save("in/m.swatch.png", IMAGE),
    "b.CR3": lambda: Path("in/b.CR3").touch(),
    "b.ndpi": lambda: save("in/b.ndpi", IMAGE, format="TIFF"),
    "download": lambda: save("in/download", IMAGE, format="JPEG"),
}


@pytest.mark.parametrize("name", PASSED_OVER)
def test_what_a_search_passes_over_is_named(run, name):
    save("in/a.png", IMAGE), PASSED_OVER[name]()
    assert left_out(run("segment", "in", "-k", 3, "-o", "out")).endswith(f": {name}")
    assert column("out/images.csv", "image") == ["a.png"]


def test_a_warning_names_all_and_a_photos_raw_file_is_none(run):
    save("in/a.png", IMAGE)
    for name in ("a", *range(30)):
        Path(f"in/{name}.nef").touch()
    listed = left_out(run("segment", "in", "-k", 3, "-o", "out", "-q")).rpartition(": ")[2]
    assert sorted(listed.split(", ")) == sorted(f"{name}.nef" for name in range(30))


def test_files_that_are_no_images_or_that_are_named_draw_no_remark(run):
    save("in/a.png", IMAGE), save("in/.b.png", IMAGE)
    for name in ("._a.png", ".DS_Store", "a.json", "notes", "a.png.aux.xml"):
        Path("in", name).write_text("<x/>")
    for _ in range(2):
        assert not left_out(run("segment", "in", "in/.b.png", "-k", 3, "-o", "in/out"))


def test_results_masks_and_the_parts_of_a_vrt_are_named_but_are_no_warning(run):
    write_vrt("in/v.vrt", (os.path.basename(write_scene("in/part.tif", reflectance())), 1))
    write_scene("in/v_roi.tif", IMAGE[..., 0] * 0 + 1)
    run("segment", "in/v.vrt", "-k", 3, "-o", "in/earlier"), run("segment", "in/v.vrt", "-k", 3, "-o", "in/own.tif")
    command = "segment", "in", "--masks", "in", "--mask-suffix", "_roi", "-k", 3, "-o", "out"
    said = left_out(run(*command))
    assert all(name in said for name in ("part.tif", "v_roi.tif", "earlier/labels/", "own.tif"))
    assert run(*command, "-q").stderr == ""


def test_whole_scenes_among_band_files(run):
    bands = reflectance()
    for ending in ("SR_B0", "SR_B1", "SR_B2", "QA_PIXEL"):
        write_scene(f"in/june_{ending}.tif", bands[..., "012L".index(ending[-1])])
    write_scene("in/july.tif", bands[..., :2])
    said = run("fit", "in", "--stack", "_B0,_B1", "-k", 3, "-o", "model.json", "-q")
    assert left_out(said).endswith("(not named like the bands _B0,_B1): july.tif")
    said = run("segment", "in", "--model", "model.json", "-o", "out")
    assert left_out(said).endswith(": june_QA_PIXEL.tif, june_SR_B2.tif")
    assert column("out/images.csv", "image") == ["july.tif", "june_SR"]
