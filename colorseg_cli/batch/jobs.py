"""What the commands' batches have in common: finding their sources, and counting how a run went."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import UsageError, some_of
from ..inputs.discovery import Input, find_inputs, stem_of
from ..inputs.pairing import Pairing, pair
from ..inputs.source import Source, sources_of
from ..inputs.stacks import stacked, without_parts
from ..reading.truth.partners import Partners

log = logging.getLogger(__name__)


class Companions(NamedTuple):
    """Where an input's mask or truth is: `<folder>/<stem><suffix>.*`."""

    folder: str | None = None
    suffix: str = ""

    def pair(self, inputs: Sequence[Input], role: str, *, required: bool = True) -> Pairing:
        return pair(inputs, self.folder, self.suffix, role, required=required)

    def includes(self, file: Input) -> bool:
        """Whether a file is one of these, lying among the images and told from them by its suffix."""
        return bool(self.folder and self.suffix and stem_of(file.name).endswith(self.suffix))


@dataclass
class Totals:
    """How many files a run did, found finished, and failed on."""

    done: int = 0
    unchanged: int = 0
    failed: int = 0
    removed: int = 0
    kept: int = 0  # results of inputs that have left

    def count(self, name: str, error: str) -> None:
        if error:
            log.error("%s: %s", name, error)
            self.failed += 1
        else:
            self.done += 1

    def __str__(self) -> str:
        return ", ".join(f"{count} {state}" for state, count in vars(self).items() if count or state == "done")


def find_images(
    paths: Sequence[str], output: str | None, *companions: Companions, stack: Sequence[str] = (), required: bool = True
) -> list[Input]:
    """Find the inputs, without the results, masks and truth among them, and join the bands of a `stack`."""
    skip = [output, *(companion.folder for companion in companions if not companion.suffix)]
    inputs = find_inputs(paths, skip=skip, own_pictures=False, links=False)
    for companion in companions:
        inputs = [file for file in inputs if not companion.includes(file)] if companion.suffix else inputs
    inputs = stacked(inputs, stack) if stack else without_parts(inputs, paths)
    if required and not inputs and any(map(os.path.isdir, paths)):
        raise UsageError(f"found no images in {', '.join(paths[:3])}")
    return inputs


def with_companions(
    inputs: Sequence[Input], masks: Companions, truths: Sequence[Partners] | None = None
) -> list[Source]:
    return sources_of(inputs, masks.pair(inputs, "mask").partners, truths or ())


def warn_unpaired(pairing: Pairing) -> None:
    if names := [file.name for file in pairing.unpaired]:
        log.warning("%d truth file(s) belong to no input: %s", len(names), some_of(names))
