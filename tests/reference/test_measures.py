"""The measures of section 2.3, against scikit-learn and the paper's own remarks."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from csboost import reference as ref

seeded = settings(derandomize=True, deadline=None, max_examples=40)
sign = st.sampled_from([+1, -1])


def test_rates():
    table = ref.confusion("ssssswwwwwww", "ssswwswwwwww", pos_label="s")
    assert table == (3, 1, 6, 2)
    assert (table.tp_rate, table.fn_rate, table.pp_value) == (3 / 5, 2 / 5, 3 / 4)
    assert (table.tn_rate, table.fp_rate, table.np_value) == (6 / 7, 1 / 7, 6 / 8)


@seeded
@given(st.lists(st.tuples(sign, sign, st.floats(0.01, 1)), min_size=1, max_size=12))
def test_measures_agree_with_scikit_learn(rows):
    y, h, D = map(list, zip(*rows, strict=True))
    P, R, F, _ = metrics.precision_recall_fscore_support(
        y, h, labels=[+1, -1], sample_weight=D, zero_division=0
    )
    table = ref.confusion(y, h, D)
    assert (table.precision, table.recall, table.f_measure) == pytest.approx((P[0], R[0], F[0]))
    assert table.g_mean**2 == pytest.approx(R[0] * R[1])
    if table.TP:
        assert table.f_measure == pytest.approx(2 / (1 / R[0] + 1 / P[0]))  # Eq. 2.5


@seeded
@given(*[st.lists(st.integers(0, 5), min_size=1, max_size=8)] * 2)
def test_auc_is_the_wilcoxon_statistic(positives, negatives):
    y, scores = [+1] * len(positives) + [-1] * len(negatives), positives + negatives
    wins = [(p > n) + (p == n) / 2 for p in positives for n in negatives]
    assert ref.auc(y, scores) == pytest.approx(sum(wins) / len(wins))
    points = ref.roc_points(y, scores)
    assert (points[0], points[-1]) == ((0, 0), (1, 1))
