"""Georeferenced files mean what they mean to GDAL."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from gis import HOLE, PARTS, PLACE, reflectance, with_data, write_scene, write_vrt
from helpers import PALETTE, ROOT, column, load, save, save_tiff
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT

import colorseg_cli as colorseg
from colorseg_cli.errors import InputError
from colorseg_cli.reading import image as reader
from colorseg_cli.reading import scene
from colorseg_cli.reading.grid import Grid
from colorseg_cli.reading.image import read_image
from colorseg_cli.reading.sidecars import possible_sidecars, sidecars_of
from colorseg_cli.support.parallel import working

BANDS, RGB = reflectance(), PALETTE[PARTS - 1]
WORLD = "30\n0\n0\n-20\n400015\n4999990\n"
LOSSLESS_JP2 = {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100}


@pytest.fixture(params=["in memory", "streamed"])
def both_ways(request, run, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(reader, "STREAM_ABOVE", 0)
        monkeypatch.setattr(scene, "READ_BYTES", 0)


def all_bands(source):
    return [(source, number) for number in range(1, 6)]


def warped_vrt(path):
    with rasterio.open(write_scene(os.path.abspath("parts/a.tif"), BANDS)) as source, WarpedVRT(source) as view:
        rasterio.shutil.copy(view, path, driver="VRT")
    return path


def with_sidecar(path, name, text):
    Path(name).write_text(text)
    return path


def renamed(path):
    os.rename(write_scene("plain.tif", BANDS), path)
    return path


SCENES = {
    "plain.tif": lambda p: write_scene(p, BANDS),
    "cloud optimized.tif": lambda p: write_scene(p, BANDS, driver="COG", blocksize=32),
    "sentinel.jp2": lambda p: write_scene(p, BANDS, **LOSSLESS_JP2),
    "gml.jp2": lambda p: write_scene(p, BANDS, geojp2=False, **LOSSLESS_JP2),
    "envi.dat": lambda p: write_scene(p, BANDS, driver="ENVI", interleave="bil"),
    "envi": lambda p: write_scene(p, BANDS, driver="ENVI"),
    "envi.img": lambda p: write_scene(p, BANDS, driver="ENVI", suffix="add"),
    "esri.bil": lambda p: write_scene(p, BANDS, driver="EHdr"),
    "erdas.img": lambda p: write_scene(p, BANDS, driver="HFA"),
    "stack.vrt": lambda p: write_vrt(p, *all_bands(write_scene("parts/a.tif", BANDS))),
    "of envi.vrt": lambda p: write_vrt(p, *all_bands(write_scene("parts/a.dat", BANDS, driver="ENVI"))),
    "nested.vrt": lambda p: write_vrt(p, *all_bands(SCENES["stack.vrt"]("inner.vrt"))),
    "odd source.vrt": lambda p: write_vrt(p, *all_bands(renamed("why?.tif"))),
    "warped.vrt": warped_vrt,
    "world.tif": lambda p: with_sidecar(save_tiff(p, BANDS, "minisblack", planarconfig="contig"), "world.tfw", WORLD),
    "caf\udce9 <1>.tif": renamed,
    "zip:a!b.tif": renamed,
}


@pytest.mark.parametrize("name", SCENES)
def test_a_scene_in_every_format(both_ways, name):
    raster = colorseg.read(SCENES[name](name))
    assert_array_equal(np.concatenate(list(raster.map(lambda _, block: block.pixels, step=7))), BANDS)
    place = pickle.loads(pickle.dumps(raster.georeference))
    assert place.transform.almost_equals(PLACE)
    assert place.crs is None if "world" in name else place.crs.to_epsg() == 32633


@pytest.mark.parametrize("name", ["plain.tif", "sentinel.jp2", "envi.dat", "esri.bil", "erdas.img", "stack.vrt"])
def test_a_cut_off_scene_fails(run, name):
    os.truncate(SCENES[name](name), os.path.getsize(name) * 2 // 3)
    with pytest.raises(InputError, match=r"cut short|incomplete"):
        colorseg.read(name)


@pytest.mark.parametrize(("name", "world"), [("a.png", "a.pgw"), ("a.jpg", "a.JGW"), ("a.bmp", "a.wld")])
def test_a_picture_with_a_world_file(run, name, world):
    raster = colorseg.read(with_sidecar(save(name, RGB, quality=100, subsampling=0), world, WORLD))
    assert raster.georeference.transform == PLACE
    assert_allclose(raster.whole().pixels, RGB, atol=4)
    os.truncate(name, os.path.getsize(name) * 2 // 3)
    with pytest.raises(InputError):
        colorseg.read(name)


def test_statistics_beside_a_picture_change_nothing(run):
    save_tiff("a.tif", np.moveaxis(RGB, 2, 0), None, imagej=True, metadata={"axes": "CYX"})
    raster = colorseg.read(with_sidecar("a.tif", "a.tif.aux.xml", "<PAMDataset><Metadata/></PAMDataset>"))
    assert (raster.bands, raster.georeference) == (3, None)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("world.tif", {"world.tfw"}), ("envi.dat", {"envi.hdr"}), ("nested.vrt", {"inner.vrt", "parts/a.tif"})],
)
def test_every_file_that_a_read_depends_on_is_listed(run, name, expected):
    path = os.path.abspath(SCENES[name](name))
    for siblings in (None, possible_sidecars(".")):
        listed = {os.path.relpath(file) for file in sidecars_of(path, siblings)}
        assert listed - {f"{name}.aux.xml"} == expected


def test_a_vrt_with_a_missing_source_or_a_loop_fails(run):
    with pytest.raises(InputError, match=r"gone\.tif: there is no such file"):
        colorseg.read(write_vrt("a.vrt", ("gone.tif", 1)))
    with pytest.raises(InputError, match="loop"):
        colorseg.read(write_vrt("a.vrt", ("a.vrt", 1)))


@pytest.mark.parametrize(("dtype", "fill"), [("uint16", 0), ("int16", -1), ("float32", 0.1), ("float64", np.nan)])
def test_only_the_chosen_bands_decide_what_is_data(both_ways, dtype, fill):
    pixels = reflectance(dtype)
    pixels[HOLE, 3] = fill
    raster = colorseg.read(write_scene("a.tif", pixels, nodata=fill))
    assert_array_equal(with_data(raster), ~HOLE)
    assert_array_equal(with_data(raster.selected((4, 1), "auto")), ~HOLE)
    inside = raster.with_mask(colorseg.read(save("mask.png", PARTS > 1)))
    assert_array_equal(with_data(inside.selected((1, 2, 3), "auto")), PARTS > 1)
    if fill == fill:
        undeclared = colorseg.read(write_scene("b.tif", pixels))
        assert_array_equal(with_data(undeclared.selected((3, 4), fill)), ~HOLE)
        assert with_data(undeclared.selected((3, 5), fill)).all()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_a_black_border_is_no_data_though_the_file_does_not_say_so(both_ways, dtype):
    pixels, border = (reflectance()[..., :3] // 16).astype(dtype), HOLE[::-1, ::-1]
    pixels[30:34, 40:44, :2] = 0
    raster = colorseg.read(write_scene("a.tif", pixels * ~border[..., None]))
    assert_array_equal(with_data(raster), ~border)
    assert with_data(raster.selected("all", "declared")).all()
    pixels[30:34, 40:44] = 0  # a shadow
    assert with_data(colorseg.read(write_scene("b.tif", pixels))).all()


def test_a_stored_model_gives_a_black_border_a_class_as_before(run):
    write_scene("a.tif", PALETTE[PARTS - 1] * ~HOLE[..., None])
    run("segment", "a.tif", "--model", ROOT / "tests/stored/v2/prototypes.json", "-c", "default", "-o", "labels.tif")
    assert load("labels.tif").all()


@pytest.mark.parametrize("bands", ["all", (2,), (3, 2)])
def test_a_saturated_color_is_still_a_color(run, bands):
    pixels = np.uint8([(255, 0, 0), (0, 0, 200), (9, 9, 9)])[PARTS - 1] * ~HOLE[..., None]
    assert_array_equal(with_data(colorseg.read(write_scene("a.tif", pixels, nodata=0)).selected(bands, "auto")), ~HOLE)
    assert_array_equal(with_data(colorseg.read(save("a.png", pixels)).selected(bands, 0)), ~HOLE)
    six_bands = colorseg.read(write_scene("b.tif", np.dstack([pixels, pixels]), nodata=0))
    assert_array_equal(with_data(six_bands.selected(bands, "auto")), (PARTS == 3) & ~HOLE)


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        *(("float32", fill) for fill in (9.96921e36, -3.4e38, 1e20, -9999, -999.9, 1e10, 99999)),
        *(("int16", fill) for fill in (-9999, -32768, -32767, 32767)),
        ("float64", -1.7e308),
        ("int32", -(2**31)),
        ("uint16", 65535),
    ],
)
def test_an_undeclared_fill_is_no_data(both_ways, dtype, fill):
    pixels = reflectance(dtype)
    pixels[HOLE, 1:] = fill
    raster = colorseg.read(write_scene("a.tif", pixels))
    assert_array_equal(with_data(raster), ~HOLE)
    assert with_data(raster.selected((1,), "auto")).all()


def test_a_usual_fill_among_its_like_is_data(run):
    depths = np.linspace(-11000, 10000, PARTS.size).astype(np.int16).reshape(PARTS.shape)
    depths[HOLE], depths[-1, :3] = -9999, (-999, 9999, -8888)
    assert with_data(colorseg.read(write_scene("sea.tif", depths))).all()
    overexposed = np.where(HOLE, 65535, BANDS[..., 0]).astype(np.uint16)
    assert with_data(colorseg.read(save("cells.tif", overexposed))).all()


def test_scale_and_offset_are_applied_after_nodata(both_ways):
    scales, offsets = [1e-4, 1e-4, 2e-4, 1, 1], [-0.1, 0, 0, 5, 0]
    write_scene("a.tif", BANDS * ~HOLE[..., None], declare={"scales": scales, "offsets": offsets})
    raster = colorseg.read("a.tif").selected((3, 1, 4), 0)
    assert (raster.depth, raster.scaled) == ("float", True)
    assert_array_equal(with_data(raster), ~HOLE)
    assert_allclose(raster.whole().pixels[~HOLE], (BANDS * scales + offsets)[~HOLE][:, [2, 0, 3]], atol=1e-6)
    assert_array_equal(read_image("a.tif", 1, raw=True).whole().pixels[~HOLE], BANDS[~HOLE])


FOURTH_BANDS = {
    "mask": (255 * ~HOLE, 3),
    "half transparent": (128 * ~HOLE, 3),
    "feathered": (np.clip(np.add.outer(np.arange(64), np.arange(96)) * 8 - 152, 0, 255), 3),
    "infrared": (np.array([0, 200, 90])[PARTS - 1], 4),
    "noisy infrared": (np.clip(BANDS[..., 3] // 15.7, 0, 255), 4),
}


@pytest.mark.parametrize("name", FOURTH_BANDS)
def test_a_fourth_band_is_alpha_only_if_it_looks_like_a_mask(both_ways, name):
    fourth, bands = FOURTH_BANDS[name]
    pixels = np.dstack([RGB, fourth]).astype(np.uint8)
    plain = (
        save_tiff(f"{index}.tif", each) for index, each in enumerate([pixels, pixels * np.uint16(257), pixels / 255])
    )
    for raster in map(colorseg.read, (write_scene("a.tif", pixels), *plain)):
        assert raster.bands == bands
        assert_array_equal(with_data(raster), ~HOLE | (bands == 4))


def test_infrared_beside_a_color_picture_has_its_own_gaps(run):
    pixels = np.dstack([RGB * np.uint8([1, 0, 1]), PARTS * ~HOLE])
    raster = colorseg.read(write_scene("a.tif", pixels, nodata=0))
    assert_array_equal(with_data(raster), ~HOLE)
    assert with_data(raster.selected((1, 2, 3), "auto")).all()


def test_a_mask_file_that_gdal_would_pass_over_is_named(run):
    save_tiff("a.tif.msk", PARTS, "minisblack")
    with pytest.raises(InputError, match=r"a\.tif\.msk"):
        colorseg.read(write_scene("a.tif", BANDS))


def test_threads_share_the_loading_of_a_scene(run, monkeypatch):
    monkeypatch.setattr(scene, "READ_BYTES", 0)
    with rasterio.open(write_scene("a.tif", BANDS, blockysize=5), "r+") as file:
        file.write_mask(~HOLE)
    rasterio.shutil.copy("a.tif", "a.vrt", driver="VRT")
    with working(threads=3):
        pixels, valid = colorseg.read("a.vrt").whole()
    assert_array_equal(pixels, BANDS)
    assert_array_equal(valid, ~HOLE)


def test_a_palette_gives_colors_and_its_nodata_is_an_index(both_ways):
    with rasterio.open(write_scene("a.tif", PARTS * ~HOLE, nodata=0), "r+") as file:
        file.write_colormap(1, dict(enumerate(map(tuple, PALETTE.tolist()), 1)))
    raster, raw = colorseg.read("a.tif"), read_image("a.tif", 1, raw=True)
    assert_array_equal(raster.whole().pixels[~HOLE], RGB[~HOLE])
    assert_array_equal(with_data(raster), ~HOLE)
    assert_array_equal(raw.palette[raw.whole().pixels[~HOLE, 0]], RGB[~HOLE])


def test_ground_control_points_pass_on_to_the_labels(run):
    points = [GroundControlPoint(y, x, 400000 + 30 * x, 5000000 - 20 * y) for y in (0, 64) for x in (0, 96)]
    run("segment", write_scene("a.tif", RGB, transform=None, gcps=points), "-k", 3, "-o", "out")
    with rasterio.open("out/labels/a.tif") as labels:
        assert ([point.x for point in labels.gcps[0]], labels.gcps[1]) == ([point.x for point in points], "EPSG:32633")
    assert sum(column("out/clusters.csv", "area", float)) == pytest.approx(600 * PARTS.size)


@pytest.mark.parametrize("crs", ["EPSG:32633", None])
@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32"])
def test_a_file_is_read_onto_another_grid(both_ways, crs, dtype):
    grid = colorseg.read(write_scene("image.tif", RGB, crs)).grid
    coarse = (PARTS * ~HOLE)[::2, 10::2].astype(dtype)
    write_scene("truth.tif", coarse, crs, Affine(60, 0, 400300, 0, -40, 5000000), nodata=0)
    placed = read_image("truth.tif", 1, raw=True, onto=grid)
    expected = np.pad(coarse.repeat(2, 0).repeat(2, 1), [(0, 0), (10, 0)])
    assert_array_equal(with_data(placed), expected > 0)
    assert_array_equal(placed.whole().pixels[..., 0] * with_data(placed), expected)


def test_a_file_is_reprojected_or_refused(run):
    grid = colorseg.read(write_scene("image.tif", RGB)).grid
    shifted = "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=0 +datum=WGS84"
    write_scene("near.tif", PARTS, shifted, Affine(30, 0, -100000, 0, -20, 5000000))
    assert_array_equal(read_image("near.tif", 1, raw=True, onto=grid).whole().pixels[..., 0], PARTS)
    assert read_image("near.tif", 1, onto=Grid((3, 3))).shape == PARTS.shape
    for crs, place in (("EPSG:32610", PLACE), ("EPSG:32633", Affine(30, 0, 400000 + 30 * 96, 0, -20, 5000000))):
        with pytest.raises(InputError, match="does not overlap"):
            read_image(write_scene("far.tif", PARTS, crs, place), 1, onto=grid)
