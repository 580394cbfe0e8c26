"""The table of algorithms."""

from collections.abc import Callable

from ..features.histogram import PointCloud
from ..settings import Settings
from . import baselines, colorrcp, mixture, rough
from .prototypes import Prototypes

ALGORITHMS: dict[str, Callable[[PointCloud, Settings], Prototypes]] = {
    "colorrcp": colorrcp.colorrcp,
    "rcp": baselines.rcp,
    "fcm": baselines.fcm,
    "kmeans": baselines.kmeans,
    "rough-kmeans": rough.rough_kmeans,
    "rough-kmeans-joint": rough.rough_kmeans_joint,
    "rough-fcm": rough.rough_fcm,
    "mixture": mixture.mixture,
}


def cluster(cloud: PointCloud, settings: Settings) -> Prototypes:
    return ALGORITHMS[settings.algorithm](cloud, settings)
