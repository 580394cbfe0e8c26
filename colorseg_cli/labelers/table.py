"""The table of labelers. Each is imported only by a run that uses it."""

import functools
import pkgutil
from typing import Any

LABELERS = {
    "prototypes": "prototypes.labeler:PrototypeLabeler",
    "shared prototypes": "prototypes.labeler:SharedPrototypes",
    "shared features": "features.labeler:FeatureLabeler",
    "shared network": "network.labeler:NetworkLabeler",
    "regions": "regions.labeler:RegionLabeler",
}


@functools.cache
def labeler_type(name: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{LABELERS[name]}")
