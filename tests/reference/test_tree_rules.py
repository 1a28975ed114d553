"""The rules of C45.md that the J48 fixtures do not reach."""

from math import log2, nan, nextafter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csboost import reference as ref


def grow_on(values, y, weights=None, **options):
    """A tree on one numeric column."""
    options.setdefault("n_classes", 2)
    return ref.grow([[value] for value in values], y, weights, categories=[None], **options)


@pytest.mark.parametrize(("n_classes", "threshold"), [(2, 4), (3, 3), (5, 1)])
def test_rule_4_1_divides_by_the_declared_classes(n_classes, threshold):
    tree = grow_on(range(100), [1, 1] + [0] * 98, n_classes=n_classes)
    assert tree.split.threshold == threshold


def test_rule_4_2_weighs_the_known_rows_and_does_not_count_them():
    assert grow_on([0, 1], [0, 1], [2, 2]).split.threshold == 0
    assert grow_on([0, 1, 2, 3, None], [0, 0, 1, 1, 0], [0.9, 0.9, 0.9, 0.9, 5]).split is None


def test_rule_4_2_is_tighter_than_rule_4_4():
    # Each side is within 1e-6 of S, but the two together are not within 1e-6 of 2S.
    short = 2 - 9e-7
    assert grow_on([0, 1, None], [0, 1, 0], [2, short, 1]).split is not None
    assert grow_on([0, 1, None], [0, 1, 0], [short, short, 1]).split is None


def root_of(columns, n_categories, weight=1):
    """The column tested first, for 20 rows of which the first 10 are class 0."""
    X = [[int(value) for value in row] for row in zip(*columns, strict=True)]
    y = [0] * 10 + [1] * 10
    tree = ref.grow(X, y, [weight] * 20, n_classes=2, categories=list(map(range, n_categories)))
    return tree.split and tree.split.column


FINE = "00011122223334445555"  # gain 1, ratio 0.39
COARSE = "00000000011111111111"  # gain 0.76, ratio 0.76
WEAK = "00000011110000111111"  # gain 0.03, ratio 0.03


def test_rule_6_1_leaves_a_many_valued_column_out_of_the_average():
    assert root_of([FINE, COARSE], [6, 2]) == 1  # 6 is not under 0.3 * 20


def test_rule_6_1_goes_by_weight():
    assert root_of([FINE, COARSE], [6, 2], weight=1.01) == 0
    assert root_of([FINE, COARSE], [7, 2], weight=1.01) == 1  # declared, though unused


def test_rule_6_2_when_there_is_little_to_average():
    assert root_of([FINE, COARSE], [6, 6]) == 0
    assert root_of([FINE, "0" * 20], [6, 2]) is None


def test_rule_6_3_can_choose_a_many_valued_column():
    assert root_of([WEAK, FINE], [2, 6]) == 1


@pytest.mark.parametrize(
    ("a", "b"),
    [(1, nextafter(1, 2)), (1e-9, 2e-9), (1e308, 1.7e308), (-1.7e308, 1.7e308), (5e-324, 1e-323)],
)
def test_any_two_values_can_be_split(a, b):
    tree = grow_on([a, b], [0, 1], [2, 2])
    assert (tree.split.threshold, ref.predict(tree, [a]), ref.predict(tree, [b])) == (a, 0, 1)


def test_rule_7_reaches_a_value_at_the_midpoint():
    assert 0.1 / 2 + 0.7 / 2 < 0.4
    X = [["p", 0.1], ["p", 0.7], ["q", 0.4], ["q", 0.4]]
    tree = ref.grow(X, [0, 1, 2, 2], [5] * 4, n_classes=3, categories=["pq", None])
    assert tree.children[0].split.threshold == 0.4


