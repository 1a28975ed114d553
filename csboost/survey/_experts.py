"""The mixture of experts of Estabrooks and Japkowicz (2001)."""

from typing import Any

import numpy as np

from csboost._data.table import Table
from csboost._data.training import TrainingSet
from csboost._store.checks import Stored
from csboost._store.field_checks import array, finite
from csboost._utils.params import check_integer, check_real
from csboost._utils.typing import Floats
from csboost.survey._base import MarginClassifier, RowNumbers
from csboost.survey._members import (
    MAX_COPIES,
    MemberPredictions,
    Members,
    assign_folds,
    outside_fold,
)

_N_FOLDS = 3


class MixtureOfExpertsClassifier(MarginClassifier):
    """Calls a row positive if any reliable expert does (Estabrooks and Japkowicz 2001).

    Half of the experts over-sample the rarer class and half under-sample the other, at rates
    evenly spaced from the natural ratio up to balance. Judging their reliability by precision on
    three held-out folds is our choice.

    Parameters
    ----------
    estimator : classifier, default=None
        None is `C45Classifier()`.
    n_rates : int, default=10
        The number of experts of each kind.
    min_precision : float in [0, 1], default=None
        Experts of lower held-out precision are dropped, all but the best. None keeps the more
        precise half of each kind.
    pos_label : label, default=None
        None is the rarer class.
    random_state : int or RandomState, default=None
        Seeds the samples, the folds and the estimators.

    Attributes
    ----------
    estimators_ : list of classifiers
        The experts that were kept.
    precisions_, kept_ : ndarray of shape (2, n_rates)
        Each expert's held-out precision, and whether it was kept. The first row is the
        over-sampling kind, and the last column is balance.
    classes_, pos_label_, n_features_in_, feature_names_in_
        As in the boosters.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_rates: int = 10,
        min_precision: float | None = None,
        pos_label: Any = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_rates = n_rates
        self.min_precision = min_precision
        self.pos_label = pos_label
        self.random_state = random_state

    def _margin(self, table: Table) -> Floats:
        votes = MemberPredictions.on_table(self.estimators_, table, self.classes_).votes()
        return np.asarray(sum(vote == self._positive for vote in votes)) - 0.5

    def _learn(self, data: TrainingSet, positive: int) -> dict[str, Any]:
        n_rates = check_integer("n_rates", self.n_rates, 1)
        if self.min_precision is not None:
            check_real("min_precision", self.min_precision, 1, allow_zero=True)
        members = Members(self.estimator, data, positive, self.random_state)
        experts = [(over, (j + 1) / n_rates) for over in (True, False) for j in range(n_rates)]
        rows = np.arange(len(data.y))

        folds = assign_folds(data.y, _N_FOLDS, members.rng)
        alarms = np.zeros((len(experts), 2))  # the weight called positive, by true class
        for fold in np.unique(folds):
            test, train = rows[folds == fold], outside_fold(rows, folds == fold, data.y)
            models = [_fit_expert(members, data, train, *expert) for expert in experts]
            for total, vote in zip(alarms, members.predictions(models, test).votes(), strict=True):
                total += np.bincount(data.y[test], data.weights[test] * (vote == positive), 2)
        called = alarms.sum(axis=1)
        precisions = (alarms[:, positive] / np.where(called, called, 1)).reshape(2, n_rates)

        if self.min_precision is None:
            kept = precisions >= np.median(precisions, axis=1, keepdims=True)
        else:
            kept = precisions >= self.min_precision
            kept.flat[precisions.argmax()] = True
        models = [_fit_expert(members, data, rows, *experts[e]) for e in np.flatnonzero(kept)]
        return {"estimators_": models, "precisions_": precisions, "kept_": kept}

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        n_features = stored.has_two_classes("estimators_ kept_ precisions_", "")
        stored.check_members(stored.fitted["estimators_"], n_features)
        finite(stored.fitted, "precisions_", *array(stored.fitted, "kept_", bool, 2, None).shape)


def _fit_expert(
    members: Members, data: TrainingSet, rows: RowNumbers, over: bool, rate: float
) -> Any:
    """Close the share `rate` of the gap between the two classes' weights."""
    y, weights = data.y[rows], data.weights[rows]
    totals = np.bincount(y, weights)
    rare, gap = y == totals.argmin(), round(rate * np.ptp(totals), 0)
    if over and gap:
        n_draws = int(min(gap, MAX_COPIES * len(rows)))
        drawn = members.rng.multinomial(n_draws, weights[rare] / weights[rare].sum())
        weights[rare] += drawn * (gap / n_draws)
    elif not over:
        common = members.rng.permutation(np.flatnonzero(~rare))[1:]  # one always stays
        weights[common[np.cumsum(weights[common]) <= gap]] = 0
    return members.fit(rows, weights)
