"""What the commands' batches have in common: finding their images or label maps, and counting how a run went."""

import logging
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..errors import UsageError
from ..inputs.discovery import LABEL_EXTENSIONS, Input, find_inputs, is_own_picture, left_out, stem_of
from ..inputs.pairing import Location, TruthPairing, pair, pair_images, pair_truth
from ..inputs.stacks import mosaic_of, stacked, without_parts
from ..reading.annotations.formats import is_annotation
from ..reading.options import ReadOptions
from ..reading.truth.paired import Paired

log = logging.getLogger(__name__)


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
    paths: Sequence[str],
    output: str | None,
    *others: Location,
    reading: ReadOptions,
    fitted: Sequence[str] = (),
    required: bool = True,
    known: Collection[str] = (),
) -> list[Input]:
    """Find the inputs, without the results and the `others` (masks, truth) among them, and join bands and tiles.

    `fitted` are the endings of a model's band files. The paths that are `known` as inputs need not be opened.
    """
    skip = [output, *(other.path for other in others if not other.suffix)]
    inputs = find_inputs(
        paths, skip=skip, passes_over=lambda path: path not in known and is_own_picture(path), links=False, tell=True
    )
    for other in (other for other in others if other.suffix):
        left_out([file.name for file in inputs if other.includes(file)], f"masks or truth by the suffix {other.suffix}")
        inputs = [file for file in inputs if not other.includes(file)]
    if reading.stack:
        inputs = stacked(inputs, reading.stack)
    else:
        inputs = without_parts(inputs, paths)
        inputs = stacked(inputs, fitted, keep_others=True) if fitted else inputs
    if required and not inputs and any(map(os.path.isdir, paths)):
        raise UsageError(f"found no images in {', '.join(paths[:3])}")
    return [mosaic_of(inputs)] if reading.mosaic and inputs else inputs


def truth_of_some(inputs: Sequence[Input], truth: Sequence[Location]) -> list[tuple[Paired, ...]]:
    """Pair the inputs with their truth, which not all of them need to have."""
    pairing = pair_truth(inputs, truth, required=False)
    if truth and not any(pairing.files):
        raise UsageError(f"no file in {' or '.join(map(str, truth))} is named like an input; is --truth-suffix needed?")
    warn_unpaired(pairing)
    return pairing.files


def warn_unpaired(pairing: TruthPairing) -> None:
    if names := [file.name for file in pairing.unpaired]:
        log.warning("%d truth file(s) belong to no input: %s", len(names), ", ".join(names))


def find_maps(labels: str, suffix: str, skip: Sequence[str | None]) -> list[Input]:
    """With a `suffix`, files whose stems lack it are no label maps: they may be the images."""
    files = find_inputs([labels], extensions=LABEL_EXTENSIONS, skip=skip, tell=True)
    maps = [file for file in files if stem_of(file.name).endswith(suffix)]
    if files and not maps:
        raise UsageError(f"--label-suffix: no label map's stem ends in {suffix}; the first is {files[0].name}")
    return maps


def without_suffix(maps: Sequence[Input], suffix: str) -> list[Input]:
    """Name label maps as their images are, to pair them."""
    names = (os.path.splitext(file.name) for file in maps)
    return [Input(stem.removesuffix(suffix) + end, file.path) for file, (stem, end) in zip(maps, names, strict=True)]


def images_of(maps: Sequence[Input], folder: str | None) -> list[Paired]:
    partners = pair_images(maps, folder)
    if all(each.problem for each in partners):
        hint = "; if the label maps' names have an ending that the images' lack, give it as --label-suffix"
        return [each._replace(problem=each.problem + hint) for each in partners]
    return partners


def zones_for(maps: Sequence[Input], zones: Location) -> list[Paired]:
    partners = pair(maps, zones, "zones").paired
    if os.path.isfile(zones.path) and not is_annotation(zones.path):  # such as the pots of a tray that stays in place
        partners = [Paired((os.path.abspath(zones.path),), shared=True)] * len(maps)
    return [each._replace(optional=each.shared and len(maps) > 1) for each in partners]
