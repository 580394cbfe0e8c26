"""Judge a label map by its pixels, in the rare cases where its size and checksum do not tell enough."""

import math
import os
from collections import Counter

from ...errors import InputError
from ...support.signature import HEADER_BYTES, is_signed
from .records import Record


def is_cut_off(path: str) -> bool:
    """Whether a label map is the start of the one that was written, as a broken copy leaves it, and no correction."""
    if not is_signed(path) and os.path.getsize(path) >= HEADER_BYTES:
        return False
    from ...reading.image import read_image

    try:
        raster = read_image(path, math.inf, raw=True)
        raster.read(slice(raster.height - 1, raster.height))
    except InputError:
        return True
    return False


def has_other_counts(path: str, record: Record) -> bool:
    """Whether a label map's labels no longer have the numbers of pixels that are recorded for them."""
    import numpy as np

    from ...reading.image import read_image

    counts = Counter[str]()
    try:
        for part in read_image(path, math.inf, raw=True).map(lambda _, block: np.bincount(block.pixels.ravel())):
            counts.update({str(label): count for label, count in enumerate(part.tolist()) if label})
    except InputError:
        return False
    recorded = zip(record.clusters.get("label", ()), record.clusters.get("pixels", ()), strict=False)
    return any(str(counts[str(label)]) != str(pixels) for label, pixels in recorded)
