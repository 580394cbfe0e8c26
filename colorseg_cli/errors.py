"""Errors that users can act on. Each carries the exit code that it leads to."""


class ColorsegError(Exception):
    """Something wrong with what the user supplied, as opposed to a bug."""

    exit_code = 1


class InputError(ColorsegError):
    """One input cannot be processed. A batch names it and goes on."""


class UsageError(ColorsegError):
    """A bad option, config or model, found before any work is done."""

    exit_code = 2


class BusyError(ColorsegError):
    """Another run holds the output folder."""

    exit_code = 3
