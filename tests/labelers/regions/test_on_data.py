"""Regions on real data. These tests skip without the data sets."""

from helpers import rows


def summary(folder):
    return {name: float(cell) for name, cell in rows(f"{folder}/summary.csv")[0].items() if cell[:1].isdigit()}


def test_regions_on_bsds500(run, data):
    run("segment", data / "bsds500/images/val", "-c", "regions", "--no-preview", "-o", "out")
    run("evaluate", "out", "--truth", data / "bsds500/groundTruth/val", "-o", "out")
    scores = summary("out")
    assert (scores["pri"] >= 0.833, scores["voi"] <= 1.42, scores["covering"] >= 0.65) == (True, True, True), scores


def test_boundaries_on_bsds500(run, data):
    run("segment", data / "bsds500/images/val", "-c", "regions", "--set", "coarseness=-3", "--no-preview", "-o", "out")
    run("evaluate", "out", "--truth", data / "bsds500/groundTruth/val", "--boundaries", "-o", "out")
    assert summary("out")["boundary_f"] >= 0.73
