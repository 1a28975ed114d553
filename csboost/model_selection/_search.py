"""`CostSearchCV`: finds the cost when it is unknown (Sun et al. 2007, section 4.5)."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from csboost._base import TableClassifier, set_fitted
from csboost._data.alignment import check_aligned
from csboost._data.groups_and_time import resolve_groups_and_time
from csboost._data.targets import check_labels, check_row_values
from csboost._store.checks import Stored
from csboost._store.field_checks import check_keys, require
from csboost._store.pickling import Storable
from csboost._utils.arguments import (
    arguments_for,
    arguments_for_scorer,
    is_routing_enabled,
    takes_weights,
)
from csboost._utils.indexing import rows_of
from csboost._utils.nested_params import cost_parameter, with_pos_label
from csboost._utils.params import check_flag
from csboost._utils.typing import Fields
from csboost._utils.warnings import warn
from csboost._utils.wrappers import layers
from csboost.metrics._decisions import known_columns
from csboost.model_selection._candidates import candidate_costs
from csboost.model_selection._halving import folds_per_stage, mean_scores, stages
from csboost.model_selection._measures import Truth
from csboost.model_selection._methods import check_classifier
from csboost.model_selection._scoring import scorer_of
from csboost.model_selection._splits import N_FOLDS, Split, check_metadata, make_splits
from csboost.model_selection._trials import Trials


def _best_has(method: str) -> Callable[["CostSearchCV"], bool]:
    return lambda search: hasattr(getattr(search, "best_estimator_", search.estimator), method)


class CostSearchCV(Storable, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Choose a classifier's cost by cross-validation, and refit with the best.

    A cost's score on a fold is that of `GridSearchCV`. For the paper's boosters each fold is read,
    encoded and sorted once, and shares its first round. `CostBoostClassifier` is fitted
    once a fold.

    Parameters
    ----------
    estimator : classifier
        With a `cost` parameter, its own or that of an estimator inside it, as in a `Pipeline`.
    scoring : str or scorer, default="f_measure"
        "f_measure" (of the positive class against the rest), "g_mean" (of all the classes'
        recalls), or a scikit-learn scorer or its name. A name such as "f1" or "average_precision"
        scores the positive class, whatever its label.
    costs : list, default=None
        The values to try, each on every fold; the first wins a tie. None is the paper's nine,
        1 / C_N for C_N = 0.9 to 0.1, and with more than two classes dicts of class costs besides.
        Of those, only the best third go on after each fifth of the folds, once the scores rest
        on enough rare rows. For `CostBoostClassifier` none is dropped, and they go on past 10.
    param_name : str, default=None
        The parameter to set, as `set_params` names it. None finds `cost`.
    cv : int, splitter or iterable of (train, test), default=None
        None is five stratified folds, or as many as the rarest class has rows. With `groups`,
        None and an int keep each group whole. With `time`, they score the later half of the rows
        in that many periods, each from the rows before it.
    pos_label : label, default=None
        The positive class on every fold. None is the estimator's own, else the class of least
        weight in the whole of `y`.
    refit : bool, default=True
        Fit `best_estimator_` on all the rows, which the predicting methods need.
    n_jobs : int, default=None
        The number of joblib jobs, on any backend. The result does not depend on it.
    verbose : int, default=0
        Above 0, joblib reports its progress.

    Attributes
    ----------
    best_cost_ : number, dict or another of `costs`
    best_params_ : dict
    best_score_ : float
        The best cost's mean score, which is optimistic: the same folds chose it.
    best_index_ : int
    best_estimator_ : classifier
    cv_results_ : dict of ndarrays
        As in `GridSearchCV`. A fold on which no cost has a score is left out of the means. A cost
        that was dropped has NaN on the later folds; its mean is `best_score_` less the winner's
        lead on the folds that they share.
    scorer_ : scorer
    n_splits_ : int
    refit_time_ : float
    pos_label_ : label
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only where the columns of X have text names.

    Examples
    --------
    >>> from csboost import AdaC2Classifier, CostSearchCV
    >>> from csboost.datasets import load_hepatitis
    >>> X, y = load_hepatitis(return_X_y=True)
    >>> CostSearchCV(AdaC2Classifier(), scoring="g_mean").fit(X, y).pos_label_
    'DIE'
    """

    # Whether they are used is for the estimator and the scorer to say, as in GridSearchCV.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True, "time": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        estimator: Any,
        scoring: Any = "f_measure",
        *,
        costs: Iterable[Any] | None = None,
        param_name: str | None = None,
        cv: Any = None,
        pos_label: Any = None,
        refit: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.costs = costs
        self.param_name = param_name
        self.cv = cv
        self.pos_label = pos_label
        self.refit = refit
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        tags.classifier_tags = inner.classifier_tags or tags.classifier_tags
        tags.classifier_tags.multi_label = False
        return tags

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: Any = None,
        time: Any = None,
        **params: Any,
    ) -> Self:
        """Score the costs on the folds, and refit with the best.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            The estimator gets its rows in the form given.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Counts of rows, in the fits and in the scores.
        groups, time : column name or array-like of shape (n_samples,), default=None
            The entity that each row belongs to, and when it happened. They shape the folds, and
            go to the estimator's `fit` if it takes them.
        **params
            For the estimator's `fit`; with metadata routing, for whichever of it, the scorer and
            the splitter asks for them.

        Returns
        -------
        self
        """
        check_classifier(self.estimator, "estimator")
        refit = check_flag("refit", self.refit)
        X, groups, time = resolve_groups_and_time(X, groups, time)
        (rows,) = indexable(X)
        labels = check_labels(y, rows.shape[0] if hasattr(rows, "shape") else len(rows))
        check_aligned(X=X, y=y, sample_weight=sample_weight, groups=groups, time=time, **params)
        given = check_metadata(len(labels), groups=groups, time=time)
        if sample_weight is not None:
            given["sample_weight"] = check_row_values(sample_weight, len(labels), "sample_weight")
        to_fit = self._fit_arguments(given, params)
        if is_routing_enabled():
            given |= params
        # Weights that the estimator declines say nothing of which class is the rarest.
        is_weighted = any(values is given.get("sample_weight") for values in to_fit.values())
        truth = Truth.read(labels, sample_weight if is_weighted else None, self._pos_label())
        class_weights = np.bincount(truth.codes, truth.weights)
        present = class_weights > 0
        estimator = with_pos_label(self.estimator, truth.pos_label)
        scorer = scorer_of(self.scoring, estimator, truth.pos_label, present.sum() == 2)
        param_name = self.param_name or cost_parameter(estimator)
        trials = Trials(estimator, param_name, scorer, to_fit, arguments_for_scorer(scorer, given))
        costs = candidate_costs(
            self.costs, truth.classes[present], class_weights[present], trials.only_decides
        )
        splits = self._splits(rows, labels, truth, given)
        found, tried = self._search(trials, rows, truth, splits, costs)
        results = _summary(trials.param_name, costs, found, tried)
        best = int(results["rank_test_score"].argmin())
        fitted = {
            "cv_results_": results,
            "best_index_": best,
            "best_cost_": costs[best],
            "best_params_": results["params"][best],
            "best_score_": float(results["mean_test_score"][best]),
            "n_splits_": len(splits),
            "pos_label_": truth.pos_label,
            "classes_": truth.classes[present],
        }
        if refit:
            started = perf_counter()
            model = trials.fit(rows, labels, trials.fit_arguments, costs[best])
            fitted |= {"best_estimator_": model, "refit_time_": perf_counter() - started}
            for name in ("classes_", "n_features_in_", "feature_names_in_"):
                if hasattr(model, name):
                    fitted[name] = getattr(model, name)
        set_fitted(self, fitted)
        return self

    def predict(self, X: Any, **params: Any) -> NDArray[Any]:
        """The `predict` of `best_estimator_`."""
        model = self._best()
        if is_routing_enabled():
            self._refuse_unrouted("predict", params)
            params = arguments_for(model, "predict", params)
        return model.predict(self._features(X), **params)

    @available_if(_best_has("predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The `predict_proba` of `best_estimator_`."""
        return self._best().predict_proba(self._features(X))

    @available_if(_best_has("predict_log_proba"))
    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The `predict_log_proba` of `best_estimator_`."""
        return self._best().predict_log_proba(self._features(X))

    @available_if(_best_has("decision_function"))
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The `decision_function` of `best_estimator_`."""
        return self._best().decision_function(self._features(X))

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> float:
        """The score of `best_estimator_` by `scoring`, which gets `params` by metadata routing."""
        if params and not is_routing_enabled():
            raise ValueError(
                f"{sorted(params)} can reach the scorer only by metadata routing: call "
                "sklearn.set_config(enable_metadata_routing=True), then scorer.set_score_request."
            )
        self._refuse_unrouted("score", params)
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        scorer = self.scorer_
        return scorer(self._best(), self._features(X), y, **arguments_for_scorer(scorer, params))

    @property
    def scorer_(self) -> Callable[..., float]:
        check_is_fitted(self)
        return scorer_of(self.scoring, self.estimator, self.pos_label_, len(self.classes_) == 2)

    def get_metadata_routing(self) -> MetadataRouter:
        """Route arguments to the estimator, the scorer and the splitter."""
        router = MetadataRouter(owner=self).add_self_request(self)
        scorer = scorer_of(self.scoring, self.estimator, None, False)
        for name, child, callees in (
            ("estimator", self.estimator, {"fit": "fit", "predict": "predict"}),
            ("scorer", scorer, {"fit": "score", "score": "score"}),
            ("splitter", self.cv, {"fit": "split"}),
        ):
            mapping = MethodMapping()
            for caller, callee in callees.items():
                mapping.add(caller=caller, callee=callee)
            router.add(method_mapping=mapping, **{name: child})
        return router

    def _best(self) -> Any:
        check_is_fitted(self)
        if not hasattr(self, "best_estimator_"):
            raise AttributeError("This search has no model to predict with; fit with refit=True.")
        return self.best_estimator_

    def _features(self, X: Any) -> Any:
        """Another library's estimator would refuse the column that `groups` named in `fit`."""
        model = self.best_estimator_
        return X if isinstance(model, TableClassifier) else known_columns(model, X)

    def _pos_label(self) -> Any:
        given = [self.pos_label, *(getattr(e, "pos_label", None) for e in layers(self.estimator))]
        return next((label for label in given if label is not None), None)

    def _refuse_unrouted(self, method: str, params: Fields) -> None:
        if params:
            self.get_metadata_routing().validate_metadata(method=method, params=params)

    def _fit_arguments(self, given: Fields, params: Fields) -> Fields:
        if "sample_weight" in given and not takes_weights(self.estimator):
            raise ValueError(f"The fit of {type(self.estimator).__name__} takes no sample_weight.")
        if is_routing_enabled():
            self._refuse_unrouted("fit", params)
            arguments = arguments_for(self.estimator, "fit", given | params)
        else:
            arguments = arguments_for(self.estimator, "fit", given) | params
        if any(name.rpartition("__")[2] == "sample_cost" for name in arguments):
            raise ValueError("sample_cost would replace the very cost that is being searched for.")
        return arguments

    def _splits(self, X: Any, y: NDArray[Any], truth: Truth, given: Fields) -> list[Split]:
        if self.cv is not None and not isinstance(self.cv, Integral):
            return make_splits(self.cv, X, y, given)
        # A row of no weight is a deleted one, and must not move the folds.
        rows = np.flatnonzero(truth.weights)
        kept = {name: rows_of(given[name], rows) for name in given.keys() & {"groups", "time"}}
        cv: Any = self.cv
        if cv is None and "time" not in kept:
            counts = np.bincount(truth.codes[rows])
            n_groups = len(np.unique(np.asarray(kept["groups"]))) if kept else N_FOLDS
            cv = max(min(N_FOLDS, n_groups, counts[counts > 0].min()), 2)
        splits = make_splits(cv, rows, truth.codes[rows], kept)
        return [(rows[train], rows[test]) for train, test in splits]

    def _search(
        self, trials: Trials, X: Any, truth: Truth, splits: list[Split], costs: list[Any]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Return [split, cost, (score, fit time, score time)], and which pairs were tried."""
        results = np.full((len(splits), len(costs), 3), np.nan)
        tried = np.zeros(results.shape[:2], dtype=bool)
        tries_all = self.costs is not None or trials.only_decides
        step = len(splits) if tries_all else folds_per_stage(truth, splits)
        y = truth.classes[truth.codes]
        with Parallel(n_jobs=self.n_jobs, verbose=self.verbose) as parallel:
            for folds, alive in stages(results[..., 0], step, truth, splits):
                tasks = [
                    (fold, part)
                    for fold in folds
                    if _is_usable(truth, splits[fold])
                    for part in np.array_split(alive, self._n_parts(trials, len(folds), len(alive)))
                ]
                done = parallel(
                    delayed(trials.run)(
                        X, y, splits[fold], _of_fold([costs[i] for i in part], truth, splits[fold])
                    )
                    for fold, part in tasks
                )
                for (fold, part), values in zip(tasks, done, strict=True):
                    results[fold, part], tried[fold, part] = values, True
        return results, tried

    def _n_parts(self, trials: Trials, n_folds: int, n_costs: int) -> int:
        """How many tasks share out the costs of one fold; each prepares the fold anew."""
        if trials.only_decides:
            return 1
        if trials.prepares_once:
            return min(max(effective_n_jobs(self.n_jobs) // n_folds, 1), n_costs)
        return n_costs

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        fitted = stored.fitted
        names = "best_cost_ best_index_ best_params_ best_score_ classes_ cv_results_ n_splits_"
        names += " pos_label_"
        if "best_estimator_" in fitted:
            best = fitted["best_estimator_"]
            names += " best_estimator_ n_features_in_ refit_time_"
            names += " feature_names_in_" * hasattr(best, "feature_names_in_")
        check_keys(fitted, names.split(), "CostSearchCV")
        check_keys(stored.state, (), "the state of CostSearchCV")
        stored.n_classes()
        require(type(fitted["cv_results_"]) is dict, "cv_results_ is not an object")
        if "best_estimator_" in fitted:
            stored.check_members([best], fitted["n_features_in_"], same_classes=True)


def _is_usable(truth: Truth, split: Split) -> bool:
    train, test = split
    trained = np.bincount(truth.codes[train], truth.weights[train], len(truth.classes)) > 0
    return bool(trained[truth.positive] and trained.sum() > 1 and truth.weights[test].any())


def _of_fold(costs: list[Any], truth: Truth, split: Split) -> list[Any]:
    """Drop from each dict the classes that the training rows lack, as an estimator refuses them."""
    train, _ = split
    trained = np.bincount(truth.codes[train], truth.weights[train], len(truth.classes)) > 0
    absent = truth.classes[~trained].tolist()
    return [
        {k: v for k, v in cost.items() if k not in absent} if isinstance(cost, Mapping) else cost
        for cost in costs
    ]


def _summary(
    param_name: str, costs: list[Any], results: NDArray[np.float64], tried: NDArray[np.bool_]
) -> dict[str, Any]:
    """Return `cv_results_`."""
    scores = results[..., 0]
    is_scored = ~np.isnan(scores).all(axis=1)
    kept, tried = results[is_scored], tried[is_scored]
    if not len(kept) or np.isnan(kept[..., 0]).any(axis=0).all():
        raise ValueError(
            "No cost has a score on the folds. A fold needs the positive class and another among "
            "its training rows and, for most scorers, among its validation rows too; a class "
            "with one row, or one group, is too small."
        )
    if not is_scored.all():
        warn(
            f"{(~is_scored).sum()} of the {len(scores)} folds have no score and are left out, as "
            "when their training or validation rows lack a class. Use fewer or stratified folds."
        )
    values = np.empty(len(costs), dtype=object)
    for index, cost in enumerate(costs):
        values[index] = cost
    if all(isinstance(cost, float) for cost in costs):
        values = values.astype(np.float64)
    summary: dict[str, Any] = {
        f"param_{param_name}": np.ma.MaskedArray(values, mask=False),
        "params": [{param_name: cost} for cost in costs],
        **{f"split{number}_test_score": row.copy() for number, row in enumerate(scores)},
    }
    for column, name in enumerate(("test_score", "fit_time", "score_time")):
        summary[f"mean_{name}"] = kept[..., column].mean(axis=0, where=tried)
        summary[f"std_{name}"] = kept[..., column].std(axis=0, where=tried)
    summary["mean_test_score"] = mean_scores(kept[..., 0], tried)
    means = np.nan_to_num(summary["mean_test_score"], nan=-np.inf, neginf=-np.inf)
    summary["rank_test_score"] = rankdata(-means, method="min").astype(np.int32)
    return summary
