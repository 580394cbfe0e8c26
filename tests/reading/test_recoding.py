"""GeoTIFFs in codecs that GDAL lacks."""

import os

import numpy as np
import pytest
import tifffile
from gis import HOLE, PARTS, PLACE, reflectance, with_data, write_scene, write_vrt
from helpers import column, scene
from numpy.testing import assert_array_equal

from colorseg_cli.reading.image import read_image

CODECS = {"jpegxl": {"lossless": True}, "jpeg2000": {"reversible": True}}


def recoded(path, pixels, codec, *, nodata=None, **options):
    with tifffile.TiffFile(write_scene(path, pixels, nodata=nodata)) as tiff:
        tags = [(tag.code, tag.dtype, tag.count, tag.value, True) for tag in tiff.pages[0].tags if tag.code > 33000]
    if options.get("planarconfig") == "separate":
        pixels = np.moveaxis(pixels, 2, 0)
    tifffile.imwrite(path, pixels, compression=codec, extratags=tags, **{"compressionargs": CODECS[codec], **options})
    return path


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (np.tile(scene()[0], (5, 3, 1)), {"photometric": "rgb", "tile": (48, 48)}),
        (reflectance()[..., 0], {}),
        (reflectance(), {"photometric": "minisblack", "planarconfig": "separate"}),
    ],
)
def test_the_pixels_and_the_place_are_read(run, codec, pixels, options):
    raster = read_image(recoded("a.tif", pixels, codec, **options), 1)
    assert_array_equal(raster.whole().pixels, np.atleast_3d(pixels))
    assert (raster.georeference.transform, raster.georeference.crs.to_epsg()) == (PLACE, 32633)


def test_nodata_counts_also_through_a_vrt(run):
    pixels = reflectance()[..., 0] * ~HOLE
    assert_array_equal(with_data(read_image(recoded("a.tif", pixels, "jpegxl", nodata=0), 1)), ~HOLE)
    assert_array_equal(read_image(write_vrt("a.vrt", ("a.tif", 1)), 1).whole().pixels[..., 0], pixels)


def test_truth_is_used_unless_it_is_lossy(run):
    write_scene("labels/a.tif", PARTS)
    recoded("truth/a.tif", PARTS, "jpeg2000")
    run("evaluate", "labels", "--truth", "truth", "-o", "scores")
    assert column("scores/summary.csv", "accuracy", float) == [1]
    os.remove("truth/a.tif")
    recoded("truth/a.tif", PARTS, "jpeg2000", compressionargs={"reversible": False, "level": 40})
    assert "lossy" in run("evaluate", "labels", "--truth", "truth", "-o", "scores", code=1).stderr
