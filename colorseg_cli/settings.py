"""Every setting, with its default, its allowed values and its description."""

import json
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from typing import Any, Literal, NamedTuple, Self

from .errors import UsageError

MAX_CLUSTERS = 1024
ALGORITHMS = ("colorrcp", "rcp", "fcm", "kmeans", "rough-kmeans", "rough-kmeans-joint", "rough-fcm", "mixture")
ESTIMATORS = ("simple-cut", "hampel", "geman-mcclure", "asad", "insha")
SPACES = ("ijk", "jk", "lab", "rgb", "bands")
LEARNERS = ("auto", "prototypes", "features", "network")
SCALINGS = ("common", "standard", "log", "auto")
PREVIEWS = ("auto", "classes", "mean", "overlay", "boundaries", "none")
TRUTH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Allowed(NamedTuple):
    """The values that a key takes: any of `words`, or a `kind` between `low` and `high`."""

    words: tuple[str, ...] = ()
    kind: type | None = None
    low: float = 0
    high: float = 0

    def __str__(self) -> str:
        span = f"from {self.low:.10g} to {self.high:.10g}"
        kinds: dict[type | None, list[str]] = {
            None: [],
            bool: ["true", "false"],
            int: [f"a whole number {span}"],
            float: [f"a number {span}"],
            tuple: ["a list of different band numbers, counted from 1"],
        }
        *first, last = *self.words, *kinds[self.kind]
        return f"{', '.join(first)} or {last}" if first else last

    def convert(self, value: Any) -> Any:
        """Return `value` in its canonical form, or None if it is not allowed."""
        if isinstance(value, str) and value.strip().lower() in self.words:
            return value.strip().lower()
        if isinstance(value, dict) or (isinstance(value, list) and self.kind is not tuple):
            return None
        if self.kind is bool:
            return value if isinstance(value, bool) else TRUTH_WORDS.get(str(value).lower())
        if self.kind is tuple:
            items = value if isinstance(value, list | tuple) else str(value).replace(",", " ").split()
            numbers = tuple(Allowed((), int, self.low, self.high).convert(item) for item in items)
            return numbers if numbers and None not in numbers and len(set(numbers)) == len(numbers) else None
        if self.kind is None or isinstance(value, bool):
            return None
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            return None
        return self.kind(number) if self.low <= number <= self.high and self.kind(number) == number else None


class Stage(IntEnum):
    """Where a key first has an effect. A result of one stage depends on the keys of that stage and the earlier ones.

    What a sweep can reuse, what a model fixes and what makes a result out of date all follow from this.
    """

    LIMIT = 0  # can refuse an image, but never changes a result
    NODATA = 1
    PIXELS = 2
    FEATURES = 3
    METHOD = 4
    COUNT = 5
    TIDYING = 6
    OUTPUT = 7


