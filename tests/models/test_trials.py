"""The rules of the choice, on learners whose errors are set by the test."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from textures import training_set

from colorseg_cli.labelers.base import Labeling
from colorseg_cli.models import choice
from colorseg_cli.models.calibration import least_size
from colorseg_cli.models.choice import choose

SIDE = 96  # which allows the working sizes 1 and 2
TRUTH = np.repeat(np.uint8([1, 2]), SIDE * SIDE // 2).reshape(SIDE, SIDE)


def pictures(count=5, truth=TRUTH, **settings):
    """Picture n is flat, with the gray level 100 + n."""
    pairs = [(np.full((SIDE, SIDE, 3), 100 + number, np.uint8), truth) for number in range(count)]
    return training_set(pairs, smoothing=0, **settings)


@dataclass
class Scripted:
    """It gets `wrong(picture, factor)` columns wrong. A relit picture has another number."""

    wrong: object
    factor: int
    seen: set

    def using(self, _):
        return self

    def doubt(self, *_):
        return None

    def label(self, raster):
        number = int(raster.whole().pixels[0, 0, 0]) - 100
        assert number not in self.seen
        is_wrong = np.arange(SIDE) < self.wrong(number, self.factor)
        return Labeling(np.where(is_wrong, 3 - TRUTH, TRUTH).astype(np.uint16), 2)


@pytest.fixture
def script(monkeypatch):
    def replace_learners(**errors):
        for name, wrong in errors.items():

            def fit(training, wrong=wrong):
                seen = {int(example.pixels[0, 0, 0]) - 100 for example in training.examples}
                return Scripted(wrong if callable(wrong) else lambda *_: wrong, training.factor, seen)

            monkeypatch.setitem(choice.LEARNERS, name, choice.LEARNERS[name]._replace(fit=fit, trial=fit))

    return replace_learners


def test_every_image_is_scored_by_a_labeler_that_has_not_seen_it(script):
    script(features=lambda number, _: 8 * number)
    trial = choose(pictures(learner="features")).trial
    assert sorted(confusion[0, 1] // (SIDE // 2) for confusion in trial.confusions) == [0, 8, 16, 24, 32]
    assert trial.score() == pytest.approx((SIDE - 16) / (SIDE + 16))


@pytest.mark.parametrize(
    ("errors", "winner"),
    [((9, 9, 20), "prototypes"), ((9, 8, 20), "features"), ((9, 8, 10), "network"), ((9, 4, 9), "features")],
)
def test_a_learner_must_win_with_its_handicap(script, errors, winner):
    script(**dict(zip(choice.LEARNERS, errors, strict=True)))
    assert choose(pictures()).trial.learner == winner


def test_no_learner_is_tried_that_cannot_win(script):
    script(prototypes=9, features=0, network=lambda *_: pytest.fail("it was tried"))
    assert list(choose(pictures()).tried) == ["prototypes", "features"]


def test_a_hopeless_learner_is_dropped_after_two_images(script):
    asked = []
    script(prototypes=9, features=9, network=lambda number, _: asked.append(number) or 40)
    choose(pictures())
    assert len(asked) == 2


@pytest.mark.parametrize(("relit", "winner"), [(8, "prototypes"), (48, "features")])
def test_colors_alone_lose_if_other_light_defeats_them(script, relit, winner):
    script(prototypes=lambda number, _: 8 if 0 <= number < 5 else relit, features=10, network=40)
    assert choose(pictures()).trial.learner == winner


@pytest.mark.parametrize("start", [1, 2])
@pytest.mark.parametrize("count", [5, 17])
def test_a_working_size_that_is_better_wins(script, start, count):
    script(features=lambda _, factor: 10 if factor == start else 5)
    assert choose(replace(pictures(count, learner="features"), factor=start)).trial.factor == 3 - start


@pytest.mark.parametrize("odd", range(5))
def test_one_image_does_not_decide_the_working_size(script, odd):
    script(features=lambda number, factor: 60 if (number, factor) == (odd, 1) else 10)
    assert choose(pictures(learner="features")).trial.factor == 1


def test_strokes_neither_make_the_size_coarser_nor_lightly_choose_colors(script):
    script(prototypes=8, features=lambda _, factor: 10 if factor == 1 else 0)
    trial = choose(pictures(truth=TRUTH * (np.arange(SIDE) % 8 == 0)[:, None])).trial
    assert (trial.learner, trial.factor) == ("features", 1)


@pytest.mark.parametrize(
    ("found", "true", "least"),
    [([1, 2, 7, 90, 80], [85, 95], 8), ([90], [85, 95], 0), ([3, 4], [], 0), ([50, 60, 70], [20], 20)],
    ids=["specks", "too few", "no truth", "not above the usual object"],
)
def test_least_size(found, true, least):
    assert least_size(np.array(found), np.array(true)) == least
