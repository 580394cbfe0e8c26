"""Config files, overrides and grids."""

from pathlib import Path

import pytest
from helpers import column, contents

from colorseg_cli import Settings, load_settings
from colorseg_cli.config import Config, load_config, presets

TEXT = "# café\nclusters: 2\ntolerance: 1e-5\nbands: [3, 2, 1]\nmemberships: yes\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_configs_and_file_lists_as_editors_save_them(run, photos, encoding, newline):
    Path("c.yaml").write_text(TEXT, encoding, newline=newline)
    assert load_settings("c.yaml") == Settings(clusters=2, tolerance=1e-5, bands=(3, 2, 1), memberships=True)
    Path("list.txt").write_text('in/a.png\n\n"in/c.png" \n', encoding, newline=newline)
    run("segment", "--files-from", "list.txt", "-o", "out")
    assert column("out/images.csv", "image") == ["a.png", "c.png"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cluster: 3", ["cluster", "did you mean clusters"]),
        ("clusters: 3\nclusters: 4", ["line 2", "duplicate key"]),
        ("grid:\n\tseed: 1..3", ["line 2", "a tab"]),
        ("seed: 1\nclusters:\u00a03\nspace: jk", ["no-break space"]),
        ("clusters: 1000000", ["clusters", "from 1 to 1024"]),
        ("clusters: 2.5", ["clusters", "whole number"]),
        ("clusters: true", ["clusters"]),
        ("clusters:", ["clusters", "empty"]),
        ("clusters:3", ["space after the colon"]),
        ("radius: .nan", ["radius"]),
        ("estimator: huber", ["huber", "hampel"]),
        ("bands: [1, 1]", ["bands"]),
        ("space: [jk", ["line"]),
        ("grid: {seed: 0..999999999999}", ["limit"]),
        ("grid: {seed: 0..999, clusters: 1..999}", ["limit"]),
        ("grid: {clusters: 8..2}", ["no values"]),
        ("x: !!python/object/apply:os.getcwd []", ["constructor"]),
    ],
)
def test_a_bad_config_is_refused_before_any_work(run, photos, text, words):
    Path("c.yaml").write_text(text)
    message = run("segment", "in", "-c", "c.yaml", "-o", "out", code=2).stderr
    assert all(word in message for word in ["c.yaml", *words]), message
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["in", "-k", "0"], "-k"),
        (["in", "--set", "seed"], "KEY=VALUE"),
        (["in", "-c", "nope"], "colorrcp-hampel"),
        (["in", "-c", "regions", "--set", "memberships=true"], "memberships"),
        (["missing"], "missing"),
        ([], "INPUT"),
    ],
)
def test_usage_errors(run, photos, arguments, word):
    assert word in run("segment", *arguments, "-o", "out", code=2).stderr
    assert not Path("out").exists()


def test_the_written_config_repeats_the_run(run, photos):
    run(
        "segment",
        "in",
        "-c",
        "fcm",
        "-k",
        4,
        "--set",
        "fuzzifier=1.5",
        "--set",
        "bands=3,2,1",
        "--no-preview",
        "-o",
        "out",
    )
    assert load_settings("out/config.yaml") == load_settings(
        "fcm", clusters=4, fuzzifier=1.5, bands=(3, 2, 1), preview="none"
    )
    run("segment", "in", "-c", "out/config.yaml", "-o", "again")
    assert contents("again") == contents("out")


def test_grids():
    config = Config().with_grid({"clusters": "2..4,auto,3", "estimator": ["hampel", "insha"]}, "")
    assert config.grid == {"clusters": (2, 3, 4, "auto"), "estimator": ("hampel", "insha")}
    assert [settings.clusters for settings in config.with_values({"estimator": "asad"}, "").grid_settings()] == [
        2,
        3,
        4,
        "auto",
    ]


def test_presets_are_listed_and_printed(run):
    assert [line.split()[0] for line in run("presets").stdout.splitlines()] == list(presets())
    Path("mine.yaml").write_text(run("presets", "landcover").stdout)
    assert load_settings("mine.yaml") == load_settings("landcover")
    assert run("presets", "default").stdout.endswith(Settings().to_yaml())
    run("presets", "nope", code=2)


@pytest.mark.parametrize("text", ["2024_05", "007", "1.10", "0", "2024-13-45", "true", "1e3", "0x10"])
def test_a_name_in_a_config_stays_text(tmp_path, text):
    (tmp_path / "c.yaml").write_text(f"masks: {text}\nmask_suffix: {text}\nmodel:\n")
    assert load_config(tmp_path / "c.yaml").masks == ((str(tmp_path / text),), (text,), ())


def test_a_coarseness_without_effect_is_pointed_out(run, photos):
    warning = "coarseness has no effect"
    assert warning not in run("segment", "in", "-o", "plain").stderr
    assert warning in run("segment", "in", "--set", "coarseness=1", "-o", "out").stderr
    assert run("sweep", "in/a.png", "--grid", "coarseness=0..2", "-o", "idle").stderr.count(warning) == 1
    grid = "--grid", "coarseness=0,1", "--grid", "regions=false,true"
    assert warning not in run("sweep", "in/a.png", *grid, "-o", "mixed").stderr
