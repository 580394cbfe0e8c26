"""Write one input's label map to a path that the user chose, and nothing else."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...errors import InputError, UsageError
from ...inputs.source import sources_of
from ...reading.sidecars import views_of
from ...support.signature import is_altered, seal
from ...writing.atomic import check_replaceable
from ..executor import Executor
from ..jobs import Totals
from ..staging import move, remove_staging, staging
from .records import LABELS
from .request import Request
from .task import Assignment, Segmenter, Staged
from .telling import Teller


@dataclass(frozen=True)
class _Task:
    segmenter: Segmenter
    as_png: bool

    def __call__(self, assignment: Assignment) -> tuple[list[Staged], dict[str, Any]]:
        from ...writing.outputs import Summary, png_files, tiff_files

        subject = self.segmenter.subject(assignment.source)
        files = self.segmenter.stage(0, LABELS, (png_files if self.as_png else tiff_files)(subject))
        seal(files[0].path)
        return files, Summary().image_values(subject)


def segment_file(request: Request, executor: Executor) -> Totals:
    inputs = request.inputs(None)
    if len(inputs) != 1:
        raise UsageError(f"{request.output} can hold one label map, but there are {len(inputs)} inputs; give a folder")
    (source,), target = sources_of(inputs, request.masks), os.path.abspath(request.output)
    if os.path.realpath(target) in map(os.path.realpath, source.files):
        raise UsageError(f"{request.output} is an input; choose another output")
    try:
        check_replaceable(target)
    except InputError as error:
        raise UsageError(str(error)) from None
    if not request.force and is_altered(target):
        raise UsageError(f"{request.output} was corrected after colorseg wrote it; pass --force to overwrite it")

    totals, model = Totals(), request.load_model()
    parent, name = os.path.split(target)
    os.makedirs(parent, exist_ok=True)
    remove_staging(parent, name)
    with staging(parent, name) as folder, Teller() as teller:
        task = _Task(Segmenter(request.settings, model, request.reading, folder), target.lower().endswith(".png"))
        with executor.running(task, [Assignment(source, 0)], [folder]) as outcomes:
            ((_, outcome),) = outcomes
        totals.count(source.name, outcome.error)
        if outcome.value:
            files, values = outcome.value
            for view in views_of(target):
                with suppress(FileNotFoundError):
                    os.unlink(view)
            for file in files:
                move(file.path, target + file.ending.removeprefix(files[0].ending))
            teller.tell(source.name, values)
    return totals
