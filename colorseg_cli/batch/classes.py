"""`colorseg classes`: change a model's classes, and show them on its sheet."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..errors import UsageError
from ..labelers.prototypes.labeler import SharedPrototypes
from ..models.classes import groups_of, regrouped, spans_text
from ..models.document import document_text, read_document
from ..models.model import Model
from ..writing.atomic import publish, publish_text, remove_own
from ..writing.sheet import redrawn_file
from .model_files import check_outputs, sheet_path


def change_classes(path: str, assignments: Sequence[str], output: str, *, force: bool) -> None:
    """The checksum stays that of the fitted classes, so `fit` knows the model for an edited one."""
    Model.load(path)  # refuses a file that is not sound
    document = read_document(path)
    document["classes"] = regrouped(document["classes"], assignments)
    check_outputs(output, force=force or _is_same_fit(output, document))
    publish_text(os.path.realpath(output), [document_text(document)])

    model = Model.load(output)
    if isinstance(model.labeler, SharedPrototypes):
        publish(sheet_path(output), redrawn_file(model.labeler, model.names, sheet_path(path)))
    else:
        remove_own(sheet_path(output))


def describe_classes(path: str) -> str:
    """Give each class a line with its label, and the assignment that would make it."""
    Model.load(path)
    groups = groups_of(read_document(path)["classes"])
    return "".join(f"label {label}: {name}={spans_text(groups[name])}\n" for label, name in enumerate(groups, 1))


def _is_same_fit(path: str, document: dict[str, Any]) -> bool:
    """Whether a file holds the same model, whatever its classes."""
    with suppress(UsageError):
        return {**read_document(path), "classes": None} == {**document, "classes": None}
    return False
