"""The PolicyClassifier estimator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags

from csboost._base import set_fitted
from csboost._costs.estimators import own_cost_matrix
from csboost._costs.positive import choose_positive
from csboost._policy.base import Policy, check_probabilities
from csboost._policy.demand import Supply
from csboost._policy.fitting import HOLDOUT_SHARES, FittedEstimator, Fitter, checked_proba
from csboost._policy.flag_rule import FLAG_ARGUMENTS, FlagRule
from csboost._policy.periods import is_by_period
from csboost._policy.prices import Prices, TrainingScores, prices_on_new_rows
from csboost._policy.rows import Rows
from csboost._policy.thresholds import (
    Thresholds,
    check_promises,
    has_enough_rows,
    promised_thresholds,
)
from csboost._store.checks import Stored
from csboost._store.field_checks import array, require
from csboost._utils.nested_params import with_pos_label
from csboost._utils.params import check_share
from csboost._utils.typing import Fields, Floats


class PolicyClassifier(ClassifierMixin, Policy[FlagRule]):
    """Flags the rows that are worth acting on, within a capacity or at a promised error rate.

    A row is flagged when it is predicted to be `pos_label_`. With costs alone, that is when
    flagging it has a positive expected gain. `select` chooses among a whole batch and never exceeds
    the capacity, while `predict` decides each row alone and meets the capacity on average.

    Parameters
    ----------
    estimator : classifier, default=None
        Any with `predict_proba`; None is `CostBoostClassifier()`. Wrap one that is already fitted
        in `sklearn.frozen.FrozenEstimator`, and fit the policy on new rows.
    fn_cost, fp_cost, tp_cost, tn_cost : float or sum of `column`, default=None
        What each outcome of a row costs, such as ``0.75 * column("amount") + 5``. A negative cost
        is a gain, and a right decision that is left out costs 0. `fn_cost` or `fp_cost` alone, as
        a number, is a ratio to 1; otherwise both are needed. With none, the estimator's `cost` is
        used. With no costs at all but a capacity or a promise, a row's gain is its probability.
    capacity : float or sum of `column`, default=None
        What the flagged rows' efforts may add up to in each period. Rows are taken by expected
        gain for each unit of effort. A column must be constant within each period.
    effort : float or sum of `column`, default=1
        How much of the capacity a flagged row takes.
    per : str, int or list of those, default=None
        The columns that name each row's period; a date-time counts by calendar day. They are not
        features. None makes each table one period, and a capacity then allows only `select`.
    unit : str or int, default=None
        The column of what one flag covers, such as a card. A unit's rows in a period are flagged
        together, and take the largest of their efforts.
    min_recall, max_false_alarm_rate, min_precision : float, default=None
        Promises that `predict` flags at least this share of the positive rows, at most this share
        of the others, and rows of which at least this share are positive. They hold for new rows
        from the same population as the training rows.
    confidence : float, default=0.95
        The probability, over the held-out rows, with which each promise holds.
    holdout : float or "auto", default="auto"
        The share of the rows on which the threshold is set. Only under a promise does the
        estimator not learn from them too. "auto" is 0.25, or up to 0.4 if a promise needs that.
    ignore : str, int or list of those, default=None
        Columns that are not features, such as an identifier or a protected attribute. Costs and
        the other arguments may still read them.
    pos_label : label, default=None
        The class to flag. None is the estimator's `pos_label`, else the rarer class.
    random_state : int, RandomState or None, default=0
        Decides the held-out rows, and seeds the default estimator.

    Attributes
    ----------
    estimator_ : classifier
    threshold_ : float
        `predict` flags a row whose score is above it. Under a capacity the score is the expected
        gain per unit of effort, and under a promise with no costs it is the probability.
        docs/decisions.md gives the other cases.
    expected_flag_rate_ : float
        The share of new rows that `predict` is expected to flag, which is the price of a promise.
        It and `threshold_` are NaN for a capacity alone with no `per`.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The estimator's, with 0 for a column that is not a feature.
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
        "select_threshold": "_select_threshold",
        "estimator_costs": "_estimator_costs",
        "positive_doubt": "_positive_doubt",
        "flags_must_fit": "_flags_must_fit",
    }
    _rule_arguments: ClassVar[tuple[str, ...]] = FLAG_ARGUMENTS

    pos_label_: Any
    threshold_: float
    _select_threshold: float
    _estimator_costs: Floats | None  # its `cost` as a matrix, which serves if the policy has none
    _positive_doubt: str | None  # the error for a setting that comes to depend on pos_label_
    _flags_must_fit: bool  # whether `predict` passes over a row that is beyond a whole capacity

    def __init__(
        self,
        estimator: Any = None,
        *,
        fn_cost: Any = None,
        fp_cost: Any = None,
        tp_cost: Any = None,
        tn_cost: Any = None,
        capacity: Any = None,
        effort: Any = 1,
        per: Any = None,
        unit: str | int | None = None,
        min_recall: float | None = None,
        max_false_alarm_rate: float | None = None,
        min_precision: float | None = None,
        confidence: float = 0.95,
        holdout: float | str = "auto",
        ignore: Any = None,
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
        self.unit = unit
        self.min_recall = min_recall
        self.max_false_alarm_rate = max_false_alarm_rate
        self.min_precision = min_precision
        self.confidence = confidence
        self.holdout = holdout
        self.ignore = ignore
        self.pos_label = pos_label
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The mixin replaces those that the estimator gave.
        tags.classifier_tags = Policy.__sklearn_tags__(self).classifier_tags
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
            The estimator gets it in the form given, less the columns that are not features.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts for. Under a promise, the non-zero weights must be equal
            within each class that it is about.
        groups, time : str or array-like of shape (n_samples,), default=None
            Each row's entity, and when it happened, or the names of their columns. A column of
            groups is not a feature. Whole groups are held out, and the threshold is set on the
            latest rows. An estimator that takes them gets them too.

        Returns
        -------
        self
        """
        rule = FlagRule(self._arguments(), np.empty(0), {})
        rule.check()
        is_auto = isinstance(self.holdout, str) and self.holdout == "auto"
        shares = HOLDOUT_SHARES if is_auto else (check_share("holdout", self.holdout),)
        template = self._template()
        if rule.cost_amounts:
            check_probabilities(template)
        rows = self._read_rows(template, X, y, sample_weight, groups, time)
        positive = self._choose_positive(template, rows, rule.settings)
        label, doubt = rows.classes.tolist()[positive], self._doubt(template, rows)
        if not isinstance(template, FrozenEstimator):
            template = with_pos_label(template, label)
        rule = replace(rule, classes=rows.classes, positive=positive)
        rule, supply, fitter, fitted = self._prepare(rule, template, rows, groups, shares[0])
        rule, model, thresholds = _fit(rule, supply, fitter, shares)
        fitted |= {"pos_label_": label, "_positive_doubt": doubt}
        set_fitted(self, fitted | self._threshold_attributes(rule, model, thresholds))
        return self

    def recalibrate(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Correct the probabilities on rows that the estimator has not seen, and set the threshold.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            Under a capacity, it should hold whole periods.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
        groups : str or array-like of shape (n_samples,), default=None
            As in `fit`, for a promise. None is the column that `fit` was given, if any.

        Returns
        -------
        self
        """
        self._check_fitted()
        rule = self._rule_for(self._arguments())
        rule, supply, model = self._recalibrated(rule, X, y, sample_weight, groups)
        if rule.estimator_costs is not None:
            rule = _with_estimator_costs(rule, model)
        thresholds = _thresholds_on_new_rows(rule, supply, model)
        self.__dict__.update(self._threshold_attributes(rule, model, thresholds))
        return self

    def expected_gain(self, X: Any) -> Floats:
        """What flagging each row is expected to save, against leaving it alone."""
        proba, rule = checked_proba(self.predict_proba(X)), self._rule_for(self._arguments())
        self._changed(rule)
        return rule.gains(proba, X)[:, 0]

    def predict(self, X: Any, *, used: Any = 0) -> NDArray[Any]:
        """Decide each row by itself, which meets a capacity on average.

        Parameters
        ----------
        X : array, DataFrame or records of shape (n_samples, n_features)
        used : float or dict, default=0
            As in `select`. A row whose effort no longer fits is not flagged, so a stream of
            single records never passes the capacity.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            `pos_label_` for a flagged row, and for any other the likeliest of the other classes.
        """
        rule, proba = self._rule(for_predict=True), checked_proba(self.predict_proba(X))
        must_fit = self._flags_must_fit or is_by_period(used) or bool(np.any(used))
        is_flagged = rule.scores(proba, X, used, must_fit=must_fit) > self.threshold_
        return self.classes_[np.where(is_flagged, rule.positive, rule.unflagged(proba))]

    def select(self, X: Any, *, used: Any = 0) -> NDArray[np.bool_]:
        """The rows to flag in a whole batch, which never exceed the capacity.

        In each period it takes rows by expected gain for each unit of effort, the earlier on a
        tie, and passes over one that no longer fits. With no capacity it agrees with `predict`.

        Parameters
        ----------
        X : array, DataFrame or records of shape (n_samples, n_features)
        used : float or dict, default=0
            The effort that earlier files or records have spent: one number for every period, or a
            dict by period. Its keys are dates or values of `per`, or tuples of those.

        Returns
        -------
        mask : ndarray of bool, of shape (n_samples,)
        """
        rule, proba = self._rule(), checked_proba(self.predict_proba(X))
        return rule.select(proba, X, self._select_threshold, used).is_flagged

    def _rule_for(self, arguments: Fields) -> FlagRule:
        if self.pos_label is not None and self.pos_label != self.pos_label_:
            raise ValueError(
                f"pos_label is {self.pos_label!r}, but fit took {self.pos_label_!r}. Fit again."
            )
        positive = self.classes_.tolist().index(self.pos_label_)
        return FlagRule(arguments, self.classes_, self._named, positive, self._estimator_costs)

    def _check_change(self, rule: FlagRule, changed: list[str]) -> None:
        super()._check_change(rule, changed)
        if not rule.cost_amounts.keys().isdisjoint(changed):
            check_probabilities(self.estimator_)
        if rule.settings and self.pos_label is None and self._positive_doubt is not None:
            raise ValueError(self._positive_doubt)

    def _choose_positive(self, template: Any, rows: Rows, settings: list[str]) -> int:
        weights = rows.class_weights
        positive = choose_positive(
            rows.classes,
            weights,
            self.pos_label,
            used_by=settings,
            class_rows=rows.class_rows,
            estimator=template,
        )
        if not weights[positive]:
            label = rows.classes.tolist()[positive]
            raise ValueError(f"y has no rows of the positive class, {label!r}.")
        return positive

    def _doubt(self, template: Any, rows: Rows) -> str | None:
        try:
            self._choose_positive(template, rows, ["the policy's costs and limits"])
        except ValueError as error:
            return str(error)
        return None

    def _threshold_attributes(
        self, rule: FlagRule, model: FittedEstimator, thresholds: Thresholds
    ) -> Fields:
        return self._fitted_attributes(rule, model, thresholds.fault) | {
            "threshold_": thresholds.predict,
            "expected_flag_rate_": thresholds.flag_rate,
            "_select_threshold": thresholds.select,
            "_estimator_costs": rule.estimator_costs,
            "_flags_must_fit": True,
        }

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        fitted, state = stored.fitted, stored.state
        rule = FlagRule(state["rule"], fitted["classes_"], {})
        cls._check_shared(stored, ["pos_label_", "threshold_", "expected_flag_rate_"], rule)
        numbers = (fitted["threshold_"], fitted["expected_flag_rate_"], state["select_threshold"])
        require(all(type(number) is float for number in numbers), "a threshold is not a number")
        has_threshold = not np.isnan(fitted["threshold_"]) or state["predict_fault"] is not None
        require(has_threshold and not np.isnan(state["select_threshold"]), "a threshold is NaN")
        if state["estimator_costs"] is not None:
            size = stored.n_classes()
            costs = array(state, "estimator_costs", np.float64, size, size)
            require(np.isfinite(costs).all(), "estimator_costs is not finite")
        require(isinstance(state["positive_doubt"], str | None), "positive_doubt is not text")
        require(type(state["flags_must_fit"]) is bool, "flags_must_fit is not true or false")


def _fit(
    rule: FlagRule, supply: Supply, fitter: Fitter, shares: Sequence[float]
) -> tuple[FlagRule, FittedEstimator, Thresholds]:
    if isinstance(fitter.template, FrozenEstimator):
        model = fitter.frozen()
    elif rule.has_promise:
        # A promise is about one model, so that is not fitted again on the rows that proved it.
        is_held = _rows_for_promise(rule, supply.rows, fitter, shares)
        model, supply = fitter.fit(supply.rows.take(~is_held)), supply.take(is_held)
    else:
        model = fitter.fit(supply.rows)
    rule = _with_estimator_costs(rule, model)
    is_seen = not (isinstance(fitter.template, FrozenEstimator) or rule.has_promise)
    if is_seen and rule.limits and rule.capacity_rule.per:
        return rule, model, _of_price(TrainingScores(rule, supply, fitter, model).prices())
    return rule, model, _thresholds_on_new_rows(rule, supply, model)


def _rows_for_promise(
    rule: FlagRule, rows: Rows, fitter: Fitter, shares: Sequence[float]
) -> NDArray[np.bool_]:
    """The first of these shares of the rows that is enough."""
    for share in shares:
        is_held = next(
            replace(fitter, holdout=share).holdouts(rule, rows, rule.positive, by_time=True)
        )
        if has_enough_rows(rule, rows, is_held):
            break
    check_promises(rule, rows, is_held)
    if not is_held.any() or set(rows.y[~is_held]) != set(rows.y):
        raise ValueError(
            f"holdout={share:g} holds out no rows, or all the rows of a class. Change "
            "it, or use more rows or groups."
        )
    return is_held


def _thresholds_on_new_rows(rule: FlagRule, supply: Supply, model: FittedEstimator) -> Thresholds:
    X = supply.rows.X
    if rule.has_promise:
        check_promises(rule, supply.rows, np.ones(len(supply.rows), bool))
        return promised_thresholds(rule, supply, model.proba(X))
    if not rule.limits:
        is_flagged = rule.scores(model.proba(X), X) > 0
        return Thresholds(flag_rate=float(np.average(is_flagged, weights=supply.volumes)))
    if not rule.capacity_rule.per:
        return Thresholds(predict=np.nan)
    return _of_price(prices_on_new_rows(rule, supply, model.proba(X)))


def _of_price(prices: Prices) -> Thresholds:
    return Thresholds(float(prices.values[0]), 0.0, prices.rate, prices.fault)


def _with_estimator_costs(rule: FlagRule, model: FittedEstimator) -> FlagRule:
    weights = np.ones(len(rule.classes))  # a fitted estimator has its own
    costs = own_cost_matrix(model.estimator, rule.classes, weights, rule.positive)
    return replace(rule, estimator_costs=costs)
