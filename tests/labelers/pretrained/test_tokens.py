from dataclasses import replace

import numpy as np
import pytest
from helpers import scene

from colorseg_cli.features.display import EIGHT_BIT_RGB, Display, display_of
from colorseg_cli.labelers.pretrained import tokens
from colorseg_cli.labelers.pretrained.dinov2 import CHANNELS, PATCH, backbone
from colorseg_cli.labelers.pretrained.tokens import Tokens, usual_step
from colorseg_cli.reading import raster
from colorseg_cli.reading.raster import Raster
from colorseg_cli.support.parallel import thread_map, working

ALL, RGB = slice(None), Display(EIGHT_BIT_RGB)


class MeanColors:
    """A backbone whose tokens depend on nothing but their own patches."""

    calls = 0

    def features(self, image):
        self.calls += 1
        means = image.reshape(len(image) // PATCH, PATCH, -1, PATCH, 3).mean(axis=(1, 3), dtype=np.float32)
        return np.tile(means, CHANNELS // 3)


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tokens, "TILE", 5)
    monkeypatch.setattr(tokens, "OVERLAP", 2)


@pytest.fixture
def mean_colors(monkeypatch, small_tiles):
    stand_in = MeanColors()
    monkeypatch.setattr(tokens, "backbone", lambda: stand_in)
    return stand_in


def grid_of(pixels, step, valid=None, display=RGB):
    return Tokens(Raster.from_array(pixels, valid), display, step)


def test_one_tile_is_what_the_backbone_gives(tiny_backbone):
    image = scene(shape=(3 * PATCH, 5 * PATCH))[0]
    features = backbone().features(image)
    assert np.array_equal(grid_of(image, PATCH).window(ALL, ALL), features)
    projection = np.random.default_rng(0).normal(size=(CHANNELS, 4)).astype(np.float32)
    projected = Tokens(Raster.from_array(image), RGB, PATCH, projection).window(ALL, ALL)
    np.testing.assert_allclose(projected, features @ projection, atol=1e-3)


def test_tiles_cover_any_length_with_shares_that_sum_to_one():
    for length in range(1, 400):
        tiles, total = tokens._tile_spans(length), np.zeros(length)
        for index, tile in enumerate(tiles):
            total[tile] += tokens._share(tiles, index)
        np.testing.assert_allclose(total, 1, atol=1e-6)
        assert tiles[0].stop <= tokens.TILE
        assert all(tiles[i].stop - tiles[i + 1].start >= tokens.OVERLAP for i in range(len(tiles) - 1))


@pytest.mark.parametrize("step", [5, 14, 20.5, 30, 45])
def test_a_token_lies_where_its_pixels_do(mean_colors, step):
    y, x = np.mgrid[:251, :223]
    grid = grid_of(np.dstack([y, x, y * 0]).astype(np.uint8), step)
    centers = (np.moveaxis(np.indices(grid.shape), 0, 2) + 0.5) * y.shape / grid.shape - 0.5
    np.testing.assert_allclose(grid.window(ALL, ALL)[..., :2], centers, atol=0.8)


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2), (97, 131)])
def test_an_image_of_any_shape_has_tokens_of_its_color(mean_colors, shape):
    grid = grid_of(np.full((*shape, 3), (200, 90, 10), np.uint8), 9).window(ALL, ALL)
    assert grid.shape[:2] == tuple(max(round(side / 9), 1) for side in shape)
    np.testing.assert_allclose(grid[..., :3] - (200, 90, 10), 0, atol=1e-3)


@pytest.mark.parametrize("step", [11, 29])
def test_streaming_threads_and_order_change_nothing(tiny_backbone, small_tiles, monkeypatch, step):
    image = scene(noise=20, shape=(7 * step + 3, 9 * step))[0]
    whole = Raster.from_array(image, image[..., 0] % 7 > 0)
    expected = Tokens(whole, RGB, step).window(ALL, ALL)
    monkeypatch.setattr(raster, "BLOCK_PIXELS", 1000)
    with working(threads=3):
        grid = Tokens(replace(whole, stored_rows=5), RGB, step)
        rows = list(thread_map(lambda row: grid.window(slice(row, row + 1), ALL), range(7)[::-1], 3))
    assert np.array_equal(np.vstack(rows[::-1]), expected)


def test_only_tiles_that_are_needed_and_hold_data_are_computed_and_each_once(mean_colors):
    image = scene(shape=(110, 110))[0]
    grid = grid_of(image, 10)
    grid.window(slice(0, 2), slice(0, 2))
    assert mean_colors.calls == 1
    grid.compute()
    grid.window(ALL, ALL)
    assert mean_colors.calls == 9
    grid_of(image, 10, np.indices((110, 110))[0] < 20).compute()
    assert mean_colors.calls == 9 + 3


def test_what_lies_under_no_data_is_not_seen(tiny_backbone):
    image, parts = scene(noise=5)
    first, second = (
        grid_of(np.where(parts[..., None] > 1, np.uint8(fill), image), 30, parts == 1) for fill in (0, 255)
    )
    assert np.array_equal(first.window(ALL, ALL), second.window(ALL, ALL))


def test_gray_deep_and_many_bands_are_seen_as_they_are_shown(mean_colors):
    image = scene(noise=5)[0]
    for pixels in image[..., 0], image * np.uint16(257), image / 255, np.dstack([image, image[::-1]]) * np.uint16(9):
        display = display_of(Raster.from_array(pixels))
        shown = display.srgb(Raster.from_array(pixels).whole().pixels).reshape(image.shape)
        assert np.array_equal(grid_of(pixels, 8, None, display).window(ALL, ALL), grid_of(shown, 8).window(ALL, ALL))


@pytest.mark.parametrize("shape", [(500, 500), (3000, 4000), (1024, 2048), (1, 300_000)])
def test_a_picture_of_any_size_costs_about_the_same(shape):
    assert 1200 < np.prod(np.divide(shape, usual_step(shape))) < 1400
