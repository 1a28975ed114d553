"""Awkward labels, weights and costs, in every estimator."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimators import every, every_classifier, scores_of
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import recall_score
from tables import CONTAINERS, FRAMES, N, mixed, numeric

from csboost import AdaC2Classifier, C45Classifier, CostBoostClassifier

ADVICE = "ignore:.*(same answer|stopped after one round):UserWarning"


@every_classifier()
def test_what_cannot_be_fitted_says_why(make):
    X, y = numeric()
    words = np.where(y, "sick", "well").tolist()[1:]
    spoilt = [None, *words]
    for labels in (
        [np.nan, *y[1:]],
        spoilt,
        ["", *words],
        pd.Series(spoilt, dtype="category"),
        pd.Series([pd.NA, *y[1:]], dtype="Int64"),
        pl.Series(spoilt),
        pa.array(spoilt).dictionary_encode(),
    ):
        with pytest.raises(ValueError, match=r"y contains.*missing value.*row 0"):
            make().fit(X, labels)
    with pytest.raises(ValueError, match="only one class"):
        make().fit(X, np.ones(N))
    with pytest.raises(ValueError, match=f"{N - 1} labels for {N} rows"):
        make().fit(X, y[1:])
    for empty in (X[:0], *(frame({"x": []}) for frame in FRAMES.values())):
        with pytest.raises(ValueError, match=r"0 sample|no rows"):
            make().fit(empty, [])


@every_classifier()
def test_the_rare_label_is_positive_and_labels_come_back_as_given(make):
    X, y = numeric()
    model = make().fit(X, y)
    expected = model.predict(X) == 1
    # A tie goes to the label that sorts first.
    decided = scores_of(model, X).reshape(N, -1)[:, 0] != 0.5
    for rare, common in [("sick", "well"), ("well", "sick"), (True, False), (-1, 1), (2, 1)]:
        labels = np.where(y, rare, common)
        model = make().fit(X, labels)
        assert not make.has("pos_label") or model.pos_label_ == rare
        assert model.predict(X).dtype == labels.dtype
        agrees = (model.predict(X) == np.where(expected, rare, common))[decided]
        assert agrees.all() if make.has("no_draws") else agrees.mean() > 0.9


@every_classifier()
def test_labels_in_any_container(make):
    X, y = numeric()
    words = np.where(y, "sick", "well")
    expected = make().fit(X, words).predict(X)
    for labels in (
        pd.Series(words, index=range(N, 0, -1)),
        pd.Categorical(words, ["well", "unused", "sick"]),
        pl.Series(words, dtype=pl.Categorical),
        pa.chunked_array([words[:9], words[9:]]),
    ):
        assert_array_equal(make().fit(X, labels).predict(X), expected)
    with pytest.warns(UserWarning, match="column-vector"):
        assert_array_equal(make().fit(X, pd.DataFrame({"y": words})).predict(X), expected)


@every_classifier()
def test_rows_are_refused_if_their_indexes_disagree(make):
    X, y = numeric()
    index = np.random.default_rng(0).permutation(N)
    frame = pd.DataFrame(X, index)
    expected = scores_of(make().fit(X, y), X)
    assert_array_equal(scores_of(make().fit(frame, pd.Series(y, index)), frame), expected)
    with pytest.raises(ValueError, match="X and y have the same index labels in different"):
        make().fit(frame, pd.Series(y))
    for name in filter(make.has, ["sample_weight", "sample_cost"]):
        with pytest.raises(ValueError, match=f"X and {name} have the same index"):
            make().fit(frame, y, **{name: pd.Series(np.ones(N))})


@every_classifier("cost")
def test_a_misspelt_label_in_cost_is_named(make):
    X, y = numeric()
    with pytest.raises(ValueError, match=r"\['wel'\].*known labels are \['sick', 'well'\]"):
        make(cost={"sick": 5, "wel": 1}).fit(X, np.where(y, "sick", "well"))


@every_classifier("cost")
@pytest.mark.filterwarnings(ADVICE)
def test_the_units_of_cost_do_not_matter(make):
    X, y = numeric()
    expected = scores_of(make(cost={0: 1, 1: 5}).fit(X, y), X)
    for cost in ({0: 100, 1: 500}, 5):
        assert_allclose(scores_of(make(cost=cost).fit(X, y), X), expected, rtol=1e-12)


@every_classifier("cost")
@pytest.mark.filterwarnings(ADVICE)
def test_a_higher_cost_raises_recall(make):
    X, y = numeric(1000)
    X_new, y_new = numeric(2000, seed=1)
    low, high = (make(cost=c).fit(X, y).predict(X_new) for c in (1, 5))
    assert (low != high).any()
    # Eq. 4.1 speeds a costly row's fall when it is right as much as its rise when it is wrong.
    if make.name != "AdaC1":
        assert recall_score(y_new, high) > recall_score(y_new, low)


@every_classifier()
def test_bad_weights_and_costs_name_their_argument(make):
    X, y = numeric()
    for name in filter(make.has, ["sample_weight", "sample_cost"]):
        for values in (*([bad, *np.ones(N - 1)] for bad in (-1, np.nan, np.inf)), np.zeros(N)):
            with pytest.raises(ValueError, match=name):
                make().fit(X, y, **{name: values})
    if make.has("cost"):
        for bad in (-1, np.nan, np.inf, 0):
            for cost in (bad, {0: 0, 1: bad}):
                with pytest.raises(ValueError, match="cost"):
                    make(cost=cost).fit(X, y)


def with_twins():
    """Each row has a twin of the other class, so no tree can learn the rows by heart."""
    X, y = numeric()
    return np.tile(X, (4, 1)), np.concatenate([y, y, y, 1 - y])


@every_classifier("cost")
@pytest.mark.filterwarnings("ignore:.*stopped after one round:UserWarning")
def test_one_answer_for_every_row_earns_a_warning(make):
    X, y = with_twins()
    advice = []
    for table, cost in [(X, 1.1), (X, 2.5), (X, 1e6), (np.zeros_like(X), 1e6)]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", ".*same answer")
            model = make(cost=cost).fit(table, y)
        if table is X:
            assert len(caught) == (len(set(model.predict(X))) == 1)
        advice += [str(one.message) for one in caught]
    assert advice
    assert all("cost" in message for message in advice)


def test_a_cost_that_compounds_until_every_row_is_positive_says_what_to_change():
    X, y = with_twins()
    assert len(set(AdaC2Classifier(cost=2, n_estimators=1).fit(X, y).predict(X))) == 2
    with pytest.warns(UserWarning, match="same answer, 1.*cost nearer to 1 or lower n_estimators"):
        AdaC2Classifier(cost=2).fit(X, y)


@every_classifier("sample_weight")
@pytest.mark.filterwarnings(ADVICE)
def test_a_vanishing_weight_leaves_everything_finite(make):
    X, y = numeric()
    assert_finite(make().fit(X, y, sample_weight=[1, 1e-300, *np.ones(N - 2)]), X)


@every_classifier("n_estimators", "learning_rate", "estimator")
@pytest.mark.filterwarnings(ADVICE)
def test_a_long_run_stays_finite_and_says_why_it_ended(make):
    X, y = numeric(60)
    model = make(n_estimators=2000, learning_rate=3)
    model.fit(X, y, sample_weight=[1, 1e-300, *np.ones(58)])
    assert_finite(model, X)
    assert (model.stop_reason_ == "n_estimators") == (len(model.estimators_) == 2000)
    assert model.stop_reason_ in ("n_estimators", "perfect", "no_edge")


def test_a_long_run_of_costboost_stays_finite_and_says_why_it_ended():
    X, y = numeric(60)
    for labels in (y, X[:, 0] > 0):
        for most in (3, 2000):
            model = CostBoostClassifier(n_estimators=most)
            model.fit(X, labels, sample_weight=[1, 1e-300, *np.ones(58)])
            assert_finite(model, X)
            assert np.isfinite([*model.validation_loss_, *model.decision_function(X)]).all()
            ran_out = len(model.validation_loss_) == most
            assert model.stop_reason_ == ("n_estimators" if ran_out else "no_gain")


@every_classifier("sample_weight")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_class_whose_share_of_the_weight_would_underflow(make):
    X, y = numeric()
    assert_finite(make().fit(X, y, sample_weight=np.where(y, 5e-324, 1)), X)


def assert_finite(model, X):
    results = [scores_of(model, X), getattr(model, "feature_importances_", 0)]
    if hasattr(model, "history_"):
        results += [model.estimator_weights_, model.decision_function(X), *model.history_.values()]
    for values in results:
        assert np.isfinite(values).all()


@every_classifier("sample_weight", "gaps", "text")
def test_a_row_of_no_weight_is_not_there(make):
    columns, y = mixed()
    extra = {"dose": 1e9, "visits": -9, "ward": "only here", "smokes": True}
    longer = {name: [extra[name], *values] for name, values in columns.items()}
    for name in ("numpy", "pandas", "polars categorical", "arrow dictionary"):
        X, X_longer = CONTAINERS[name](columns), CONTAINERS[name](longer)
        model = make().fit(X_longer, ["dead", *y], sample_weight=[0, *np.ones(N)])
        expected = scores_of(make().fit(X, y), X_longer)
        assert_array_equal(scores_of(model, X_longer), expected)


@pytest.mark.parametrize("max_bins", [None, 255])
def test_the_tree_grows_inside_scikit_learns_adaboost(max_bins):
    X, y = numeric()
    tree = C45Classifier(max_bins=max_bins)
    trees = AdaBoostClassifier(tree, n_estimators=3).fit(X, y).estimators_
    assert trees[0].get_n_leaves() == tree.fit(X, y).get_n_leaves()
    assert [one.get_n_leaves() > 2 for one in trees] == [True] * 3


@every()
def test_a_perfect_first_learner_gives_a_usable_model(make):
    X = np.arange(100.0)[:, np.newaxis]
    y = X[:, 0] >= 70
    model = make().fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert_finite(model, X)


@every("estimator")
@pytest.mark.parametrize("max_bins", [None, 255])
def test_xor_with_stumps_gives_a_usable_model_and_a_warning(make, max_bins):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    with pytest.warns(UserWarning, match="stronger base estimator"):
        model = make(estimator=C45Classifier(max_depth=1, max_bins=max_bins)).fit(X, y)
    assert set(model.predict(X)) <= {0, 1}
    assert_finite(model, X)


def test_xor_gives_costboost_a_usable_model():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert_finite(CostBoostClassifier().fit(X, y), X)
