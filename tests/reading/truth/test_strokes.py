import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, load, save, scene
from hypothesis import given
from hypothesis import strategies as st

from colorseg_cli.errors import InputError
from colorseg_cli.inputs.discovery import find_inputs
from colorseg_cli.inputs.pairing import Location, pair
from colorseg_cli.reading.truth.drawn import painted
from colorseg_cli.reading.truth.strokes import Sheet, Stroke, read_sheet

STORED = ROOT / "tests/stored/strokes-1"
PLACES = st.tuples(st.integers(-10, 40), st.integers(-10, 30))


def distances(path, shape):
    """From each pixel to the nearest point of a path."""
    pixels, path = np.dstack(np.mgrid[: shape[0], : shape[1]][::-1]), np.array(path, float)
    found = []
    for start, end in zip([path[0], *path[:-1]], path, strict=True):
        shares = ((pixels - start) @ (end - start) / max((end - start) @ (end - start), 1)).clip(0, 1)
        found.append(np.linalg.norm(pixels - start - shares[..., None] * (end - start), axis=2))
    return np.min(found, axis=0)


@given(st.lists(PLACES, min_size=1, max_size=4), st.integers(1, 15), st.integers(0, 10), st.integers(0, 10))
def test_a_brush_covers_what_lies_within_half_its_size(path, size, top, left):
    canvas = painted([Stroke("a", 7, size, np.ravel(path).tolist())], {7: 2}, slice(top, 20), slice(left, 30))
    apart = distances(path, (20, 30))[top:, left:] - size / 2
    assert (canvas[apart < -1e-9] == 2).all()
    assert (canvas[apart > 1e-9] == 0).all()


def test_later_strokes_cover_earlier_ones_and_the_eraser_clears():
    strokes = [Stroke("a", 1, boxes=(0, 0, 4, 2)), Stroke("b", 2, 1, (2, 0, 2, 2)), Stroke("c", 0, 1, (0, 1, 2, 1))]
    assert painted(strokes, {1: 1, 2: 2}, slice(0, 3), slice(1, 5)).tolist() == [
        [1, 2, 1, 0],
        [0, 0, 1, 0],
        [0, 2, 0, 0],
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"id": "../a"},
        {"paint": 256},
        {"paint": True},
        {"size": 0},
        {"size": 10**6},
        {"points": [1]},
        {"points": [1.5, 2]},
        {"points": [10**30, 2]},
        {"points": "ab"},
        {"boxes": [0, 0, -1, 1]},
        {"color": "red"},
    ],
)
def test_a_malformed_stroke_is_refused(change):
    with pytest.raises(InputError, match="a stroke is not as"):
        Stroke.parse({"id": "a", "paint": 1, **change})


@pytest.fixture
def stored(run):
    shutil.copytree(STORED, "painted")
    for seed, name in enumerate(["a", "day 2/b", "c"]):
        save(f"in/{name}.png", scene(seed, noise=4)[0])


def test_fit_reads_version_1_with_no_other_option(run, stored):
    run("fit", "in", "--truth", "painted", "-o", "model.json")
    classes = json.loads(Path("model.json").read_text())["classes"]
    assert [each["name"] for each in classes] == ["water", "rust", "grün"]  # in the painter's order
    run("segment", "in/c.png", "--model", "model.json", "-o", "out")
    assert np.mean(load("out/labels/c.png") == scene(2)[1]) > 0.9


def test_strokes_follow_their_image_and_never_go_to_a_namesake(stored):
    def paired(*paths):
        inputs = find_inputs(paths)
        pairs = zip(inputs, pair(inputs, Location("painted"), "truth", required=False).paired, strict=True)
        return {file.name: os.path.relpath(own.paths[0], "painted") for file, own in pairs if own.paths}

    save("other/a.png", scene(7)[0])
    shutil.copytree("in", "copy")
    assert paired("in/day 2") == {"b.png": "day 2/b.png.strokes"}
    assert paired("other") == {}
    assert paired("in/a.png", "other") == {"in/a.png": "a.png.strokes"}
    assert len(paired("copy")) == 3
    os.rename("in", "moved")
    assert len(paired("moved")) == 3


def test_version_1_is_written_as_it_is_stored():
    path = STORED / "a.png.strokes"
    assert read_sheet(str(path)).text() == path.read_text()
    assert read_sheet(str(STORED / "c.png.strokes")) == Sheet("../in/c.png", (64, 96))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "format version 2"),
        ('"width": 96', '"width": 95', "painted on an image of 95x64, but this one is 96x64"),
        ('"paint":1', '"paint":9', "class 9, which is not in the list"),
        ("]}\n", "", "not as colorseg paint writes it"),
    ],
)
def test_a_file_that_does_not_fit_is_named(run, stored, old, new, message):
    path = Path("painted/a.png.strokes")
    path.write_text(path.read_text().replace(old, new))
    assert message in run("fit", "in/a.png", "--truth", "painted", "-o", "model.json", code=1).stderr
