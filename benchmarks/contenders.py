"""Our models and their peers as the speed benchmarks set them up, and the size of each."""

from typing import Any

from lightgbm import LGBMClassifier
from sklearn import ensemble, tree
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

from csboost import AdaBoostClassifier, AdaC2Classifier, C45Classifier


def full_trees(n_jobs: int, **tree_settings: Any) -> AdaBoostClassifier:
    return AdaBoostClassifier(C45Classifier(**tree_settings), n_estimators=10, n_jobs=n_jobs)


def binned(depth: int, n_jobs: int, rounds: int = 100) -> AdaC2Classifier:
    base = C45Classifier(criterion="entropy", max_depth=depth, max_bins=255, prune=False)
    return AdaC2Classifier(
        base, n_estimators=rounds, cost="balanced", cost_schedule="once", n_jobs=n_jobs
    )


def scikit_learn(has_text: bool) -> Any:
    """It has no threads. With leaves of one row, its first tree would be perfect and its last."""
    base = tree.DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    booster = ensemble.AdaBoostClassifier(base, n_estimators=10, random_state=0)
    if not has_text:
        return booster
    encoder = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    text = make_column_selector(dtype_exclude="number")
    return make_pipeline(make_column_transformer((encoder, text), remainder="passthrough"), booster)


def lightgbm(depth: int, n_jobs: int) -> Any:
    return LGBMClassifier(
        n_estimators=100,
        max_depth=depth,
        num_leaves=2**depth,
        max_bin=255,
        n_jobs=n_jobs,
        verbose=-1,
    )


def xgboost(depth: int, n_jobs: int) -> Any:
    return XGBClassifier(n_estimators=100, max_depth=depth, max_bin=255, n_jobs=n_jobs)


def rounds_and_leaves(model: Any) -> tuple[int, int]:
    if isinstance(model, Pipeline):
        model = model[-1]
    if isinstance(model, LGBMClassifier):
        leaves = [one["num_leaves"] for one in model.booster_.dump_model()["tree_info"]]
    elif isinstance(model, XGBClassifier):
        leaves = [text.count("leaf=") for text in model.get_booster().get_dump()]
    else:
        leaves = [one.get_n_leaves() for one in model.estimators_]
    return len(leaves), int(sum(leaves))
