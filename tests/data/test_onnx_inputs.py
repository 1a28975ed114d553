"""`onnx_inputs` gives the exported graph what `predict` would have read."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from serving import open_session
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from csboost import AdaC2Classifier, C45Classifier, CostBoostClassifier, HPWRClassifier
from csboost.export import onnx_inputs

N = 600


def table():
    rng = np.random.default_rng(0)
    draws = rng.integers(0, 4, (7, N))
    X = pd.DataFrame(
        {
            "code": np.array(["01", "02", "10", "250"])[draws[0]],
            "ward": pd.Categorical(np.array([-1, 3, 7, 12])[draws[1]]),
            "dose": np.float32([0.1, 0.7, 0.9, 1.2])[draws[2]],
            "seen": pd.Timestamp("2024-03-30", tz="Europe/Paris") + pd.to_timedelta(draws[3], "D"),
            "wait": pd.to_timedelta(draws[4], "h"),
            "at": [dt.time(hour) for hour in draws[5]],
            "smokes": pd.array(draws[6] > 1, "boolean"),
            "nothing": None,
        }
    )
    return X.mask(rng.random(X.shape) < 0.1), draws.sum(axis=0) > 12


def assert_served(model, X, session):
    labels, proba = session.run(None, onnx_inputs(model, X))
    assert_array_equal(labels, model.predict(X))
    assert_allclose(proba, model.predict_proba(X), rtol=1e-14)


@pytest.mark.parametrize(
    "model",
    [C45Classifier(), AdaC2Classifier(n_estimators=3), CostBoostClassifier(n_estimators=20)],
    ids=lambda model: type(model).__name__,
)
def test_the_graph_agrees_with_predict_however_the_table_is_typed(model):
    X, y = table()
    session = open_session(model.fit(X, y))
    retyped = X.assign(
        code=pd.to_numeric(X["code"]).replace(250, 99),
        ward=X["ward"].astype("Int64").replace(12, -2).astype("string"),
        dose=X["dose"].astype(float).round(1),
        seen=X["seen"].dt.tz_convert("UTC"),
        nothing="text",
    )
    for given in (X, retyped, pl.from_pandas(retyped), retyped.to_dict("records")[0]):
        assert_served(model, given, session)
    # A server that has doubles need not round them.
    inputs = onnx_inputs(model, X)
    doubles = session.run(None, inputs | {"dose": inputs["dose"].round(1)})
    assert_array_equal(doubles[1], session.run(None, inputs)[1])


def test_a_model_of_an_array_takes_one_matrix():
    X, y = table()
    words = X[["code", "nothing"]].to_numpy(object)
    numbers = np.column_stack([X["dose"], X["dose"][::-1]])
    for array in (words, numbers):
        model = C45Classifier().fit(array, y)
        assert_served(model, array, open_session(model))
    pipeline = make_pipeline(StandardScaler(), C45Classifier()).fit(numbers, y)
    assert_served(pipeline, numbers, open_session(pipeline[-1]))


def test_another_model_is_refused():
    with pytest.raises(TypeError, match="got HPWRClassifier"):
        onnx_inputs(HPWRClassifier().fit([[0], [1]] * 9, [0, 1] * 9), [[0]])


def test_text_is_read_as_predict_reads_it():
    rng = np.random.default_rng(0)
    amount, day, town = rng.integers(0, 3000, N), rng.integers(0, 300, N), rng.integers(0, 2, N)
    X = pd.DataFrame(
        {
            "price": [f"${value:,.2f}" for value in amount[::-1]],
            "whole": amount.astype(str),
            "day": (pd.Timestamp("2024") + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y"),
            "town": np.array(["Montr\u00e9al", "Paris"])[town],
        }
    )
    y = (amount + amount[::-1]) / 3000 + day / 300 + town > 2.4
    model = CostBoostClassifier(n_estimators=30).fit(X, y)
    assert model.feature_importances_.min() > 0.03
    session = open_session(model)
    later = X.assign(whole=(amount + 1).astype(str), town=X["town"].str.normalize("NFD"))
    later.loc[:2, "whole"] = ["none", None, "1,200"]
    for given in (X, later, later.to_dict("records")[9]):
        assert_served(model, given, session)
    # A server may pass the digits as they come.
    inputs = onnx_inputs(model, later[3:])
    by_hand = inputs | {"whole": later[["whole"]][3:].to_numpy(object)}
    assert_array_equal(session.run(None, by_hand)[1], session.run(None, inputs)[1])
