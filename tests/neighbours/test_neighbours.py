"""csboost beside the libraries that its users have. `.ci/prove` installs them and runs this."""

import os
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import make_scorer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import csboost
from csboost import AdaC2Classifier, C45Classifier, CostBoostClassifier, CostSearchCV
from csboost.inspection import explain
from csboost.metrics import savings_score

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
with warnings.catch_warnings(action="ignore"):
    import mlflow.pyfunc
    import mlflow.sklearn
    import optuna
    import shap
    import skops.io
    from mlflow.models import infer_signature
    from skrub import TableVectorizer

# Their deprecations are their own, but a warning of ours on these sound data is a fault.
pytestmark = pytest.mark.filterwarnings("default", f"error::UserWarning:{__name__}")

RNG = np.random.default_rng(0)
N = 600
X = pd.DataFrame(
    {
        "amount": np.where(RNG.random(N) < 0.1, np.nan, RNG.lognormal(size=N)),
        "shop": pd.Series(RNG.choice(["web", "kiosk", "mall"], N)).mask(RNG.random(N) < 0.1),
        "card": pd.Categorical(RNG.choice(["credit", "debit"], N)),
        "abroad": RNG.random(N) < 0.3,
        "visits": RNG.integers(9, size=N),
    }
)
LOG_ODDS = 2.5 * (X.shop == "web") + 2 * (X.amount > 2) - 3
Y = np.where(RNG.logistic(size=N) < LOG_ODDS, "fraud", "ok")
MODELS = [
    C45Classifier(),
    AdaC2Classifier(n_estimators=3),
    CostBoostClassifier(cost=5),
    csboost.HPWRClassifier(),
    CostSearchCV(AdaC2Classifier(n_estimators=2), costs=[1.1, 1.5], cv=2),
]


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param).fit(X, Y)


def test_shaps_kernel_explainer(model):
    explainer = shap.KernelExplainer(model.predict_proba, X[:30])
    values = explainer.shap_values(X[30:50], silent=True)
    assert_allclose(values.sum(axis=1) + explainer.expected_value, model.predict_proba(X[30:50]))
    assert X.columns[np.abs(values).sum(axis=(0, 2)).argmax()] in ("shop", "amount")


def test_shaps_default_explainer(model):
    # Its masker subtracts cells, and so takes no text.
    numbers = X[["amount", "visits"]].assign(web=(X.shop == "web") * 1.0)
    fitted = clone(model).fit(numbers, Y)
    found = shap.Explainer(fitted.predict_proba, numbers[:30])(numbers[30:35])
    total = found.values.sum(axis=1) + found.base_values
    assert_allclose(total, fitted.predict_proba(numbers[30:35]))


def test_skops(model):
    content = skops.io.dumps(model)
    untrusted = skops.io.get_untrusted_types(data=content)
    loaded = skops.io.loads(content, trusted=untrusted)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(clone(loaded).fit(X, Y).predict(X), model.predict(X))


@pytest.mark.parametrize("form", ["cloudpickle", "skops"])
def test_mlflow(model, form, tmp_path):
    rows = X.astype({"card": object})  # MLflow's schema has no categorical type
    options = {"serialization_format": form}
    if form == "skops":
        options["skops_trusted_types"] = skops.io.get_untrusted_types(data=skops.io.dumps(model))
    mlflow.sklearn.save_model(
        model,
        tmp_path / "model",
        signature=infer_signature(rows, model.predict(rows)),
        pip_requirements=["csboost"],
        **options,
    )
    served = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    assert_array_equal(served.predict(rows), model.predict(X))
    loaded = mlflow.sklearn.load_model(str(tmp_path / "model"))
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_optuna():
    scorer = make_scorer(savings_score, cost=5, pos_label="fraud")

    def savings(cost, depth):
        model = AdaC2Classifier(C45Classifier(max_depth=depth), n_estimators=3, cost=cost)
        return cross_val_score(model, X, Y, scoring=scorer, cv=3, error_score="raise").mean()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(
        lambda trial: savings(
            trial.suggest_float("cost", 1.2, 2), trial.suggest_int("depth", 2, 4)
        ),
        n_trials=8,
        n_jobs=2,
    )
    assert study.best_value == savings(**study.best_params) > 0


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_skrubs_table_vectorizer(model, library):
    table = X.assign(when=pd.date_range("2024-01-01", periods=N, freq="7h")[np.arange(N) * 7 % N])
    if library == "polars":
        table = pytest.importorskip("polars").from_pandas(table)
    pipeline = make_pipeline(TableVectorizer(), clone(model)).fit(table[:400], Y[:400])
    cells = np.asarray(pipeline[0].transform(table))
    expected = clone(model).fit(cells[:400], Y[:400]).predict_proba(cells[400:])
    assert np.ptp(expected[:, 0]) > 0.1
    assert_array_equal(pipeline.predict_proba(table[400:]), expected)
    if not isinstance(model, csboost.HPWRClassifier):
        assert "shop_web" in explain(pipeline, table[:3]).feature_names
