"""A streamed image is decoded once."""

import errno
import os
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from colorseg_cli.reading import spool
from colorseg_cli.reading.block import Block
from colorseg_cli.reading.raster import Raster

PIXELS = np.arange(12 * 5 * 2).reshape(12, 5, 2)
VALID = PIXELS[..., 0] % 47 > 0


def counting(dtype, decoded):
    def read(rows):
        decoded.append(rows)
        return Block(whole.whole().pixels[rows], None).masked(VALID[rows])

    whole = Raster.from_array(PIXELS.astype(dtype))
    return replace(whole, read=read, stored_rows=2, compressed=True)


@given(st.sampled_from(["uint8", "uint16", "int16"]), st.lists(st.sets(st.integers(0, 12), min_size=2, max_size=2)))
def test_any_rows_come_back_and_are_decoded_only_if_new(dtype, ends):
    decoded, seen = [], set()
    raster = spool.spooled(counting(dtype, decoded))
    for start, stop in map(sorted, ends):
        decoded.clear()
        pixels, valid = raster.read(slice(start, stop))
        assert_array_equal(pixels, PIXELS[start:stop])
        assert_array_equal(True if valid is None else valid, VALID[start:stop])
        assert bool(decoded) == (not seen.issuperset(range(start, stop)))
        seen.update(range(start, stop))


def on_a_full_disk(descriptor, data, at):
    """The first write is cut short, and the next one fails."""
    if at:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return 1


@pytest.mark.parametrize("trouble", [(spool, "DISK_SHARE", 0), (os, "pwrite", on_a_full_disk)])
def test_without_room_the_rows_are_decoded_again(monkeypatch, trouble):
    monkeypatch.setattr(*trouble)
    decoded = []
    raster = spool.spooled(counting("uint8", decoded))
    assert_array_equal([raster.whole().pixels, raster.whole().pixels], [PIXELS] * 2)
    assert len(decoded) == 2
