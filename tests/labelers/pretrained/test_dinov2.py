import numpy as np
import pytest
from helpers import scene
from safetensors.numpy import load_file
from scipy.special import ndtr, softmax
from transformer import plain_features, random_tensors

from colorseg_cli.labelers.pretrained import dinov2
from colorseg_cli.labelers.pretrained.dinov2 import PATCH, backbone
from colorseg_cli.support.parallel import working


def noise(rows, columns):
    return np.random.default_rng(rows).integers(256, size=(rows * PATCH, columns * PATCH, 3), dtype=np.uint8)


@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (2, 7), (9, 4)])
def test_the_forward_pass_equals_its_plain_twin(tiny_backbone, monkeypatch, shape):
    monkeypatch.setattr(dinov2, "CHUNK", 10)
    image = noise(*shape)
    features = backbone().features(image)
    np.testing.assert_allclose(features, plain_features(random_tensors(), image), atol=1e-4)
    with working(threads=3):
        assert np.array_equal(backbone().features(image), features)


def test_gelu_is_exact_far_into_both_tails():
    x = np.concatenate([np.linspace(-12, 12, 2001), [-1e4, 1e4]]).astype(np.float32)
    result = x[None] * 0
    dinov2._gelu(result, x)
    np.testing.assert_allclose(result[0], x * ndtr(x), atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("spread", [0, 1, 30])
def test_attention_holds_for_scores_of_any_size(spread):
    queries, keys, values = np.random.default_rng(0).normal(size=(3, 2, 37, 64)).astype(np.float32)
    queries *= spread
    expected = softmax(queries.astype(float) @ keys.swapaxes(1, 2) / 8, axis=2) @ values
    np.testing.assert_allclose(dinov2._attend(queries, keys, values), np.hstack(list(expected)), atol=1e-4)


def test_the_real_weights_give_what_the_plain_twin_does(real_backbone):
    image = scene(noise=8, shape=(4 * PATCH, 6 * PATCH))[0]
    np.testing.assert_allclose(backbone().features(image), plain_features(load_file(real_backbone), image), atol=2e-3)


def test_the_real_weights_tell_textures_of_one_color_apart(real_backbone):
    """Any patch is more like the others with its stripes than like those with stripes the other way."""
    y, x = np.mgrid[: 8 * PATCH, : 16 * PATCH]
    stripes = np.where(x < 8 * PATCH, x, y) // 3 % 2
    features = backbone().features(np.dstack([60 + 120 * stripes] * 3).astype(np.uint8))
    sides = features[:, :7].reshape(56, -1), features[:, 9:].reshape(56, -1)
    for own, other in sides, sides[::-1]:
        near, far = (np.linalg.norm(own - side.mean(axis=0), axis=1) for side in (own, other))
        assert (near < far).all()
