"""`colorseg classes`."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, column, load, scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from colorseg_cli.errors import UsageError
from colorseg_cli.models.classes import groups_of, regrouped, spans_text

UNNAMED = [{"name": str(number), "clusters": [number], "vote": 1.0} for number in range(1, 7)]
TRUE = [
    {"name": "paper", "value": "0", "clusters": [1, 2], "vote": 1.0},
    {"name": "leaf", "value": "1", "clusters": [3, 4], "vote": 1.2},
    {"name": "lesion", "value": "2", "clusters": [5, 6], "vote": 2.0},
]
NUMBERED = [{**entry, "name": entry["value"]} for entry in TRUE]


@pytest.mark.parametrize(
    ("entries", "assignments", "expected"),
    [
        (UNNAMED, "lesion=1,6 leaf=rest", "lesion 1,6 None; leaf 2-5 None"),
        (UNNAMED, "a=rest,1 b=2-3 c=5..4 b=6", "a 1 None; b 2-3,6 None; c 4-5 None"),
        (UNNAMED, "a=b=1-6", "a=b 1-6 None"),
        (UNNAMED, "2=5,6", "1 1 None; 2 2,5-6 None; 3 3 None; 4 4 None"),
        (TRUE, "leaf=5", "paper 1-2 0; leaf 3-5 1; lesion 6 2"),
        (TRUE, "table=paper", "table 1-2 0; leaf 3-4 1; lesion 5-6 2"),
        (TRUE, "vein=3", "paper 1-2 0; leaf 4 1; lesion 5-6 2; vein 3 None"),
        (TRUE, "plant=leaf,lesion", "paper 1-2 0; plant 3-6 None"),
        (TRUE, "leaf=lesion lesion=leaf", "paper 1-2 0; lesion 3-4 1; leaf 5-6 2"),
        (TRUE, "lesion=4-6 paper=paper leaf=rest", "lesion 4-6 2; paper 1-2 0; leaf 3 1"),
        ([*TRUE[:2], {**TRUE[2], "name": "leaf"}], "plant=leaf", "paper 1-2 0; plant 3-6 None"),
        (NUMBERED, "lesion=class:2", "0 1-2 0; 1 3-4 1; lesion 5-6 2"),
    ],
)
def test_regrouping(entries, assignments, expected):
    classes = regrouped(entries, assignments.split())
    assert "; ".join(f"{c['name']} {spans_text(c['clusters'])} {c.get('value')}" for c in classes) == expected
    votes = {entry.get("value"): entry["vote"] for entry in entries}
    assert all(each["vote"] == votes[each["value"]] for each in classes if "value" in each)


@pytest.mark.parametrize(
    ("entries", "assignments", "message"),
    [
        (UNNAMED, "lesion=1,6", "no class is given for cluster 2-5"),
        (NUMBERED, "paper=1 leaf=2 lesion=3", "write NAME=class:1"),
        (UNNAMED, "a=1-3 b=3-6", "cluster 3 is given to both a and b"),
        (UNNAMED, "a=rest b=rest", "both a and b take the rest"),
        (UNNAMED, "a=1-6 b=rest", "no cluster is left for b"),
        (UNNAMED, "a=0 b=rest", "no cluster 0; the model has 1-6"),
        (UNNAMED, "a=2-999999999", "no cluster 999999999"),
        (TRUE, "a=laef", "those are paper, leaf, lesion"),
        (TRUE, "lesion", "NAME=CLUSTERS"),
        (TRUE, "=1", "NAME=CLUSTERS"),
        (TRUE, "a=", "NAME=CLUSTERS"),
        (TRUE, "caf\udce9=1", "NAME=CLUSTERS"),
    ],
)
def test_refusals(entries, assignments, message):
    with pytest.raises(UsageError, match=message):
        regrouped(entries, assignments.split())


@given(st.dictionaries(st.integers(1, 6), st.sampled_from(["paper", "leaf", "new"]), min_size=1))
def test_every_cluster_has_one_class(moves):
    groups = groups_of(regrouped(TRUE, [f"{name}={cluster}" for cluster, name in moves.items()]))
    before = {cluster: entry["name"] for entry in TRUE for cluster in entry["clusters"]}
    after = sorted((cluster, name) for name, clusters in groups.items() for cluster in clusters)
    assert after == sorted((before | moves).items())


def test_named_classes_label_images_and_outlast_fit(run, photos):
    run("fit", "in", "-k", 3, "-o", "m.json")
    fitted = Path("m.json").read_bytes()
    run("classes", "m.json", "a=1,9", code=2)
    assert Path("m.json").read_bytes() == fitted

    printed = run("classes", "m.json", '=<b>"é=3', "007=rest").stdout
    assert printed == run("classes", "m.json").stdout
    assert printed == 'label 1: =<b>"é=3\nlabel 2: 007=1-2\n'
    run("segment", "in/a.png", "--model", "m.json", "-o", "out")
    assert column("out/clusters.csv", "class") == ["'=<b>\"é", "007"]
    assert_array_equal(load("out/labels/a.png"), 2 - (scene(0)[1] == 3))
    assert "were edited" in run("fit", "in", "-k", 3, "-o", "m.json", code=2).stderr


def test_what_the_output_may_replace(run, photos):
    shutil.copy(ROOT / "tests/stored/v1/model.json", "old.json")
    for name in ("warm", "hot"):
        run("classes", "old.json", f"{name}=red", "-o", "new/m.json")
        assert [each["name"] for each in json.loads(Path("new/m.json").read_text())["classes"]][1] == name
    assert Path("old.json").read_bytes() == (ROOT / "tests/stored/v1/model.json").read_bytes()

    run("fit", "in", "-k", 2, "-o", "other.json")
    assert "were edited" in run("classes", "other.json", "a=rest", "-o", "new/m.json", code=2).stderr
    run("classes", "other.json", "a=rest", "-o", "new/m.json", "--force")
    Path("mine.json").write_text("{}")
    run("classes", "other.json", "a=rest", "-o", "mine.json", "--force", code=2)
    assert Path("mine.json").read_text() == "{}"
