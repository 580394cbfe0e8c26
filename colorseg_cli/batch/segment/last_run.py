"""What other commands may know of a `segment` folder beyond its tables."""

from ...inputs.source import Source, sources_of
from ...settings import ALLOWED, Settings
from ..folder import OutputFolder
from .inventory import Inventory


def last_run(root: str) -> tuple[Settings, dict[str, Source]]:
    """Return the settings of the folder's last run, and each image's source by its name. Masks are left out."""
    inventory = Inventory(OutputFolder(root, "segment"))
    settings = Settings().updated({key: value for key, value in (inventory.current or {}).items() if key in ALLOWED})
    sources = sources_of([inventory.input_of(record) for record in inventory.in_order()])
    return settings, {source.name: source for source in sources}


def fingerprints(root: str) -> dict[str, int | None]:
    """Return the `fingerprint` that each image had when it was segmented, where that is known."""
    return {record.name: record.content for record in Inventory(OutputFolder(root, "segment")).in_order()}
