"""The membership maps."""

from ...settings import Settings
from .base import Output, Subject, Writer


class Memberships(Output):
    def is_wanted(self, settings: Settings) -> bool:
        return settings.memberships

    def files(self, subject: Subject) -> dict[str, Writer]:
        from ..geotiff import write_bands

        result = subject.result
        if not result.clusters:
            return {}
        return {".tif": lambda file: write_bands(file, result.raster, result.memberships, len(result.pixels))}
