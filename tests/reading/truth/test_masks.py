"""Masks that combine, exclude values and test bits."""

from pathlib import Path

import numpy as np
import pytest
from drawn import SHAPE, boxes, geojson, ring
from gis import with_data, write_scene
from helpers import load, save, scene
from numpy.testing import assert_array_equal

import colorseg_cli as colorseg
from colorseg_cli.errors import ColorsegError

IMAGE, _ = scene()
QUALITY = np.random.default_rng(0).integers(0, 32, SHAPE)
LEFT, TOP = boxes((255, 0, 0, 48, 64)), boxes((255, 0, 0, 96, 32))


@pytest.fixture(autouse=True)
def images(run):
    save("in/a.png", IMAGE)
    write_scene("a.tif", IMAGE)


def passing(mask, values=(), image="a.tif"):
    return with_data(colorseg.read(image, mask=mask, mask_values=values))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "uint32", "float32"])
def test_every_form_of_values(dtype):
    write_scene("q.tif", QUALITY.astype(dtype), nodata=5)
    forms = {
        "4,5,6": np.isin(QUALITY, [4, 6]),
        "not:3,8,9": ~np.isin(QUALITY, [3, 8, 9]),
        "clear-bits:1,3,4": QUALITY & 0b11010 == 0,
        "any": QUALITY != 0,
    }
    for values, expected in forms.items():
        assert_array_equal(passing("q.tif", values), expected & (QUALITY != 5))
    with pytest.raises(ColorsegError, match="--mask-values any"):
        passing("q.tif")


def test_the_highest_bit_of_a_signed_band():
    write_scene("q.tif", np.where(LEFT, -32768, 1).astype("int16"))
    assert_array_equal(passing("q.tif", "clear-bits:15"), LEFT == 0)


@pytest.mark.parametrize(
    ("values", "cause"),
    [("clear-bits:8", "bits 0 to 7"), ("clear-bits:cloud", "numbers of bits"), ("not:", "one value"), ("sea", "names")],
)
def test_values_that_cannot_be_meant_are_refused(values, cause):
    write_scene("q.tif", LEFT)
    with pytest.raises(ColorsegError, match=cause):
        passing("q.tif", values)


def test_a_quality_band_is_known_also_where_the_image_sees_one_value_of_it():
    write_scene("q.tif", np.hstack([np.full(SHAPE, 22280), np.full(SHAPE, 21824)]).astype("uint16"))
    with pytest.raises(ColorsegError, match="several values"):
        passing("q.tif")


def test_shapes_and_paint_can_be_excluded():
    def clouds(*box):
        return geojson("m.geojson", ({"class": "cloud"}, "Polygon", [ring(*box)]))

    save("m.png", np.dstack([LEFT] * 4))
    assert_array_equal(passing("m.png", "not:#ffffff", "in/a.png"), LEFT == 0)
    assert_array_equal(passing(clouds(0, 0, 48, 64), "not:Cloud", "in/a.png"), LEFT == 0)
    assert passing(clouds(200, 0, 300, 64), "not:cloud", "in/a.png").all()
    with pytest.raises(ColorsegError, match="no class clouds"):
        passing("m.geojson", "not:clouds", "in/a.png")


def test_masks_combine_and_the_config_repeats_them(run):
    save("left/a_roi.png", LEFT)
    save("top/a.png", TOP)
    both = "--masks", "left", "--masks", "top", "--mask-suffix", "_roi", "-k", 1
    run("segment", "in", *both, "-o", "out")
    assert_array_equal(load("out/labels/a.png"), (LEFT & TOP) > 0)
    run("segment", "in", *both, "--mask-values", "any", "--mask-values", "not:255", "-o", "out")
    run("segment", "in", "-c", "out/config.yaml", "-o", "again")
    for folder in ("out", "again"):
        assert_array_equal(load(f"{folder}/labels/a.png"), (LEFT & ~TOP) > 0)
    assert_array_equal(passing(["left/a_roi.png", "top"], [[0], "any"], "in/a.png"), (~LEFT & TOP) > 0)

    Path("top/a.png").rename("top/b.png")
    assert "no mask named a.*" in run("segment", "in", *both, "-o", "third", code=1).stderr


def test_a_model_notices_that_its_masks_are_missing(run):
    save("left/a.png", LEFT), save("top/a.png", TOP)
    masks = "--masks left --mask-values 255 --masks top"
    run("fit", "in", *masks.split(), "-k", 2, "-o", "m.json")
    assert colorseg.Model.load("m.json").masks == ("255", "")
    for number, given in enumerate([masks, "", "--masks left --mask-values 255", "--masks left --masks top"]):
        said = run("segment", "in", "--model", "m.json", *given.split(), "-o", f"out{number}", "-q").stderr
        assert ("--masks ... --mask-values 255 --masks ..." in said) == (given != masks)
