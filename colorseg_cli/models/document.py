"""A model file as plain JSON. A rerun with nothing to do needs no more, and so loads no kernels."""

import json
import logging
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import UsageError

FORMAT = "colorseg-model"
VERSION = 3
MAX_BYTES = 64 << 20

log = logging.getLogger(__name__)


def read_document(path: str) -> dict[str, Any]:
    """Read a model file of any version, as a document of the current one."""
    document = read_raw_document(path)
    document["settings"].setdefault("product_scale", False)  # a model without this key was fitted to stored values
    for upgrade in (_from_version_1, _from_version_2)[int(document["version"]) - 1 :]:
        document = upgrade(document)
    return document


def read_raw_document(path: str) -> dict[str, Any]:
    """Read a model file as it is stored."""
    try:
        with Path(path).open("rb") as file:
            document = json.loads(file.read(MAX_BYTES), object_pairs_hook=_without_duplicates)
    except OSError as error:
        raise UsageError(f"cannot read the model {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not a valid model file: {error}") from None
    if (
        not isinstance(document, dict)
        or document.get("format") != FORMAT
        or not isinstance(document.get("settings"), dict)
    ):
        raise UsageError(f"{path} is not a colorseg model; make one with colorseg fit")
    if document.get("version") not in range(1, VERSION + 1):
        raise UsageError(f"{path} has format version {document.get('version')}; this colorseg reads 1 to {VERSION}")
    return document


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had only prototypes. Its classes stay as they are, so their checksum still tells an edit.

    It stored the preview style `mean` unasked, as the default of its time.
    """
    settings = document["settings"] | ({"preview": "auto"} if document["settings"].get("preview") == "mean" else {})
    return {**document, "version": 2, "settings": settings, "labeler": "prototypes", "familiar": None}


def _from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """Version 2 had no limit on doubt, and gave a scene's black border a class."""
    if document["settings"].get("nodata", "auto") == "auto":
        document = {**document, "settings": document["settings"] | {"nodata": "declared"}}
    if isinstance(familiar := document.get("familiar"), dict):
        document = {**document, "familiar": {**familiar, "doubt": 1}}
    return {**document, "version": 3}


def masks_of(document: dict[str, Any]) -> tuple[str, ...]:
    """Return the `--mask-values` of each mask that a model was fitted within."""
    masks = document.get("masks", [])
    if not isinstance(masks, list):
        raise UsageError("a model's masks are a list")
    return tuple(map(str, masks))


def warn_of_missing_masks(fitted: Sequence[str], given: Sequence[str]) -> None:
    """Compare the `--mask-values` of each of a model's masks with those of a run's."""
    if len(given) < len(fitted) or sum(map(bool, given)) < sum(map(bool, fitted)):
        options = " ".join("--masks ..." + f" --mask-values {values}" * bool(values) for values in fitted)
        log.warning("the model was fitted with %s; without that, what they left out gets a class too", options)


def document_text(document: dict[str, Any]) -> str:
    """Write one class or cluster per line, to be read and edited by people."""
    return "{\n" + ",\n".join(f'  "{key}": {_entry(value)}' for key, value in document.items()) + "\n}\n"


def _entry(value: Any) -> str:
    if not isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    return "[\n" + ",\n".join(f"    {json.dumps(item, ensure_ascii=False)}" for item in value) + "\n  ]"


def checksum(classes: Any) -> int:
    return zlib.crc32(json.dumps(classes).encode())


def is_edited(path: str) -> bool:
    """Whether a model's classes are no longer as they were written."""
    try:
        document = read_document(path)
    except UsageError:
        return True
    return document.get("checksum") != checksum(document.get("classes"))


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f"the key {key!r} stands twice")
        entries[key] = value
    return entries
