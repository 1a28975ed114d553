"""The compiled HPWR against the reference, which tries every condition and walks row by row."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from trees import categories_of, quietly, seeded, tables

from csboost import AdaC2Classifier, HPWRClassifier, reference

SEARCH = st.fixed_dictionaries(
    {
        "max_order": st.sampled_from([3, 3, 2, 4, 6]),
        "significance": st.sampled_from([0.05, 0.5, 0.001]),
        "min_expected": st.sampled_from([5, 1, 0]),
    }
)
DISCRETIZERS = st.sampled_from(["entropy", "quantile"])


def discretiser(X, y, counts, how):
    """The reference's cuts, and a function that puts a row into items."""
    categories = categories_of(X, np.array(counts))
    cuts = []
    for column, known in zip(X.T.tolist(), categories, strict=True):
        if known:
            cuts.append([])
        elif how == "entropy":
            cuts.append(reference.entropy_cuts(column, y.tolist(), counts))
        else:
            cuts.append(reference.quantile_cuts(column, counts))

    def item(value, known, edges):
        if known or isinstance(value, str):
            return value if value in (known or ()) else None
        return reference.interval_of(value, edges)

    return cuts, lambda x: list(map(item, x, categories, cuts))


@seeded(200)
@given(tables(), SEARCH, DISCRETIZERS, st.booleans())
def test_cuts_rules_and_scores_agree_with_the_reference(table, search, how, prior):
    X, y, weights = table
    model = quietly(HPWRClassifier(**search, discretizer=how, prior=prior).fit, X, y, weights)
    counts = reference.as_counts(weights.tolist())
    cuts, as_items = discretiser(X, y, counts, how)
    assert [found.tolist() for found in model._items.cuts] == cuts

    rules = reference.find_rules([as_items(x) for x in X], y.tolist(), counts, **search)
    expected = [
        (dict(rule.condition), c, rule.o[c], rule.d[c], rule.W[c])
        for rule in rules
        for c in range(len(rule.d))
        if rule.d[c]
    ]

    def numbered(j, value):
        return sum(cut < value.high for cut in cuts[j]) if isinstance(value, tuple) else value

    found = model.rules_
    assert [({j: numbered(j, v) for j, v in p.condition.items()}, p.label) for p in found] == [
        pattern[:2] for pattern in expected
    ]
    # The reference's v loses digits where it is tiny.
    assert_allclose([p[2:] for p in found], [p[2:] for p in expected], rtol=1e-5, atol=1e-9)

    start = reference.prior_log_odds(y.tolist(), counts) if prior else [0] * (y.max() + 1)
    fresh = np.random.default_rng(0).permuted(X[weights > 0], axis=0)
    scores = np.array([reference.add_evidence(rules, as_items(x), start) for x in fresh])
    assert_allclose(
        model.decision_function(fresh), scores[:, 1] if y.max() == 1 else scores, atol=1e-8
    )


@seeded(40)
@given(tables(), DISCRETIZERS)
def test_boosted_fit_agrees_round_by_round(table, how):
    X, y, weights = table
    cost = np.where(y == 1, 1.25, 1)
    model = AdaC2Classifier(HPWRClassifier(discretizer=how, min_expected=1), n_estimators=4)
    quietly(model.fit, X, y, weights, cost)
    _, as_items = discretiser(X, y, reference.as_counts(weights.tolist()), how)

    def learner(rows, labels, counts):
        rules = reference.find_rules(rows, labels, counts, min_expected=1)
        prior = reference.prior_log_odds(labels, counts)
        return lambda x: int(np.argmax(reference.add_evidence(rules, x, prior)))

    rows = [as_items(x) for x in X]
    twin = reference.boost(
        learner, rows, y.tolist(), "adac2", C=cost.tolist(), T=4, sample_weight=weights.tolist()
    )
    assert model.stop_reason_ == twin.stop_reason
    assert_allclose(model.estimator_weights_, [one.alpha for one in twin.rounds], rtol=1e-7)
    kept = np.flatnonzero(weights)
    assert model.predict(X[kept]).tolist() == [twin.predict(rows[i]) for i in kept]


def test_the_residual_at_order_two_is_habermans():
    """Its square is Pearson's chi-square of the 2 x 2 table, which SciPy gives."""
    from scipy.stats import chi2_contingency

    chi_square = chi2_contingency([[30, 10], [20, 40]], correction=False).statistic
    assert reference.adjusted_residual(30, 100, [0.4, 0.5]) ** 2 == pytest.approx(chi_square)
