"""What a run does with each image. Nothing here touches a file.

The rule behind all of it: a result goes only when its replacement is whole, or when the user asks.
"""

from enum import Enum, auto
from typing import NamedTuple


class Intent(NamedTuple):
    """What the user asked for."""

    force: bool = False
    remove_missing: bool = False
    new_settings: bool = False  # whether they differ from those of the folder's last run


class Case(NamedTuple):
    """What is known of an image that the run was given, or that the folder has a record of."""

    given: bool = False  # it is among this run's inputs
    searched: bool = False  # it would have been, if it were there
    gone: bool = False  # surely gone, and not just out of reach
    has_result: bool = False
    outdated: bool = False  # the result is of other settings or of files that have changed, or is incomplete
    corrected: bool = False  # a person has changed its label map
    duplicate: bool = False  # the same file is among the inputs under another name, and has a result there
    unstacked: bool = False  # its result is of several band files, and the input is only the first of them


class Action(Enum):
    DO = auto()
    SKIP = auto()  # it was asked for, and its result is up to date
    KEEP = auto()  # leave it as it is
    PROTECT = auto()  # it needs doing, but that would overwrite a person's work
    REMOVE = auto()
    REFUSE = auto()  # the whole run


def decide(case: Case, intent: Intent) -> Action:
    """Say what is to become of one image."""
    if not case.has_result:
        if case.given:
            return Action.DO
        return Action.REMOVE if case.gone or case.searched else Action.KEEP
    protected = case.corrected and not intent.force
    if case.duplicate or (case.gone and case.searched and intent.remove_missing):
        return Action.KEEP if protected else Action.REMOVE
    if case.given and not case.gone:
        if case.unstacked and not intent.force:
            return Action.REFUSE
        if case.outdated or intent.force:
            return Action.PROTECT if protected else Action.DO
        return Action.SKIP
    if not intent.new_settings or not case.outdated:
        return Action.KEEP
    if not intent.force:
        return Action.REFUSE
    return Action.KEEP if case.gone else Action.DO
