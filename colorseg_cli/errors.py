"""Errors and messages that users can act on. Imports nothing heavy."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

# Errors that users can act on. Each carries the exit code that it leads to.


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


# Errors that say which file is at fault.


@contextmanager
def naming(role: str) -> Iterator[None]:
    """Say which of an image's companion files an error is about."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{role}: {error}") from None


@contextmanager
def blaming_the_file() -> Iterator[None]:
    """Turn a decoder's failure into an `InputError`. On damaged files they raise nearly every kind of exception."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in errno.errorcode:
            raise InputError(f"cannot read the file: {error.strerror}") from error
        raise InputError(f"the file is damaged or incomplete: {error or type(error).__name__}") from error


# Pieces of messages.


def some_of(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)
