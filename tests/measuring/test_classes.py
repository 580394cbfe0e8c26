import pytest

from colorseg_cli.errors import UsageError
from colorseg_cli.measuring.question import labels_of, parse_ratios

LEAVES = {1: "lesion", 2: "background", 3: "leaf"}


def shares(text, names):
    return parse_ratios([text])[0].resolve(names)


def test_a_ratio_divides_by_the_whole_sum():
    severity = shares("severity=lesion/leaf+lesion", LEAVES)
    assert severity.of({1: 10, 2: 500, 3: 30}) == 0.25
    assert severity.of({3: 30}) == 0
    assert severity.of({2: 500}) is None


@pytest.mark.parametrize(
    ("classes", "names", "labels"),
    [
        ("leaf + 1", LEAVES, {1, 3}),
        ("leaf+leaf+3", LEAVES, {3}),
        ("2+-1", {}, {2, -1}),
        ("1", {1: "0", 2: "1"}, {2}),
        ("CD3++CD3-", {1: "CD3", 2: "CD3+", 3: "CD3-"}, {2, 3}),
        ("fore\u0302t", {4: "for\u00eat"}, {4}),
    ],
)
def test_classes_are_names_or_labels(classes, names, labels):
    assert labels_of(classes, names) == labels


def test_a_name_may_hold_a_slash():
    assert shares("x=tree/shrub/tree/shrub+grass", {1: "tree/shrub", 2: "grass"}) == ({1}, {1, 2})


@pytest.mark.parametrize("classes", ["rust", "4", "leaf+", ""])
def test_an_unknown_class_lists_the_known_ones(classes):
    with pytest.raises(UsageError, match=r"lesion \(1\), background \(2\), leaf \(3\)"):
        labels_of(classes, LEAVES)


@pytest.mark.parametrize("texts", [["a/b"], ["x=a"], ["x=/b"], ["=a/b"], ["@x=a/b"], ["x=a/b", "x=b/a"]])
def test_malformed_ratios_are_refused(texts):
    with pytest.raises(UsageError):
        parse_ratios(texts)
