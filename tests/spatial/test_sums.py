"""Color sums against NumPy's."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from colorseg_cli.spatial.sums import renumber, sum_colors

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(seeds, st.sampled_from([1, 3, 7, 14, 15, 40, 300]), st.sampled_from([1, 255, 5000]), st.booleans())
def test_sums_and_renumbering(random, count, size, saturated):
    labels, rgb = random.integers(0, count + 1, size).astype(np.uint16), random.integers(0, 256, (size, 3), np.uint8)
    if saturated:
        labels[:], rgb[:] = 1, 255
    sums = sum_colors(labels, rgb, count)
    assert_array_equal(sums.sums.T, [np.bincount(labels, values, count + 1)[1:] for values in (None, *rgb.T)])
    assert sums.squares == (rgb[labels > 0].astype(int) ** 2).sum()
    for dtype, limit in ((np.uint8, 16), (np.uint8, 256), (np.uint16, 65536)):
        numbers = random.integers(0, limit, count + 1, dtype)
        assert_array_equal(renumber(labels, numbers), numbers[labels])
