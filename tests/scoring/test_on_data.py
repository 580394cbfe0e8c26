"""The metrics on the benchmark's own test. It skips without the data sets."""

import pytest
from helpers import rows


def summary(folder):
    return {name: float(cell) for name, cell in rows(f"{folder}/summary.csv")[0].items() if cell[:1].isdigit()}


def test_the_berkeley_benchmarks_boundary_figures(run, data):
    bench = data / "berkeley-bench"
    for expected in rows(bench / "expected-boundaries.csv"):
        run("evaluate", bench / expected.pop("labels"), "--truth", bench / "truth", "--boundaries", "-o", "out")
        assert {name: summary("out")[f"boundary_{name}"] for name in expected} == pytest.approx(
            {name: float(value) for name, value in expected.items()}, abs=1e-3
        )


def test_the_berkeley_benchmarks_own_figures(run, data):
    bench = data / "berkeley-bench"
    for expected in rows(bench / "expected.csv"):
        run("evaluate", bench / expected.pop("labels"), "--truth", bench / "truth", "-o", "out")
        for name, value in expected.items():
            assert summary("out")[name] == pytest.approx(float(value), abs=1e-3 if name == "bde" else 1e-5)
