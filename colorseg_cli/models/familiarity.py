"""What the images that a model was fitted to look like, and so whether it can be trusted on another.

A spot of an image is a point: its color in the model's space, and how rough the image is there. It is *explained* if
it is within reach of one of a few dozen landmarks. An image is *suspect* if too many of its spots are not; if it is
much darker or brighter than the known ones, which the landmarks would miss since shadows make dim colors familiar; if
the model doubts its labels far more than it did on images that were held out; or if a class that is large in every
mask nearly vanishes, as when a paler stain gives it the colors of another.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ..clustering.nearest import nearest
from ..clustering.prototypes import Prototypes
from ..errors import UsageError
from ..features.space import Space
from ..labelers.base import finite
from ..labelers.samples import Spots
from ..settings import Settings
from ..support.arrays import Counts, Floats

LANDMARKS = 64
BINS = 4096
ROUGHNESS = 5.0  # what it counts for that neighbors differ e times as much, in 8-bit levels
EXPLAINED = 0.985  # the share of spots of other familiar images that the reach covers
LEAST_REACH = 8.0
LEAST_LIMIT, MOST_LIMIT = 0.1, 0.5
FEW_IMAGES = 0.2  # added to the least limit after one image, and less after more
HEADROOM = 1.5  # between the unexplained share of an unusual familiar image and the limit
UNUSUAL = 0.05  # the share of familiar images that count as unusual, at each end
EXPOSURE = 1.3  # how much darker or brighter than an unusual image one may be
HIGHLIGHTS = 0.95  # this quantile is an image's brightness; unlike the mean, it hardly depends on what is shown
DOUBT_HEADROOM, DOUBT_MARGIN = 1.5, 0.08  # the limit is so many times the held-out images' median, and so much more
LARGE, VANISHING = 0.05, 0.25  # the share of each mask that makes a class large, and how much of that it must keep
LEAST_MASKS = 5  # for knowing that a class is always large


class Verdict(NamedTuple):
    unexplained: float | None  # None if no pixel holds data
    doubt: float | None
    suspect: bool


class Familiarity(NamedTuple):
    landmarks: Floats  # (count, dimensions of the space + 1)
    roughness: float  # the weight of the last dimension
    reach: float
    limit: float  # the highest unexplained share that is not suspect
    brightness: tuple[float, ...]  # the lowest and the highest that is not suspect; empty if that is not known
    doubt: float = 1.0  # the highest that is not suspect
    shares: Mapping[str, float] = {}  # for some classes, by their value in the truth: the lowest that is not suspect

    @classmethod
    def calibrated(cls, images: Sequence[Spots], space: Space) -> Self:
        """Measure the reach and the limit on each half of the images, against landmarks from the other half."""
        images = [spots for spots in images if len(spots)]
        points = [_points(spots, space, ROUGHNESS) for spots in images]
        landmarks = _landmarks(points)
        others = [_landmarks(points[1::2]), _landmarks(points[::2])] if len(points) > 1 else [landmarks]
        distances = [np.sqrt(nearest(image, others[index % 2])[1]) for index, image in enumerate(points)]
        reach = max(float(np.quantile(np.hstack(distances), EXPLAINED)), LEAST_REACH)
        unusual = float(np.quantile([np.mean(image > reach) for image in distances], 1 - UNUSUAL))
        limit = min(max(HEADROOM * unusual, LEAST_LIMIT + FEW_IMAGES / len(images)), MOST_LIMIT)
        levels = [_brightness(spots, space) for spots in images]
        dark, bright = np.quantile(levels, [UNUSUAL, 1 - UNUSUAL]).tolist()
        brightness = min(dark / EXPOSURE, 0.95 * min(levels)), max(bright * EXPOSURE, 1.05 * max(levels))
        return cls(landmarks, ROUGHNESS, reach, limit, brightness)

    @classmethod
    def around(cls, prototypes: Prototypes) -> Self:
        """Make do without the images. Where prototypes lie close together, so did the colors that they stand for."""
        centers, reach = prototypes.centers, float(prototypes.radii.max())
        if len(centers) > 1:
            gaps = [np.partition(np.linalg.norm(centers - center, axis=1), 1)[1] for center in centers]
            reach = min(reach, max(2 * float(np.median(gaps)), LEAST_REACH))
        return cls(np.pad(centers, ((0, 0), (0, 1))), 0.0, reach, LEAST_LIMIT + FEW_IMAGES, ())

    def with_doubts(self, held_out: Sequence[float]) -> Self:
        """Set the limit from images that the model had not seen. Those on which it failed must not raise it."""
        usual = float(np.median(held_out)) if held_out else 1
        return self._replace(doubt=min(max(DOUBT_HEADROOM * usual, usual + DOUBT_MARGIN), 1))

    def with_shares(self, values: Sequence[str], masks: Sequence[Sequence[float]]) -> Self:
        """`masks` has the pixels of each class in each full mask."""
        if len(masks) < LEAST_MASKS:
            return self
        least = zip(values, np.min(masks / np.sum(masks, axis=1, keepdims=True), axis=0).tolist(), strict=True)
        return self._replace(shares={value: round(VANISHING * share, 4) for value, share in least if share >= LARGE})

    def misses_a_class(self, values: Sequence[str | None], pixels: Counts) -> bool:
        return bool((pixels < pixels.sum() * np.array([self.shares.get(value or "", 0) for value in values])).any())

    def judge(self, spots: Spots, space: Space, doubt: float | None) -> Verdict:
        if not len(spots):
            return Verdict(None, None, False)
        squares = nearest(_points(spots, space, self.roughness), self.landmarks)[1]
        unexplained = np.count_nonzero(squares > self.reach**2) / len(spots)
        exposed = not self.brightness or self.brightness[0] <= _brightness(spots, space) <= self.brightness[1]
        doubted = doubt is not None and doubt > self.doubt
        return Verdict(float(unexplained), doubt, bool(unexplained > self.limit or doubted or not exposed))

    def to_document(self) -> dict[str, Any]:
        entry = {**self._asdict(), "landmarks": [[float(str(value)) for value in row] for row in self.landmarks]}
        return {key: value for key, value in entry.items() if value != {}}

    @classmethod
    def from_document(cls, entry: dict[str, Any], space: Space) -> Self:
        landmarks = np.array([finite(row) for row in entry["landmarks"]], np.float32)
        brightness = finite(entry["brightness"])
        if landmarks.shape[1:] != (len(space.weights) + 1,) or len(brightness) not in (0, 2):
            raise UsageError("its familiar colors do not fit its space")
        roughness, reach, limit, doubt = finite([entry[key] for key in ("roughness", "reach", "limit", "doubt")])
        shares = {value: finite([share])[0] for value, share in entry.get("shares", {}).items()}
        return cls(landmarks, roughness, reach, limit, brightness, doubt, shares)


def _points(spots: Spots, space: Space, roughness: float) -> Floats:
    """Return planes (dimensions + 1, count)."""
    gains = np.tile(space.levels.gain, 2) / (2 * spots.shape[2])
    steps = np.abs(spots[:, 1:] - spots[:, :1].astype(np.float64)).reshape(len(spots), -1)
    colors = space.features(np.ascontiguousarray(spots[:, 0]))
    return np.vstack([colors, roughness * np.log1p(steps @ gains)], dtype=np.float32)


def _brightness(spots: Spots, space: Space) -> float:
    """In 8-bit levels, and a few more, since the ratio of two blacks means nothing."""
    levels = (spots[:, 0] - np.array(space.levels.black)) @ np.array(space.levels.gain) / spots.shape[2]
    rank = int(HIGHLIGHTS * len(levels))
    return max(float(np.partition(levels, rank)[rank]), 0) + LEAST_REACH


def _landmarks(images: Sequence[Floats]) -> Floats:
    """Cluster with the root of each bin's count, so that what is rare in familiar images gets landmarks too."""
    from ..clustering.algorithms import cluster
    from ..features.histogram import Histogram, PointCloud

    points = np.hstack(images)
    points = np.ascontiguousarray(points[:, :: 1 + points.shape[1] // (16 * BINS)])
    centers, weights = Histogram(points, np.ones(points.shape[1], np.float32)).binned(BINS)
    settings = Settings(algorithm="kmeans", clusters=LANDMARKS, starts=1, max_iterations=20)
    return cluster(PointCloud(Histogram(centers, np.sqrt(weights)), BINS), settings).centers
