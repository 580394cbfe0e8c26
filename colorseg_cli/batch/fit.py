"""`colorseg fit`: sample many files, and write one model with its swatch."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic

from ..errors import InputError, UsageError
from ..features.prepared import PreparedImage
from ..inputs.discovery import SWATCH_SUFFIX, stem_of
from ..inputs.source import Source
from ..labelers.prototypes.shared import SharedPrototypes
from ..models.document import FORMAT, is_edited
from ..models.fitting import Fitted, Value, Visit, fit_model
from ..reading.options import ReadOptions
from ..settings import Settings
from ..signature import HEADER_BYTES
from ..writing.atomic import check_replaceable, publish, publish_text
from ..writing.png import picture_file
from ..writing.swatch import draw_swatch
from .executor import Executor
from .jobs import Companions, Totals, find_images, warn_unpaired, with_companions


@dataclass(frozen=True)
class Request:
    paths: Sequence[str]
    output: str
    settings: Settings
    masks: Companions
    truth: Companions
    reading: ReadOptions
    names: Sequence[str]
    force: bool


@dataclass(frozen=True)
class _Task(Generic[Value]):
    """Read an image and its truths, and hand them to a function."""

    settings: Settings
    reading: ReadOptions
    function: Visit[Value]

    def __call__(self, source: Source) -> Value:
        raster = PreparedImage(source.open(self.reading)).filtered(self.settings)
        return self.function(raster, source.truths(raster.grid, self.reading))


class _Files:
    """A corpus on disk. An image that fails is named and left out."""

    def __init__(self, sources: Sequence[Source], request: Request, executor: Executor) -> None:
        self._sources, self._request, self._executor = sources, request, executor
        self.has_truth = [bool(source.truth.paths or source.truth.problem) for source in sources]
        self.totals = Totals(done=len(sources))

    def map(self, function: Visit[Value], indices: Sequence[int]) -> Iterator[tuple[int, Value]]:
        task = _Task(self._request.settings, self._request.reading, function)
        with self._executor.running(task, [self._sources[index] for index in indices]) as outcomes:
            for index, (_, outcome) in zip(indices, outcomes, strict=True):
                if outcome.value is None:
                    self.reject(index, outcome.error)
                else:
                    yield index, outcome.value

    def reject(self, index: int, why: str) -> None:
        self.totals.done -= 1
        self.totals.count(self._sources[index].name, why)


def fit_files(request: Request, executor: Executor) -> tuple[Totals, Fitted]:
    swatch = stem_of(request.output) + SWATCH_SUFFIX
    _check_outputs(request.output, swatch, force=request.force)
    inputs = find_images(request.paths, None, request.masks, request.truth)
    pairing = request.truth.pair(inputs, "truth", required=False)
    corpus = _Files(with_companions(inputs, request.masks, pairing.partners), request, executor)
    if request.truth.folder and not any(corpus.has_truth):
        raise UsageError(f"no file in {request.truth.folder} is named like an input; is --truth-suffix needed?")
    warn_unpaired(pairing)

    fitted = fit_model(corpus, request.settings, request.names)
    if isinstance(labeler := fitted.model.labeler, SharedPrototypes):
        publish(swatch, picture_file(draw_swatch(labeler, fitted.model.names)))
    publish_text(request.output, [fitted.model.to_json()])
    return corpus.totals, fitted


def _check_outputs(model: str, swatch: str, *, force: bool) -> None:
    try:
        check_replaceable(swatch)
        if not _is_model(model):
            check_replaceable(model)
        elif not force and is_edited(model):
            raise UsageError(f"the classes in {model} were edited by hand; choose another name, or pass --force")
        os.makedirs(os.path.dirname(model) or ".", exist_ok=True)
    except (InputError, OSError) as error:
        raise UsageError(str(error)) from None


def _is_model(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(HEADER_BYTES)
