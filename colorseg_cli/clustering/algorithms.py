"""The table of algorithms."""

from collections.abc import Callable

from ..features.histogram import PointCloud
from ..settings import Settings
from . import cmeans, mixture, rough
from .prototypes import Prototypes

ALGORITHMS: dict[str, Callable[[PointCloud, Settings], Prototypes]] = {
    "colorrcp": cmeans.colorrcp,
    "rcp": cmeans.rcp,
    "fcm": cmeans.fcm,
    "kmeans": cmeans.kmeans,
    "rough-kmeans": rough.rough_kmeans,
    "rough-kmeans-joint": rough.rough_kmeans_joint,
    "rough-fcm": rough.rough_fcm,
    "mixture": mixture.mixture,
}


def cluster(cloud: PointCloud, settings: Settings) -> Prototypes:
    return ALGORITHMS[settings.algorithm](cloud, settings)
