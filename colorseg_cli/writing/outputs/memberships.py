"""The membership maps."""

import numpy as np

from ...settings import Settings
from .base import Output, Subject, Writer


class Memberships(Output):
    def is_wanted(self, settings: Settings) -> bool:
        return settings.memberships

    def files(self, subject: Subject) -> dict[str, Writer]:
        from ..geotiff import write_tiff

        result = subject.result
        if not result.clusters:
            return {}
        bands, dtype = len(result.pixels), np.dtype(np.float32)
        return {".tif": lambda file: write_tiff(file, result.raster, result.memberships, bands, dtype, nodata=False)}
