"""Georeferenced and streamed TIFFs."""

import threading

import numpy as np
import pytest
import rasterio
from gis import write_scene
from helpers import ROOT, column, contents, load, save_tiff, scene
from numpy.testing import assert_array_equal
from rasterio.transform import Affine

import colorseg_cli as colorseg
from colorseg_cli.reading import image as reader
from colorseg_cli.reading import raster
from colorseg_cli.reading.block import Block
from colorseg_cli.support.parallel import working
from colorseg_cli.support.signature import is_signed
from colorseg_cli.writing import geotiff, previews

PHOTO = load(ROOT / "sample_images/photos/coffee.jpg")[:397, :595]
LAYOUTS = {
    "tiles": {"tiled": True, "blockxsize": 64, "blockysize": 48, "compress": "deflate", "predictor": 2},
    "strips": {"blockysize": 7, "compress": "lzw"},
    "planes": {"tiled": True, "interleave": "band", "compress": "zstd"},
    "plain": {"interleave": "band", "endianness": "big"},
    "sparse": {"tiled": True, "blockxsize": 32, "blockysize": 32, "sparse_ok": True},
}


@pytest.mark.parametrize(
    ("crs", "transform", "area"),
    [
        ("EPSG:32633", Affine(30, 0, 400000, 0, -20, 5000000), 600),
        ("+proj=aea +lat_1=29 +lat_2=45 +lon_0=-96 +datum=WGS84", Affine(3, 4, 100, 4, -3, 200), 25),
        ("EPSG:4326", Affine(0.01, 0, 10, 0, -0.01, 50), 802_400),
    ],
)
def test_georeferenced_in_georeferenced_out(run, crs, transform, area):
    image, parts = scene()
    pixels = np.dstack([image, image // 2]) * np.int16(30)
    pixels[:5], parts[:5] = -9999, 0
    run("segment", write_scene("a.tif", pixels, crs, transform, nodata=-9999), "-o", "out", "--set", "memberships=true")
    with (
        rasterio.open("a.tif") as source,
        rasterio.open("out/labels/a.tif") as labels,
        rasterio.open("out/memberships/a.tif") as fuzzy,
    ):
        assert (labels.crs, labels.transform, labels.nodata) == (source.crs, source.transform, 0)
        assert (labels.profile["tiled"], labels.profile["compress"]) == (True, "deflate")
        assert_array_equal(labels.read(1) == 0, parts == 0)
        assert colorseg.evaluate(labels.read(1), parts)["kappa"] == 1
        assert (fuzzy.count, fuzzy.transform) == (3, source.transform)
    expected = [count * area for count in column("out/clusters.csv", "pixels", int)]
    assert column("out/clusters.csv", "area", float) == pytest.approx(expected, rel=0.005 if "4326" in crs else 0)


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        *((layout, ["-c", "landcover", "--set", "min_region=12"]) for layout in LAYOUTS),
        ("tiles", ["--set", "memberships=true"]),
        ("strips", ["-c", "regions", "--set", "preview=boundaries"]),
        ("planes", ["-k", 3, "--set", "bands=3,1", "--set", "smoothing=3"]),
    ],
)
def test_streamed_and_in_memory_results_are_equal(run, monkeypatch, layout, options):
    pixels = PHOTO * np.uint16(40)
    pixels[40:130, 20:200] = 0
    write_scene("a.tif", pixels, nodata=0, **LAYOUTS[layout])
    run("segment", "a.tif", *options, "-o", "memory")
    monkeypatch.setattr(reader, "STREAM_ABOVE", 0)
    monkeypatch.setattr(raster, "BLOCK_PIXELS", 20_000)
    assert colorseg.read("a.tif").streamed
    run("segment", "a.tif", *options, "-o", "streamed", "-j", 3)
    assert_array_equal(load("streamed/previews/a.png"), load("memory/previews/a.png"))
    assert {**contents("streamed"), "previews/a.png": 0} == {**contents("memory"), "previews/a.png": 0}


@pytest.mark.parametrize("stream_above", [0, 1 << 30])
@pytest.mark.parametrize(
    "options",
    [
        {"compress": "lerc", "nodata": np.nan},
        {"compress": "lerc_zstd", "nodata": np.nan, "tiled": True, "interleave": "band"},
        {"sparse_ok": True, "blockysize": 10, "nodata": float(np.finfo(np.float32).min)},
        {},
    ],
)
def test_gdals_other_ways_to_say_no_data(run, monkeypatch, options, stream_above):
    monkeypatch.setattr(reader, "STREAM_ABOVE", stream_above)
    image, parts = scene()
    pixels = image / np.float32(255)
    pixels[:25], parts[:25] = options.get("nodata", 1), 0
    write_scene("a.tif", pixels, **options)
    if not options:
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open("a.tif", "r+") as file:
            file.write_mask(parts > 0)
    run("segment", "a.tif", "-o", "labels.tif")
    assert_array_equal(load("labels.tif"), parts)


def test_a_streamed_image_has_no_pixel_limit_and_a_reduced_preview(run, monkeypatch):
    monkeypatch.setattr(reader, "STREAM_ABOVE", 0)
    monkeypatch.setattr(previews, "STREAMED_SIDE", 200)
    run("segment", save_tiff("a.tif", PHOTO, tile=(64, 64)), "--set", "max_megapixels=0.05", "-o", "out")
    result = colorseg.segment(PHOTO)
    assert_array_equal(load("out/labels/a.png"), result.labels)
    assert_array_equal(load("out/previews/a.png"), result.colors[result.labels[::3, ::3] - 1])


def test_a_bigtiff_with_many_tiles_is_still_signed(run, monkeypatch):
    monkeypatch.setattr(geotiff, "TILE", 16)
    monkeypatch.setattr(geotiff, "CLASSIC_LIMIT", 0)
    run("segment", write_scene("a.tif", PHOTO), "-o", "labels.tif")
    assert is_signed("labels.tif")


@pytest.mark.parametrize("threads", [1, 3])
def test_blocks_with_halos_decode_each_row_once(threads):
    """A barrier keeps the threads in step. One that fell far behind would have to decode its rows again."""
    pixels, decoded = np.arange(1920, dtype=np.uint16).repeat(30).reshape(1920, 30, 1), []
    streamed = raster.Raster(1920, 30, 1, "uint16", lambda rows: decoded.append(rows) or Block(pixels[rows], None), 64)
    barrier = threading.Barrier(threads, timeout=60)

    def visit(rows, block):
        barrier.wait()
        return rows, block.pixels[:, 0, 0]

    with working(threads=threads):
        for rows, block in streamed.map(visit, halo=3, step=64):
            assert block.tolist() == list(range(max(rows.start - 3, 0), min(rows.stop + 3, 1920)))
    assert sorted(rows.start for rows in decoded) == list(range(0, 1920, 64))


def test_rows_stay_buffered_whichever_thread_comes_first():
    decoded = []
    streamed = raster.Raster(576, 1, 1, "uint8", lambda rows: decoded.append(rows) or Block(PHOTO[:64], None), 64)
    with working(threads=3):
        buffered = streamed.buffered()
    for block in (0, 1, 2, 5, 4, 3, 8, 7, 6):
        buffered.read(slice(max(64 * block - 1, 0), min(64 * block + 65, 576)))
    assert len(decoded) == 9
