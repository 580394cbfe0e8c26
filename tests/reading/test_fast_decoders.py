"""Our shortcuts for PNG and for GeoTIFF give what the usual decoders give."""

import imagecodecs
import numpy as np
import pytest
import rasterio
from gis import write_scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from colorseg_cli.reading.image import read_stored
from colorseg_cli.reading.photo import inflated
from colorseg_cli.reading.stored import ReadMode


@pytest.mark.parametrize(("dtype", "bands"), [("uint8", 1), ("uint8", 3), ("uint16", 4)])
def test_a_png_without_its_compression(dtype, bands):
    data = bytes(imagecodecs.png_encode(np.random.default_rng(0).integers(0, 99, (200, 300, bands)).astype(dtype)))
    assert len(inflated(data)) > len(data)
    assert_array_equal(imagecodecs.png_decode(inflated(data)), imagecodecs.png_decode(data))
    for damaged in (data[:-2000], data[:9000] + b"???" + data[9003:]):
        assert inflated(damaged) is damaged


@given(
    dtype=st.sampled_from(["uint8", "int8", "uint16", "int16", "int32", "float32", "float64"]),
    bands=st.sampled_from([1, 3, 5]),
    options=st.fixed_dictionaries(
        {"predictor": st.integers(1, 3), "endianness": st.sampled_from(["little", "big"]), "tiled": st.booleans()}
    ),
    rows=st.sets(st.integers(0, 70), min_size=2, max_size=2),
)
def test_a_deflated_scene_is_read_as_gdal_reads_it(run, dtype, bands, options, rows):
    pixels, rows = np.random.default_rng(0).uniform(0, 127, (70, 50, bands)).astype(dtype), slice(*sorted(rows))
    options["predictor"] = min(options["predictor"], 3 if "float" in dtype else 2)
    write_scene("a.tif", pixels, compress="deflate", blockxsize=32, blockysize=16, **options)
    stored = read_stored("a.tif", ReadMode(1, 0))
    with rasterio.open("a.tif") as dataset:
        assert_array_equal(stored.read(rows, [bands - 1, 0]).pixels, np.dstack(dataset.read([bands, 1]))[rows])
