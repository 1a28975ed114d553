"""The SMOTEBoost and DataBoost-IM estimators."""

from typing import Any

import numpy as np

from csboost._adaboost.base import Booster
from csboost._adaboost.docstrings import with_parameters
from csboost._adaboost.rules import Rule
from csboost._adaboost.synthesis.databoost import DataBoostLearner
from csboost._adaboost.synthesis.learners import Base, Foreign, Patterns, Trees
from csboost._adaboost.synthesis.smote import M2Rule, SMOTELearner, samplers
from csboost._base import is_own_learner
from csboost._c45.classifier import C45Classifier
from csboost._core.thread_pool import ThreadPool
from csboost._costs.positive import positive_index
from csboost._data.training import TrainingSet
from csboost._hpwr.classifier import HPWRClassifier
from csboost._learner import Learner
from csboost._utils.limits import ROWS
from csboost._utils.params import check_integer, check_option, check_real

_MAX_OVERSAMPLING = 1000

_SMOTE = """oversampling : float or "balanced", default=1.0
    The synthetic rows of each round, as a multiple of the positive rows; "balanced" is as many
    as bring them level with the largest class. Either is at most 1000.
k_neighbors : int, default=5
    SMOTE's neighbours; all the other positive rows, if there are fewer."""

_CAP = """max_synthetic : int, default=100_000
    The most synthetic rows in a round. Beyond it each seed spawns fewer, which weigh more."""


class _Synthesising(Booster):
    def _base_and_positive(self, data: TrainingSet, pool: ThreadPool) -> tuple[Base, int]:
        positive = positive_index(data.classes, data.class_weights, self.pos_label)
        template = self._base_estimator()
        if is_own_learner(template) and isinstance(template, C45Classifier):
            return Trees(template, data, pool), positive
        if is_own_learner(template) and isinstance(template, HPWRClassifier):
            return Patterns(template, data, pool), positive
        return Foreign(template, data), positive


@with_parameters(_SMOTE)
class SMOTEBoostClassifier(_Synthesising):
    """SMOTEBoost (Chawla et al. 2003): AdaBoost.M2, with fresh positive rows in each round.

    The rows come from imbalanced-learn's SMOTE, SMOTENC or SMOTEN, whichever suits the columns:
    `pip install "csboost[resample]"`. Each learner votes with its class probabilities.
    """

    _votes_softly = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        oversampling: float | str = 1.0,
        k_neighbors: int = 5,
        pos_label: Any = None,
        learning_rate: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            estimator,
            n_estimators=n_estimators,
            pos_label=pos_label,
            learning_rate=learning_rate,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.oversampling = oversampling
        self.k_neighbors = k_neighbors

    def _rule(self) -> Rule:
        samplers()
        return M2Rule()

    def _learner(self, data: TrainingSet, pool: ThreadPool) -> Learner:
        k_neighbors = check_integer("k_neighbors", self.k_neighbors, 1)
        base, positive = self._base_and_positive(data, pool)
        if isinstance(self.oversampling, str):
            check_option("oversampling", self.oversampling, ("balanced",))
            largest, own = data.class_weights.max(), data.class_weights[positive]
            amount = min(largest - own, _MAX_OVERSAMPLING * own) / own
        else:
            amount = check_real(
                "oversampling", self.oversampling, _MAX_OVERSAMPLING, allow_zero=True
            )
        return SMOTELearner(base, data, positive, amount, k_neighbors)


@with_parameters(_CAP)
class DataBoostIMClassifier(_Synthesising):
    """DataBoost-IM (Guo and Viktor 2004): AdaBoost, in which the hardest rows spawn new ones.

    From round 2 the learner also gets rows drawn, column by column, from the classes of the
    hardest rows, and every class is scaled to the same weight.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        max_synthetic: int = 100_000,
        pos_label: Any = None,
        learning_rate: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            estimator,
            n_estimators=n_estimators,
            pos_label=pos_label,
            learning_rate=learning_rate,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.max_synthetic = max_synthetic

    def _rule(self) -> Rule:
        return Rule()

    def _learner(self, data: TrainingSet, pool: ThreadPool) -> Learner:
        cap = check_integer("max_synthetic", self.max_synthetic, 0)
        base, positive = self._base_and_positive(data, pool)
        return DataBoostLearner(base, data, positive, min(cap, ROWS.most))
