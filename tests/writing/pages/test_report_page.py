"""The sweep's report, in a real browser."""

import shutil

from browser import MARKUP


def test_the_report_fits_a_laptop(run, photos, chromium):
    page = chromium
    for folder in ("in", "truth"):
        shutil.copy(f"{folder}/a.png", f"{folder}/{MARKUP}.png")
    grid = "preset=colorrcp-geman-mcclure,kmeans", "clusters=2,3", "intensity_weight=0.125", "estimator=geman-mcclure"
    run("sweep", "in", "--truth", "truth", *(f"--grid={each}" for each in grid), "--rank", "boundary_f", "-o", "out")
    page.open("out/report.html")
    assert {"scored", "boundary f ↑"} < set(page.texts(".ranking th"))
    assert len(page.texts(".ranking tr")) == 1 + 4
    assert page.value("document.querySelector('.ranking').getBoundingClientRect().right") < 1280 - 15
    assert f"{MARKUP}.png" in page.texts(".sheet td")
    page.value("[...document.images].forEach(image => image.loading = 'eager')")
    page.until("[...document.images].filter(image => image.naturalWidth).length == 4 * 5")
    plots = page.value("[...document.querySelectorAll('svg')].filter(plot => plot.getBBox().width > 200).length")
    assert plots == 2 * len(page.texts(".optima tbody tr"))
    assert not page.problems
