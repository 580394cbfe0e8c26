"""Sentinel-2 and Landsat products as they are downloaded."""

import json
import math
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from gis import HOLE, PARTS, reflectance, with_data, write_scene, write_sentinel
from helpers import column, load, rows
from numpy.testing import assert_allclose, assert_array_equal

import colorseg_cli as colorseg
from colorseg_cli.errors import InputError
from colorseg_cli.reading.products import NO_METADATA

BANDS = reflectance()
STACK = "--stack", "_B02,_B03,_B04,_B08"
LANDSAT = "LC08_L2SP_224063_20200612_20200824_02_T1"


def shown(paths):
    return colorseg.read(paths).selected("all", "auto", product_scale=True)


def only_labels(folder):
    (path,) = column(f"{folder}/images.csv", "labels")
    return load(f"{folder}/{path}")


@pytest.mark.parametrize("level", ["1C", "2A"])
@pytest.mark.parametrize("offset", [0, 1000])
def test_sentinel_bands_are_reflectance_in_their_product_and_beside_its_metadata(run, level, offset):
    bands = write_sentinel("a.SAFE", BANDS * ~HOLE[..., None], level, offset)
    os.mkdir("copies")
    copies = [shutil.copy(path, "copies") for path in (*bands, f"a.SAFE/MTD_MSIL{level}.xml")][:-1]
    for paths in (bands, copies):
        raster = shown(paths)
        assert_array_equal(with_data(raster), ~HOLE)
        assert_allclose(raster.whole().pixels[~HOLE], BANDS[~HOLE, :4] / 10_000, atol=1e-6)
        assert raster.notes == ()


def test_each_band_has_its_own_offset_and_another_dates_metadata_is_not_taken(run):
    first = write_sentinel("a.SAFE", BANDS, "1C", 1000)[0]
    metadata = Path("a.SAFE/MTD_MSIL1C.xml")
    metadata.write_text(metadata.read_text().replace('"8">-1000', '"8">-900'))
    narrow = shutil.copy(first, first.replace("B02", "B8A"))
    assert_allclose(shown([first, narrow]).whole().pixels, (BANDS[..., :1] + [0, 100]) / 10_000, atol=1e-6)
    other = shown(shutil.copy(first, first.replace("0612T", "0712T")))
    assert (other.depth, other.notes) == ("uint16", (NO_METADATA,))


@pytest.mark.parametrize("level", ["1C", "2A"])
def test_a_new_model_labels_both_baselines_alike_and_an_old_one_as_before(run, level):
    dim = BANDS // 3
    write_sentinel("old/a.SAFE", dim, level, 0), write_sentinel("new/a.SAFE", dim, level, 1000)
    run("fit", "old", *STACK, "-k", 3, "-o", "model.json")
    for folder in ("old", "new"):
        assert run("segment", folder, "--model", "model.json", "-o", f"{folder}-out", "-q").stderr == ""
    assert colorseg.evaluate(only_labels("old-out"), PARTS)["kappa"] == 1
    assert_array_equal(only_labels("new-out"), only_labels("old-out"))

    run("fit", "old", *STACK, "-k", 3, "--set", "product_scale=false", "-o", "stored.json")
    document = json.loads(Path("stored.json").read_text())
    del document["settings"]["product_scale"]
    Path("stored.json").write_text(json.dumps(document))
    colorseg.Model.load("stored.json").save("saved again.json")
    expected = colorseg.segment(dim[..., :4] + np.uint16(1000), model=colorseg.Model.load("stored.json")).labels
    assert (expected != only_labels("old-out")).any()
    for model in ("stored.json", "saved again.json"):
        run("segment", "new", "--model", model, "-o", "labels.tif")
        assert_array_equal(load("labels.tif"), expected)


def test_a_result_is_redone_when_the_metadata_changes(run):
    write_sentinel("a.SAFE", BANDS, "2A", 1000)
    command = "segment", "a.SAFE", *STACK, "-k", 3, "-o", "out"
    run(*command)
    before, metadata = rows("out/clusters.csv"), Path("a.SAFE/MTD_MSIL2A.xml")
    assert "1 unchanged" in run(*command).stderr
    metadata.write_text(metadata.read_text().replace("-1000", "0"))
    run(*command)
    assert rows("out/clusters.csv") != before
    metadata.write_text(metadata.read_text()[:200])
    assert "MTD_MSIL2A.xml: it is incomplete" in run(*command, code=1).stderr


def write_mtl(path, groups):
    def lines(fields, form):
        return "".join(form.format(key, value) for key, value in fields.items())

    if path.endswith("json"):
        text = json.dumps({"LANDSAT_METADATA_FILE": groups})
    else:
        field = "  {0} = {1}\n" if path.endswith("txt") else "<{0}>{1}</{0}>"
        group = "GROUP = {0}\n{1}END_GROUP = {0}\n" if path.endswith("txt") else field
        inside = lines({name: lines(fields, field) for name, fields in groups.items()}, group)
        text = group.format("LANDSAT_METADATA_FILE", inside)
    Path(path).write_text(text)


@pytest.mark.parametrize("form", ["txt", "xml", "json"])
@pytest.mark.parametrize("level", [1, 2])
def test_landsat_bands_are_reflectance_and_a_thermal_one_stays_in_proportion(run, form, level):
    groups = {
        "IMAGE_ATTRIBUTES": {"SUN_ELEVATION": "40.0"},
        "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS": {
            "REFLECTANCE_MULT_BAND_4": "2.75e-05",
            "REFLECTANCE_ADD_BAND_4": -0.2,
        },
        "LEVEL1_RADIOMETRIC_RESCALING": {"REFLECTANCE_MULT_BAND_4": "2.0000E-05", "REFLECTANCE_ADD_BAND_4": "-0.1"},
    }
    write_mtl(f"{LANDSAT}_MTL.{form}", {name: group for name, group in groups.items() if level == 2 or "2" not in name})
    endings = ("_B4", "_B10") if level == 1 else ("_SR_B4", "_ST_B10")
    paths = [write_scene(f"{LANDSAT}{ending}.TIF", BANDS[..., 0] * 10) for ending in endings]
    values = BANDS[..., 0] * 10.0
    red = values * 2.75e-5 - 0.2 if level == 2 else (values * 2e-5 - 0.1) / math.sin(math.radians(40))
    assert_allclose(shown(paths).whole().pixels, np.dstack([red, values / 65535]), atol=1e-6)
    assert colorseg.read(paths).depth == shown(paths[1]).depth == "uint16"


def test_a_scale_is_never_applied_twice_and_a_cut_mtl_is_refused(run):
    fields = {"REFLECTANCE_MULT_BAND_4": 2.75e-05, "REFLECTANCE_ADD_BAND_4": -0.2}
    for pixels, declared in ((PARTS / np.float32(4), {}), (PARTS, {"scales": [0.25]}), (PARTS, {})):
        path = write_scene("a_B4.tif", pixels, declare=declared)  # which makes GDAL delete the metadata
        write_mtl("a_MTL.txt", {"LEVEL2_SURFACE_REFLECTANCE_PARAMETERS": fields})
        expected = PARTS / 4 if declared or pixels.dtype.kind == "f" else PARTS * 2.75e-5 - 0.2
        assert_allclose(shown(path).whole().pixels[..., 0], expected, atol=1e-6)
    os.truncate("a_MTL.txt", 90)
    with pytest.raises(InputError, match=r"a_MTL\.txt: the file is cut short"):
        shown(path)
