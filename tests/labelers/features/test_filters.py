"""The filter bank against plain twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from colorseg_cli.labelers.encoding import UNIT, Encoded
from colorseg_cli.labelers.features import filters
from colorseg_cli.labelers.features.filters import blur, features_at, interpolated, layout, pyramid

BINOMIAL = np.outer(*[np.array([1, 4, 6, 4, 1]) / 16] * 2)


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def features_of(planes, ys, xs, window=None, *, relative=False):
    encoded = Encoded((planes * UNIT).round().astype(np.int16), planes.mean(axis=(1, 2)), None)
    window = window or [slice(0, length) for length in planes.shape[1:]]
    return features_at(pyramid(encoded, *window, relative=relative), np.array(ys), np.array(xs))


def test_blur_is_the_binomial_filter():
    planes = noise(2, 9, 14)
    assert_allclose(blur(planes), ndimage.correlate(planes, BINOMIAL[None])[:, 2:-2, 2:-2], atol=1e-6)


def test_interpolation_is_bilinear_up_to_the_last_point():
    planes, ys, xs = noise(3, 5, 7), np.array([0, 1.25, 4, 3.5]), np.array([0, 6, 2.75, 0.1])
    expected = [ndimage.map_coordinates(plane, [ys, xs], order=1) for plane in planes]
    assert_allclose(interpolated(planes, ys, xs).T, expected, atol=1e-6)


def test_textures_are_those_of_the_hessian_and_the_structure_tensor():
    blurred, detail = noise(2, 3, 7, 7)
    plane = blurred[0].astype(float)
    down, across = (2 * part for part in np.gradient(plane))
    xy = np.gradient(np.gradient(plane, axis=0), axis=1)[3, 3]
    hessian = [[np.diff(plane[2:5, 3], 2)[0], xy], [xy, np.diff(plane[3, 2:5], 2)[0]]]

    def mean(values):
        return np.sum(values[1:-1, 1:-1] * BINOMIAL)

    weak, strong = np.linalg.eigvalsh([[mean(a * b) for a in (down, across)] for b in (down, across)])
    energies = np.array([weak + strong, mean(detail[0] ** 2), mean(np.square(detail[1:]).sum(axis=0))]) + filters.FLOOR
    slope, curvatures = np.hypot(down, across)[3, 3], 2 * np.linalg.eigvalsh(hessian)[::-1]
    expected = [slope, *curvatures, (strong - weak) / energies[0], *np.log(energies)]
    assert_allclose(filters._textures(blurred, detail).ravel(), expected, atol=1e-5)


def test_a_window_has_the_features_of_the_whole_image():
    planes, ys, xs = noise(3, 420, 40), [201, 233, 260], [3, 17, 30]
    window = slice(201, 261), slice(3, 31)
    assert_allclose(features_of(planes, ys, xs, window), features_of(planes, ys, xs), atol=1e-6)


@pytest.mark.parametrize("components", [1, 3, 9])
@pytest.mark.parametrize("relative", [False, True])
def test_the_layout_says_what_other_light_does(components, relative):
    planes, shift = noise(components, 20, 30), np.arange(1, components + 1, dtype=np.float32) / 4
    before, after = (
        features_of(each, [7], [9], relative=relative)[0] for each in (planes, planes + shift[:, None, None])
    )
    assert_allclose(after - before, shift @ layout(components, relative=relative).colors, atol=1e-3)
