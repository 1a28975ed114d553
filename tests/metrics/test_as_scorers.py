"""Each metric in cross-validation, on a raw frame with text labels and weights."""

import numpy as np
import pytest
import sklearn
from sklearn.metrics import make_scorer, precision_score, recall_score
from sklearn.model_selection import cross_validate

from csboost import AdaC2Classifier, C45Classifier, metrics
from csboost.datasets import load_hepatitis

X, y = load_hepatitis(return_X_y=True, as_frame=True)
WEIGHTS, AMOUNTS = 1 + np.arange(len(y)) % 3, X["age"].to_numpy() / 8


def test_scorers():
    def scorer(metric, **options):
        made = make_scorer(metric, pos_label="DIE", **options)
        return made.set_score_request(sample_weight=True)

    with sklearn.config_context(enable_metadata_routing=True):
        scoring = {
            "g_mean": scorer(metrics.g_mean_score),
            "npv": scorer(metrics.confusion_rates, rate="npv"),
            "cost": scorer(metrics.misclassification_cost, greater_is_better=False, cost=5),
            "savings": scorer(metrics.savings_score, fp_cost=1).set_score_request(
                fn_cost=True, sample_weight=True
            ),
        }
        found = cross_validate(
            AdaC2Classifier(n_estimators=3).set_fit_request(sample_weight=True),
            X,
            y,
            cv=2,
            scoring=scoring,
            params={"sample_weight": WEIGHTS, "fn_cost": AMOUNTS},
            return_estimator=True,
            return_indices=True,
        )
    rows = found["indices"]["test"][1]
    dies, said = (
        (y.iloc[rows] == "DIE").to_numpy(),
        found["estimator"][1].predict(X.iloc[rows]) == "DIE",
    )
    w, stakes = WEIGHTS[rows], WEIGHTS[rows] * np.where(dies, AMOUNTS[rows], 1)
    expected = {
        "g_mean": np.sqrt(recall_score(dies, said, average=None, sample_weight=w).prod()),
        "npv": precision_score(~dies, ~said, sample_weight=w),
        "cost": -np.average((dies != said) * np.where(dies, 5, 1), weights=w),
        "savings": 1 - stakes[dies != said].sum() / min(stakes[dies].sum(), stakes[~dies].sum()),
    }
    assert {name: found[f"test_{name}"][1] for name in scoring} == pytest.approx(expected)
    with pytest.raises(ValueError, match="rate must be one of"):
        metrics.confusion_rates(y, y, rate="recall")


@pytest.mark.parametrize("cost", [1, 5, "balanced"])
def test_the_hull_picks_the_cheapest_model_and_threshold(cost):
    models = {"tree": C45Classifier(), "boosted": AdaC2Classifier(n_estimators=3)}
    scores = {name: m.fit(X[::2], y[::2]).predict_proba(X)[:, 0] for name, m in models.items()}

    def price(name, threshold):
        said = np.where(scores[name] >= threshold, "DIE", "LIVE")
        return metrics.misclassification_cost(y, said, cost=cost, sample_weight=WEIGHTS)

    best = metrics.roc_convex_hull(y, scores, sample_weight=WEIGHTS).best(cost)
    least = min(price(name, t) for name in scores for t in [*set(scores[name]), np.inf])
    assert price(best.model, best.threshold) == pytest.approx(least)
    assert best.expected_cost == pytest.approx(least)
