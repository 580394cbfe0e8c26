"""Prototypes that many images share, grouped into classes, and their part of a model file."""

import functools
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from ...arrays import Bytes, Doubles, Floats
from ...clustering.prototypes import Prototypes
from ...clustering.shapes import Shapes
from ...errors import UsageError
from ..base import SharedLabeler
from ..stored import class_labels, class_members, finite, space_from
from .labeler import PrototypeLabeler


@dataclass(frozen=True)
class SharedPrototypes(PrototypeLabeler, SharedLabeler):
    kind = "prototypes"

    classes: int  # how many; a class that was edited may have no prototype
    colors: Bytes  # (clusters, 3): mean sRGB
    shares: Doubles  # (clusters,): of the pixels that they were fitted to

    @property
    def count(self) -> int:
        return self.classes

    @property
    def class_shares(self) -> Doubles:
        return np.bincount(self.labels, self.shares, self.classes + 1)[1:].astype(np.float64)

    def coordinates(self, means: Doubles) -> Floats:
        return self._class_centers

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
        loss = dict(zip(("estimator", "classical", "fuzzifier"), self.prototypes.loss, strict=True))
        entries = {"clusters": clusters, "space": asdict(self.space), "loss": loss}
        if shapes := self.prototypes.shapes:
            entries["shapes"] = _shapes_entry(shapes)
        return class_members(self.labels, self.classes), entries

    @classmethod
    def from_document(cls, document: dict[str, Any], names: Sequence[str]) -> Self:
        clusters, space, loss = document["clusters"], space_from(document["space"]), document["loss"]
        if not clusters or any(len(cluster["prototype"]) != len(space.weights) for cluster in clusters):
            raise UsageError(f"every prototype needs {len(space.weights)} coordinates")
        prototypes = Prototypes(
            np.array([finite(cluster["prototype"]) for cluster in clusters], np.float32),
            np.array(finite([cluster["radius"] for cluster in clusters])),
            (int(loss["estimator"]), bool(loss["classical"]), float(loss["fuzzifier"])),
            shapes=_shapes(document["shapes"], len(clusters), len(space.weights)) if "shapes" in document else None,
        )
        labels = class_labels(document["classes"], names, [cluster["cluster"] for cluster in clusters])
        return cls(
            space,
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
