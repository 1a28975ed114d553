"""What the two policies share: an estimator, the columns that it gets, and a rule."""

from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils import ClassifierTags, Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from csboost._base import TableClassifier, is_estimator
from csboost._costboost.classifier import CostBoostClassifier
from csboost._costs.estimators import why_not_probabilities
from csboost._data.groups_and_time import is_column_name
from csboost._data.named import check_learnt
from csboost._data.records import is_records
from csboost._data.selection import table_of
from csboost._policy.capacities import column_names
from csboost._policy.demand import Supply, check_reachable
from csboost._policy.features import importances_by_column, not_features
from csboost._policy.fitting import FittedEstimator, Fitter, with_found_groups
from csboost._policy.recalibration import Calibration, calibration_of, recalibrated
from csboost._policy.rows import Rows, read_rows
from csboost._policy.rule import PolicyRule
from csboost._store import is_public
from csboost._store.checks import Stored
from csboost._store.field_checks import array, check_keys, require
from csboost._store.pickling import Storable
from csboost._utils.params import draw_seeds
from csboost._utils.typing import Fields, Floats

RuleT = TypeVar("RuleT", bound=PolicyRule)

NO_PERIODS = (
    "predict decides each row alone, so it must know how many rows share a capacity, and per is "
    "not set. Use select, which takes the table as one period, or fit with per naming the column "
    "of periods."
)
_STALE = (
    "estimator_ has been recalibrated or changed since the policy set its threshold or prices. "
    "Call the policy's own recalibrate, which does both, or fit it again"
)


