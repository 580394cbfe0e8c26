"""`colorseg fit`: sample many files, and write one model with its swatch."""

import os
from collections import Counter as Votes
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError, UsageError
from ..inputs.discovery import SWATCH_SUFFIX, stem_of
from ..models.document import FORMAT
from ..models.evidence import Evidence, gather, quota
from ..models.fitting import fit_model
from ..models.model import Model
from ..pipeline import Scene
from ..settings import Settings
from ..signature import HEADER_BYTES
from ..writing.atomic import check_replaceable, publish, publish_text
from ..writing.png import picture_file
from ..writing.swatch import draw_swatch
from .executor import Executor, Worker
from .jobs import Companions, Counter, Job, find_images, warn_unpaired, with_companions


@dataclass(frozen=True)
class Request:
    paths: Sequence[str]
    output: str
    settings: Settings
    masks: Companions
    truth: Companions
    ignore: tuple[int, ...]
    names: Sequence[str]


@dataclass(frozen=True)
class _Task:
    settings: Settings
    ignore: tuple[int, ...]
    size: int
    class_size: int

    def __call__(self, job: Job, worker: Worker) -> Evidence:
        limit = self.settings.max_megapixels
        raster = Scene(job.read_image(limit, worker)).rasters(self.settings)[1]
        return gather(raster, job.read_truths(self.ignore, limit), self.size, self.class_size)


def fit_files(request: Request, executor: Executor) -> tuple[Counter, Model]:
    swatch = stem_of(request.output) + SWATCH_SUFFIX
    _check_outputs(request.output, swatch)
    inputs = find_images(request.paths, None, request.masks, request.truth)
    pairing = request.truth.pair(inputs, "truth", required=False)
    with_truth = sum(bool(partners.paths or partners.problem) for partners in pairing.partners)
    if request.truth.folder and not with_truth:
        raise UsageError(f"no file in {request.truth.folder} is named like an input; is --truth-suffix needed?")
    warn_unpaired(pairing)

    counter, gathered = Counter(), {}
    task = _Task(request.settings, request.ignore, quota(len(inputs)), quota(with_truth))
    with executor.running(task, with_companions(inputs, request.masks, pairing.partners)) as outcomes:
        for job, outcome in outcomes:
            if outcome.value is None:
                counter.count(job.name, outcome.error)
            else:
                gathered[job.name] = outcome.value
    if not gathered:
        raise InputError("no image could be read, so there is no model")

    ((kind, _),) = Votes(image.kind for image in gathered.values()).most_common(1)
    for name, image in gathered.items():
        counter.count(name, f"it has {image.kind}, but the model is for {kind}" if image.kind != kind else "")
    evidence = [image for image in gathered.values() if image.kind == kind]
    if request.truth.folder and not any(image.classes for image in evidence):
        raise InputError("no pixel has a true class, so there is no model")
    model = fit_model(evidence, request.settings, request.names)
    publish(swatch, picture_file(draw_swatch(model)))
    publish_text(request.output, [model.to_json()])
    return counter, model


def _check_outputs(model: str, swatch: str) -> None:
    try:
        check_replaceable(swatch)
        if not _is_model(model):
            check_replaceable(model)
        os.makedirs(os.path.dirname(model) or ".", exist_ok=True)
    except (InputError, OSError) as error:
        raise UsageError(str(error)) from None


def _is_model(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(HEADER_BYTES)
