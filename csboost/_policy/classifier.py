"""The PolicyClassifier estimator."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from csboost._base import is_estimator, set_fitted
from csboost._costboost.classifier import CostBoostClassifier
from csboost._costs.decision import expected_gains
from csboost._costs.positive import positive_for_fit, positive_index
from csboost._data.alignment import check_aligned
from csboost._data.groups_and_time import distinct_groups, read_time
from csboost._data.known_labels import read_known_labels, read_row_counts
from csboost._data.targets import check_labels, encode_labels
from csboost._data.training import check_classes
from csboost._policy.columns import period_codes, table_of, without
from csboost._policy.fitting import (
    Rows,
    fit_estimator,
    fit_with_holdout,
    frozen_thresholds,
    probability_of,
)
from csboost._policy.rule import Ranking, Rule, check_share, select_rows
from csboost._policy.thresholds import Thresholds
from csboost._store import is_public
from csboost._store.checks import Stored, array, check_keys, require
from csboost._store.pickling import Storable
from csboost._store.state import field_names, fields_of
from csboost._utils.limits import ROWS
from csboost._utils.params import draw_seeds
from csboost._utils.typing import Fields, Floats
from csboost._utils.wiring import layers, with_pos_label
from csboost._utils.wrappers import unwrap


class PolicyClassifier(Storable, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Flags the rows that are worth acting on, within a capacity or at a promised error rate.

    A row is flagged when it is predicted to be `pos_label_`. With costs alone, that is when
    flagging it has a positive expected gain. `select` chooses among a whole batch and never exceeds
    the capacity, while `predict` decides each row alone and meets the capacity on average.

    Parameters
    ----------
    estimator : classifier, default=None
        Any whose `predict_proba` gives probabilities; None is `CostBoostClassifier()`. Wrap one
        that is already fitted in `sklearn.frozen.FrozenEstimator`, and fit the policy on new rows.
    fn_cost, fp_cost, tp_cost, tn_cost : float or sum of `column`, default=None
        What each outcome of a row costs, such as ``0.75 * column("amount") + 5``. A negative cost
        is a gain. A mistake that is left out costs 1, and a right decision 0. With no costs at all
        but a capacity or a promise, a row's gain is its probability.
    capacity : float, default=None
        What the flagged rows' efforts may add up to in each period. Rows are taken by expected
        gain for each unit of effort.
    effort : float or sum of `column`, default=1
        How much of the capacity a flagged row takes.
    per : str or int, default=None
        The column of periods, in which a date-time counts by calendar day. It is not a feature,
        and only `fit` and `select` need it. None makes each table one period.
    min_recall, max_false_alarm_rate : float, default=None
        A promise that `predict` flags at least this share of the positive rows, or at most this
        share of the others. It holds for new rows from the same population as the training rows.
    confidence : float, default=0.95
        The probability, over the held-out rows, with which each promise holds.
    holdout : float, default=0.25
        The share of the rows on which the threshold is set. Under a promise, or with `time`, the
        estimator never sees them. Under a capacity alone it is then fitted again on all rows.
    pos_label : label, default=None
        The class to flag. None is the estimator's `pos_label`, else the class of least weight.
    random_state : int, RandomState or None, default=0
        Decides the held-out rows, and seeds the default estimator.

    Attributes
    ----------
    estimator_ : classifier
    threshold_ : float
        `predict` flags a row whose score is above it. Under a capacity the score is the expected
        gain per unit of effort, and under a promise with no costs it is the probability.
        docs/decisions.md gives the other cases.
    pos_label_ : label
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only where the columns of X have text names.

    Examples
    --------
    >>> from csboost import PolicyClassifier, column
    >>> from csboost.datasets import load_german_credit
    >>> X, y = load_german_credit(return_X_y=True, as_frame=True)
    >>> policy = PolicyClassifier(fn_cost=0.75 * column("credit_amount"), fp_cost=200, capacity=50)
    >>> int(policy.fit(X[:700], y[:700]).select(X[700:]).sum())
    50
    """

    _saved: ClassVar[dict[str, str]] = {
        "rule": "_fitted_rule",
        "dropped_columns": "_dropped",
        "select_threshold": "_select_threshold",
    }

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True, "time": True}

    _fitted_rule: Fields
    _dropped: tuple[Any, ...]
    _select_threshold: float

    def __init__(
        self,
        estimator: Any = None,
        *,
        fn_cost: Any = None,
        fp_cost: Any = None,
        tp_cost: Any = None,
        tn_cost: Any = None,
        capacity: float | None = None,
        effort: Any = 1,
        per: str | int | None = None,
        min_recall: float | None = None,
        max_false_alarm_rate: float | None = None,
        confidence: float = 0.95,
        holdout: float = 0.25,
        pos_label: Any = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.fn_cost = fn_cost
        self.fp_cost = fp_cost
        self.tp_cost = tp_cost
        self.tn_cost = tn_cost
        self.capacity = capacity
        self.effort = effort
        self.per = per
        self.min_recall = min_recall
        self.max_false_alarm_rate = max_false_alarm_rate
        self.confidence = confidence
        self.holdout = holdout
        self.pos_label = pos_label
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(CostBoostClassifier() if self.estimator is None else self.estimator)
        tags.input_tags = inner.input_tags
        tags.classifier_tags.multi_class = getattr(inner.classifier_tags, "multi_class", True)
        return tags

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Fit the estimator, and set the threshold.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            The estimator gets it in the form given, less the column `per`.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts for. Under `min_recall` the positive rows' non-zero
            weights must be equal, and under `max_false_alarm_rate` the other rows' must be.
        groups, time : array-like of shape (n_samples,), default=None
            Each row's entity, and when it happened. Whole groups are held out, or the latest rows,
            or with both the groups that began last. An estimator that takes them gets them too.

        Returns
        -------
        self
        """
        rule, share = Rule.of(vars(self)), check_share("holdout", self.holdout)
        (seed,) = draw_seeds(self.random_state, 1)
        template = self._template()
        rows, label = self._read_rows(rule, template, X, y, sample_weight, groups, time)
        thresholds = Thresholds()
        if isinstance(template, FrozenEstimator):
            model = template.estimator
            if rule.has_limits:
                thresholds = frozen_thresholds(rule, model, rows, label)
        elif rule.has_limits:
            template = with_pos_label(template, label)
            model, thresholds = fit_with_holdout(rule, template, rows, label, share, seed)
        else:
            model = fit_estimator(with_pos_label(template, label), rows)
        inputs = BaseEstimator()
        validate_data(inputs, X, skip_check_array=True)
        fitted = {
            "estimator_": model,
            "classes_": np.asarray(model.classes_),
            "pos_label_": label,
            "threshold_": float(thresholds.predict),
            "_select_threshold": float(thresholds.select),
            "_fitted_rule": fields_of(rule),
            "_dropped": rows.dropped,
        }
        set_fitted(self, vars(inputs) | fitted)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The estimator's probability of each of `classes_`. No cost or limit changes it."""
        features = self._features(X)
        return self.estimator_.predict_proba(features)

    def expected_gain(self, X: Any) -> Floats:
        """What flagging each row is expected to save, against leaving it alone."""
        rule, proba = Rule.of(vars(self)), self.predict_proba(X)
        if rule.is_empty:
            return self._rank(rule, proba, X).scores
        return expected_gains(self._probability(proba), rule.costs(X, len(proba)))

    def predict(self, X: Any) -> NDArray[Any]:
        """Decide each row by itself, which meets a capacity on average.

        A flagged row gets `pos_label_`, and any other the likeliest of the other classes.
        """
        rule, proba = self._rule(), self.predict_proba(X)
        is_flagged = self._rank(rule, proba, X).scores > self.threshold_
        others = np.delete(np.arange(len(self.classes_)), self._positive)
        rest = (
            others[0] if len(others) == 1 else others[np.asarray(proba)[:, others].argmax(axis=1)]
        )
        return self.classes_[np.where(is_flagged, self._positive, rest)]

    def select(self, X: Any) -> NDArray[np.bool_]:
        """A mask of the rows to flag in a whole batch, which never exceeds the capacity.

        In each period it takes rows by expected gain for each unit of effort, the earlier on a
        tie, and passes over one that no longer fits. With no capacity it agrees with `predict`.
        """
        rule = self._rule(is_for_select=True)
        return self._select(rule, self._rank(rule, self.predict_proba(X), X), X)

    @property
    def _positive(self) -> int:
        return self.classes_.tolist().index(self.pos_label_)

    def _probability(self, proba: Floats) -> Floats:
        return probability_of(self.pos_label_, proba, self.classes_)

    def _rank(self, rule: Rule, proba: Floats, X: Any) -> Ranking:
        probability = self._probability(proba)
        if rule.is_empty:  # every mistake costs 1, so the likeliest of any number of classes wins
            rival = np.delete(proba, self._positive, axis=1).max(axis=1)
            return Ranking(probability - rival, np.ones(len(rival)))
        return rule.rank(probability, X)

    def _select(self, rule: Rule, ranking: Ranking, X: Any) -> NDArray[np.bool_]:
        if rule.capacity is None:
            return ranking.scores > self._select_threshold
        periods = period_codes(X, rule.per, len(ranking.scores))
        return select_rows(ranking, self._select_threshold, periods, float(rule.capacity))

    def _check_fitted(self) -> None:
        if not hasattr(self, "estimator_"):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet; call 'fit' first."
            )

    def _features(self, X: Any) -> Any:
        self._check_fitted()
        if self._dropped and not table_of(X).has_names:
            if hasattr(self, "feature_names_in_"):
                raise ValueError(
                    f"X must be a data frame, as in fit, for {list(self._dropped)} to be told from "
                    "the features."
                )
            validate_data(self, X, reset=False, skip_check_array=True)
        return without(X, self._dropped)

    def _rule(self, *, is_for_select: bool = False) -> Rule:
        """The present arguments, unless a threshold that was learnt under others is needed."""
        self._check_fitted()
        rule, fitted = Rule.of(vars(self)), self._fitted_rule
        if changed := [name for name, value in fitted.items() if getattr(rule, name) != value]:
            learnt = "has_promise" if is_for_select else "has_limits"
            if "per" in changed or getattr(rule, learnt) or getattr(Rule.of(fitted), learnt):
                raise ValueError(
                    f"{changed[0]} has changed since fit, which set the threshold for it. Fit "
                    "again; a FrozenEstimator saves fitting the estimator too."
                )
        return rule

    def _template(self) -> Any:
        if self.estimator is None:
            return CostBoostClassifier(random_state=self.random_state)
        if not is_estimator(self.estimator) or not hasattr(self.estimator, "predict_proba"):
            raise ValueError(
                f"estimator must be a classifier with predict_proba; got {self.estimator!r:.80}. "
                "sklearn.calibration.CalibratedClassifierCV gives one to any classifier."
            )
        return self.estimator

    def _read_rows(
        self, rule: Rule, template: Any, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
    ) -> tuple[Rows, Any]:
        """The rows of non-zero weight, and the positive label."""
        n_rows = _count_rows(X)
        ROWS.check(n_rows, "X")
        labels = check_labels(y, n_rows)
        extras = {"sample_weight": sample_weight, "groups": groups, "time": time}
        check_aligned(X=X, y=y, **extras)
        codes: NDArray[Any]
        if isinstance(template, FrozenEstimator):
            check_is_fitted(template)
            classes = np.asarray(template.classes_)
            codes, weights = read_known_labels(labels, sample_weight, classes, n_rows)
        else:
            (classes, codes), weights = (
                encode_labels(labels),
                read_row_counts(sample_weight, n_rows),
            )
            check_classes(classes[np.bincount(codes, weights) > 0], some_deleted=not weights.all())
        positive = self._choose_positive(rule, template, classes, codes, weights)
        # A bad cost is better found before the fit than after.
        rule.rank(np.zeros(n_rows), X)
        rows = Rows(
            X,
            _not_features(rule, template, X),
            labels,
            codes,
            codes == positive,
            weights,
            period_codes(X, rule.per, n_rows),
            np.arange(n_rows) if groups is None else distinct_groups(groups, n_rows)[1],
            None if time is None else read_time(time, n_rows),
            tuple(name for name, given in extras.items() if given is not None),
        )
        return rows.take(weights > 0), classes.tolist()[positive]

    def _choose_positive(
        self, rule: Rule, template: Any, classes: NDArray[Any], codes: NDArray[Any], weights: Floats
    ) -> int:
        class_weights = np.bincount(codes, weights, len(classes))
        if isinstance(template, FrozenEstimator):
            named = [getattr(unwrap(template)[0], "pos_label_", None)]
        else:
            named = [getattr(layer, "pos_label", None) for layer in layers(template)]
        inherited = next((label for label in named if label is not None), None)
        if self.pos_label is None and inherited is not None:
            return positive_index(classes, class_weights, inherited)
        used_by = "The policy" if rule.has_costs or rule.has_limits else None
        positive = positive_for_fit(self, classes, class_weights, used_by)
        if not class_weights[positive]:
            raise ValueError(f"y has no rows of the positive class, {self.pos_label!r}.")
        return positive

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        fitted, state = stored.fitted, stored.state
        names = ["classes_", "estimator_", "n_features_in_", "pos_label_", "threshold_"]
        check_keys(fitted, {*names, *fitted.keys() & {"feature_names_in_"}}, cls.__name__)
        check_keys(state, cls._saved, f"the state of {cls.__name__}")
        check_keys(state["rule"], field_names(Rule), "the rule")
        Rule.of(state["rule"])
        stored.n_classes()
        model, dropped = fitted["estimator_"], state["dropped_columns"]
        require(is_public(type(model)) and hasattr(model, "classes_"), "estimator_ is not fitted")
        require(np.array_equal(model.classes_, fitted["classes_"]), "estimator_ has other classes")
        require(
            type(dropped) is tuple and all(isinstance(name, str | int) for name in dropped),
            "dropped_columns is not a tuple of names",
        )
        n_features = fitted["n_features_in_"]
        require(
            type(n_features) is int and n_features - len(dropped) <= model.n_features_in_,
            "estimator_ has other columns",
        )
        if "feature_names_in_" in fitted:
            array(fitted, "feature_names_in_", object, n_features)
        for threshold in (fitted["threshold_"], state["select_threshold"]):
            require(type(threshold) is float and not np.isnan(threshold), "a threshold is wrong")


def _count_rows(X: Any) -> int:
    """X need not be a table, as long as the estimator takes it."""
    is_sequence = isinstance(X, list | tuple) or getattr(X, "ndim", 0) not in (0, 2)
    return len(X) if is_sequence and len(X) else table_of(X).shape[0]


def _not_features(rule: Rule, template: Any, X: Any) -> tuple[Any, ...]:
    """`per`; but an estimator that is already fitted gets the columns that it was fitted on."""
    own = [] if rule.per is None else [rule.per if isinstance(rule.per, str) else int(rule.per)]
    if not isinstance(template, FrozenEstimator):
        return tuple(own)
    own = list(dict.fromkeys([*own, *rule.columns]))
    if hasattr(template, "feature_names_in_"):
        return tuple(name for name in own if name not in template.feature_names_in_.tolist())
    if not own:
        return ()
    n_extra = table_of(X).shape[1] - getattr(template, "n_features_in_", 0)
    return tuple(own if n_extra == len(own) else own[: rule.per is not None] if n_extra else ())
