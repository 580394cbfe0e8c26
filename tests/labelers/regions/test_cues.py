"""Every cue says what its name promises, and reaches the networks."""

import json

import numpy as np
import pytest
from helpers import ROOT, load
from numpy.testing import assert_allclose

import colorseg_cli as colorseg
from colorseg_cli.labelers.regions import appearance, cues, graph

PHOTO = load(ROOT / "sample_images/photos/chelsea.jpg")


RANDOM = np.random.default_rng(0)
Y, X = np.indices((160, 240))
NOISE = RANDOM.normal(0, 2, (160, 240, 3))
HALVES = {  # the two halves differ in nothing else
    "lightness": np.where(X < 120, 90, 150)[..., None],
    "chroma": np.where((X < 120)[..., None], [160, 110, 110], [90, 131, 120]),
    "texture": 120 + 40 * np.sin(np.where(X < 120, X, Y) * 1.3)[..., None] * RANDOM.uniform(0.5, 1, (160, 240, 1)),
}


def described(rgb, renumber=lambda ids, count: ids):
    look = appearance.describe(np.ascontiguousarray(rgb, np.uint8), None, colorseg.Settings())
    ids, count = graph.superpixels(look.gradient, look.lab, None, 40)
    found = graph.build_graph(renumber(ids, count), count, look)
    own = cues.gather_cues(found, look).edges
    return found, own | cues.context(found, cues.trained_networks().edge.output(np.array(list(own.values()))))


@pytest.mark.parametrize(
    ("difference", "names"),
    [
        ("lightness", "gradient jump lightness_1 lightness_4 lightness_12 agreement_4 agreement_12 node_lightness"),
        ("chroma", "chroma_1 chroma_4 chroma_12 node_chroma color_4 color_11 color_26 node_color apart surround"),
        ("texture", "texture_4 texture_11 texture_26 node_texture flank_high"),
    ],
)
def test_cues_are_high_on_the_boundary_that_they_look_for(difference, names):
    found, values = described(HALVES[difference] + NOISE)
    left = found.nodes.centers[0, found.edges.ends] < 120
    on, off = left[0] != left[1], np.abs(found.edges.centers[0] - 120) > 40
    assert [name for name in names.split() if np.median(values[name][on]) <= np.quantile(values[name][off], 0.8)] == []


@pytest.mark.parametrize("difference", HALVES)
def test_one_kind_of_difference_is_enough(difference):
    labels = colorseg.segment((HALVES[difference] + NOISE).astype(np.uint8), regions=True).labels
    assert colorseg.evaluate(labels, X < 120)["covering"] > 0.9


def test_every_cue_varies_and_moves_the_networks():
    parts = [described(part)[1] for part in (PHOTO[:150, :220], HALVES["texture"] + NOISE)]
    names, trained = json.loads(cues.WEIGHTS.read_bytes())["cues"], cues.trained_networks()
    assert list(parts[0])[: len(names)] == names
    inputs = np.hstack([list(part.values()) for part in parts])
    for index, name in enumerate(parts[0]):
        flattened = inputs.copy()
        flattened[index] = inputs[index].mean()
        assert np.abs(trained.context.output(flattened) - trained.context.output(inputs)).max() > 0.01, name


def test_a_gap_in_a_contour_sees_the_contour_along_it_and_not_beside_it():
    found, _ = described(np.full((160, 240, 3), 120) + NOISE)
    (x, y), upright = found.edges.centers, np.abs(found.edges.normals[0]) > 0.9
    on = (np.abs(x - 120) < 5) & upright
    gap = on & (np.abs(y - 80) < 10)
    near = cues.context(found, np.where(on & ~gap, 5, -5).astype(np.float32))
    assert near["parallel_along_16_high"][gap].mean() > near["parallel_beside_16_high"][gap].mean() + 1


def test_cues_do_not_depend_on_which_side_comes_first():
    _, forward = described(PHOTO[:100, :120])
    _, backward = described(PHOTO[:100, :120], lambda ids, count: count + 1 - ids)
    for name in forward:
        assert_allclose(forward[name], backward[name], atol=0.01, err_msg=name)
