"""Ordinary mistakes get colorseg's own errors, which say what to do."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import PALETTE, ROOT, scene, with_palette

import colorseg_cli as colorseg

IMAGE, PARTS = scene()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: colorseg.segment(np.moveaxis(IMAGE, 2, 0)), "bands"),
        (lambda: colorseg.segment("photo.jpg"), "read"),
        (lambda: colorseg.segment(None), "NoneType"),
        (lambda: colorseg.segment([[1, 2], [3]]), "not an array"),
        (lambda: colorseg.segment(with_palette(PARTS - 1, PALETTE)), "not RGB"),
        (lambda: colorseg.segment(IMAGE, "regions"), "load_settings"),
        (lambda: colorseg.segment(IMAGE, 4), "clusters=4"),
        (lambda: colorseg.segment(IMAGE, {"clusters": 4}), "clusters=4"),
        (lambda: colorseg.segment(IMAGE, k=4), "unknown key"),
        (lambda: colorseg.segment(IMAGE, model="model.json"), "Model.load"),
        (lambda: colorseg.segment(IMAGE, mask=PARTS.T), "mask"),
        (lambda: colorseg.segment(IMAGE, mask="mask.png"), "path"),
        (lambda: colorseg.segment(IMAGE, threads=0), "threads"),
        (lambda: colorseg.segment(IMAGE, regions=True).memberships(), "no memberships"),
        (lambda: colorseg.fit(IMAGE), "brackets"),
        (lambda: colorseg.fit("photos"), "brackets"),
        (lambda: colorseg.fit([]), "at least one"),
        (lambda: colorseg.fit([IMAGE], truths=PARTS), "brackets"),
        (lambda: colorseg.fit([IMAGE], truths=[PARTS.T]), "96x64"),
        (lambda: colorseg.fit([IMAGE], truths=[PARTS], names="abc"), "brackets"),
        (lambda: colorseg.fit([IMAGE], truths=[PARTS], ignore=[1, 2, 3]), "no pixel"),
        (lambda: colorseg.evaluate(PARTS), "ground truth"),
        (lambda: colorseg.evaluate(PARTS, "truth.png"), "read_truth"),
        (lambda: colorseg.evaluate(PARTS, PARTS[1:]), "96x63"),
        (lambda: colorseg.evaluate(PARTS, PARTS, ignore="0"), "whole numbers"),
        (lambda: colorseg.measure(None), "NoneType"),
        (lambda: colorseg.read("missing.png"), "cannot read"),
        (lambda: colorseg.read(IMAGE), "path"),
        (lambda: colorseg.Model.load("missing.json"), "cannot read"),
    ],
)
def test_a_mistake_is_named(call, words):
    with pytest.raises(colorseg.ColorsegError, match=words):
        call()


def test_forms_that_are_no_mistakes():
    assert colorseg.evaluate(PARTS, PARTS, ignore=3)["pixels"] == (PARTS < 3).sum()
    model = colorseg.fit(np.stack([IMAGE] * 2), truths=np.stack([PARTS] * 2), names=np.array(list("abc")), clusters=6)
    assert colorseg.segment(IMAGE, model=model, threads=np.int64(2)).names == ("a", "b", "c")


def test_every_name_is_listed_documented_and_loaded_only_on_use():
    reference = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert all(
        name in dir(colorseg) and getattr(colorseg, name) and f"`{name}" in reference for name in colorseg.__all__
    )
    code = "import sys, colorseg_cli; dir(colorseg_cli); colorseg_cli.UsageError; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
