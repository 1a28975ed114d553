"""Whom to call, when each customer is worth a different amount: per-row costs in a Pipeline.

python examples/marketing.py [--csv bank_marketing.csv.gz]

Without a file it makes up customers. A file needs the columns `cost_fp`, `cost_fn` and `class`
("yes" or "no"), as in the bank marketing data of Moro, Cortez, Rita and Laureano with the costs of
Correa Bahnsen.
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from csboost import CostBoostClassifier
from csboost.metrics import savings_score


def made_up_customers(n_rows: int) -> pd.DataFrame:
    """A call costs 1, and a missed subscriber the interest on part of their balance."""
    rng = np.random.default_rng(0)
    jobs = np.array(["clerk", "manager", "student", "retired", None])
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 85, n_rows),
            "job": rng.choice(jobs, n_rows),
            "balance": rng.lognormal(6.3, 1.3, n_rows).round(),
            "housing_loan": rng.random(n_rows) < 0.5,
            "last_campaign": rng.choice(
                ["none", "failure", "success"], n_rows, p=[0.8, 0.15, 0.05]
            ),
        }
    )
    log_odds = (
        -2.6
        + 2.5 * (frame["last_campaign"] == "success")
        + 0.9 * frame["job"].isin(["student", "retired"])
        - 0.9 * frame["housing_loan"]
        + 0.8 * (frame["age"] > 60)
    )
    frame["class"] = np.where(rng.random(n_rows) < expit(log_odds), "yes", "no")
    return frame.assign(cost_fp=1.0, cost_fn=np.maximum(1, 0.006 * frame["balance"]))


def features(customers: pd.DataFrame) -> pd.DataFrame:
    """The costs travel in X, so each fold has its own. A call's duration is known too late."""
    return customers.drop(columns=["cost_fp", "cost_fn", "duration"], errors="ignore")


def savings(model: Any, X: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    """A scorer of our own, since those of `make_scorer` pass nothing to `predict`."""
    costs = {"fn_cost": X["cost_fn"], "fp_cost": X["cost_fp"]}
    decisions = {
        "fewest errors": model.predict(X),
        "one price for all": model.predict(X, cost=X["cost_fn"].mean() / X["cost_fp"].mean()),
        "a price for each": model.predict(X, **costs),
    }
    return {
        name: savings_score(y, called, pos_label="yes", **costs)
        for name, called in decisions.items()
    }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--csv", help="a table of customers, in place of made-up ones")
    path = parser.parse_args(arguments).csv
    customers = pd.read_csv(path) if path else made_up_customers(4000)

    pipeline = make_pipeline(FunctionTransformer(features), CostBoostClassifier(pos_label="yes"))
    results = cross_validate(
        pipeline,
        customers.drop(columns="class"),
        customers["class"],
        cv=StratifiedKFold(3, shuffle=True, random_state=0),
        scoring=savings,
        error_score="raise",
    )
    print("Savings against the better of calling everyone and calling no one, over three folds")
    for key, values in results.items():
        if key.startswith("test_"):
            print(f"  {key.removeprefix('test_')}: {values.mean():.1%} (sd {values.std():.1%})")


if __name__ == "__main__":
    main()
