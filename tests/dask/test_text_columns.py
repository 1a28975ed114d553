"""A column's kind and format are those of the whole table, whatever each partition shows."""

import numpy as np
import pandas as pd
import pytest
from clusters import assert_same_model, connected
from partitions import spread, tree
from sklearn.base import clone

import csboost as cb
import csboost.dask
from csboost._costboost.description import profile_of
from csboost._data import summary

N, CUTS = 600, [0, 100, 350, 600]
MODELS = [cb.AdaC2Classifier(tree(), n_estimators=3), cb.CostBoostClassifier(n_estimators=8)]


@pytest.fixture(scope="module")
def client():
    with connected() as client:
        yield client


def payments():
    """In the first partition the dates read both ways, and a label has its rare spelling only."""
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(N) // 10, "D")
    amount, shop = rng.lognormal(6, 1, N), rng.integers(0, 40, N)
    X = pd.DataFrame(
        {
            "day": days.strftime("%d/%m/%Y"),
            "amount": [f"${value:,.2f}" for value in amount],
            "age": np.where(np.arange(N) == 400, "?", rng.integers(18, 90, N).astype(str)),
            "shop": shop.astype(str),
            "card": np.where(np.arange(N) == 5, "VISA", rng.choice(["visa", "amex"], N)),
        }
    )
    is_fraud = (np.log(amount) + shop / 20 + rng.normal(size=N) > 8) & (np.arange(N) >= 100)
    y = np.where(is_fraud, "fraud", "ok")
    y[:2] = "Fraud"
    return X, y


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_the_model_is_the_local_one(client, model):
    X, y = payments()
    named = {"time": "day"} if isinstance(model, cb.CostBoostClassifier) else {}
    found = cb.dask.fit(model, spread(X, CUTS), spread(y, CUTS), **named)
    kinds = [column.kind.value for column in found._model.schema.columns]
    assert kinds[:3] == ["datetime", "numeric", "numeric"]
    assert found.classes_.tolist() == ["fraud", "ok"]
    assert_same_model(found, clone(model).fit(X, y, **named), X)


@pytest.mark.slow
def test_values_that_one_partition_took_for_numbers_are_read_again(client):
    n = summary.MANY_VALUES + 1
    X = pd.DataFrame({"x": [f"{k}.5" for k in range(n)] + ["a", "b"] * n})
    y, cuts = (X["x"] == "a").to_numpy(), [0, n, 3 * n]
    found = cb.dask.fit(MODELS[1], spread(X, cuts), spread(y, cuts))
    assert_same_model(found, clone(MODELS[1]).fit(X, y), X)


def test_the_training_profile_is_the_local_one(client):
    X, y = payments()
    found = profile_of(cb.dask.fit(MODELS[1], spread(X, CUTS), spread(y, CUTS), time="day"))
    np.testing.assert_equal(found, profile_of(clone(MODELS[1]).fit(X, y, time="day")))
