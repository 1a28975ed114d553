"""The ActionPolicy estimator."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.frozen import FrozenEstimator

from csboost._base import set_fitted
from csboost._data.known_labels import read_known_labels
from csboost._policy.action_rule import ACTION_ARGUMENTS, ActionRule
from csboost._policy.base import Policy, check_probabilities
from csboost._policy.demand import Supply
from csboost._policy.fitting import HOLDOUT_SHARES, FittedEstimator, checked_proba
from csboost._policy.prices import Prices, TrainingScores, prices_on_new_rows
from csboost._store.checks import Stored
from csboost._store.field_checks import array, require
from csboost._utils.typing import Fields, Floats


class ActionPolicy(Policy[ActionRule]):
    """Gives each row the action of least expected cost, within the capacity for each action.

    `select` allocates a whole batch, and never exceeds a capacity. `predict` decides each row
    alone, charging it for the capacity that it uses, and meets the capacities on average.

    Parameters
    ----------
    estimator : classifier, default=None
        Any whose `predict_proba` gives probabilities; None is `CostBoostClassifier()`. Wrap one
        that is already fitted in `sklearn.frozen.FrozenEstimator`, and fit the policy on new rows.
    actions : dict
        From each action to its cost: one cost whatever the class, or a dict with a cost for every
        class. A cost is a number or a sum of `column`, and a negative one is a gain.
    capacity : dict, default=None
        From an action to what its efforts may add up to in each period: a number, or a sum of
        `column` that is constant within each period. At least one action must have none.
    effort : float, sum of `column` or dict, default=1
        How much of an action's capacity a row takes. An action that a dict leaves out takes 1.
    per : str, int or list of those, default=None
        The columns that name each row's period; a date-time counts by calendar day. They are not
        features. None makes each table one period, and a capacity then allows only `select`.
    unit : str or int, default=None
        The column of what one action covers, such as a card. A unit's rows in a period get an
        action that has a capacity together, and take the largest of their efforts.
    ignore : str, int or list of those, default=None
        Columns that are not features, such as an identifier or a protected attribute. Costs and
        the other arguments may still read them.
    random_state : int, RandomState or None, default=0
        Decides the rows that are held out to check the prices, and seeds the default estimator.

    Attributes
    ----------
    estimator_ : classifier
        It has learnt from all the rows.
    actions_ : ndarray of shape (n_actions,)
        In the order of `actions`.
    prices_ : dict
        For each action with a capacity, what one more unit of it is expected to save in a period.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The estimator's, with 0 for a column that is not a feature.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only where the columns of X have text names.

    Examples
    --------
    >>> from csboost import ActionPolicy, column
    >>> from csboost.datasets import load_german_credit
    >>> X, y = load_german_credit(return_X_y=True, as_frame=True)
    >>> actions = {
    ...     "approve": {"bad": 0.5 * column("credit_amount"), "good": 0},
    ...     "review": 150,
    ...     "decline": {"bad": 0, "good": 0.2 * column("credit_amount")},
    ... }
    >>> policy = ActionPolicy(actions=actions, capacity={"review": 40}).fit(X[:700], y[:700])
    >>> int((policy.select(X[700:]) == "review").sum())
    40
    """

    _saved: ClassVar[dict[str, str]] = {"predict_prices": "_predict_prices"}
    _rule_arguments: ClassVar[tuple[str, ...]] = ACTION_ARGUMENTS

    actions_: NDArray[Any]
    prices_: dict[Any, float]
    _predict_prices: Floats  # those of `prices_`, unless a unit is judged by its best row

    def __init__(
        self,
        estimator: Any = None,
        *,
        actions: Mapping[Any, Any],
        capacity: Mapping[Any, Any] | None = None,
        effort: Any = 1,
        per: Any = None,
        unit: str | int | None = None,
        ignore: Any = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.actions = actions
        self.capacity = capacity
        self.effort = effort
        self.per = per
        self.unit = unit
        self.ignore = ignore
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Fit the estimator, and set the prices.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            The estimator gets it in the form given, less the columns that are not features.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts for.
        groups, time : str or array-like of shape (n_samples,), default=None
            Each row's entity, and when it happened, or the names of their columns. A column of
            groups is not a feature. With `time`, the prices are set on the latest rows. An
            estimator that takes them gets them too.

        Returns
        -------
        self
        """
        rule, template = ActionRule(self._arguments(), np.empty(0), {}), self._template()
        rule.check()
        check_probabilities(template)
        rows = self._read_rows(template, X, y, sample_weight, groups, time)
        rule = replace(rule, classes=rows.classes)
        rule, supply, fitter, fitted = self._prepare(
            rule, template, rows, groups, HOLDOUT_SHARES[0]
        )
        is_frozen = isinstance(template, FrozenEstimator)
        model = fitter.frozen() if is_frozen else fitter.fit(supply.rows)
        if is_frozen or not rule.limits:
            find_prices = _on_new_rows(rule, supply, model)
        else:
            find_prices = TrainingScores(rule, supply, fitter, model).prices
        set_fitted(self, fitted | self._price_attributes(rule, model, find_prices))
        return self

    def recalibrate(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Correct the probabilities on rows that the estimator has not seen, and set the prices.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            Under a capacity, it should hold whole periods.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        self._check_fitted()
        rule = self._rule_for(self._arguments())
        rule, supply, model = self._recalibrated(rule, X, y, sample_weight, None)
        self.__dict__.update(self._price_attributes(rule, model, _on_new_rows(rule, supply, model)))
        return self

    def expected_cost(self, X: Any) -> Floats:
        """The expected cost of each of `actions_`, as [row, action]. It includes no price."""
        rule, proba = self._rule(), checked_proba(self.predict_proba(X))
        return rule.costs(X, len(proba)).expected(proba)

    def predict(self, X: Any, *, used: Any = None) -> NDArray[Any]:
        """Give each row by itself the action of least expected cost plus price times effort.

        Parameters
        ----------
        X : array, DataFrame or records of shape (n_samples, n_features)
        used : dict, default=None
            As in `select`. A row does not get an action for which its effort no longer fits, so a
            stream of single records never passes a capacity.

        Returns
        -------
        actions : ndarray of shape (n_samples,)
        """
        rule, proba = self._rule(for_predict=True), checked_proba(self.predict_proba(X))
        return self.actions_[rule.predict(proba, X, self._predict_prices, used)]

    def select(self, X: Any, *, used: Any = None) -> NDArray[Any]:
        """The actions of least expected cost for a whole batch, within every capacity.

        If the rows of a period take equal efforts for an action, no allocation is cheaper.
        Otherwise the cheapest saves at most one more row's gain for each capacity and period.

        Parameters
        ----------
        X : array, DataFrame or records of shape (n_samples, n_features)
        used : dict, default=None
            From an action to the effort that earlier files or records have spent on it: one number
            for every period, or a dict by period. Its keys are dates or values of `per`, or tuples
            of those.

        Returns
        -------
        actions : ndarray of shape (n_samples,)
        """
        rule, proba = self._rule(), checked_proba(self.predict_proba(X))
        return self.actions_[rule.select(proba, X, used).chosen]

    def score(self, X: Any, y: ArrayLike) -> float:
        """Minus the mean cost of what `select` does with these rows, for searches to maximise."""
        rule, proba = self._rule(), checked_proba(self.predict_proba(X))
        true, _ = read_known_labels(y, None, self.classes_, len(proba))
        return -float(rule.costs(X, len(proba)).incurred(true, rule.select(proba, X).chosen).mean())

    def _rule_for(self, arguments: Fields) -> ActionRule:
        actions = arguments["actions"]
        if not isinstance(actions, Mapping) or list(actions) != self.actions_.tolist():
            raise ValueError(
                f"actions no longer names {self.actions_.tolist()}, as it did in fit. Fit again; a "
                "FrozenEstimator saves fitting the estimator too."
            )
        return ActionRule(arguments, self.classes_, self._named)

    def _price_attributes(
        self, rule: ActionRule, model: FittedEstimator, find_prices: Callable[..., Prices]
    ) -> Fields:
        for_predict = worth = find_prices()
        if rule.capacity_rule.unit is not None:
            worth = find_prices(by_total=True)
        return self._fitted_attributes(rule, model, for_predict.fault) | {
            "actions_": np.array(rule.names),
            "prices_": dict(zip(rule.limited_names, worth.values.tolist(), strict=True)),
            "_predict_prices": for_predict.values,
        }

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        fitted, state = stored.fitted, stored.state
        rule = ActionRule(state["rule"], fitted["classes_"], {})
        cls._check_shared(stored, ["actions_", "prices_"], rule)
        actions, prices = fitted["actions_"], fitted["prices_"]
        require(type(actions) is np.ndarray and actions.tolist() == rule.names, "actions_ is wrong")
        require(
            type(prices) is dict
            and list(prices) == rule.limited_names
            and all(type(price) is float for price in prices.values()),
            "prices_ is not a number for each capacity",
        )
        values = array(state, "predict_prices", np.float64, len(prices))
        require(((values >= 0) & (values < np.inf)).all(), "a price is negative or not finite")


def _on_new_rows(rule: ActionRule, supply: Supply, model: FittedEstimator) -> Callable[..., Prices]:
    if not rule.limits:
        return lambda **_: Prices(np.empty(0), 0.0, None)
    return partial(prices_on_new_rows, rule, supply, model.proba(supply.rows.X))
