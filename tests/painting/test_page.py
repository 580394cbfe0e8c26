"""The page of `colorseg paint`, in a real browser."""

import json
import resource
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from browser import MARKUP
from helpers import ROOT, column, load, save, scene
from painter import started

SAMPLES = ROOT / "sample_images"
BACKGROUND, LEAF, LESION = 1, 2, 3


def visit(page, painter):
    page.open(painter.address)
    painter.settled()
    page.settle()


def draw(page, shape, *points, **how):
    """Drag through pixels (x, y) of an image that is fitted to the viewer."""
    box = page.box(".viewer")
    scale = min(box["width"] / shape[1], box["height"] / shape[0])
    middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    page.drag(*((np.add(points, 0.5) - np.divide(shape[1::-1], 2)) * scale + middle).tolist(), **how)


def inside(truth, value, count):
    """Find short strokes that lie well within a class, far from each other."""
    from scipy import ndimage

    depth = ndimage.distance_transform_cdt(np.pad(truth == value, 1))[1:-1, 1:-1]
    for _ in range(count):
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        reach = max(depth[y, x] - 4, 0)
        yield (x - reach, y - reach), (x + reach, y + reach)
        depth[max(y - 40, 0) : y + 40, max(x - 40, 0) : x + 40] = 0


def severity(labels):
    return np.sum(labels == LESION) / np.sum(labels >= LEAF)


def standing(painter, image=0):
    return [each for each in painter.ask(f"/images/{image}/strokes")["strokes"] if not each["undone"]]


def test_from_photos_alone_to_the_severity(run, chromium):
    page, ratio = chromium, ("--ratio", "severity=lesion/leaf+lesion")
    Path("leaves").mkdir()
    truths = {}
    for name in ("leaf1.png", "leaf2.png"):
        shutil.copy(SAMPLES / "scenes" / name, "leaves")
        truths[name] = np.unique(load(SAMPLES / "truth" / name), return_inverse=True)[1] + 1
    truth = truths["leaf1.png"]

    with started("leaves", "-o", "leaves.json", *ratio) as painter:
        visit(page, painter)
        assert "Name the things" in page.texts("#hint")[0]
        for count, name in enumerate(("background", "leaf", "lesion"), 1):
            page.press(*name, "Enter")
            page.until(f"$$('#classes li').length == {count}")
        for value in (BACKGROUND, LEAF, LESION):
            page.click(f"#classes li:nth-child({value}) .choice")
            for points in inside(truth, value, 3):
                draw(page, truth.shape, *points)
        page.until("$('#saving').innerText != 'Saving…'")

    draw(page, truth.shape, *next(inside(truth, LESION, 1)))  # the server has been killed
    page.until("$('#saving').innerText == 'Not saved'")
    with started("leaves", "-o", "leaves.json", *ratio) as painter:
        page.until("$('#alert').innerText.includes('new address')")
        visit(page, painter)
        assert len(standing(painter)) == 10
        page.press("d")
        page.until("$('#place').innerText == '2 of 2' && parseFloat($('#ratios dd')?.innerText)")
        shown = float(page.texts("#ratios dd")[0])
        page.click("#done")
        segment, *_, measure = (shlex.split(command)[1:] for command in page.texts("#commands pre"))
        page.click("#stop")
        assert painter.process.wait() == 0
    run(*segment)
    assert severity(load("out/labels/leaf2.png")) == pytest.approx(shown, rel=1e-3)

    with started("out", *ratio) as painter:
        visit(page, painter)
        name = page.value("$('#images').value")
        page.press("3")
        draw(page, truths[name].shape, (10, 10))
        page.until("!$('#keep').disabled && $('#undo').disabled == false")
        page.press("k")
        page.until("$('#kept').innerText.includes('corrected result')")
        corrected = load(f"out/labels/{name}")
        assert corrected[10, 10] == LESION
        segment = shlex.split(page.value("$('#commands pre').textContent"))[1:]
        assert painter.settled()["model"]["number"] > 1  # the run's model has gone on learning
    run(*segment)
    run(*measure)
    assert np.array_equal(load(f"out/labels/{name}"), corrected)
    assert column("out/ratios.csv", "corrected") == ["yes" if each == name else "no" for each in truths]
    assert column("out/ratios.csv", "severity", float) == pytest.approx(list(map(severity, truths.values())), abs=0.03)


def test_the_tools_and_keys(photos, browser):
    page, (image, parts) = browser, scene(0, noise=4)
    save(f"in/{MARKUP}.png", image)
    with started("in", "-o", "m.json", "--names", f"water,{MARKUP}") as painter:
        visit(page, painter)
        assert page.texts("#classes .name") == ["water", MARKUP]
        assert page.value("$('#images').value") == f"{MARKUP}.png"
        page.press("]", "]")
        draw(page, parts.shape, (60, 8), (88, 10))
        page.press("2", "f")
        draw(page, parts.shape, (10, 10))
        painter.until(lambda state: state["model"])
        page.until("$('#classes li:last-child .share').innerText")
        page.press("e")
        draw(page, parts.shape, (10, 10), (12, 12))
        page.settle()
        brush, fill, eraser = standing(painter)
        assert (brush["paint"], brush["size"], fill["paint"], eraser["paint"]) == (1, 3, 2, 0)
        assert brush["points"][:2] + brush["points"][-2:] == [60, 8, 88, 10]
        assert len(fill["boxes"]) > 100

        page.press("Control+z", "Control+z")
        page.settle()
        page.reload()
        page.settle()
        page.press("Control+Shift+z")
        page.settle()
        assert standing(painter) == [brush, fill]

        views = [page.screenshot()[400:600, 400:1100]]
        for key in "uuhh":
            page.press(key)
            page.settle()
            views.append(page.screenshot()[400:600, 400:1100])
        assert [np.array_equal(view, views[0]) for view in views] == [True, False, True, False, True]

        page.click("#classes li:first-child [title^=Rename]")
        page.press(*"lake", "Enter")
        page.until("$('#classes .name').innerText == 'lake'")
        page.choose("#classes [type=color]", "#123456")
        painter.until(lambda state: state["classes"][0]["color"] == "#123456")
        page.click("#longer")
        page.until("!$('#accept').hidden")
        page.click("#accept")
        page.until("$('#origin').innerText.includes('longer training')")
        assert [each["name"] for each in json.loads(Path("m.json").read_text())["classes"]] == ["lake", MARKUP]


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_pen_touch_a_second_tab_and_a_full_disk(photos, chromium):
    page, shape = chromium, (64, 96)
    with started("in", "-o", "m.json", "--names", "water,rust") as painter:
        visit(page, painter)
        draw(page, shape, (60, 8), (88, 10), kind="pen")
        draw(page, shape, (60, 12), (88, 14), kind="touch")
        page.touch([(600, 300), (700, 300)], [(590, 300), (710, 300)])  # two fingers zoom, and paint nothing
        page.press("0")
        page.settle()
        assert len(standing(painter)) == 2

        painter.paint(0, 1, (5, 60))  # as another tab would
        page.until("!$('#saving[aria-busy=true]')")
        resource.prlimit(painter.process.pid, resource.RLIMIT_FSIZE, (10, resource.RLIM_INFINITY))
        draw(page, shape, (60, 20), (88, 20))
        page.until("$('#alert').innerText.includes('1 change is not saved')")
        page.reload()
        page.until("$('#saving').innerText == 'Not saved'")
        resource.prlimit(painter.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        page.until("$('#saving').innerText == 'Saved' && !$('#alert').innerText")
        assert [each["points"][1] for each in standing(painter)] == [8, 12, 60, 20]
