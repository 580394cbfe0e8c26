"""Label an image by cutting its merge tree."""

from dataclasses import dataclass

from ...features.prepared import PreparedImage
from ...features.space import Space
from ...reading.raster import Raster
from ...settings import Settings, Stage
from ..base import ImageLabeler, Labeler, Labeling
from ..blank import BlankLabeler
from .hierarchy import Hierarchy


@dataclass(frozen=True)
class RegionLabeler(ImageLabeler):
    connected = True

    space: Space
    hierarchy: Hierarchy
    settings: Settings

    @classmethod
    def for_image(cls, image: PreparedImage, settings: Settings) -> Labeler:
        if settings.space == "bands":  # regions have their own features, but this space would also scale their input
            settings = settings.updated({"space": "rgb"})
        space, cloud = image.cloud(settings)
        if not cloud.sampled.size:
            return BlankLabeler(space)
        hierarchy = image.reuse(
            "hierarchy", settings.through(Stage.METHOD), lambda: Hierarchy(image.filtered(settings), space, settings)
        )
        return cls(space, hierarchy, settings)

    def label(self, raster: Raster, *, summed: bool = False) -> Labeling:
        return Labeling(*self.hierarchy.cut(self.settings))
