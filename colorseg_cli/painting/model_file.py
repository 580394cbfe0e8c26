"""The model file that `paint` keeps up to date, and must not take from anybody else."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..batch.model_files import check_outputs, sheet_path
from ..errors import InputError, UsageError, some_of
from ..models.document import is_edited, read_document
from ..models.model import Model
from ..reading.truth.strokes import EXTENSION, PaintedClass
from ..support.signature import stamp
from ..writing.atomic import publish_durably, remove_own
from .folder import strays_in
from .job import Job

WITH_TRUTH = "and truth"  # ends the digest of a model that has learned from more than strokes


class ModelFile:
    def __init__(self, path: str, job: Job) -> None:
        """Refuse a file that is in the way."""
        force = job.force
        check_outputs(path, force=force)
        is_own = is_painted(path)
        if not (is_own or force) and os.path.exists(path) and os.path.getsize(path):
            raise UsageError(f"colorseg paint did not write {path}; choose another name, or pass --force to replace it")
        if is_own and not force and (lacking := lacking_for(path, job)):
            raise UsageError(f"{path} also learned from {lacking}; give those too, or pass --force to do without")
        self.path, self._stamp = path, stamp([path])
        self._stack, self._masks = job.reading.stack, job.reading.values_of_masks(len(job.sources[0].masks))
        self.earlier = Model.load(path) if is_own else None
        self._text = self.earlier and self.earlier.to_json()

    def save(self, model: Model) -> None:
        """Write the model, unless the file has it already."""
        model = replace(model, stack=self._stack or model.stack, masks=self._masks)
        text, exists = model.to_json(), os.path.exists(self.path)
        if exists and stamp([self.path]) != self._stamp:
            raise InputError(f"another program has changed {self.path}; move it away, and paint will go on")
        if text != self._text or not exists:
            publish_durably(self.path, text)
            self._text, self._stamp = text, stamp([self.path])
            remove_own(sheet_path(self.path))


def is_painted(path: str) -> bool:
    """Whether a file is a model as `paint` wrote it."""
    with suppress(UsageError):
        return bool(read_document(path).get("painted")) and not is_edited(path)
    return False


def lacking_for(path: str, job: Job) -> str:
    """Say what a model of `paint` has learned from, and would lose if it were fitted again for this job."""
    if WITH_TRUTH in read_document(path)["painted"] and not job.has_truth:
        return "the files of --truth"
    strays = [name.removesuffix(EXTENSION) for name in strays_in(job.strokes, job.images)]
    return f"strokes on other images ({some_of(strays)})" if strays else ""


def named(model: Model, classes: Sequence[PaintedClass]) -> Model:
    """Call a model's classes what the painter calls them now."""
    pairs = zip(model.classes, classes, strict=True)
    return replace(model, classes=tuple(own._replace(name=it.name, value=it.value or it.name) for own, it in pairs))
