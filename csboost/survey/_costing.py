"""Costing (Zadrozny, Langford and Abe 2003)."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._costs.forms import class_costs
from csboost._data.alignment import check_aligned
from csboost._data.targets import check_row_values
from csboost._data.training import TrainingSet, read_training_set
from csboost._store.checks import Stored
from csboost._utils.params import check_integer
from csboost._utils.typing import Floats
from csboost.survey._base import SurveyClassifier, warn_if_one_answer
from csboost.survey._members import MemberPredictions, Members

_MAX_TRIALS = 1e15  # a binomial draw takes an integer


class CostingClassifier(SurveyClassifier):
    """Averages classifiers fitted on cost-proportionate samples (Zadrozny, Langford and Abe 2003).

    Each sample keeps a row, independently, with probability `its cost / the largest cost`. The
    estimator never sees a cost, so it need not take weights.

    Parameters
    ----------
    estimator : classifier, default=None
        None is `C45Classifier()`. One without `predict_proba` counts by its votes.
    n_estimators : int, default=10
        The number of samples.
    cost : number, dict or "balanced", default="balanced"
        The cost of a missed positive over that of a false alarm; the cost of misclassifying each
        label; or inverse class weight.
    pos_label : label, default=None
        The class that a number for `cost` refers to. None is the rarest.
    random_state : int or RandomState, default=None
        Seeds the samples and the estimators.

    Attributes
    ----------
    estimators_ : list of classifiers
    classes_, pos_label_, n_features_in_, feature_names_in_
        As in the boosters.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_cost": True}

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        cost: Any = "balanced",
        pos_label: Any = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.cost = cost
        self.pos_label = pos_label
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        sample_cost: ArrayLike | None = None,
    ) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X, y, sample_weight
            As in `C45Classifier.fit`.
        sample_cost : array-like of shape (n_samples,), default=None
            The cost of misclassifying each row. It replaces `cost`.

        Returns
        -------
        self
        """
        return self._fit(read_training_set(X, y, sample_weight), sample_cost=sample_cost)

    def predict_proba(self, X: Any) -> Floats:
        """The members' mean, in the order of `classes_`. The costs bias it."""
        table = self._read(X)
        predictions = MemberPredictions.on_table(self.estimators_, table, self.classes_)
        return np.asarray(sum(predictions.probabilities())) / len(self.estimators_)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of highest `predict_proba`."""
        proba = self.predict_proba(X)
        return self.classes_[proba.argmax(axis=1)]

    def _learn(
        self, data: TrainingSet, positive: int, sample_cost: ArrayLike | None = None
    ) -> dict[str, Any]:
        n_samples = check_integer("n_estimators", self.n_estimators, 1)
        if sample_cost is None:
            costs = class_costs(self.cost, data.classes, data.class_weights, positive)[data.y]
        else:
            costs = check_row_values(sample_cost, data.table.shape[0], "sample_cost")
            check_aligned(X=data.table.native, sample_cost=sample_cost)
            costs = costs if data.rows is None else costs[data.rows]
            if not costs.any():
                raise ValueError("sample_cost is zero in every row of non-zero sample_weight.")
        members = Members(self.estimator, data, positive, self.random_state)
        rows, chance = np.arange(len(data.y)), costs / costs.max()
        # Each of a row's copies is drawn on its own; a fraction of a row is kept or lost whole.
        copies = np.clip(np.floor(data.weights), 1, _MAX_TRIALS)
        trials, each = copies.astype(np.int64), data.weights / copies
        models = [
            members.fit(rows, members.rng.binomial(trials, chance) * each) for _ in range(n_samples)
        ]
        proba = np.asarray(sum(members.predictions(models).probabilities()))
        warn_if_one_answer(self, data, proba.argmax(axis=1))
        return {"estimators_": models}

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        _, n_features = stored.has("estimators_ pos_label_", "")
        stored.check_members(stored.fitted["estimators_"], n_features)
