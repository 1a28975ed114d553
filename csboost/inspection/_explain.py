"""Each column's part in each row's score."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from scipy.special import expit

from csboost._base import read_rows, tree_model_of, trees_of
from csboost._c45.classifier import C45Classifier
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.adjusting import log_weights_of
from csboost._costboost.predictor import costs_of
from csboost._costs.decision import break_even_of_costs
from csboost._costs.positive import positive_index
from csboost._model import Link, TreeModel
from csboost._policy import queries
from csboost._utils.params import check_option, count_threads
from csboost.inspection._contributions import METHODS, contributions_of
from csboost.inspection._explanation import LOG_ODDS, PROBABILITY, VOTE, Explanation
from csboost.inspection._names import column_names


def explain(
    model: Any,
    X: Any,
    *,
    label: Any = None,
    feature_names: Iterable[Any] | None = None,
    method: str = "auto",
    cost: Any = None,
    fn_cost: ArrayLike | None = None,
    fp_cost: ArrayLike | None = None,
    tp_cost: ArrayLike | None = None,
    tn_cost: ArrayLike | None = None,
) -> Explanation:
    """Split each row's score into a baseline and a contribution from each column.

    Parameters
    ----------
    model : classifier
        A fitted `C45Classifier`, a booster of ours on such trees, or `CostBoostClassifier`. It may
        be inside a search or a `PolicyClassifier`, or be the last step of a pipeline, whose
        transformed columns are then the ones explained.
    X : array or DataFrame of shape (n_rows, n_features)
    label : label, default=None
        The class whose score to explain. As in `decision_function`, None is `classes_[1]` if there
        are two classes, and every class if there are more.
    feature_names : list of str, default=None
        None is the names seen in `fit`, else x0, x1 and so on.
    method : {"auto", "shapley", "path"}, default="auto"
        "shapley" gives exact tree Shapley values, which do not depend on which of two interacting
        columns a tree splits first. "path" is faster: it credits each split on a row's path with
        the change that it makes to the mean score. "auto" is "shapley", except for boosters whose
        trees vote for a class, such as AdaC2, which have only "path".
    cost, fn_cost, fp_cost, tp_cost, tn_cost : default=None
        As in `CostBoostClassifier.predict`. They change only `threshold`.

    Returns
    -------
    Explanation
        It explains a booster's `decision_function`, a tree's `predict_proba`, or CostBoost's log
        odds.
    """
    check_option("method", method, ("auto", *METHODS))
    wrapped, rows, X = model, X, queries.features_of(model, X)
    policy = queries.decider_of(wrapped) if queries.is_policy(wrapped) else None
    model, transformers = queries.estimator_of(wrapped)
    trees = _explainable_trees(model)
    method = _choose_method(method, model, trees)
    scale = LOG_ODDS if trees.link is Link.ONE_VS_REST else trees.link.value
    names = column_names(model, transformers, feature_names)
    table = read_rows(model, X)
    encoded, classes = trees.encode(table), model.classes_
    costs = (cost, fn_cost, fp_cost, tp_cost, tn_cost)
    if any(given is not None for given in costs) and (policy or scale != LOG_ODDS):
        raise ValueError(
            f"explain takes costs only for CostBoostClassifier; {type(policy or model).__name__} "
            "decides by its own parameters."
        )
    with ThreadPool(count_threads(model.n_jobs)) as pool:
        contributions, baseline = contributions_of(trees, encoded, pool, METHODS[method])
    scores = trees.scores(encoded, pool.size)
    if trees.link is Link.ONE_VS_REST:
        # A prevalence gives one weight to all classes but the positive one.
        shifts = log_weights_of(trees) - np.median(log_weights_of(trees))
        baseline, scores = baseline + shifts, scores + shifts
    found = Explanation(
        contributions,
        baseline,
        scores,
        None,
        None,
        scale,
        names,
        classes,
        table.native,
        _pos_label(policy if hasattr(policy, "pos_label_") else model),
        _uncoded(trees, encoded),
        trees.vocabularies,
    )
    if len(classes) == 2:
        if policy is not None:
            threshold = _threshold_of_policy(wrapped, rows, table.shape[0], scale)
        elif scale == LOG_ODDS:
            threshold = break_even_of_costs(costs_of(model, X, table.shape[0], *costs))
        else:
            threshold = 0.5 if scale == PROBABILITY else 0.0
        found = replace(
            found,
            contributions=contributions[:, :, -1],
            baseline=float(found.baseline[-1]),
            scores=found.scores[:, -1],
            label=classes.tolist()[1],
            threshold=threshold,
        )
    return found if label is None else found.toward(label)


def _explainable_trees(model: Any) -> TreeModel:
    if (trees := tree_model_of(model)) is None:
        members = getattr(model, "estimators_", None)
        of = f" of {type(members[0]).__name__}" if isinstance(members, list) else ""
        raise TypeError(
            "explain takes C45Classifier, csboost's boosters of it and CostBoostClassifier; got "
            f"{type(model).__name__}{of}. For another model, try "
            "sklearn.inspection.permutation_importance."
        )
    return trees


def _choose_method(method: str, model: Any, trees: TreeModel) -> str:
    has_shapley = not trees.submodels[0].ensemble.by_vote
    if method == "auto":
        return "shapley" if has_shapley else "path"
    if method == "shapley" and not has_shapley:
        raise ValueError(
            f"The trees of {type(model).__name__} cast whole votes, which method='shapley' cannot "
            "divide. Use method='path', or CostBoostClassifier."
        )
    return method


def _pos_label(model: Any) -> Any:
    if not isinstance(model, C45Classifier):
        return model.pos_label_
    classes = model.classes_
    (tree,) = trees_of(model).ensemble.trees
    return classes.tolist()[positive_index(classes, tree.class_weights[0], None)]


def _uncoded(trees: TreeModel, encoded: Any) -> dict[int, NDArray[np.bool_]]:
    found = {}
    for j in np.flatnonzero(trees.schema.n_categories).tolist():
        codes = encoded[:, [j]]
        is_uncoded = ~((codes.toarray() if issparse(codes) else codes)[:, 0] >= 0)
        if is_uncoded.any():
            found[j] = is_uncoded
    return found


def _threshold_of_policy(policy: Any, X: Any, n_rows: int, scale: str) -> Any:
    log_odds = None if scale == VOTE else queries.break_even_of(policy, X, n_rows)
    return log_odds if log_odds is None or scale == LOG_ODDS else expit(log_odds)
