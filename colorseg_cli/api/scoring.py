"""Score a result or a label map against ground truth."""

from collections.abc import Sequence

import numpy as np

from ..errors import UsageError
from ..measuring.object_scores import ObjectCounts, ObjectScorer
from ..measuring.question import Question
from ..reading.class_tables import StoredClass
from ..reading.truth.labelmap import palette_of
from ..reading.truth.values import names_of
from ..scoring.matching import match_model
from ..scoring.metrics import MATCH_RULES
from ..scoring.overlap import Confusion
from ..scoring.scorer import Scorer
from ..segmentation import Segmentation
from ..support.arrays import Array
from .arguments import Truth, map_of, truths_of


def evaluate(
    labels: Array | Segmentation,
    *truths: Array | Truth,
    match: str = "auto",
    ignore: Sequence[int] = (),
    unlabeled: str = "wrong",
    boundaries: bool = False,
    objects: str | int | Sequence[str | int] = (),
    min_size: int | None = None,
    split: bool = False,
) -> dict[str, float | None]:
    """Score a label map against one or more ground truths. Undefined scores are None.

    Label 0 means no data in a `Segmentation`, and is a segment like any other in an array. Pixels without a
    label count as wrong, unless `unlabeled` is "ignore". With `match="auto"`, the result of a model that was fitted to
    truth is compared by its own classes, and any other is matched one to one. `boundaries` adds the boundary F-measure.
    `objects` names true classes whose objects are counted and matched, after `min_size` and `split` as in `measure`.
    """
    if unlabeled not in ("wrong", "ignore"):
        raise UsageError(f'unlabeled is "wrong" or "ignore", not {unlabeled!r}')
    if not truths or match not in MATCH_RULES:
        raise UsageError(f"evaluate needs a ground truth, and one of the rules {', '.join(MATCH_RULES)}")
    result = labels.label_map() if isinstance(labels, Segmentation) else map_of(labels)
    maps = [each for truth in truths for each in truths_of(truth, ignore)]
    own = labels.classes if isinstance(labels, Segmentation) else ()
    classes = own if match == "auto" else ()
    within = result.ids > 0 if unlabeled == "ignore" else None
    rule = "none" if classes else "one-to-one" if match == "auto" else match
    scores = Scorer(maps, rule, within=within, boundaries=boundaries).score(result)
    names, values = names_of(maps[0].names), None
    if classes:
        model = {label: StoredClass(each.name, each.value, each.color) for label, each in enumerate(classes, 1)}
        _, values, names = match_model(
            model, maps[0].names, Confusion.pooled(scores.confusions), palette_of(scores.legends)
        )
        scores = scores.translated(values)
    if wanted := tuple(map(str, np.ravel(objects).tolist())):
        known = {value: "" for legend in scores.legends for value in legend.values} | names
        scorer = ObjectScorer(Question(objects=wanted).look_up(known).groups, values or rule, split, min_size)
        sizes = {label: each.min_size for label, each in enumerate(own, 1)}
        scores.metrics.update(ObjectCounts.pooled(scorer.count(result, maps, sizes)).scores())
    return {name: value for name, value in scores.metrics.items() if name != "boundary_counts"}
