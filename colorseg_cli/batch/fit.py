"""`colorseg fit`: fit one model to many files, and write it."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Generic

from ..errors import InputError, some_of
from ..features.prepared import PreparedImage
from ..inputs.pairing import Location
from ..inputs.source import Source, sources_of, with_truth_classes
from ..labelers.prototypes.labeler import SharedPrototypes
from ..models.corpus import Value, Visit
from ..models.fitting import Fitted, fit_model
from ..reading.options import ReadOptions
from ..settings import Settings
from ..support.parallel import Watch, unwatched, working, workspace
from ..writing.atomic import publish, publish_text, remove_own
from ..writing.swatch import sheet_file
from .executor import Executor
from .jobs import Totals, find_images, truth_of_some
from .model_files import check_outputs, sheet_path

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    paths: Sequence[str]
    output: str
    settings: Settings
    masks: tuple[Location, ...]
    truth: tuple[Location, ...]
    reading: ReadOptions
    names: Sequence[str]
    force: bool


@dataclass(frozen=True)
class ImageTask(Generic[Value]):
    """Read an image and its truths, and hand them to a function."""

    settings: Settings
    reading: ReadOptions
    function: Visit[Value]
    scratch: str | None = None  # the folder for temporary files

    def __call__(self, source: Source) -> Value:
        with working(scratch=self.scratch):
            raster = PreparedImage(source.open(self.reading)).filtered(self.settings)
            return self.function(raster, source.truths(raster.grid, self.reading))


class _Files:
    """A corpus on disk. An image that fails is named and left out."""

    def __init__(self, sources: Sequence[Source], request: Request, executor: Executor) -> None:
        self._sources, self._request, self._executor = sources, request, executor
        self.names = [source.name for source in sources]
        self.has_truth = [bool(source.truth) for source in sources]
        self.totals = Totals()
        self.rejected: set[int] = set()

    def map(self, function: Visit[Value], indices: Sequence[int]) -> Iterator[tuple[int, Value]]:
        self.protect_earlier_model()
        scratch = None if self._executor.scheduler else workspace().scratch  # a cluster need not see the model's folder
        task = ImageTask(self._request.settings, self._request.reading, function, scratch)
        indices = [index for index in indices if index not in self.rejected]
        with self._executor.running(task, [self._sources[index] for index in indices]) as outcomes:
            for index, (_, outcome) in zip(indices, outcomes, strict=True):
                if outcome.value is None:
                    self.reject(index, outcome.error)
                else:
                    yield index, outcome.value

    def reject(self, index: int, why: str) -> None:
        self.rejected.add(index)
        self.totals.count(self.names[index], why)

    def protect_earlier_model(self) -> None:
        """End the fit if it would replace a model by one that lacks some of the truth."""
        lost = [self.names[index] for index in sorted(self.rejected) if self.has_truth[index]]
        if lost and os.path.exists(self._request.output):
            raise InputError(
                f"{self._request.output} stays as it is, since the truth of {some_of(lost)} could not be used; "
                "repair or leave out those images, or choose another name"
            )


def fit_files(request: Request, executor: Executor, watch_steps: Watch = unwatched) -> tuple[Totals, Fitted]:
    check_outputs(request.output, force=request.force)
    inputs = find_images(request.paths, None, *request.masks, *request.truth, reading=request.reading)
    sources = sources_of(inputs, request.masks, truth_of_some(inputs, request.truth))
    corpus = _Files(
        sources, replace(request, reading=with_truth_classes(sources, request.reading, request.names)), executor
    )
    with working(threads=executor.workers, watch=watch_steps, scratch=os.path.dirname(os.path.abspath(request.output))):
        fitted = fit_model(corpus, request.settings, request.names)
    _tell_notes({corpus.names[index]: notes for index, notes in fitted.notes.items()})
    labeler, sheet = fitted.model.labeler, None
    if isinstance(labeler, SharedPrototypes):
        sheet = list(sheet_file(labeler, fitted.model.names, corpus.map, list(fitted.notes)))
    corpus.protect_earlier_model()
    check_outputs(request.output, force=request.force)  # again, since training leaves time for an edit
    masks = request.reading.values_of_masks(len(request.masks))
    publish_text(request.output, [replace(fitted.model, stack=request.reading.stack, masks=masks).to_json()])
    if sheet:
        publish(sheet_path(request.output), sheet)
    else:
        remove_own(sheet_path(request.output))
    corpus.totals.done = len(fitted.notes.keys() - corpus.rejected)
    return corpus.totals, fitted


def _tell_notes(notes: Mapping[str, Sequence[str]]) -> None:
    for note in dict.fromkeys(chain.from_iterable(notes.values())):
        log.warning("%s: %s", ", ".join(name for name, own in notes.items() if note in own), note)
