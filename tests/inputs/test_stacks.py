"""Scenes of several files."""

import os

import numpy as np
import pytest
import rasterio
from gis import HOLE, PARTS, PLACE, reflectance, with_data, write_scene, write_vrt
from helpers import column, load, save
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.transform import Affine

import colorseg_cli as colorseg
from colorseg_cli.errors import InputError
from colorseg_cli.inputs.discovery import Input
from colorseg_cli.inputs.stacks import stacked
from colorseg_cli.reading import image as reader
from colorseg_cli.reading import scene

BANDS = reflectance()
COARSE = Affine(60, 0, 400000, 0, -40, 5000000)


def band_files(stem="in/scene"):
    return [write_scene(f"{stem}_B{number}.TIF", BANDS[..., number - 1]) for number in range(1, 6)]


@pytest.mark.parametrize(
    ("names", "endings", "scenes"),
    [
        ("a_B1.tif a_B11.tif a_QA.tif b_B1.tif b_B11.jp2", "_B11,_B1", {"a": [1, 0], "b": [4, 3]}),
        ("a1.tif a11.tif", "1,11", {"a": [0, 1]}),
        ("x/a_r.png x/a_g.png y/a_r.png y/a_g.png", "_r,_g", {"x/a": [0, 1], "y/a": [2, 3]}),
        ("x/B2.tif x/B3.tif B2.tif B3.tif", "B2,B3", {"in": [2, 3], "x": [0, 1]}),
        ("HLS.v2.0.B02.tif HLS.v2.0.B03.tif", ".B02,.B03", {"HLS.v2.0.tif": [0, 1]}),
        ("x/R10m/T_B02_10m.jp2 x/R20m/T_B11_20m.jp2", "_B11_20m,_B02_10m", {"x/T": [1, 0]}),
    ],
)
def test_files_are_grouped_and_named_by_what_they_share(names, endings, scenes):
    files = [Input(name, f"/in/{name}") for name in names.split()]
    found = stacked(files, endings.split(","))
    assert not any(each.problem for each in found)
    assert {each.name: list(each.bands) for each in found} == {
        name: [files[index].path for index in indices] for name, indices in scenes.items()
    }


@pytest.mark.parametrize("stream_above", [0, 30_000, 1 << 30])
def test_bands_meet_on_the_finest_grid_with_their_own_nodata_and_scale(run, monkeypatch, stream_above):
    monkeypatch.setattr(reader, "STREAM_ABOVE", stream_above)
    monkeypatch.setattr(scene, "READ_BYTES", 0)
    monkeypatch.setattr(reader, "STACK_BYTES", 5000)
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16, "compress": "lzw"}
    coarse = BANDS[::2, ::2, 0].astype(np.int16)
    coarse[-3:] = -1
    raster = colorseg.read(
        [
            write_scene("a.tif", coarse, transform=COARSE, nodata=-1, **tiles),
            write_scene("b.tif", BANDS[..., 1:3] * ~HOLE[..., None], nodata=0, **tiles),
            write_scene("c.tif", BANDS[..., 3], declare={"scales": [0.5]}),
        ]
    )
    valid = ~HOLE & (np.arange(64) < 58)[:, None]
    expected = np.dstack([coarse.repeat(2, 0).repeat(2, 1), BANDS[..., 1:3], BANDS[..., 3] / 2])
    assert raster.georeference.transform == PLACE
    assert_array_equal(with_data(raster), valid)
    assert_allclose(np.concatenate(list(raster.map(lambda _, block: block.pixels, step=5)))[valid], expected[valid])
    assert_array_equal(with_data(raster.selected((4, 2), "auto")), ~HOLE)


def test_bands_that_do_not_fit_together_are_refused(run):
    with pytest.raises(InputError, match="48x32"):
        colorseg.read([save("a.png", PARTS), save("b.png", PARTS[::2, ::2])])
    with pytest.raises(InputError, match=r"band b\.tif: it does not overlap"):
        colorseg.read([write_scene("a.tif", PARTS), write_scene("b.tif", PARTS, "EPSG:32610")])


