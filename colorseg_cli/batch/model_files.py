"""A model and its sheet on disk: what may be replaced there, and `colorseg classes`, which edits both."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..errors import UsageError
from ..inputs.discovery import SWATCH_SUFFIX, stem_of
from ..labelers.prototypes.labeler import SharedPrototypes
from ..models.classes import groups_of, regrouped, spans_text
from ..models.document import FORMAT, document_text, is_edited, read_document
from ..models.model import Model
from ..support.signature import HEADER_BYTES
from ..writing.atomic import check_replaceable, publish, publish_text, remove_own
from ..writing.swatch import redrawn_file


def sheet_path(model: str) -> str:
    return stem_of(model) + SWATCH_SUFFIX


def check_outputs(model: str, *, force: bool) -> None:
    """Refuse to replace other people's files and, without `force`, a model whose classes were edited."""
    try:
        check_replaceable(sheet_path(model))
        if not _is_model(model):
            check_replaceable(model)
        elif not force and is_edited(model):
            raise UsageError(f"the classes in {model} were edited; choose another name, or pass --force")
        os.makedirs(os.path.dirname(model) or ".", exist_ok=True)
    except OSError as error:
        raise UsageError(str(error)) from None


def _is_model(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(HEADER_BYTES)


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
