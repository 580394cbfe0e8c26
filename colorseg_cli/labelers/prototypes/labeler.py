"""Label pixels by prototypes: one image's own, or those that a model shares."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...clustering.algorithms import cluster
from ...clustering.mixture import Shapes
from ...clustering.nearest import nearest, nearest_color
from ...clustering.objective import Loss
from ...clustering.prototypes import Prototypes
from ...errors import UsageError
from ...features.display import Display
from ...features.prepared import PreparedImage
from ...features.space import Space
from ...reading.block import Block
from ...reading.raster import Raster
from ...settings import Settings
from ...spatial.store import new_store
from ...spatial.sums import ColorSums, sum_colors
from ...support.arrays import Array, Bytes, Doubles, Floats, Labels, inner
from ..base import (
    BlankLabeler,
    ImageLabeler,
    Labeler,
    Labeling,
    SharedLabeler,
    class_labels,
    class_members,
    doubt_of,
    expected_confusion,
    finite,
    space_entry,
    space_from,
)

MEMBERSHIP_CELLS = 1 << 18  # pixels × clusters to weigh at once


@dataclass(frozen=True)
class PrototypeLabeler(ImageLabeler):
    space: Space
    display: Display
    prototypes: Prototypes
    labels: Labels  # (clusters,): each prototype's label. Prototypes of one class share theirs.

    @classmethod
    def for_image(cls, image: PreparedImage, settings: Settings) -> Labeler:
        """Cluster the image's own colors, and give each prototype a label."""
        wanted = 1 if settings.clusters == "auto" else settings.clusters
        space, display, cloud = image.cloud(settings, wanted)
        if not cloud.sampled.size:
            return BlankLabeler(display)
        missed_some = wanted > 1 and cloud.sampled.weights[0] > 1
        if missed_some and settings.algorithm != "rough-kmeans" and cloud.binned.size < wanted:
            # On flat artwork a sample can miss the small detail that a spare cluster should get.
            cloud = image.every_color(settings, space, cloud.max_bins)
        prototypes = cluster(cloud, settings)
        return cls(space, display, prototypes, np.arange(1, len(prototypes.centers) + 1, dtype=np.uint16))

    @property
    def count(self) -> int:
        return len(self.labels)

    def coordinates(self, means: Doubles) -> Floats:
        return self.prototypes.centers

    def label(self, raster: Raster, *, summed: bool = False) -> Labeling:
        store, halo = new_store(raster), 0
        if raster.noise:
            from ...features import bilateral

            halo = bilateral.REACH

        def visit(rows: slice, block: Block) -> tuple[ColorSums | None, int]:
            own = inner(rows, halo)
            labels, unexplained = self.label_block(block.rows(own))
            if raster.noise:
                above, below = (self.label_block(block.rows(part))[0] for part in np.s_[: own.start, own.stop :])
                labels = bilateral.voted(np.vstack([above, labels, below]), block.pixels, raster.noise)[own]
            store[rows] = labels
            sums = sum_colors(labels.reshape(-1), self.display.srgb(block.pixels[own]), self.count) if summed else None
            return sums, unexplained

        sums, unexplained = None, 0
        for more_sums, more_unexplained in raster.map(visit, halo=halo):
            sums = sums.plus(more_sums) if sums and more_sums else more_sums
            unexplained += more_unexplained
        return Labeling(
            store, self.count, sums, unexplained, lambda rows, numbers: self.memberships(raster.read(rows), numbers)
        )

    def label_block(self, block: Block) -> tuple[Labels, int]:
        """Label each pixel by its exact color. Also count the pixels beyond the cut-off of every prototype."""
        prototypes, mixing = self.prototypes, self.space.mixing
        plain = block.valid is None and block.pixels.dtype.kind == "u"  # nothing to leave out, and nothing to clip
        if plain and mixing is not None and not prototypes.shapes and not prototypes.levels:
            labels, count = nearest_color(block.pixels, mixing, prototypes.centers, self.labels, prototypes.cutoff)
            return labels.reshape(block.pixels.shape[:2]), count
        labels, distances = prototypes.assign(self.space.features(block.pixels), self.labels)
        beyond = distances > prototypes.cutoff**2
        if block.valid is not None:
            labels *= block.valid.reshape(-1)
            beyond &= block.valid.reshape(-1)
        return labels.reshape(block.pixels.shape[:2]), int(np.count_nonzero(beyond))

    def memberships(self, block: Block, numbers: Array) -> Floats:
        """Return (rows, width, count) memberships of the final labels `numbers[labels]`; 0 where there is no data."""
        count = int(numbers.max())
        used = np.flatnonzero(numbers[self.labels])
        prototypes = self.prototypes.take(used)
        merge = (numbers[self.labels[used], None] == np.arange(1, count + 1)).astype(np.float32)
        pixels = block.pixels.reshape(-1, block.pixels.shape[2])
        parts = np.array_split(pixels, 1 + len(pixels) * len(used) // MEMBERSHIP_CELLS)
        shares = np.concatenate([prototypes.memberships(self.space.features(part)).T @ merge for part in parts])
        shares = shares.reshape(*block.pixels.shape[:2], count)
        return shares if block.valid is None else shares * block.valid[..., None]


@dataclass(frozen=True)
class SharedPrototypes(PrototypeLabeler, SharedLabeler):
    kind = "prototypes"

    classes: int  # how many; a class that was edited may have no prototype
    colors: Bytes  # (clusters, 3): mean sRGB
    shares: Doubles  # (clusters,): of the pixels that they were fitted to

    @property
    def count(self) -> int:
        return self.classes

    def coordinates(self, means: Doubles) -> Floats:
        return self._class_centers

    def doubt(self, labeling: Labeling, spots: Array) -> float | None:
        """Without shapes, a class's odds fall with the eighth power of the distance to its nearest prototype.

        With a lower power, what a rare class gets all over the image would hide the places that are really unclear.
        """
        if not len(spots):
            return None
        points = self.space.features(np.ascontiguousarray(spots[:, 0]))
        if self.prototypes.shapes:
            odds = (self.labels == np.arange(1, self.classes + 1)[:, None]) @ self.prototypes.memberships(points)
        else:
            squares = np.array([nearest(points, centers)[1] for centers in self._centers_by_class]) + 1e-3
            odds = np.square(np.square(squares.min(axis=0) / squares))
        return doubt_of(expected_confusion(odds / odds.sum(axis=0)))

    @functools.cached_property
    def _centers_by_class(self) -> list[Floats]:
        return [self.prototypes.centers[self.labels == label] for label in np.unique(self.labels)]

    @functools.cached_property
    def _class_centers(self) -> Floats:
        """The mean of each class's prototypes, weighted by their shares; NaN for a class with none."""
        weights = (self.labels == np.arange(1, self.classes + 1)[:, None]) * np.maximum(self.shares, 1e-12)
        with np.errstate(invalid="ignore"):
            return np.asarray(weights @ self.prototypes.centers / weights.sum(1, keepdims=True), np.float32)

    def to_document(self) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        rows = zip(
            self.colors, self.shares.tolist(), self.prototypes.radii.tolist(), self.prototypes.centers, strict=True
        )
        clusters = [
            {
                "cluster": number,
                "color": "#" + color.tobytes().hex(),
                "share": round(share, 6),
                "radius": radius,
                "prototype": [float(str(value)) for value in center],  # the fewest digits that give the float32 back
            }
            for number, (color, share, radius, center) in enumerate(rows, 1)
        ]
        loss = self.prototypes.loss._asdict()
        entries = {"clusters": clusters, "space": space_entry(self.space, self.display), "loss": loss}
        if shapes := self.prototypes.shapes:
            entries["shapes"] = _shapes_entry(shapes)
        return class_members(self.labels, self.classes), entries

    @classmethod
    def from_document(cls, document: dict[str, Any], names: Sequence[str]) -> Self:
        clusters, (space, display), loss = document["clusters"], space_from(document["space"]), document["loss"]
        if not clusters or any(len(cluster["prototype"]) != len(space.weights) for cluster in clusters):
            raise UsageError(f"every prototype needs {len(space.weights)} coordinates")
        prototypes = Prototypes(
            np.array([finite(cluster["prototype"]) for cluster in clusters], np.float32),
            np.array(finite([cluster["radius"] for cluster in clusters])),
            Loss(int(loss["estimator"]), bool(loss["classical"]), float(loss["fuzzifier"])),
            shapes=_shapes(document["shapes"], len(clusters), len(space.weights)) if "shapes" in document else None,
        )
        labels = class_labels(document["classes"], names, [cluster["cluster"] for cluster in clusters])
        return cls(
            space,
            display,
            prototypes,
            np.array(labels, np.uint16),
            len(names),
            np.array([list(bytes.fromhex(cluster["color"][1:])) for cluster in clusters], np.uint8),
            np.array(finite([cluster["share"] for cluster in clusters])),
        )


def _shapes_entry(shapes: Shapes) -> dict[str, Any]:
    return {
        "freedom": shapes.freedom,
        "weights": shapes.weights.tolist(),
        "covariances": shapes.covariances.tolist(),
        "basis": None if shapes.basis is None else shapes.basis.tolist(),
    }


def _shapes(entry: dict[str, Any], clusters: int, dimensions: int) -> Shapes:
    basis = None if entry["basis"] is None else np.array([finite(row) for row in entry["basis"]], np.float32)
    covariances = np.array([[finite(row) for row in matrix] for matrix in entry["covariances"]])
    weights, axes = np.array(finite(entry["weights"])), dimensions if basis is None else len(basis)
    freedom = None if entry["freedom"] is None else finite([entry["freedom"]])[0]
    if (
        covariances.shape != (clusters, axes, axes)
        or weights.shape != (clusters,)
        or (basis is not None and basis.shape != (axes, dimensions))
    ):
        raise UsageError("its shapes do not fit its clusters")
    if weights.min() <= 0 or np.linalg.eigvalsh(covariances).min() <= 0 or (freedom is not None and freedom <= 0):
        raise UsageError("the weights, variances and freedom of its shapes must be above 0")
    return Shapes(basis, covariances, weights, freedom)