def test_entropy_takes_the_highest_gain_with_no_charge():
    X = [[int(a), int(b)] for a, b in zip(COARSE, FINE, strict=True)]
    options = {"n_classes": 2, "categories": [range(2), range(6)], "criterion": "entropy"}
    assert ref.grow(X, [0] * 10 + [1] * 10, **options).split.column == 1
    y = [0, 0, 1, 1, 0, 0]
    assert grow_on(range(6), y).split is None
    assert grow_on(range(6), y, criterion="entropy").split.gain == pytest.approx(log2(3) - 4 / 3)


@pytest.mark.parametrize(("max_depth", "n_leaves"), [(0, 1), (1, 2), (2, 3), (None, 3)])
def test_max_depth(max_depth, n_leaves):
    tree = grow_on(range(3), [0, 1, 2], [5] * 3, n_classes=3, max_depth=max_depth)
    assert len(tree.leaves()) == n_leaves


def test_empty_leaves_missing_values_and_unseen_categories():
    tree = ref.fit_tree([["a"], ["b"]], [0, 1], [6, 2], n_classes=2, categories=["abc"])
    assert [child.empty for child in tree.children] == [False, False, True]
    assert ref.predict_proba(tree, ["b"]) == [0, 1]
    for value in ("c", None, "unseen"):
        assert ref.predict_proba(tree, [value]) == [0.75, 0.25]


@pytest.mark.parametrize(
    ("n", "e", "confidence", "expected"),
    [
        (2, 0, 0.25, 1),
        (1, 0.5, 0.25, 0.375),
        (2, 1.75, 0.25, 0.25),
        (10, 3, 0.5, 0.5),
        (9, 4, 0.022750131948179195, 0.5 + 9 / 13**0.5),  # z = 2 and p = 1/2
    ],
)
def test_rule_10(n, e, confidence, expected):
    assert ref.added_error(n, e, confidence) == pytest.approx(expected)


def test_rule_11_raises_the_last_of_two_equal_children():
    def node(column, *children):
        weights = tuple(map(sum, zip(*(child.class_weights for child in children), strict=True)))
        return ref.Node(weights, ref.Split(column, 0, 0, threshold=0), children)

    # Columns 1 and 2 both equal the class, and column 0 is useless.
    X, y = [[0, 0, 0], [0, 1, 1], [1, 0, 0], [1, 1, 1]], [0, 1, 0, 1]
    leaves = ref.Node((5, 0)), ref.Node((0, 5))
    tree = ref.prune(node(0, node(1, *leaves), node(2, *leaves)), X, y, [5] * 4)
    assert tree == node(2, ref.Node((10, 0)), ref.Node((0, 10)))


number, category = st.none() | st.integers(0, 6), st.none() | st.sampled_from("abc")
row = st.tuples(st.tuples(number, category), st.integers(0, 2), st.integers(0, 4))


@settings(derandomize=True, deadline=None)
@given(st.lists(row, min_size=10, max_size=25), st.sampled_from(["gain_ratio", "entropy"]))
def test_a_weight_is_a_number_of_copies(rows, criterion):
    rows = [((0, "a"), 0, 1), *rows]
    copies = [(x, label) for x, label, count in rows for _ in range(count)]
    options = {"n_classes": 3, "categories": [None, "abc"], "criterion": criterion}
    weighted = ref.fit_tree(*zip(*rows, strict=True), **options)
    repeated = ref.fit_tree(*zip(*copies, strict=True), **options)
    for x, _, _ in rows:
        assert ref.predict_proba(weighted, x) == pytest.approx(ref.predict_proba(repeated, x))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[nan], [1]]}, "column 0"),
        ({"X": [["a"], [1]]}, "column 0"),
        ({"X": [[0, 0], [1, 1]]}, "categories"),
        ({"y": [-1, 1]}, "class indices"),
        ({"weights": [1, -1]}, "weights"),
        ({"criterion": "gini"}, "criterion"),
        ({"confidence": 0.6}, "confidence"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        ref.fit_tree(**{"X": [[0], [1]], "y": [0, 1], **arguments}, n_classes=2, categories=[None])
