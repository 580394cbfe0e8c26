"""Find DINOv2's weights, in a folder that the user names or in the cache of the Hugging Face Hub."""

import hashlib
import logging
import os
from importlib.util import find_spec
from pathlib import Path

from isal import isal_zlib

from ...errors import UsageError

NAME, FILE = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256, CRC32 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1", 0x15FA9FA0
FOLDER_VARIABLE = "COLORSEG_WEIGHTS"

DOWNLOAD = f"hf download {NAME} {FILE} --revision {REVISION}"
ELSEWHERE = f"run '{DOWNLOAD} --local-dir DIR' on any machine, and set {FOLDER_VARIABLE} to a copy of DIR"

log = logging.getLogger(__name__)


def find_weights(*, download: bool = False) -> Path:
    """Return the checked file, or raise a `UsageError` that says how to get it. Only `download` uses the network.

    Whatever may have been downloaded is checked by SHA-256. Other runs have only damage and mix-ups to fear, since the
    file holds no code, and CRC-32 finds those in a tenth of the time.
    """
    if not (find_spec("huggingface_hub") and find_spec("safetensors")):
        raise UsageError("pretrained features need an extra: in colorseg's folder, run pip install '.[pretrained]'")
    folder = named_folder()
    path = Path(folder, FILE).expanduser() if folder else _cached() or _downloaded(allowed=download)
    remedy = f"run '{DOWNLOAD} --force-download{f' --local-dir {path.parent}' if folder else ''}'"
    try:
        is_whole = _sha256(path) == SHA256 if download else _crc32(path) == CRC32
    except OSError as error:
        origin = f", from {FOLDER_VARIABLE}" if folder else ""
        raise UsageError(f"cannot read {path}{origin}: {error.strerror}; {remedy}") from None
    if not is_whole:
        raise UsageError(f"{path} is damaged, or holds other weights than those of {NAME}; {remedy}")
    return path


def named_folder() -> str:
    """The variable may name the folder, or the file in it."""
    named = os.environ.get(FOLDER_VARIABLE, "")
    return str(Path(named).parent) if Path(named).name == FILE else named


def _cached() -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(NAME, FILE, revision=REVISION)
    return Path(found) if isinstance(found, str) else None


def _downloaded(*, allowed: bool) -> Path:
    from huggingface_hub import hf_hub_download

    if not allowed:
        raise UsageError(
            f"the weights of {NAME} (88 MB) are not on this machine; run '{DOWNLOAD}', "
            f"or set {FOLDER_VARIABLE} to a folder that holds {FILE}"
        )
    log.info("downloading %s (88 MB, Apache-2.0) from the Hugging Face Hub, which is needed once", NAME)
    try:
        return Path(hf_hub_download(NAME, FILE, revision=REVISION))
    except Exception as error:  # the Hub passes on those of its HTTP library, which differs between its versions
        reason = str(error.__cause__ or error).partition("\n")[0] or type(error).__name__
        raise UsageError(f"cannot download {NAME} ({reason}); try again, or {ELSEWHERE}") from None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _crc32(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while part := file.read(1 << 18):
            total = isal_zlib.crc32(part, total)
    return total