def _key(stage: Stage, default: Any, allowed: Allowed, about: str) -> Any:
    return field(default=default, metadata={"stage": stage, "allowed": allowed, "about": about})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to segment. The fields are the keys of a config file; a bad value raises `UsageError`."""

    algorithm: str = _key(Stage.METHOD, "colorrcp", Allowed(ALGORITHMS), "How colors are clustered")
    clusters: int | Literal["auto"] = _key(
        Stage.COUNT,
        "auto",
        Allowed(("auto",), int, 1, MAX_CLUSTERS),
        "Number of clusters, of regions, or of levels per plane",
    )
    space: str = _key(Stage.FEATURES, "ijk", Allowed(SPACES), "Color space to cluster in")
    intensity_weight: float = _key(Stage.FEATURES, 0.2, Allowed((), float, 0.01, 10), "Weight of I in the ijk space")
    bands: tuple[int, ...] | Literal["all"] = _key(
        Stage.PIXELS, "all", Allowed(("all",), tuple, 1, 65535), "Bands to use, in order"
    )
    nodata: float | Literal["auto", "declared"] = _key(
        Stage.NODATA, "auto", Allowed(("auto", "declared"), float, -1e39, 1e39), "A stored value that means no data"
    )
    product_scale: bool = _key(
        Stage.PIXELS, True, Allowed((), bool), "Apply the scale in Sentinel-2's and Landsat's metadata"
    )
    scaling: str = _key(Stage.FEATURES, "common", Allowed(SCALINGS), "How bands are scaled in the bands space")
    denoise: bool = _key(
        Stage.PIXELS, False, Allowed((), bool), "Even out texture and speckle, but keep edges and small things"
    )
    median: int = _key(
        Stage.PIXELS, 0, Allowed((), int, 0, 10), "Radius of a median filter on the pixels, before clustering"
    )
    estimator: str = _key(Stage.METHOD, "hampel", Allowed(ESTIMATORS), "Robust loss of colorrcp and rcp")
    radius: float | Literal["auto"] = _key(
        Stage.METHOD, "auto", Allowed(("auto",), float, 0.1, 10_000), "The estimator's cut-off r, in 8-bit levels"
    )
    fuzzifier: float = _key(Stage.METHOD, 2.0, Allowed((), float, 1, 10), "The exponent m; 1 gives hard memberships")
    init: str = _key(Stage.METHOD, "robust", Allowed(("robust", "random")), "How starting prototypes are drawn")
    starts: int = _key(Stage.METHOD, 3, Allowed((), int, 1, 100), "Number of starts; the best is kept")
    seed: int = _key(Stage.METHOD, 0, Allowed((), int, 0, 2**32 - 1), "Seed of the starts")
    tolerance: float = _key(
        Stage.METHOD, 1e-6, Allowed((), float, 0, 1), "Stop at this relative change in the objective"
    )
    max_iterations: int = _key(Stage.METHOD, 300, Allowed((), int, 1, 100_000), "Stop after this many iterations")
    rough_threshold: float = _key(
        Stage.METHOD, 0.5, Allowed((), float, 0.01, 1), "Membership that counts in the decision table"
    )
    smoothing: int | Literal["auto"] = _key(
        Stage.TIDYING, "auto", Allowed(("auto",), int, 0, 50), "Radius of a majority filter on the labels, in pixels"
    )
    min_region: int = _key(
        Stage.TIDYING, 0, Allowed((), int, 0, 1_000_000), "Patches with fewer pixels join a neighbor"
    )
    learner: str = _key(Stage.METHOD, "auto", Allowed(LEARNERS), "What fit makes of truth; auto compares them")
    pretrained: bool = _key(Stage.METHOD, False, Allowed((), bool), "Add DINOv2's features to the features learner")
    regions: bool = _key(Stage.METHOD, False, Allowed((), bool), "Find connected regions instead of color classes")
    coarseness: float = _key(
        Stage.COUNT, 0.0, Allowed((), float, -20, 20), "Higher gives fewer regions, when clusters is auto"
    )
    preview: str = _key(Stage.OUTPUT, "auto", Allowed(PREVIEWS), "What previews show")
    memberships: bool = _key(Stage.OUTPUT, False, Allowed((), bool), "Write membership maps")
    max_megapixels: float = _key(Stage.LIMIT, 500.0, Allowed((), float, 1e-6, 1e6), "Largest image to hold in memory")

    def __post_init__(self) -> None:
        for key, allowed in ALLOWED.items():
            given = getattr(self, key)
            value = allowed.convert(given)
            if value is None:
                raise UsageError(
                    f"{key} cannot be {'empty' if given is None else reprlib.repr(given)}; it takes {allowed}"
                )
            object.__setattr__(self, key, value)

    def updated(self, changes: Mapping[str, Any], *, origin: str = "") -> Self:
        """Return a copy with `changes` made. Errors name `origin`, the file or option that they came from."""
        if not changes:
            return self
        try:
            for key in changes:
                if key not in ALLOWED:
                    raise UsageError(_unknown(str(key)))
            return replace(self, **changes)
        except UsageError as error:
            raise UsageError(f"{origin}: {error}" if origin else str(error)) from None

    @property
    def labeler(self) -> str:
        """The row of the table of labelers that segments an image without a model."""
        return "regions" if self.regions else "prototypes"

    @property
    def filters(self) -> bool:
        """Whether labelers see other pixels than those of the image."""
        return bool(self.median or self.denoise)

    def through(self, stage: Stage) -> tuple[Any, ...]:
        """Return the values that a result of `stage` depends on, those of the earliest stages first."""
        return tuple([getattr(self, key) for key in KEYS_THROUGH[stage]])

    def checked(self) -> Self:
        """Refuse keys that contradict each other. Call it once all layers of a config are in."""
        if self.regions and self.memberships:
            raise UsageError("regions have no memberships; set memberships or regions to false")
        return self

    def for_fitting(self) -> Self:
        if self.regions:
            raise UsageError("regions belong to one image, so there is no model to fit; set regions to false")
        if self.learner in ("features", "network") and self.clusters != "auto":
            raise UsageError(f"the learner {self.learner} has no clusters; set clusters or learner to auto")
        if self.pretrained and (self.learner not in ("auto", "features") or self.clusters != "auto"):
            raise UsageError("only the learner features can be pretrained; set learner and clusters to auto")
        return self

    def for_labeling(self, config: Mapping[str, Any], overrides: Mapping[str, Any]) -> Self:
        """Adapt a model's settings to a run.

        A config may be the one that the model was fitted with, so its keys on fitting are passed over.
        An override that could have no effect is refused.
        """
        settings = self.updated({key: config[key] for key in LABELING_KEYS if key in config}).updated(overrides)
        if settings.smoothing == "auto":
            settings = replace(settings, smoothing=self.smoothing)
        if settings.nodata == "auto" and self.nodata == "declared":
            settings = replace(settings, nodata=self.nodata)
        fixed = [key for key in overrides if key not in LABELING_KEYS and getattr(settings, key) != getattr(self, key)]
        if fixed or config.get("regions"):
            raise UsageError(
                f"the model fixes {', '.join(fixed) or 'regions'}; only {', '.join(LABELING_KEYS)} can change"
            )
        return settings

    def as_dict(self) -> dict[str, Any]:
        """Return the keys and values as they would be read back from JSON."""
        return {key: list(value) if isinstance(value, tuple) else value for key, value in vars(self).items()}

    def to_yaml(self) -> str:
        """Return a complete config file, each key with its description."""
        lines = {key: f"{key}: {_scalar(value)}" for key, value in self.as_dict().items()}
        return "".join(f"{line:<30} # {ABOUT[key]}\n" for key, line in lines.items())


ALLOWED: dict[str, Allowed] = {key.name: key.metadata["allowed"] for key in fields(Settings)}
ABOUT: dict[str, str] = {key.name: key.metadata["about"] for key in fields(Settings)}
STAGES: dict[str, Stage] = {key.name: key.metadata["stage"] for key in fields(Settings)}
KEYS_THROUGH = {
    last: [key for key in sorted(STAGES, key=STAGES.__getitem__) if Stage.LIMIT < STAGES[key] <= last] for last in Stage
}
# The keys that a model leaves free.
LABELING_KEYS = tuple(key for key, stage in STAGES.items() if not Stage.PIXELS <= stage <= Stage.COUNT)


def _scalar(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    # YAML 1.1 readers take an exponent for a number only after a decimal point.
    return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text


def _unknown(key: str) -> str:
    from difflib import get_close_matches

    hint = "".join(f" (did you mean {match}?)" for match in get_close_matches(key, ALLOWED, n=1))
    return f"unknown key {key!r}{hint}; the keys are {', '.join(ALLOWED)}"
