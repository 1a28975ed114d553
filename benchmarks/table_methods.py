"""CostBoost and its peers as tables.py fits them, each on one thread."""

from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from csboost import CostBoostClassifier

OURS = "CostBoost"
PATIENCE = 100
Predict = Callable[[pd.DataFrame], NDArray[np.float64]]


def costboost(train: Any, seed: int, **params: Any) -> Predict:
    model = CostBoostClassifier(random_state=seed, n_jobs=1, **params)
    return model.fit(train.X, train.y, groups=train.groups, time=train.time).predict_proba


def costboost_unaided(train: Any, seed: int) -> Predict:
    return costboost(train._replace(groups=None, time=None), seed)


def held_out(train: Any, seed: int) -> NDArray[np.bool_]:
    """A fifth of the rows: the latest, whole groups, or any."""
    rng = np.random.RandomState(seed)
    if train.time is not None:
        return pd.Series(train.time).rank(method="min", pct=True).to_numpy() > 0.8
    codes = np.arange(len(train.y)) if train.groups is None else pd.factorize(train.groups)[0]
    return rng.rand(codes.max() + 1)[codes] > 0.8


def dates_as_numbers(X: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the names of its categorical columns."""
    dates = X.select_dtypes("datetime").columns
    X = X.assign(**{name: (X[name] - pd.Timestamp(0)).dt.total_seconds() for name in dates})
    return X, list(X.select_dtypes(exclude=["number", "bool"]).columns)


def lightgbm(train: Any, seed: int) -> Predict:
    """With the tuned defaults of Holzmueller et al. (2024)."""
    from lightgbm import LGBMClassifier, early_stopping

    def prepared(X: pd.DataFrame) -> pd.DataFrame:
        X, names = dates_as_numbers(X)
        return X.astype(dict.fromkeys(names, "category"))

    X, y, held = prepared(train.X), train.y, held_out(train, seed)
    model = LGBMClassifier(
        n_estimators=1000,
        learning_rate=0.04,
        num_leaves=50,
        subsample=0.75,
        subsample_freq=1,
        min_child_samples=40,
        random_state=seed,
        n_jobs=1,
        verbose=-1,
    )
    stop = early_stopping(PATIENCE, verbose=False)
    model.fit(X[~held], y[~held], eval_set=[(X[held], y[held])], callbacks=[stop])
    return lambda new: np.asarray(model.predict_proba(prepared(new)))


def catboost(train: Any, seed: int) -> Predict:
    from catboost import CatBoostClassifier

    names = dates_as_numbers(train.X)[1]

    def prepared(X: pd.DataFrame) -> pd.DataFrame:
        texts = {name: X[name].astype(object).fillna("").astype(str) for name in names}
        return dates_as_numbers(X)[0].assign(**texts)

    X, y, held = prepared(train.X), train.y, held_out(train, seed)
    model = CatBoostClassifier(
        random_seed=seed, thread_count=1, verbose=False, allow_writing_files=False
    )
    model.fit(
        X[~held], y[~held], names, eval_set=(X[held], y[held]), early_stopping_rounds=PATIENCE
    )
    return lambda new: model.predict_proba(prepared(new), thread_count=1)


def autogluon(train: Any, seed: int) -> Predict:
    """Five-fold bags of five models. With `time` they are tuned on the latest rows and refitted."""
    from autogluon.tabular import TabularPredictor

    models = {"CAT": {}, "GBM": [{}, {"extra_trees": True}], "XT": {}, "LR": {}}
    rows, folder = train.X.assign(label=train.y), TemporaryDirectory()
    predictor = TabularPredictor("label", eval_metric="log_loss", path=folder.name, verbosity=0)
    fit = partial(predictor.fit, hyperparameters=models, time_limit=120, num_cpus=1)
    if train.time is None:
        in_turn = {"fold_fitting_strategy": "sequential_local"}
        fit(rows, num_bag_folds=5, num_stack_levels=0, ag_args_ensemble=in_turn)
    else:
        held = held_out(train, seed)
        fit(rows[~held], tuning_data=rows[held], refit_full=True, set_best_to_refit_full=True)

    def predict(new: pd.DataFrame, _: Any = folder) -> NDArray[np.float64]:
        """It holds on to the folder, where the models are."""
        return np.asarray(predictor.predict_proba(new)[np.unique(train.y)], np.float64)

    return predict


def tf_idf(train: Any, seed: int) -> Predict:
    """Logistic regression on the text's words and pairs, with the best of three penalties."""
    names = dates_as_numbers(train.X)[1]

    def texts(X: pd.DataFrame) -> pd.Series:
        first, *others = (X[name].astype(object).fillna("").astype(str) for name in names)
        return first.str.cat(others, sep=" ")

    vectoriser = TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True)
    X, y, held = vectoriser.fit_transform(texts(train.X)), train.y, held_out(train, seed)

    def held_out_loss(C: float) -> float:
        model = LogisticRegression(C=C, max_iter=300).fit(X[~held], y[~held])
        return float(log_loss(y[held], model.predict_proba(X[held])))

    model = LogisticRegression(C=min([1, 4, 16], key=held_out_loss), max_iter=300).fit(X, y)
    return lambda new: model.predict_proba(vectoriser.transform(texts(new)))


METHODS: dict[str, Callable[[Any, int], Predict]] = {
    OURS: costboost,
    "CatBoost": catboost,
    "LightGBM": lightgbm,
    "AutoGluon": autogluon,
    "tf-idf": tf_idf,
    "unaided": costboost_unaided,
    "min_frequency=1": partial(costboost, min_frequency=1),
}
