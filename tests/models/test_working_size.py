"""The search for a learner's working size, on scores that are given."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from colorseg_cli.models import choice


@dataclass
class Kept:
    factor: int = 0


def search(monkeypatch, errors, *, sparse=False):
    """Return the best factor and all that were tried, given the percent of `errors` in each held image at each."""
    tried = []

    def scored(factor, *_):
        tried.append(factor)
        return [choice.Held(np.array([[[100 - wrong, wrong], [wrong, 100 - wrong]]]), None) for wrong in errors[factor]]

    monkeypatch.setitem(choice.LEARNERS, "features", choice.LEARNERS["features"]._replace(trial=lambda at: at.factor))
    monkeypatch.setattr(choice, "_scored", scored)
    training = SimpleNamespace(is_sparse=sparse, frame=SimpleNamespace(shape=(900, 900)), values=[1, 2])
    folds = SimpleNamespace(by_image=True, each=[lambda: SimpleNamespace(kept=Kept())])
    start = choice._extended(choice.Trial("features", 4, [None]), training, folds, 2)
    return choice._best_size(start, training, folds).factor, tried


@pytest.mark.parametrize(
    ("errors", "best", "tried"),
    [
        ({4: (30, 30), 2: (20, 20), 1: (10, 10)}, 1, [4, 2, 1]),
        ({4: (30, 30), 2: (20, 20), 1: (20, 20)}, 2, [4, 2, 1]),
        ({4: (30, 30), 2: (40, 40), 8: (10, 10), 16: (20, 20)}, 8, [4, 2, 8, 16]),
        ({4: (30, 30), 2: (0, 31), 8: (30, 30)}, 4, [4, 2, 8]),  # one image alone does not decide
        ({4: (0, 0)}, 4, [4]),
    ],
)
def test_it_goes_on_while_that_clearly_pays(monkeypatch, errors, best, tried):
    assert search(monkeypatch, errors) == (best, tried)


def test_strokes_never_choose_a_coarser_size(monkeypatch):
    assert search(monkeypatch, {4: (30, 30), 2: (40, 40), 8: (0, 0)}, sparse=True) == (4, [4, 2])
