import io

import numpy as np
from helpers import addresses
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from colorseg_cli.writing.pages.pyramid import Pyramid
from colorseg_cli.writing.pages.tiles import map_tiles, photo_tiles

SIDES = st.integers(1, 70)


def test_pyramids():
    assert Pyramid.of((321, 481)).steps == (1,)
    assert Pyramid.of((1024, 2048))[2:] == ((1, 4), 2048)
    assert Pyramid.of((1024, 2049))[2:] == ((1, 2, 4, 8), 512)
    assert Pyramid.of((8000, 8000), 2).steps == (2, 4, 8, 16)


@given(SIDES, SIDES, st.sampled_from([(1, 2, 4, 8), (2, 4, 8), (1, 8), (4,)]), SIDES, st.sampled_from([255, 65535]))
def test_each_tile_is_its_window_whatever_the_blocks(height, width, steps, block_rows, highest):
    pyramid = Pyramid(height, width, steps, 16)
    values = np.random.default_rng(0).integers(0, highest, (height, width), np.min_scalar_type(highest))
    tiles = list(map_tiles(pyramid, np.split(values, range(block_rows, height, block_rows))))
    assert sorted(address for address, _ in tiles) == sorted(addresses(pyramid))
    for address, png in tiles:
        assert_array_equal(Image.open(io.BytesIO(png)), values[pyramid.window(address)])
    photos = photo_tiles(pyramid, [np.zeros((height, width, 3), np.uint8)])
    sizes = [[(address, Image.open(io.BytesIO(file)).size) for address, file in each] for each in (photos, tiles)]
    assert sizes[0] == sizes[1]
