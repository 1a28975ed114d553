"""Budget-sensitive progressive sampling (Weiss and Provost 2003)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.utils import Bunch

from csboost._costs.positive import positive_index
from csboost._data.training import read_training_set
from csboost._utils.params import check_integer, check_option
from csboost.survey._base import RowNumbers, require_two_classes
from csboost.survey._members import Members

_MOST_DOUBLINGS = 5  # the paper's K, which makes 1/32 the smallest share of a class
_FIRST_SIZE = 16  # a small budget doubles less often, so as to start with about so many rows
_N_FOLDS = 3
_N_SHARES = 5  # tried in each round


def budget_sensitive_sampling(
    X: Any,
    y: ArrayLike,
    budget: int,
    *,
    estimator: Any = None,
    measure: str = "roc_auc",
    pos_label: Any = None,
    random_state: int | np.random.RandomState | None = None,
) -> Bunch:
    """Spend a budget of rows on the mix of classes that learns best (Weiss and Provost 2003).

    The sample doubles in each round. A round buys just enough rows of each class to try five
    shares of positives around the last round's best, and every row bought is in the final sample.
    Shares are scored by three-fold cross-validation on the rows bought so far (our choice), with
    the models' odds and the rows' weights corrected to the pool's own share of positives.

    Parameters
    ----------
    X, y : array or DataFrame, and labels of two classes
        The pool to buy from. No row is fitted or scored before it is bought.
    budget : int
        The number of rows to buy: at least 32, and at most the pool.
    estimator : classifier, default=None
        None is `C45Classifier()`.
    measure : {"roc_auc", "accuracy", "f_measure"}, default="roc_auc"
    pos_label : label, default=None
        None is the rarer class.
    random_state : int or RandomState, default=None
        Seeds the order of buying, and the estimators.

    Returns
    -------
    Bunch
        `indices`, the sorted positions of the `budget` rows; `positive_share`, the positives'
        share of them; `threshold`, the probability of the positive class above which a model
        fitted on them should say positive, to undo that share; and `history`, a dict for each
        round with the `n_positive` and `n_negative` rows owned, the `shares` tried and their
        `scores`.
    """
    data = read_training_set(X, y, None)
    require_two_classes(data, "budget_sensitive_sampling")
    budget = check_integer("budget", budget, 2 * _FIRST_SIZE)
    if budget > len(data.y):
        raise ValueError(f"budget is {budget}, but the pool has only {len(data.y)} rows.")
    check_option("measure", measure, ("roc_auc", "accuracy", "f_measure"))
    positive = positive_index(data.classes, data.class_weights, pos_label)
    members = Members(estimator, data, positive, random_state)
    pools = [members.rng.permutation(np.flatnonzero(data.y == c)) for c in (positive, 1 - positive)]
    stock = np.array([len(pool) for pool in pools])
    if stock.min() < 2:
        raise ValueError("budget_sensitive_sampling needs at least two rows of each class.")
    prior = stock[0] / stock.sum()

    n_doublings = int(np.clip(np.log2(budget / _FIRST_SIZE), 2, _MOST_DOUBLINGS))
    owned = np.minimum(budget >> n_doublings, stock)
    best, radius, history = 0.5, 0.5, []
    for doublings_left in range(n_doublings, 0, -1):
        size = budget >> doublings_left
        # The final sample must hold all that is owned, and no more than the pool has.
        fewest, most = max(owned[0], budget - stock[1]), min(budget - owned[1], stock[0])
        low, high = np.clip([best - radius, best + radius], fewest / budget, most / budget)
        owned = np.maximum(owned, [int(high * size), int((1 - low) * size)])
        bought = [pool[:n] for pool, n in zip(pools, owned, strict=True)]
        shares = np.unique(np.linspace(low, high, _N_SHARES))
        scores = np.array(
            [_score(members, bought, size, share, prior, positive, measure) for share in shares]
        )
        tied = shares[scores == scores.max()]
        best = float(tied[np.abs(tied - best).argmin()])
        radius = min(best, 1 - best) / 3  # (g - 1) / (g + 1) at a growth g of 2
        n_positive, n_negative = owned.tolist()
        history.append(
            {"n_positive": n_positive, "n_negative": n_negative, "shares": shares, "scores": scores}
        )

    n_positive = int(np.clip(round(best * budget), owned[0], budget - owned[1]))
    return Bunch(
        indices=np.sort(np.append(pools[0][:n_positive], pools[1][: budget - n_positive])),
        positive_share=n_positive / budget,
        threshold=_threshold(n_positive / budget, prior),
        history=history,
    )


def _threshold(share: float, prior: float) -> float:
    """The probability, learnt at `share` of positives, that is even odds at `prior`."""
    return float(share * (1 - prior) / (share * (1 - prior) + (1 - share) * prior))


def _score(
    members: Members,
    bought: list[RowNumbers],
    size: int,
    share: float,
    prior: float,
    positive: int,
    measure: str,
) -> float:
    """Cross-validate on the bought positives and negatives, fitting on `size` rows less a fold."""
    wanted = [max(round(part * size * (1 - 1 / _N_FOLDS)), 1) for part in (share, 1 - share)]
    rows = np.concatenate(bought)
    is_positive = np.arange(len(rows)) < len(bought[0])
    folds = np.arange(len(rows)) % _N_FOLDS  # they were bought in random order
    proba, called = np.empty(len(rows)), np.empty(len(rows), dtype=bool)
    for test in (folds == fold for fold in range(_N_FOLDS)):
        positives = rows[~test & is_positive][: wanted[0]]
        train = np.append(positives, rows[~test & ~is_positive][: wanted[1]])
        model = members.fit(train, np.ones(len(train)))
        proba[test] = next(members.predictions([model], rows[test]).probabilities())[:, positive]
        called[test] = proba[test] > _threshold(len(positives) / len(train), prior)
    if measure == "roc_auc":
        return float(roc_auc_score(is_positive, proba))
    weights = np.where(is_positive, prior / len(bought[0]), (1 - prior) / len(bought[1]))
    metric = accuracy_score if measure == "accuracy" else f1_score
    return float(metric(is_positive, called, sample_weight=weights))
