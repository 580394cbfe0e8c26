"""Which files belong to which input."""

from pathlib import Path

import pytest
from drawn import coco, flat, geojson, labelme, write_json

from colorseg_cli.errors import UsageError
from colorseg_cli.inputs.discovery import find_inputs
from colorseg_cli.inputs.pairing import Location, pair


def paired(given, *files, folder="t"):
    """Make empty files, and return each input's partners or its problem."""
    for path in map(Path, files):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    partners = pair(find_inputs(given.split()), Location(folder), "truth").paired
    return [
        each.problem or " ".join(str(Path(path).relative_to(Path.cwd())) for path in each.paths) for each in partners
    ]


TREE = "in/a.png", "in/day1/a.png", "in/day2/a.png"


@pytest.mark.parametrize("given", ["in/day2/a.png", "in/day2"])
def test_a_part_of_a_tree_gets_its_own_folders_partners(run, given):
    assert "is that of" in paired(given, *TREE, "t/day1/a.png")[0]
    assert "is that of" in paired(given, "t/a.png")[0]
    assert paired(given, "t/day2/a.png") == ["t/day2/a.png"]
    assert paired("in/a.png") == ["t/a.png"]


def test_notes_and_metadata_do_not_hide_a_label_map(run):
    write_json("t/a.png.json", {"taken": 2020})
    write_json("t/a.json", {"camera": 1})
    files = "in/a.png", "in/b.png", "t/a.tif", "t/a.png.xml", "t/a.txt", "t/b.txt"
    assert paired("in", *files) == ["t/a.tif", "no truth named b.* in t"]


def test_an_annotation_goes_before_the_photo_that_it_was_drawn_on(run):
    labelme("t/a.json", image="a.png")
    labelme("t/b.json", image="b.jpg")
    geojson("t/c.geojson")
    files = "in/a.png", "in/b.png", "in/c.png", "t/a.png", "t/b.png", "t/b.jpg", "t/c.jpg"
    assert paired("in", *files) == ["t/a.json", "t/b.png", "t/c.geojson"]


def test_formats_that_are_not_read_are_named(run):
    assert "YOLO" in paired("in", "in/a.png", "t/a.txt")[0]
    with pytest.raises(UsageError, match="CVAT"):
        paired("in", "u/annotations.xml", folder="u")


def test_coco_files_pair_by_the_names_that_they_list(run):
    coco(
        "t/train.json",
        {"export/x/a.jpg": [], "export/y/a.jpg": [], "unused.jpg": [("leaf", flat(0, 0, 5, 5))], "blank.jpg": []},
    )
    coco("t/val.json", {"b.jpg": []})
    assert paired("in", "in/b.png", "in/c.png", "in/x/a.png", "in/y/a.png")[:2] == [
        "t/val.json",
        "no truth named c.* in t",
    ]
    partners, unpaired = pair(find_inputs(["in"]), Location("t"), "truth")
    assert ([each.entry for each in partners[2:]], [file.name for file in unpaired]) == ([0, 1], ["unused.jpg"])
