"""Where a model and its sheet are written, and what may be replaced there."""

import os

from ..errors import InputError, UsageError
from ..inputs.discovery import SWATCH_SUFFIX, stem_of
from ..models.document import FORMAT, is_edited
from ..support.signature import HEADER_BYTES
from ..writing.atomic import check_replaceable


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
    except (InputError, OSError) as error:
        raise UsageError(str(error)) from None


def _is_model(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(HEADER_BYTES)
