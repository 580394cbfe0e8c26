"""Errors that say which file is at fault. Imports nothing heavy."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError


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
