"""The garbage collector rests during start-up, and only in colorseg's own process."""

import gc

import pytest

from colorseg_cli.commands import collector


@pytest.fixture(autouse=True)
def collecting_afterwards():
    yield
    gc.unfreeze()
    gc.enable()


def test_the_first_result_ends_the_pause(run, photos):
    collector.pause()
    assert not gc.isenabled()
    run("segment", "in", "-o", "out")
    assert gc.isenabled()


def test_a_host_programs_choice_stays(run, photos):
    gc.disable()
    run("segment", "in", "-o", "out")
    assert not gc.isenabled()
