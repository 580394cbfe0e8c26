"""No option drops a value."""

import click
import pytest
from helpers import column

from colorseg_cli.commands.main import cli

SINGLE = [
    (name, option)
    for name, command in cli.commands.items()
    for option in command.params
    if isinstance(option, click.Option) and not option.multiple and (option.secondary_opts or not option.is_flag)
]


def test_every_option_of_every_command_refuses_a_second_value(run):
    assert {"segment", "fit", "measure", "evaluate", "sweep", "review"} <= {name for name, _ in SINGLE}
    for name, option in SINGLE:
        first, last = option.opts[0], option.opts[-1]
        given = [first, *option.secondary_opts] if option.is_flag else [first, 1, last, 2]
        said = run(name, *given, code=2).stderr
        assert last in said
        assert "one value" in said or "contradict" in said


def test_the_same_value_twice_is_one(run, photos):
    run("segment", "in", "-o", "out", "-k2", "--clusters=2", "-q", "-q", "--set", "seed=1", "--set", "seed=1")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--set seed=1 --set seed=2", "two values"),
        ("--masks truth --mask-values 1 --mask-values 2", "2 for 1"),
        ("--masks truth --mask-suffix _a --mask-suffix _b", "2 for 1"),
    ],
)
def test_values_that_would_be_lost_are_refused(run, photos, options, cause):
    assert cause in run("segment", "in", "-o", "out", *options.split(), code=2).stderr


def test_lists_of_files_add_up(run, photos, tmp_path):
    (tmp_path / "list").write_text("in/a.png\n")
    run("segment", "--files-from", "list", "--files-from", "-", "-k", 2, "-o", "out", stdin="in/b.png\n")
    assert len(column("out/images.csv", "image")) == 2
