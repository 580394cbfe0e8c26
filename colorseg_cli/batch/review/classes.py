"""The classes of a folder's results, and each result's pixels in them."""

from collections.abc import Mapping, Sequence

from ...measuring.question import Names
from .columns import Pixels
from .items import Result
from .pictures import Drawn

MOST_UNNAMED = 64  # labels to list that have no model behind them


def names_in(result: Result) -> list[str]:
    return [str(name) for name in result.record.clusters.get("class", ()) if name]


def folder_classes(results: Sequence[Result], *, regions: bool) -> Names:
    """List the classes of the model that the current results have or, without one, the labels that occur."""
    with_labels = sorted((each for each in results if each.record.clusters), key=lambda each: bool(each.record.stale))
    if with_labels and (names := names_in(with_labels[0])):
        return dict(enumerate(names, 1))
    most = 0 if regions else max((len(each.record.clusters["label"]) for each in with_labels), default=0)
    return dict.fromkeys(range(1, min(most, MOST_UNNAMED) + 1), "")


def has_other_classes(result: Result, names: Names) -> bool:
    """Whether a result was left by another model than the folder's, so that its labels mean something else."""
    return bool(result.record.clusters) and names_in(result) != [name for name in names.values() if name]


def pixels_of(result: Result, drawn: Drawn, names: Names) -> Pixels:
    if has_other_classes(result, names):
        return {}
    if result.item.corrected:
        return dict(drawn.get("pixels") or ())
    return dict(enumerate(map(int, result.record.clusters.get("pixels", ())), 1))


def with_painted(names: Names, pixels: Sequence[Mapping[int, int]]) -> Names:
    """Add the labels that a person has painted besides a model's classes."""
    painted = sorted({label for counts in pixels for label in counts} - names.keys()) if any(names.values()) else []
    return {**names, **dict.fromkeys(painted[:MOST_UNNAMED], "")}
