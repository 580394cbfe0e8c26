"""Which learner `fit` takes, and what it says about the result."""

from pathlib import Path

import numpy as np
import pytest
from helpers import column, load, save, scene
from scipy import ndimage
from textures import weave

import colorseg_cli as colorseg
from colorseg_cli.labelers.features import learner as features
from colorseg_cli.labelers.network import learner
from colorseg_cli.labelers.training import Example
from colorseg_cli.models.folds import by_blocks, by_patches


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    for name in ("BRIEF_STEPS", "MOST_STEPS"):
        monkeypatch.setattr(learner, name, 1)
    monkeypatch.setattr(features, "MASK_STEPS", 150)


@pytest.fixture
def weaves(run):
    images, truths = zip(*map(weave, range(4)), strict=True)
    for index, (image, truth) in enumerate(zip(images, truths, strict=True)):
        save(f"in/{index}.png", image)
        save(f"truth/{index}.png", truth)
    return images, truths


def table(result):
    return [line.split() for line in result.stdout.splitlines()[1:] if line]


def test_texture_is_learned_and_the_api_gives_the_same_on_other_threads(run, weaves):
    run("fit", "in", "-k", 2, "-o", "model.json")
    result = run("fit", "in", "--truth", "truth", "-o", "model.json", "-j", 2)
    assert "4 of 4 images held out" in result.stderr
    assert "uses the prototypes" not in result.stderr
    assert min(float(row[-1]) for row in table(result)) > 0.85
    assert not Path("model.swatch.png").exists()
    assert colorseg.fit(weaves[0], truths=weaves[1], threads=1).to_json() == Path("model.json").read_text()

    image, truth = weave(9)
    save("new/dim.png", (image * [0.7, 0.6, 0.5]).astype(np.uint8))
    save("new/same.png", image)
    run("segment", "new", "--model", "model.json", "--set", "memberships=true", "--set", "smoothing=1", "-o", "out")
    assert min((load(f"out/labels/{name}.png") == truth).mean() for name in ("dim", "same")) > 0.95
    assert column("out/images.csv", "suspect") == ["yes", "no"]


def test_many_bands_of_floats_with_gaps():
    (image, truth), (other, other_truth) = weave(0, (64, 64)), weave(1)
    mixing = np.random.default_rng(0).uniform(0, 1e-3, (3, 40))
    spectra = image @ mixing
    spectra[:5] = np.nan
    model = colorseg.fit([spectra], truths=[truth], learner="network")
    assert (colorseg.segment(other @ mixing, model=model).labels == other_truth).mean() > 0.9


def test_polygons_in_a_scene_get_features_only_where_colors_fail():
    kinds = []
    for image, truth in (scene(noise=4), [each.repeat(2, 0).repeat(2, 1) for each in weave(shape=(32, 48))]):
        polygons = truth * np.tile(np.pad(np.ones((4, 4), np.uint8), 2), (8, 12))
        kinds.append(colorseg.fit([image], truths=[polygons], ignore=[0], space="bands").labeler.kind)
    assert kinds == ["prototypes", "features"]


@pytest.mark.parametrize("options", [["-k", 8], ["--set", "learner=prototypes"]])
def test_prototypes_on_request_are_scored_honestly(run, weaves, options):
    result = run("fit", "in", "--truth", "truth", "-o", "model.json", *options)
    assert "uses the prototypes" in result.stderr
    assert "does not tell these classes from the others: 2" in result.stderr


def test_prototypes_stay_where_they_do_as_well_and_a_wrong_mask_is_named(run, photos):
    assert "uses the prototypes" in run("fit", "in", "--truth", "truth", "-o", "model.json").stderr
    save("truth/b.png", load("truth/b.png")[::-1])
    assert "their truth: b.png" in run("fit", "in", "--truth", "truth", "-k", 3, "-o", "model.json").stderr


def test_a_network_needs_truth_and_has_no_clusters(run, photos):
    assert "learns from truth" in run("fit", "in", "--set", "learner=network", "-o", "m.json", code=2).stderr
    assert "no clusters" in run("fit", "in", "--set", "learner=network", "-k", 3, "-o", "m.json", code=2).stderr


def test_an_interrupted_training_leaves_the_earlier_model(run, weaves, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    run("fit", "in", "-o", "model.json")
    before = Path("model.json").read_bytes(), Path("model.swatch.png").read_bytes()
    monkeypatch.setattr(learner, "backpropagate", interrupt)
    run("fit", "in", "--truth", "truth", "-o", "model.json", code=130)
    assert (Path("model.json").read_bytes(), Path("model.swatch.png").read_bytes()) == before


def test_polygons_of_arbitrary_colors_do_not_score(run):
    """Each polygon has a color of its own, so a score above chance could only come from its own pixels."""
    random = np.random.default_rng(0)
    inside = np.tile(np.pad(np.ones((4, 4), np.uint8), 2), (10, 10))
    save("in/a.png", random.integers(0, 256, (10, 10, 3), "u1").repeat(8, 0).repeat(8, 1))
    save("truth/a.png", random.integers(1, 3, (10, 10), "u1").repeat(8, 0).repeat(8, 1) * inside)
    result = run("fit", "in", "--truth", "truth", "--ignore", 0, "--set", "learner=prototypes", "-o", "model.json")
    assert "patches of the truth held out" in result.stderr
    assert max(float(row[-1]) for row in table(result)) < 0.6


def test_a_single_stroke_for_each_class_is_not_scored(run):
    image, parts = scene(noise=4)
    save("in/a.png", image)
    strokes = np.zeros_like(parts)
    strokes[60, :20], strokes[10, :20], strokes[45, 55:70] = 1, 2, 3
    save("truth/a.png", strokes)
    result = run("fit", "in", "--truth", "truth", "--ignore", 0, "-o", "model.json")
    assert [row[-1] for row in table(result)] == ["-"] * 3
    assert "too little truth" in result.stderr


@pytest.mark.parametrize("seed", range(5))
def test_a_stroke_goes_to_one_side_whole(seed):
    random, truth = np.random.default_rng(seed), np.zeros((90, 1200), np.uint8)
    for y, x in random.integers(0, (70, 1180), (40, 2)):
        truth[y + np.arange(20), x + np.arange(20)] = random.integers(1, 4)
    ((kept, held),) = by_patches([Example(truth, None, truth, (1, 2, 3), truth.shape, "uint8")], seed % 3)
    for value in (1, 2, 3):
        strokes, _ = ndimage.label(truth == value, np.ones((3, 3)))
        learned, scored = (set(strokes[side].tolist()) - {0} for side in (kept, held))
        assert (len(learned) > len(scored) > 0, learned & scored) == (True, set())


def test_a_full_mask_has_a_gap_between_the_sides():
    kept, held = by_blocks(np.ones((256, 320), np.uint8), 1)
    assert (held.mean(), kept.mean() > 0.65) == (0.25, True)
    assert ndimage.distance_transform_edt(~held)[kept].min() > 4
