"""Label GeoTIFFs open in a GIS with colors, class names and overviews."""

import os
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from gis import PARTS, reflectance, write_scene
from helpers import PALETTE, column
from numpy.testing import assert_array_equal

import colorseg_cli as colorseg
from colorseg_cli.reading.image import read_image
from colorseg_cli.support.signature import is_signed
from colorseg_cli.writing.class_colors import class_color
from colorseg_cli.writing.geotiff import write_labels

NAMES = ["water", "Wald & <Gehölz>", "soil"]


def legend(path):
    """Ask GDAL for the class names; it writes them into a VRT of the file."""
    rasterio.shutil.copy(path, "legend.vrt", driver="VRT")
    band = ElementTree.parse("legend.vrt")
    return [each.text for each in band.iter("Category")][1:], [row[1].text for row in band.iter("Row")]


def test_a_models_classes_have_their_names_and_colors(run):
    write_scene("a.tif", reflectance())
    write_scene("truth.tif", PARTS)
    run("fit", "a.tif", "--truth", "truth.tif", "--names", ",".join(NAMES), "-k", 3, "-o", "m.json")
    for output, path in (("out", "out/labels/a.tif"), ("one.tif", "one.tif")):
        run("segment", "a.tif", "--model", "m.json", "-o", output)
        assert legend(path) == (NAMES, NAMES)
        assert read_image(path, 1, raw=True).class_names == tuple(enumerate(NAMES, 1))
        with rasterio.open(path) as labels:
            assert [bytes(labels.colormap(1)[label][:3]) for label in (1, 2, 3)] == list(map(class_color, (1, 2, 3)))
    assert column("out/clusters.csv", "hectares", float) == pytest.approx(np.bincount(PARTS.ravel())[1:] * 0.06)
    for output, path in (("out", "out/labels/a.tif"), ("one.tif", "one.tif")):
        run("segment", "a.tif", "-k", 2, "-o", output, "--force")
        assert not os.path.exists(f"{path}.aux.xml")


@pytest.mark.parametrize(("dtype", "highest"), [("uint8", 3), ("uint16", 999)])
def test_overviews_show_the_labels(run, dtype, highest):
    labels = np.random.default_rng(0).integers(0, highest + 1, (530, 1030)).astype(dtype)
    raster, colors = colorseg.read(write_scene("a.tif", labels)), np.resize(PALETTE, (highest, 3))
    with open("labels.tif", "wb") as file:
        write_labels(file, raster, labels.__getitem__, labels.dtype, colors)
    assert is_signed("labels.tif")
    with rasterio.open("labels.tif") as written:
        assert (written.overviews(1), written.colormap(1)[highest]) == ([4, 16], (*colors[-1], 255))
        assert_array_equal(written.read(1), labels)
    for level, step in enumerate((4, 16)):
        with rasterio.open("labels.tif", overview_level=level) as overview:
            assert_array_equal(overview.read(1), labels[::step, ::step])
