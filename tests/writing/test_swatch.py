"""The sheet of a model's clusters."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from helpers import PALETTE, load, save
from numpy.testing import assert_array_equal

from colorseg_cli.writing.class_colors import class_color
from colorseg_cli.writing.swatch import FOOT, HEAD, MARK, by_likeness, lay_out

RARE = (250, 240, 20)


@pytest.mark.parametrize("count", [1, 2, 12, 50, 128, 190])
def test_the_cells_fit_a_screen_and_do_not_overlap(count):
    layout = lay_out(np.random.default_rng(count).integers(0, 256, (count, 3), np.uint8))
    covered = np.zeros((768, 1366), int)
    for x, y in layout.corners:
        covered[y : y + HEAD + layout.body[1] + FOOT, x : x + layout.body[0]] += 1
    assert np.count_nonzero(covered) == count * layout.body[0] * (HEAD + layout.body[1] + FOOT)
    assert np.less_equal(layout.size, (1366, 768)).all()


def test_like_colors_are_neighbors():
    random = np.random.default_rng(0)
    families = random.integers(0, 3, 40)
    colors = (PALETTE[families] + random.integers(-12, 12, (40, 3))).astype(np.uint8)
    order = by_likeness(colors)
    assert sorted(order) == list(range(40))
    assert len(list(itertools.groupby(families[order]))) == 3


def test_crops_mark_each_cluster_and_outlast_naming(run):
    """The rare color is in one image only, and not in the first that are looked at."""
    for number in range(12):
        image = np.full((150, 200, 3), PALETTE[2])
        image[:, :70] = PALETTE[1]
        image[120:140, 150:190] = RARE if number == 7 else PALETTE[2]
        save(f"in/{number:02}.png", image)
    run("fit", "in", "-k", 3, "-c", "kmeans", "-o", "m.json")
    colors = np.array([PALETTE[1], PALETTE[2], RARE], np.uint8)
    layout, sheet = lay_out(colors), load("m.swatch.png")
    for color, (x, y) in zip(colors, layout.corners, strict=True):
        plain, marked = np.hsplit(sheet[y + HEAD : y + HEAD + layout.side, x : x + 2 * layout.side], 2)
        assert (plain == color).all(axis=2).any()
        assert_array_equal((marked == MARK).all(axis=2), (plain == color).all(axis=2))

    run("classes", "m.json", "spot=3", "ground=rest", "-o", "named.json")
    named, (width, height) = load("named.swatch.png"), layout.body
    for label, (x, y) in zip((2, 2, 1), layout.corners, strict=True):
        assert_array_equal(named[y : y + HEAD + height, x : x + width], sheet[y : y + HEAD + height, x : x + width])
        assert named[y + HEAD + height, x].tobytes() == class_color(label)

    Path("m.swatch.png").unlink()
    run("classes", "m.json", "all=rest")
    x, y = layout.corners[0]
    assert (load("m.swatch.png")[y + HEAD : y + HEAD + height, x : x + width] == colors[0]).all()
