"""Collect the class names of all truth files, before any of them is drawn."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from ...errors import InputError, UsageError
from ..options import ReadOptions
from ..truth.partners import Partners
from .classes import BACKGROUND, IGNORED, classes_in, is_chosen, numbered
from .files import is_annotation, read_layers

log = logging.getLogger(__name__)


def with_class_names(truths: Iterable[Partners], options: ReadOptions) -> ReadOptions:
    """Return `options` with the classes filled in. A file that cannot be read is left to fail with its image."""
    files = {path: each.shared for each in truths for path in each.paths if is_annotation(path)}
    found = set[str]()
    for path, shared in files.items():
        try:
            for layer in read_layers(path, shared=shared):
                found.update(filter(None, classes_in(layer, options.class_field)))
        except InputError as error:
            if shared:
                raise UsageError(f"truth {path}: {error}") from None

    known = found | {BACKGROUND, IGNORED} if files else found
    if unknown := [name for name in options.ignore if isinstance(name, str) and name not in known]:
        choices = f"the truth's classes ({', '.join(sorted(found))}), " if found else ""
        raise UsageError(f"--ignore takes {choices}whole numbers or colors like #ff0000, not {', '.join(unknown)}")
    kept = {name for name in found if not is_chosen(name, options.ignore)} - {IGNORED}
    spellings = Counter(name.casefold() for name in kept)
    if alike := sorted(name for name in kept if spellings[name.casefold()] > 1):
        log.warning("these names differ only in their case, and count as different classes: %s", ", ".join(alike))
    return replace(options, classes=numbered(kept), one_class=len(found - {IGNORED}) == 1)