def test_a_stack_is_segmented_repeated_and_redone_when_a_band_changes(run):
    files = band_files()
    run("segment", "in", "--stack", "_B4,_B3,_B2", "-k", 3, "-o", "out")
    assert column("out/images.csv", "image") == ["scene"]
    assert_array_equal(load("out/labels/scene.tif"), colorseg.segment(BANDS[..., [3, 2, 1]], clusters=3).labels)
    assert "1 unchanged" in run("segment", "in", "-c", "out/config.yaml", "-o", "out").stderr
    write_scene(files[1], BANDS[..., 1] * ~HOLE, nodata=0)
    run("segment", *files, "-c", "out/config.yaml", "-o", "out")
    with rasterio.open("out/labels/scene.tif") as labels:
        assert_array_equal(labels.read_masks(1) == 0, HOLE)


@pytest.fixture
def fitted(run):
    band_files()
    run("fit", "in", "--stack", "_B4,_B1,_B2", "-k", 3, "-o", "model.json")
    run("segment", "in", "--stack", "_B4,_B1,_B2", "--model", "model.json", "-o", "out")
    return load("out/labels/scene.tif")


def test_a_model_joins_the_band_files_that_it_was_fitted_to(run, fitted):
    assert "1 unchanged" in run("segment", "in", "--model", "model.json", "-o", "out").stderr
    colorseg.Model.load("model.json").save("copy.json")
    run("classes", "copy.json", "a=1", "b=2", "c=3")
    run("segment", "in", "--model", "copy.json", "-o", "one.tif")
    assert_array_equal(load("one.tif"), fitted)


def test_such_a_model_also_labels_whole_scenes_and_bands_with_other_names(run, fitted):
    run("segment", write_scene("whole.tif", BANDS[..., [3, 0, 1]]), "--model", "model.json", "-o", "out")
    assert_array_equal(load("out/labels/whole.tif"), fitted)
    for ending, band in {"_B5": 3, "_B2": 0, "_B3": 1}.items():
        write_scene(f"newer/scene{ending}.tif", BANDS[..., band])
    run("segment", "newer", "--stack", "_B5,_B2,_B3", "--model", "model.json", "-o", "newer.tif")
    assert_array_equal(load("newer.tif"), fitted)


@pytest.mark.parametrize("endings", ["_B1,_B2,_B4", "B1,B2,B4", "_B1,_B4,_B5"])
def test_a_model_refuses_its_bands_in_another_order(run, fitted, endings):
    said = run("segment", "in", "--stack", endings, "--model", "model.json", "-o", "other", code=2).stderr
    assert "_B4,_B1,_B2 in this order" in said
    assert not os.path.exists("other")


@pytest.mark.parametrize("lost", [0, 2])
def test_a_scene_with_a_missing_band_fails_by_name(run, lost):
    band_files("in/whole")
    os.unlink(band_files()[lost])
    said = run("segment", "in", "--stack", "_B1,_B2,_B3", "-k", 3, "-o", "out", code=1).stderr
    assert f"scene: the scene lacks a band: there is no file named scene_B{lost + 1}.*" in said
    assert column("out/images.csv", "status") == ["failed", "ok"]


@pytest.mark.parametrize("endings", ["_B1,_B1", "_B1,", "_b7,_b8"])
def test_endings_that_cannot_be_meant(run, endings):
    band_files()
    assert "--stack" in run("segment", "in", "--stack", endings, "-o", "out", code=2).stderr


def test_a_folder_yields_scenes_and_not_their_parts(run):
    write_vrt("in/virtual.vrt", *((os.path.basename(file), 1) for file in band_files()))
    write_scene("in/envi", BANDS, driver="ENVI")
    write_scene("in/erdas.img", BANDS, driver="HFA")
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open(write_scene("in/plain.tif", BANDS), "r+") as file:
        file.build_overviews([2])
    run("segment", "in", "in/scene_B4.TIF", "-k", 3, "-o", "out")
    assert column("out/images.csv", "image") == ["envi", "erdas.img", "plain.tif", "scene_B4.TIF", "virtual.vrt"]
    write_scene("in/scene_B1.TIF", BANDS[..., 1])
    assert "1 done, 4 unchanged" in run("segment", "in", "in/scene_B4.TIF", "-k", 3, "-o", "out").stderr
