"""`colorseg fit`: sample many files, and write one model with its swatch."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple

from ..errors import InputError, UsageError
from ..features.sample import Sample
from ..inputs.discovery import SWATCH_SUFFIX, stem_of
from ..models.calibration import Calibration
from ..models.document import FORMAT, is_edited
from ..models.evidence import class_samples, class_values_in, gather, quota
from ..models.fitting import fit_model, recall
from ..models.model import Model
from ..pipeline import Scene
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap, class_name
from ..settings import Settings
from ..signature import HEADER_BYTES
from ..writing.atomic import check_replaceable, publish, publish_text
from ..writing.png import picture_file
from ..writing.swatch import draw_swatch
from .executor import Executor, Value, Worker
from .jobs import Companions, Job, Totals, find_images, warn_unpaired, with_companions


@dataclass(frozen=True)
class Request:
    paths: Sequence[str]
    output: str
    settings: Settings
    masks: Companions
    truth: Companions
    ignore: tuple[int, ...]
    names: Sequence[str]
    force: bool


class Fitted(NamedTuple):
    totals: Totals
    model: Model
    truth: list[tuple[str, float]]  # each class's value in the truth files, and its recall on them


@dataclass(frozen=True)
class _Task(Generic[Value]):
    """Read an image and its truths, and hand them to a function."""

    settings: Settings
    ignore: tuple[int, ...]
    function: Callable[[Raster, list[LabelMap]], Value]

    def __call__(self, job: Job, worker: Worker) -> Value:
        limit = self.settings.max_megapixels
        raster = Scene(job.read_image(limit, worker)).rasters(self.settings)[1]
        return self.function(raster, job.read_truths(self.ignore, limit))


def fit_files(request: Request, executor: Executor) -> Fitted:
    swatch = stem_of(request.output) + SWATCH_SUFFIX
    _check_outputs(request.output, swatch, force=request.force)
    inputs = find_images(request.paths, None, request.masks, request.truth)
    pairing = request.truth.pair(inputs, "truth", required=False)
    with_truth = sum(bool(partners.paths or partners.problem) for partners in pairing.partners)
    if request.truth.folder and not with_truth:
        raise UsageError(f"no file in {request.truth.folder} is named like an input; is --truth-suffix needed?")
    warn_unpaired(pairing)

    totals, gathered = Totals(), {}
    task = _Task(
        request.settings,
        request.ignore,
        functools.partial(gather, size=quota(len(inputs)), class_size=quota(with_truth)),
    )
    with executor.running(task, with_companions(inputs, request.masks, pairing.partners)) as outcomes:
        for job, outcome in outcomes:
            if outcome.value is None:
                totals.count(job.name, outcome.error)
            else:
                gathered[job] = outcome.value
    if not gathered:
        raise InputError("no image could be read, so there is no model")

    ((kind, _),) = Counter(image.kind for image in gathered.values()).most_common(1)
    for job, image in gathered.items():
        totals.count(job.name, f"it has {image.kind}, but the model is for {kind}" if image.kind != kind else "")
    evidence = [image for image in gathered.values() if image.kind == kind]
    if request.truth.folder and not any(image.classes for image in evidence):
        raise InputError("no pixel has a true class, so there is no model")
    model = fit_model(evidence, request.settings, request.names)
    if jobs := [job for job, image in gathered.items() if image.kind == kind and image.classes]:
        calibration = Calibration(model, class_values_in(evidence))
        with executor.running(
            _Task(request.settings, request.ignore, calibration.trial), calibration.images(jobs)
        ) as trials:
            model = calibration.choose([trial.value for _, trial in trials if trial.value is not None])
    publish(swatch, picture_file(draw_swatch(model)))
    publish_text(request.output, [model.to_json()])
    truth = [
        (class_name(value), recall(model, label, Sample.pooled(class_samples(evidence, value))))
        for label, value in enumerate(class_values_in(evidence), 1)
    ]
    return Fitted(totals, model, truth)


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
