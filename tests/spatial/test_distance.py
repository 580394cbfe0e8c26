import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage

from colorseg_cli.spatial.distance import distance_to


@given(st.integers(0, 1000), st.tuples(st.integers(1, 60), st.integers(1, 600)), st.sampled_from([1, 5, 500]))
def test_distances_are_scipys(seed, shape, count):
    targets = np.zeros(shape, bool)
    targets.flat[np.random.default_rng(seed).integers(targets.size, size=count)] = True
    assert_allclose(distance_to(targets), ndimage.distance_transform_edt(~targets), rtol=1e-6)
