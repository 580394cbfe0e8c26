"""Georeferenced tiles as one scene."""

import os
from pathlib import Path

import numpy as np
import pytest
import rasterio
from gis import HOLE, PARTS, PLACE, reflectance, with_data, write_scene
from helpers import PALETTE, column, load, save, scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from rasterio.transform import Affine
from rasterio.warp import calculate_default_transform, reproject

import colorseg_cli as colorseg
from colorseg_cli.errors import InputError
from colorseg_cli.reading import image as reader
from colorseg_cli.reading import mosaic

RGB = scene(noise=4)[0]
CORNERS = [(0, 0), (0, 36), (24, 0), (24, 36)]


def tile(path, pixels, top, left, height=40, width=60, **options):
    place = PLACE * Affine.translation(left, top)
    return write_scene(path, pixels[top : top + height, left : left + width], transform=place, **options)


def tiles(folder="flight", pixels=RGB, ending=""):
    return [tile(f"{folder}/{top}-{left}{ending}.tif", pixels, top, left) for top, left in CORNERS]


@given(
    boxes=st.lists(st.tuples(st.integers(0, 50), st.integers(0, 80), st.integers(1, 40)), min_size=1, max_size=4),
    streamed=st.booleans(),
)
def test_a_pixel_comes_from_the_first_tile_with_data(run, monkeypatch, boxes, streamed):
    monkeypatch.setattr(reader, "STREAM_ABOVE", 0 if streamed else 1 << 30)
    monkeypatch.setattr(mosaic, "MOST_ROWS", 7)
    expected, covered, paths = np.zeros(PARTS.shape, np.uint16), np.zeros(PARTS.shape, bool), []
    for index, (top, left, side) in enumerate(boxes):
        pixels = np.random.default_rng(index).integers(0, 3, PARTS.shape).astype(np.uint16) * (index + 1)
        paths.append(tile(f"{index}.tif", pixels, top, left, side, side, nodata=0 if index % 2 else None))
        window = np.s_[top : top + side, left : left + side]
        expected[window], covered[window] = np.where(expected > 0, expected, pixels)[window], True
    rows, columns = (np.flatnonzero(covered.any(axis=axis)) for axis in (1, 0))
    expected = expected[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    raster = colorseg.read(paths, mosaic=True).selected("all", 0)
    assert raster.georeference.transform == PLACE * Affine.translation(columns[0], rows[0])
    assert_array_equal(np.vstack(list(raster.map(lambda _, block: block.pixels[..., 0]))), expected)
    assert_array_equal(with_data(raster), expected > 0)


@pytest.mark.parametrize("stream_above", [0, 1 << 30])
def test_tiles_give_the_result_of_the_whole_scene_and_follow_changes(run, monkeypatch, stream_above):
    monkeypatch.setattr(reader, "STREAM_ABOVE", stream_above)
    paths = tiles()
    run("segment", "flight", "--mosaic", "-k", 3, "-o", "out")
    assert column("out/images.csv", "image") == ["flight"]
    assert_array_equal(load("out/labels/flight.tif"), colorseg.segment(RGB, clusters=3).labels)
    assert sum(column("out/clusters.csv", "area", float)) == PARTS.size * 600
    assert "1 unchanged" in run("segment", "flight", "-c", "out/config.yaml", "-o", "out").stderr
    assert run("measure", "out", "--objects", 3, "-o", "out", "-q").stderr == ""
    assert all(column("out/objects.csv", "color"))
    assert run("review", "out", "-q").stderr == ""
    for gone, lost in ((3, 24 * 36), (0, 2 * 24 * 36)):
        os.unlink(paths[gone])
        run("segment", "flight", "--mosaic", "-k", 3, "-o", "out")
        assert column("out/images.csv", "image") == ["flight"]
        assert sum(column("out/clusters.csv", "pixels", int)) == PARTS.size - lost


def test_a_mosaic_of_band_files_is_fitted_and_labeled(run):
    for band in range(3):
        tiles("in", reflectance()[..., band], f"_B{band}")
    truth = write_scene("truth.tif", PARTS)
    run("fit", "in", "--mosaic", "--stack", "_B0,_B1,_B2", "--truth", truth, "-k", 3, "-o", "model.json")
    run("segment", "in", "--mosaic", "--model", "model.json", "-o", "labels.tif")
    assert_array_equal(load("labels.tif"), PARTS)


def test_a_transparent_border_shows_the_tile_below(run):
    over = np.dstack([RGB * ~HOLE[..., None], ~HOLE * np.uint8(255)])
    paths = [write_scene("a.png", over, driver="PNG"), tile("b.tif", RGB, 0, 0)]
    block = colorseg.read(paths, mosaic=True).whole()
    assert block.valid is None
    assert_array_equal(block.pixels, RGB)


def test_tiles_on_other_grids_meet_on_the_finest(run):
    coarse = write_scene("a.tif", PARTS[:32:2, ::2], transform=PLACE * Affine.scale(2))
    bounds = rasterio.transform.array_bounds(64, 96, PLACE)
    place, width, height = calculate_default_transform("EPSG:32633", "EPSG:4326", 96, 64, *bounds)
    turned = np.zeros((height, width), np.uint8)
    reproject(PARTS, turned, PLACE, src_crs="EPSG:32633", dst_transform=place, dst_crs="EPSG:4326")
    paths = [coarse, write_scene("b.tif", turned, "EPSG:4326", place, nodata=0), tile("c.tif", PARTS, 0, 0)]
    raster = colorseg.read(paths, mosaic=True)
    left, top = (round(at) for at in ~raster.georeference.transform * (PLACE.c, PLACE.f))
    assert raster.georeference.transform * Affine.translation(left, top) == PLACE
    found = raster.whole().pixels[top : top + 64, left : left + 96, 0]
    assert_array_equal(found[:40, :60], PARTS[:40, :60])
    assert (found == PARTS).mean() > 0.97


ODD = {
    r"tile b\.png: it has no georeference": lambda: save("b.png", RGB),
    r"tile a\.tif has 3 band\(s\) of uint8, but tile b\.tif has 1": lambda: write_scene("b.tif", PARTS),
    "a mosaic of each site": lambda: write_scene("b.tif", RGB, transform=PLACE * Affine.translation(3e4, 3e4)),
}


@pytest.mark.parametrize("cause", ODD)
def test_tiles_that_make_no_scene(run, cause):
    with pytest.raises(InputError, match=cause):
        colorseg.read([write_scene("a.tif", RGB), ODD[cause]()], mosaic=True)


def test_each_tile_has_its_own_mask_and_fills_the_others_clouds(run):
    clear = np.ones(PARTS.shape, np.uint8)
    for name, left, cloud in (("a", 0, slice(50, 60)), ("b", 32, slice(90, 96))):
        tile(f"in/{name}.tif", PALETTE[PARTS - 1], 0, left, 64, 64)
        clouded = clear.copy()
        clouded[:, cloud] = 9
        tile(f"qa/{name}.tif", clouded, 0, left, 64, 64)
    options = "in", "--mosaic", "--masks", "qa", "--mask-values", "not:9", "-k", 3, "-o"
    run("segment", *options, "out")
    assert_array_equal(load("out/labels/in.tif"), PARTS * (np.arange(96) < 90))
    Path("qa/b.tif").unlink()
    assert "no mask named b.*" in run("segment", *options, "other", code=1).stderr
