"""The partition ensemble of Chan and Stolfo (1998), and of Yan et al. (2003) with SVMs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if

from csboost._data.training import TrainingSet, read_training_set
from csboost._store.checks import Stored
from csboost._utils.params import check_real
from csboost._utils.typing import Floats
from csboost.survey._base import RowNumbers, TwoClassClassifier
from csboost.survey._members import (
    MemberPredictions,
    Members,
    assign_folds,
    checked_classifier,
    outside_fold,
)

_N_FOLDS = 5
# The combiner has a column for each part, so all negatives would take memory quadratic in them.
_NEGATIVES_PER_POSITIVE, _FEWEST_NEGATIVES = 20, 2000
_CELLS_AT_A_TIME = 1 << 22


class PartitionEnsembleClassifier(TwoClassClassifier):
    """Stacks classifiers that share the negative rows out among them (Chan and Stolfo 1998).

    The negatives are shuffled and cut into disjoint parts, so that none is wasted. Each member
    is fitted on one part and all the positives, and a combiner on the members' held-out scores
    from five folds. With SVMs at both levels it is the ensemble of Yan et al. (2003).

    Parameters
    ----------
    estimator : classifier, default=None
        The members. None is `C45Classifier()`.
    final_estimator : classifier, default=None
        The combiner. None is `C45Classifier()`; a logistic regression ranks rows more finely.
    positive_share : float in (0, 1), default=0.5
        The positives' share of each member's rows, which sets the number of parts. The combiner's
        rows are weighted to the same share.
    pos_label : label, default=None
        The class that every member sees whole. None is the rarer.
    random_state : int or RandomState, default=None
        Seeds the parts, the folds and the estimators.

    Attributes
    ----------
    estimators_ : list of classifiers
        One for each part.
    final_estimator_ : classifier
    classes_, pos_label_, n_features_in_, feature_names_in_
        As in the boosters.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        final_estimator: Any = None,
        positive_share: float = 0.5,
        pos_label: Any = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.final_estimator = final_estimator
        self.positive_share = positive_share
        self.pos_label = pos_label
        self.random_state = random_state

    def predict(self, X: Any) -> NDArray[Any]:
        """The combiner's class for each row."""
        return self._combine(X, "predict")

    @available_if(
        lambda self: self.final_estimator is None or hasattr(self.final_estimator, "predict_proba")
    )
    def predict_proba(self, X: Any) -> Floats:
        """The combiner's probabilities, which hold where positives have `positive_share`."""
        return self._combine(X, "predict_proba")

    @available_if(lambda self: hasattr(self.final_estimator, "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """The combiner's score, which is above zero for `classes_[1]`."""
        return self._combine(X, "decision_function")

    def _combine(self, X: Any, method: str) -> NDArray[Any]:
        table = self._read(X)
        n_blocks = min(
            table.shape[0] * len(self.estimators_) // _CELLS_AT_A_TIME + 1, table.shape[0]
        )
        blocks = [None] if n_blocks == 1 else np.array_split(np.arange(table.shape[0]), n_blocks)
        each = (
            MemberPredictions.on_table(self.estimators_, table, self.classes_, rows)
            for rows in blocks
        )
        combine = getattr(self.final_estimator_, method)
        return np.concatenate(
            [combine(_features(predictions, self._positive)) for predictions in each]
        )

    def _learn(self, data: TrainingSet, positive: int) -> dict[str, Any]:
        share = check_real("positive_share", self.positive_share, 1)
        if share == 1:
            raise ValueError("positive_share must be below 1.")
        combiner = checked_classifier("final_estimator", self.final_estimator)
        members = Members(self.estimator, data, positive, self.random_state)
        positives = np.flatnonzero(data.y == positive)
        negatives = members.rng.permutation(np.flatnonzero(data.y != positive))
        with np.errstate(over="ignore"):
            ratio = data.class_weights[1 - positive] / data.class_weights[positive]
            n_parts = int(np.clip(np.rint(ratio * share / (1 - share)), 1, len(negatives)))
        parts = [np.sort(np.append(positives, p)) for p in np.array_split(negatives, n_parts)]

        n_negatives = max(_NEGATIVES_PER_POSITIVE * len(positives), _FEWEST_NEGATIVES)
        rows = np.sort(np.append(positives, members.rng.permutation(negatives)[:n_negatives]))
        scores = _held_out_scores(members, data, parts, rows, positive)
        y, weights = data.y[rows], data.weights[rows]
        shares = np.where(y == positive, share, 1 - share)
        weights = weights / np.bincount(y, weights)[y] * shares * weights.sum()
        stacked = read_training_set(scores, data.classes[y], None)
        combiners = Members(combiner, stacked, positive, int(members.rng.integers(2**31 - 1)))
        return {
            "final_estimator_": combiners.fit(np.arange(len(y)), weights),
            "estimators_": [members.fit(part, data.weights[part]) for part in parts],
        }

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        n_features = stored.has_two_classes("estimators_ final_estimator_", "")
        stored.check_members(stored.fitted["estimators_"], n_features)
        stored.check_members([stored.fitted["final_estimator_"]], len(stored.fitted["estimators_"]))


def _held_out_scores(
    members: Members, data: TrainingSet, parts: list[RowNumbers], rows: RowNumbers, positive: int
) -> Floats:
    """For each of `rows`, the scores of members that were fitted without its fold."""
    folds = assign_folds(data.y, _N_FOLDS, members.rng)
    scores = np.empty((len(rows), len(parts)))
    for fold in np.unique(folds[rows]):
        held_out = folds == fold
        kept = (outside_fold(part, held_out, data.y) for part in parts)
        models = [members.fit(some, data.weights[some]) for some in kept]
        scores[held_out[rows]] = _features(
            members.predictions(models, rows[held_out[rows]]), positive
        )
    return scores


def _features(predictions: MemberPredictions, positive: int) -> Floats:
    return np.column_stack(list(predictions.confidences(positive)))
