"""Real files in many formats. These tests skip without the data sets."""

from helpers import column, load


def test_every_public_format_sample(run, data):
    run("segment", data / "formats", "-k", 3, "-o", "out")
    assert column("out/images.csv", "status") == ["ok"] * 165
    assert (load("out/labels/rasterio/RGB.byte.tif") == 0).sum() == 184_823
