"""MetaCost (Domingos 1999)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if

from csboost._costs.forms import cost_matrix
from csboost._data.training import TrainingSet
from csboost._store.checks import Stored
from csboost._utils.params import check_integer
from csboost._utils.typing import Floats
from csboost.survey._base import SurveyClassifier, warn_if_one_answer
from csboost.survey._members import MemberPredictions, Members

_TIE = 1e-9  # expected costs this close, as a share of the largest cost, differ only by rounding


class MetaCostClassifier(SurveyClassifier):
    """Makes any classifier cost-sensitive by relabelling its training rows (Domingos 1999).

    Bagged copies of the estimator give each training row its class probabilities. The row takes
    the label of least expected cost, keeping its own on a tie, and one last copy is fitted on
    those labels.

    Parameters
    ----------
    estimator : classifier, default=None
        None is `C45Classifier()`. One without `predict_proba` counts by its votes.
    n_estimators : int, default=10
        The number of bootstrap samples.
    cost : number, dict, "balanced" or matrix, default="balanced"
        The cost of a missed positive over that of a false alarm; the cost of misclassifying each
        label; inverse class weight; or a matrix with true classes in rows.
    pos_label : label, default=None
        The class that a number for `cost` refers to. None is the rarest.
    random_state : int or RandomState, default=None
        Seeds the samples and the estimators.

    Attributes
    ----------
    estimator_ : classifier
        The one fitted on the new labels, which makes every prediction.
    classes_, pos_label_, n_features_in_, feature_names_in_
        As in the boosters.
    """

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

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        (votes,) = self._predictions(X).votes()
        return self.classes_[votes]

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each new label, in the order of `classes_`. The costs bias it."""
        (proba,) = self._predictions(X).probabilities()
        return proba

    def _predictions(self, X: Any) -> MemberPredictions:
        table = self._read(X)
        return MemberPredictions.on_table([self.estimator_], table, self.classes_)

    def _learn(self, data: TrainingSet, positive: int) -> dict[str, Any]:
        n_bags = check_integer("n_estimators", self.n_estimators, 1)
        costs = cost_matrix(self.cost, data.classes, data.class_weights, positive)
        members = Members(self.estimator, data, positive, self.random_state)
        rows = np.arange(len(data.y))
        bags = [
            members.fit(rows, drawn * (data.total / len(rows)))
            for drawn in (
                members.rng.multinomial(len(rows), data.weights / data.total) for _ in range(n_bags)
            )
        ]
        proba = np.asarray(sum(members.predictions(bags).probabilities())) / n_bags
        expected = proba @ (costs / np.abs(costs).max())
        labels = np.where(
            expected[rows, data.y] <= expected.min(axis=1) + _TIE, data.y, expected.argmin(axis=1)
        )
        model = members.fit(rows, data.weights, labels.astype(np.int32))
        warn_if_one_answer(self, data, next(members.predictions([model]).votes()))
        return {"estimator_": model}

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        _, n_features = stored.has("estimator_ pos_label_", "")
        stored.check_members([stored.fitted["estimator_"]], n_features)
