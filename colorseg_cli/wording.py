"""Pieces of messages."""

from collections.abc import Sequence


def some_of(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)
