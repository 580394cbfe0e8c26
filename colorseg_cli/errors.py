"""Errors and messages that users can act on. Imports nothing heavy."""

import errno
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

# What decoders say of broken data. Any other complaint may as well be about a sound file of a rare kind.
SIGNS_OF_DAMAGE = (
    r"(?i)truncat|corrupt|premature|broken|incomplete|not enough|too (short|small)|bad.(huffman|arithmetic|data)"
    r"|instead of rst|crc|checksum|eof|end of|read error|i/o error|decoding error|(invalid|incorrect) \w+ (code|check)"
)

# Why two dates cannot be compared.
ONE_MODEL = "fit one model, and segment both dates with --model"
CLUSTERED_ALONE = f"each image was clustered alone, so its labels mean nothing in another; {ONE_MODEL}"
FITTED_APART = f"the dates have different models, whose clusters mean nothing in each other; name them, or {ONE_MODEL}"


class ColorsegError(Exception):
    """Something wrong with what the user supplied, as opposed to a bug. It carries the exit code that it leads to."""

    exit_code = 1


class InputError(ColorsegError):
    """One input cannot be processed. A batch names it and goes on."""


class UsageError(ColorsegError):
    """A bad option, config or model, found before any work is done."""

    exit_code = 2


class BusyError(ColorsegError):
    """Another run holds the output folder."""

    exit_code = 3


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
        raise InputError(decoding_failure(repr(error))) from error


def decoding_failure(complaint: str) -> str:
    """Put a decoder's complaint in words for users."""
    if re.search(SIGNS_OF_DAMAGE, complaint):
        return "the file is damaged or incomplete"
    return "cannot decode the file: it is incomplete, or of a kind that colorseg does not read; try exporting it again"


def some_of(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)
