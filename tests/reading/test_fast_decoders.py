"""Our shortcuts for LZW and PNG give what the usual decoders give."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers import scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from colorseg_cli.reading.lzw import decode_strips
from colorseg_cli.reading.photo import inflated
from colorseg_cli.reading.tiff_pages import Plane


def lzw_file(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, photometric="rgb", compression="lzw", **options)
    return file.getvalue()


def decoded(data):
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        return decode_strips(Plane.of(tiff.pages.first))


@given(
    shape=st.tuples(st.integers(1, 200), st.integers(1, 200), st.sampled_from([3, 4])),
    levels=st.sampled_from([1, 2, 9, 256, 65536]),
    options=st.fixed_dictionaries(
        {"rowsperstrip": st.integers(1, 200), "predictor": st.booleans(), "byteorder": st.sampled_from("<>")}
    ),
)
def test_lzw_gives_back_the_pixels(shape, levels, options):
    pixels = np.random.default_rng(0).integers(0, levels, shape).astype("uint8" if levels < 256 else "uint16")
    assert_array_equal(decoded(lzw_file(pixels, **options)), pixels)


def test_lzw_as_libtiff_writes_it():
    pixels, file = scene(noise=9, shape=(200, 300))[0], io.BytesIO()
    Image.fromarray(pixels).save(file, "TIFF", compression="tiff_lzw")
    assert_array_equal(decoded(file.getvalue()), pixels)


@pytest.mark.parametrize("filler", [0, 255])
def test_lzw_that_is_damaged_is_left_to_tifffile(filler):
    data = lzw_file(scene()[0])
    assert decoded(data[:-200] + bytes([filler]) * 200) is None


@pytest.mark.parametrize(("dtype", "bands"), [("uint8", 1), ("uint8", 3), ("uint16", 4)])
def test_a_png_without_its_compression(dtype, bands):
    data = bytes(imagecodecs.png_encode(np.random.default_rng(0).integers(0, 99, (200, 300, bands)).astype(dtype)))
    assert len(inflated(data)) > len(data)
    assert_array_equal(imagecodecs.png_decode(inflated(data)), imagecodecs.png_decode(data))
    for damaged in (data[:-2000], data[:9000] + b"???" + data[9003:]):
        assert inflated(damaged) is damaged
