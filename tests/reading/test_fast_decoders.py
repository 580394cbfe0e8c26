"""Our shortcut for PNG gives what the usual decoder gives."""

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from colorseg_cli.reading.photo import inflated


@pytest.mark.parametrize(("dtype", "bands"), [("uint8", 1), ("uint8", 3), ("uint16", 4)])
def test_a_png_without_its_compression(dtype, bands):
    data = bytes(imagecodecs.png_encode(np.random.default_rng(0).integers(0, 99, (200, 300, bands)).astype(dtype)))
    assert len(inflated(data)) > len(data)
    assert_array_equal(imagecodecs.png_decode(inflated(data)), imagecodecs.png_decode(data))
    for damaged in (data[:-2000], data[:9000] + b"???" + data[9003:]):
        assert inflated(damaged) is damaged