class Policy(Storable, MetaEstimatorMixin, BaseEstimator, ABC, Generic[RuleT]):
    _saved: ClassVar[dict[str, str]] = {
        "rule": "_fitted_arguments",
        "dropped_columns": "_dropped",
        "named_columns": "_named",
        "groups_column": "_groups_column",
        "predict_fault": "_predict_fault",
    }
    _packed: ClassVar[str | None] = "_calibration"
    _rule_arguments: ClassVar[tuple[str, ...]]

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True, "time": True}

    estimator: Any
    unit: Any
    ignore: Any
    random_state: Any
    estimator_: Any
    classes_: NDArray[Any]
    n_features_in_: int
    _fitted_arguments: Fields
    _dropped: tuple[Any, ...]  # the columns that the estimator does not get
    _named: dict[Any, Fields]  # how to read each column that an argument names
    _groups_column: Any  # the name that `fit` was given for `groups`, or None
    _predict_fault: str | None  # why `predict` cannot be used
    _calibration: Calibration | None  # that the threshold was set for; None if it is stale

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(CostBoostClassifier() if self.estimator is None else self.estimator)
        tags.input_tags, tags.target_tags.required = inner.input_tags, True
        multi_class = getattr(inner.classifier_tags, "multi_class", True)
        tags.classifier_tags = ClassifierTags(multi_class=multi_class)
        return tags

    def predict_proba(self, X: Any) -> Floats:
        """The estimator's probability of each of `classes_`. No cost or limit changes it."""
        self._check_fitted()
        # Our own estimators pick their columns from a record by name, which is far quicker.
        is_ours = isinstance(self.estimator_, TableClassifier)
        is_direct = is_ours and is_records(X) and hasattr(self.estimator_, "feature_names_in_")
        return self.estimator_.predict_proba(X if is_direct else self._features(X))

    @property
    def feature_importances_(self) -> Floats:
        self._check_fitted()
        positions: list[Any] = list(range(self.n_features_in_))
        names = _names_of(self) or positions
        return importances_by_column(self.estimator_, self._dropped, names)

    @abstractmethod
    def _rule_for(self, arguments: Fields) -> RuleT:
        """Of a fitted policy."""

    def _check_change(self, rule: RuleT, changed: list[str]) -> None:
        """Refuse arguments that have been set since fit, if they cannot serve."""
        if "per" in changed:
            raise ValueError(
                "per has changed since fit, which chose the features by it. Fit again."
            )
        rule.check()

    def _rule(self, *, for_predict: bool = False) -> RuleT:
        """By the present arguments, unless a threshold that was set for others is needed."""
        self._check_fitted()
        arguments = self._arguments()
        rule = self._rule_for(arguments)
        needs_threshold = rule.has_limits if for_predict else rule.has_promise
        if changed := self._changed(rule):
            fitted = self._rule_for(self._fitted_arguments)
            if needs_threshold or (fitted.has_limits if for_predict else fitted.has_promise):
                raise ValueError(
                    f"{changed[0]} has changed since fit, which set the threshold for it. Fit "
                    "again, or call recalibrate with new rows, which keeps the estimator."
                )
        if for_predict and self._predict_fault is not None:
            raise ValueError(self._predict_fault)
        if needs_threshold and _is_stale(self._calibration, self.estimator_):
            raise ValueError(f"{_STALE}.")
        return rule

    def _changed(self, rule: RuleT) -> list[str]:
        """The arguments that differ from those in fit, checked."""
        fitted = self._fitted_arguments
        changed = [name for name in fitted if not _equal(rule.arguments[name], fitted[name])]
        if changed:
            self._check_change(rule, changed)
        return changed

    def _arguments(self) -> Fields:
        return {name: getattr(self, name) for name in self._rule_arguments}

    def _check_fitted(self) -> None:
        if not hasattr(self, "estimator_"):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet; call 'fit' first."
            )

    def _fitted_estimator(self) -> FittedEstimator:
        self._check_fitted()
        return FittedEstimator(self.estimator_, self._dropped, _names_of(self))

    def _features(self, X: Any) -> Any:
        model = self._fitted_estimator()
        if model.dropped and model.names is None and not table_of(X).has_names:
            validate_data(self, X, reset=False, skip_check_array=True)
        return model.features(X)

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
        self, template: Any, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
    ) -> Rows:
        classes = None
        if isinstance(template, FrozenEstimator):
            check_is_fitted(template)
            classes = np.asarray(template.classes_)
        return read_rows(X, y, sample_weight, groups, time, classes)

    def _prepare(
        self, rule: RuleT, template: Any, rows: Rows, groups: Any, holdout: float
    ) -> tuple[RuleT, Supply, Fitter, Fields]:
        """Refuse whatever can be refused before the fit, and drop the rows of no weight.

        The last result has the fitted attributes that describe X.
        """
        inputs = BaseEstimator()
        validate_data(inputs, rows.X, skip_check_array=True)
        rule = replace(rule, named=rule.learn_columns(rows.X))
        groups_column = column_names("groups", groups) if is_column_name(groups) else ()
        ignored = column_names("ignore", self.ignore)
        dropped = not_features(rule, template, rows.X, ignored, groups_column)
        (seed,) = draw_seeds(self.random_state, 1)
        fitter = Fitter(template, dropped, _names_of(inputs), holdout, seed)
        fitted = vars(inputs) | {"_groups_column": next(iter(groups_column), None)}
        return rule, _supply_of(rule, rows, template, dropped), fitter, fitted

    def _recalibrated(
        self, rule: RuleT, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[RuleT, Supply, FittedEstimator]:
        self._changed(rule)
        if groups is None and self._groups_column is not None and rule.has_promise:
            groups = self._groups_column
        rows = read_rows(X, y, sample_weight, groups, None, self.classes_)
        rule = replace(rule, named=rule.learn_columns(X) | self._named)
        model = self._fitted_estimator()
        model = replace(model, estimator=recalibrated(model, rows))
        return rule, _supply_of(rule, rows, model.estimator, model.dropped), model

    @staticmethod
    def _fitted_attributes(
        rule: PolicyRule, model: FittedEstimator, predict_fault: str | None
    ) -> Fields:
        if rule.limits and not rule.capacity_rule.per:
            predict_fault = NO_PERIODS
        return {
            "estimator_": model.estimator,
            "classes_": np.asarray(model.estimator.classes_),
            "_fitted_arguments": deepcopy(rule.arguments),
            "_dropped": model.dropped,
            "_named": dict(rule.named),
            "_predict_fault": predict_fault,
            "_calibration": calibration_of(model.estimator),
        }

    @classmethod
    def _pack(cls, attributes: Fields) -> Fields:
        return {"is_stale": _is_stale(attributes.pop("_calibration"), attributes["estimator_"])}

    @classmethod
    def _unpack(cls, attributes: Fields, state: Fields) -> Fields:
        is_stale = state["is_stale"]
        return {"_calibration": None if is_stale else calibration_of(attributes["estimator_"])}

    @classmethod
    def _check_shared(cls, stored: Stored, own_names: list[str], rule: PolicyRule) -> None:
        """The checks on a saved policy of either kind. `own_names` are its other attributes."""
        fitted, state = stored.fitted, stored.state
        names = ["classes_", "estimator_", "n_features_in_", *own_names]
        check_keys(fitted, {*names, *fitted.keys() & {"feature_names_in_"}}, cls.__name__)
        check_keys(state, {*Policy._saved, *cls._saved, "is_stale"}, f"the state of {cls.__name__}")
        check_keys(state["rule"], cls._rule_arguments, "the rule")
        stored.n_classes()
        rule.check()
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
        require(type(state["named_columns"]) is dict, "named_columns is not a dict")
        for learnt in state["named_columns"].values():
            check_learnt(learnt)
        require(isinstance(state["groups_column"], str | int | None), "groups_column is no name")
        require(isinstance(state["predict_fault"], str | None), "predict_fault is not text")
        require(type(state["is_stale"]) is bool, "is_stale is not true or false")
        require(not (state["is_stale"] and rule.has_limits), _STALE)


def check_probabilities(estimator: Any) -> None:
    if (why := why_not_probabilities(estimator)) is not None:
        raise ValueError(f"Costs need an estimator that gives probabilities. {why}")


def _supply_of(rule: PolicyRule, rows: Rows, estimator: Any, dropped: tuple[Any, ...]) -> Supply:
    """The rows of non-zero weight, with their capacities."""
    rule.costs(rows.X, len(rows))  # a bad cost is better found before the fit than after
    rows = rows.take(rows.weights > 0)
    if rule.has_promise:
        rows = with_found_groups(rows, estimator, dropped)
    supply = Supply.of(rule, rows, rows.class_volumes(estimator))
    check_reachable(rule, supply)
    return supply


def _names_of(fitted: Any) -> list[str] | None:
    names = getattr(fitted, "feature_names_in_", None)
    return None if names is None else names.tolist()


def _is_stale(calibration: Calibration | None, estimator: Any) -> bool:
    return calibration != calibration_of(estimator)


def _equal(given: Any, fitted: Any) -> bool:
    """An array, which no argument may be, is unequal and so gets checked."""
    is_equal = given == fitted
    return isinstance(is_equal, bool | np.bool_) and bool(is_equal)
